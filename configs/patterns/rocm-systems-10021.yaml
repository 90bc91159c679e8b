# https://github.com/ROCm/rocm-systems/issues/10021
# This is a pattern taken from that report, not a confirmed reproduction.
#
# It takes all but 64 MiB of the card.
version: 1
description: A graph update crashes when device memory is full
program: |
  thread main
    stream-create s
    malloc data 4KiB
    for g in a b
      graph-create $g
      node-spin ${g}0 $g 0
      for k in 1..31
        node-fill $g$k $g data after=$g${k-1}
      end
    end
    graph-instantiate x a
    graph-launch x s
    stream-sync s
    malloc rest free-64MiB
    repeat 500
      exec-update x b
      exec-update x a
    end
    graph-launch x s
    check data s
    stream-sync s
