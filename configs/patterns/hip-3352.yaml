# https://github.com/ROCm/hip/issues/3352
# This is a pattern taken from that report, not a confirmed reproduction.
#
# The sizes are not the report's.
version: 1
description: A 2D copy of rows whose width and pitch are odd
program: |
  thread main
    stream-create s
    malloc-pinned in 1MiB
    malloc image 1MiB
    malloc-pinned out 1MiB
    host-fill in
    copy-2d image in s 1001B 512 to-pitch=1536B from-pitch=1003B
    copy-2d out image s 1001B 512 from-pitch=1536B
    for row in 0 1 255 511
      check image+${row*1536B} s bytes=1001B
    end
    stream-sync s
    for row in 0 1 255 511
      host-check out+${row*1001B} bytes=1001B
    end
