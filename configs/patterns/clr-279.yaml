# https://github.com/ROCm/clr/issues/279
# This is a pattern taken from that report, not a confirmed reproduction.
#
# The report was never reduced, and it fails in about one fresh process in five. This is the outline of such a
# loop; `hipstress import` makes a program from a log of the real one.
version: 1
description: A serving loop's graph gives wrong data when replayed on new input
program: |
  thread main
    stream-create s nonblocking
    stream-create side nonblocking
    event-create fork no-timing
    event-create join no-timing
    malloc-pinned request 16KiB
    malloc-pinned reply 16KiB
    for b in in left right out
      malloc $b 16KiB
    end
    capture-begin s thread-local
    record fork s
    wait side fork
    transform left in s
    transform right in side delay=50us
    record join side
    wait s join
    check left s
    transform out right s
    capture-end g s
    graph-instantiate x g
    repeat 100
      host-fill request
      copy-async in request s
      graph-launch x s
      copy-async reply out s
      stream-sync s
      host-check reply
    end
