# https://github.com/meta-pytorch/torchcomms/issues/2334
# This is a pattern taken from that report, not a confirmed reproduction.
#
# Loading a module may wait for running kernels, and then the flag is set too late. Vendors allow that, so the
# report only notes that the wait expired. Without the deadline it would be a deadlock.
version: 1
description: Threads block when a module first loads while a kernel polls a flag
env:
  CUDA_MODULE_LOADING: LAZY
program: |
  thread poller
    stream-create polling nonblocking
    flag-wait go polling 500ms
    barrier launched
    stream-sync polling
  thread loader
    stream-create other nonblocking
    malloc dev 4KiB
    barrier launched
    module-load cold
    fill dev other module=cold
    check dev other module=cold
    stream-sync other
    flag-set go
