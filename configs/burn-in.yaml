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
    duration: 2m
    workloads: [compute]
  # Marginal transistors fail first when the chip is hot and its voltage sags.
  - name: hot-instructions
    duration: 1m
    workloads: [compute, instructions]
  - name: instructions
    duration: 2m
    workloads: [instructions]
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
    duration: 2m20s
    workloads: [compute, memory, {links: {cases: all-to-all}}]
  # A link that has slowed under that load shows only if it is measured again.
  - name: hot-links
    duration: 10s
    workloads: [links]
  - name: mixed
    duration: 2m
    workloads: [compute, memory]
  # Weak cells lose their charge sooner when they are hot.
  - name: hot-memory
    duration: 1m
    workloads: [memory]
