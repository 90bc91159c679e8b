# https://github.com/mudler/vllm.cpp/issues/132
# This is a pattern taken from that report, not a confirmed reproduction.
#
# The report's kernel was built with -O0. To run one of your own, add `module-load` with `file=`. It is a race in
# a short-lived process, so run it many times.
version: 1
description: A hang at exit after a kernel with a dynamic stack
program: |
  thread main
    malloc out 4KiB
    launch recurse null args=out,8
    device-sync
    free out
