# https://github.com/ROCm/hip/issues/3778
# This is a pattern taken from that report, not a confirmed reproduction.
version: 1
description: An interprocess event reads as done while its stream is busy
program: |
  thread main
    stream-create s nonblocking
    event-create e no-timing interprocess
    ipc-export-event handle e
    flag-wait go s 2s
    record e s
    event-query e expect=not-ready
    flag-set go
    event-sync e
