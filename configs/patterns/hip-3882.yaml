# https://github.com/ROCm/hip/issues/3882
# This is a pattern taken from that report, not a confirmed reproduction.
#
# The report's graph also has nodes that record events, and its buffers are 100 MB or more.
version: 1
description: A graph's first launch ignores the edges of a copy node
program: |
  param size 16MiB
  thread main
    stream-create s nonblocking
    malloc source $size
    malloc copied $size
    malloc side $size
    malloc-pinned out $size
    malloc-pinned beside $size
    fill side s
    stream-sync s
    graph-create g
    node-fill make g source delay=2ms
    node-copy move g copied source after=make
    node-transform add g copied copied after=move
    node-copy down g out copied after=add
    node-copy aside g beside side
    graph-instantiate x g
    graph-launch x s
    stream-sync s
    host-check out
    host-check beside
