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
    duration: 8s
    workloads: [compute]
  - name: memory
    duration: 4s
    workloads: [memory]
  # Copies between GPUs are left out, as they need a context on every GPU from every worker.
  - name: transfer
    duration: 2s
    workloads: [{transfer: {cases: "pinned,pageable,unaligned"}}]
  - name: mixed
    duration: 6s
    workloads: [compute, memory]
