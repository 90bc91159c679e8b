# https://github.com/ROCm/rocm-systems/issues/11605
# This is a pattern taken from that report, not a confirmed reproduction.
#
# The wait is queued first. If the write is stuck behind it, the host releases the wait at its deadline.
version: 1
description: One stream's write never releases another's wait for the value
program: |
  thread main
    stream-create waiter nonblocking
    stream-create writer nonblocking
    wait-value flag waiter value=1 deadline=2s
    write-value flag writer value=1
    stream-sync writer
    stream-sync waiter
