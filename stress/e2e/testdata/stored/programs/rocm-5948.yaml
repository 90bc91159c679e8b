# https://github.com/ROCm/ROCm/issues/5948
# This is a pattern taken from that report, not a confirmed reproduction.
#
# Growth is a fault only if both rounds show it, since a runtime may reserve memory once for its queues.
version: 1
description: Host memory grows as two streams pass a kernel back and forth
program: |
  rounds 2
  thread main
    stream-create a nonblocking
    stream-create b nonblocking
    event-create ping no-timing
    event-create pong no-timing
    malloc token 4B
    fill token a
    stream-sync a
    memory-mark host
    repeat 15000
      transform token token a
      record ping a
      wait b ping
      transform token token b
      record pong b
      wait a pong
    end
    check token a
    stream-sync a
    memory-check host 8MiB
