# https://github.com/ROCm/rocm-systems/issues/2209
# This is a pattern taken from that report, not a confirmed reproduction.
version: 1
description: Getting an IPC handle for device memory fails
program: |
  thread main
    malloc data 2MiB
    ipc-export handle data
    free data
