# https://github.com/ROCm/hip/issues/3775
# This is a pattern taken from that report, not a confirmed reproduction.
#
# Each allocation is freed before the next, so all fit. It takes up to 60% of the card, which nothing else may be
# using.
version: 1
description: The pool runs out of memory where plain allocation does not
program: |
  thread main
    stream-create s
    for share in 30% 40% 50% 60%
      malloc plain $share
      free plain
    end
    for share in 30% 40% 50% 60%
      malloc-async pooled $share s expect=success
      device-sync
      free-async pooled s
      device-sync
    end
