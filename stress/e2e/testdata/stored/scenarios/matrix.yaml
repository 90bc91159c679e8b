version: 1
workloads: vector-ops
threads: 2
elements: 100
iterations: 1
matrix:
  streams: [1, 2]
  env:
    GPU_MAX_HW_QUEUES: [null, 8]
