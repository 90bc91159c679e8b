# A runtime maps streams onto a few hardware queues: by default 4 in HIP and 8 in CUDA. With 256 streams
# on each device, every queue is shared, and the runtime alone keeps each stream's work in order.
version: 1
description: Far more streams than hardware queues, at equal and then mixed priorities
workloads: [vector-ops, prefetch, cluster, warp-exchange]
elements: 65536
duration: 5s
phases:
  - name: many-streams
    threads-per-device: 2
    streams: 128
  - name: many-threads
    threads-per-device: 32
    streams: 8
  - name: mixed-priorities
    threads-per-device: 8
    streams: 32
    priorities: [-1, 0, 1]
