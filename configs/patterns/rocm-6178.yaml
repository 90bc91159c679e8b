# https://github.com/ROCm/legacy-rocm-build/issues/6178
# This is a pattern taken from that report, not a confirmed reproduction.
version: 1
description: A tiny pool allocation says that memory has run out
program: |
  thread main
    stream-create s
    malloc-async small 4B s expect=success
    fill small s
    check small s
    free-async small s
    pool-create own
    malloc-async other 1KiB s pool=own expect=success
    free-async other s
    stream-sync s
