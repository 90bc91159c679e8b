# https://github.com/ROCm/rocm-systems/issues/5815
# This is a pattern taken from that report, not a confirmed reproduction.
#
# A mismatch is read a second time, and the report says whether it was right by then.
version: 1
description: Stale data in new pinned memory, about 1 time in 1000, with 16 processes
program: |
  processes 16
  thread main
    stream-create s nonblocking
    event-create copied
    malloc dev 4KiB
    malloc-pinned in 4KiB
    repeat 125
      host-fill in
      copy-async dev in s
      malloc-pinned out 4KiB
      copy-async out dev s
      record copied s
      event-sync copied
      host-check out
      free out
    end
