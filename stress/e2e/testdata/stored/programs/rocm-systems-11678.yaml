# https://github.com/ROCm/rocm-systems/issues/11678
# This is a pattern taken from that report, not a confirmed reproduction.
#
# Each thread makes the next stream wait for its own, and runs a long kernel there, so every stream is used by
# two threads.
version: 1
description: Asynchronous calls block for 450 ms on shared high-priority streams
program: |
  max-latency 400ms
  thread worker copies=8
    stream-create s[i] nonblocking priority=-1
    event-create e[i] no-timing
    malloc dev[i] 1MiB
    malloc-pinned host[i] 1MiB
    barrier created
    repeat 3
      record e[i] s[i]
      wait s[i+1] e[i]
      fill dev[i] s[i+1] delay=50ms
      copy-async host[i] dev[i] s[i+1]
      stream-sync s[i+1]
      host-check host[i]
    end
