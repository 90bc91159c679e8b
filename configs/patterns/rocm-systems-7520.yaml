# https://github.com/ROCm/rocm-systems/issues/7520
# This is a pattern taken from that report, not a confirmed reproduction.
version: 1
description: Destroying an interprocess event waits for unrelated work
program: |
  thread main
    stream-create s nonblocking
    stream-create busy nonblocking
    event-create e no-timing interprocess
    record e s
    event-sync e
    event-query e
    spin busy 400ms
    event-destroy e within=200ms
    stream-sync busy
