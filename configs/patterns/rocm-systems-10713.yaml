# https://github.com/ROCm/rocm-systems/issues/10713
# This is a pattern taken from that report, not a confirmed reproduction.
#
# In the report, 2,000 updates of 32 kernels take about 350 MiB.
version: 1
description: Each update of a graph leaks device memory
program: |
  rounds 3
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
    memory-mark device
    repeat 250
      exec-update x b
      exec-update x a
    end
    graph-launch x s
    stream-sync s
    memory-check device 32MiB
