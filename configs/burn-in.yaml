# For a new or repaired node. Each part of the GPU is loaded alone, which locates a fault and lets
# devices be compared, and then all together, which is the hottest. --duration scales the phases.
version: 1
description: Fifteen minutes at full power over all memory, with every result checked
burn-in: true
phases:
  # Where the vendor's matrix library is not installed, this time goes to compute.
  - name: gemm
    duration: 90s
    workloads: [{gemm: {optional: true}}]
  - name: compute
    duration: 150s
    workloads: [compute]
  - name: memory
    duration: 2m
    workloads: [memory]
  - name: transfer
    duration: 30s
    workloads: [transfer]
  - name: links
    duration: 30s
    workloads: [links]
  # Marginal links fail when the board is hot and its supply is loaded.
  - name: mixed-links
    duration: 4m
    workloads: [compute, memory, {links: {cases: all-to-all}}]
  - name: mixed
    duration: 3m
    workloads: [compute, memory]
  # Weak cells lose their charge sooner when they are hot.
  - name: hot-memory
    duration: 1m
    workloads: [memory]
