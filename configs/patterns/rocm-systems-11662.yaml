# https://github.com/ROCm/rocm-systems/issues/11662
# This is a pattern taken from that report, not a confirmed reproduction.
version: 1
description: Batched downloads beside a graph's replay corrupt device memory
program: |
  thread main
    stream-create compute nonblocking
    stream-create offload nonblocking
    malloc cache 1MiB
    malloc in 64KiB
    malloc out 64KiB
    malloc-pinned host 512KiB
    fill cache offload
    capture-begin compute global
    transform out in compute
    check out compute
    capture-end g compute
    graph-instantiate x g
    repeat 50
      fill in compute
      graph-launch x compute
      copy-batch host cache offload 16KiB 32 from-pitch=32KiB
    end
    device-sync
    check cache compute
    host-check host+16KiB bytes=16KiB
