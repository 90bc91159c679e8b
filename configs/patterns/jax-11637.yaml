# https://github.com/jax-ml/jax/issues/11637
# This is a pattern taken from that report, not a confirmed reproduction.
#
# The kernel stands for a collective that needs the other thread to get past its allocation. Vendors allow an
# allocation to wait, so a failure shows that this deadlock can happen, and not that the runtime breaks a promise.
# It fails on an H200 with NVIDIA's driver 580.
version: 1
description: An allocation blocks behind a pageable download that waits on a kernel
program: |
  thread download
    stream-create s nonblocking
    malloc result 1MiB
    malloc-pageable host 1MiB
    fill result s
    flag-wait go s 2s expect=released
    barrier launched
    copy-async host result s
    stream-sync s
    host-check host
  thread allocate
    barrier launched
    sleep 50ms
    malloc more 64MiB
    flag-set go
