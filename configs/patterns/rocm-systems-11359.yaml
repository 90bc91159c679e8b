# https://github.com/ROCm/rocm-systems/issues/11359
# This is a pattern taken from that report, not a confirmed reproduction.
#
# Each reader follows its writer only through a node that is turned off.
version: 1
description: Disabled graph nodes lose their edges
env:
  DEBUG_HIP_GRAPH_CLASSIC_PATH: "1"
program: |
  thread main
    stream-create s nonblocking
    malloc unused 24KiB
    graph-create g
    node-spin start g 0
    for k in 0..5
      malloc data$k 4KiB
      node-fill write$k g data$k delay=5ms
      node-fill off$k g unused+${k*4KiB} bytes=4KiB after=write$k
      node-check read$k g data$k after=start
      node-edge g off$k read$k
    end
    graph-instantiate x g
    for k in 0..5
      node-disable x off$k
    end
    graph-launch x s
    stream-sync s
