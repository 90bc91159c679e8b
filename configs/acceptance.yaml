# For signing off a delivery. It lasts long enough for a rack and its room to reach their working
# temperature, and for faults that come once in hours to show. The last phases repeat the first, so
# that the report shows what a night of heat has changed.
version: 1
description: Fourteen hours of burn-in, for accepting new hardware
burn-in: true
phases:
  # Where the vendor's matrix library is not installed, this time goes to compute.
  - name: gemm
    duration: 1h
    workloads: [{gemm: {optional: true}}]
  - name: compute
    duration: 1h
    workloads: [compute]
  # Marginal transistors fail first when the chip is hot and its voltage sags.
  - name: hot-instructions
    duration: 1h
    workloads: [compute, instructions]
  - name: instructions
    duration: 1h
    workloads: [instructions]
  - name: memory
    duration: 2h
    workloads: [memory]
  - name: transfer
    duration: 30m
    workloads: [transfer]
  - name: links
    duration: 15m
    workloads: [links]
  # Marginal links fail when the board is hot and its supply is loaded.
  - name: mixed-links
    duration: 3h
    workloads: [compute, memory, {links: {cases: all-to-all}}]
  - name: hot-links
    duration: 15m
    workloads: [links]
  - name: mixed
    duration: 2h
    workloads: [compute, memory]
  - name: hot-memory
    duration: 1h
    workloads: [memory]
  - name: hot-compute
    duration: 1h
    workloads: [compute]
