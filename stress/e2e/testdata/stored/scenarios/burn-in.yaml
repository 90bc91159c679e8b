# For a new or repaired node. Each part of the GPU is loaded alone, which locates a fault and lets
# devices be compared, and then all together, which is the hottest. --duration scales the phases.
version: 1
description: Fifteen minutes at full power over all memory, with every result checked
burn-in: true
phases:
  - name: compute
    duration: 4m
    workloads: [compute]
  - name: memory
    duration: 2m
    workloads: [memory]
  - name: transfer
    duration: 1m
    workloads: [transfer]
  - name: mixed
    duration: 7m
    workloads: [compute, memory]
  # Weak cells lose their charge sooner when they are hot.
  - name: hot-memory
    duration: 1m
    workloads: [memory]
