# A check between jobs. It finds a GPU that is broken, throttled or waiting for a reset, not one
# that fails once an hour. Slurm kills a health check after 60 s, hence the deadline.
version: 1
description: A 20-second check of idle GPUs, which reports within 45 s even on a hang
burn-in: true
timeout: 10s
deadline: 40s
health:
  leave-busy: true
phases:
  - name: compute
    duration: 5s
    workloads: [compute]
  # Marginal transistors fail first when the chip is hot and its voltage sags.
  - name: hot-instructions
    duration: 2s
    workloads: [compute, instructions]
  - name: instructions
    duration: 4s
    workloads: [instructions]
  - name: memory
    duration: 4s
    workloads: [memory]
  # Copies between GPUs are left to links, which measures each pair as well.
  - name: transfer
    duration: 1s
    workloads: [{transfer: {cases: "pinned,pageable,unaligned"}}]
  - name: mixed
    duration: 2s
    workloads: [compute, memory]
  # It comes last, because one worker takes the place of each GPU's own for it.
  - name: links
    duration: 2s
    workloads: [links]
