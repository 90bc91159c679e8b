# https://github.com/ROCm/legacy-rocm-build/issues/6683
# This is a pattern taken from that report, not a confirmed reproduction.
#
# Nothing else may be using the card.
version: 1
description: Two idle processes keep the GPU at 100%
program: |
  processes 2
  thread main
    stream-create s
    malloc data 1MiB
    fill data s
    check data s
    device-sync
    idle-check 2s
