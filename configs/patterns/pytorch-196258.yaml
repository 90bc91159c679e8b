# https://github.com/pytorch/pytorch/issues/196258
# This is a pattern taken from that report, not a confirmed reproduction.
#
# The bug is the application's, and it can fault the GPU, so this file has the sync that the application lacked.
# Remove it, and hipstress refuses the program and names the race. Add `allow-races` to run it even so.
version: 1
description: A segment is unmapped while work on it is queued
program: |
  thread main
    stream-create s nonblocking
    address-reserve segment 64MiB
    repeat 10
      physical-create pages 20MiB
      map block segment pages
      set-access block
      fill block s bytes=1MiB delay=2ms
      check block s bytes=1MiB
      stream-sync s  # the sync that was missing
      unmap block
      physical-release pages
    end
