# https://github.com/ROCm/rocm-systems/issues/5109
# This is a pattern taken from that report, not a confirmed reproduction.
#
# It needs two devices.
version: 1
description: Stale data on one device after a peer copy from another
program: |
  thread main
    set-device 1
    stream-create reader nonblocking
    event-create read no-timing
    malloc there 1MiB
    set-device 0
    stream-create writer nonblocking
    event-create written no-timing
    malloc here 1MiB
    repeat 100
      fill here writer delay=100us
      copy-async there here writer
      record written writer
      set-device 1
      wait reader written
      check there reader
      record read reader
      set-device 0
      wait writer read
    end
    stream-sync writer
