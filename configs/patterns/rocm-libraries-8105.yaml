# https://github.com/ROCm/rocm-libraries/issues/8105
# This is a pattern taken from that report, not a confirmed reproduction.
version: 1
description: Memory that a graph allocated dies with the graph
program: |
  thread main
    stream-create s nonblocking
    capture-begin s global
    malloc-async kept 1MiB s
    fill kept s
    capture-end g s
    graph-instantiate x g
    graph-launch x s
    stream-sync s
    exec-destroy x
    graph-destroy g
    malloc other 1MiB
    fill other s
    check kept s
    free-async kept s
    stream-sync s
