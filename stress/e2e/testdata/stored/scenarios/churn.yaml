# Runtimes keep lists of streams and pools that other threads walk, and hand freed memory and hardware
# queues from one stream to the next. This changes those lists all the time, while checked work is in flight.
version: 1
description: Streams, events and memory pools created and destroyed under load
threads-per-device: 4
streams: 2
duration: 5s
phases:
  - name: small-and-fast
    workloads: [churn]
    elements: 4096
  - name: under-load
    workloads: [churn, vector-ops, cluster]
    elements: 1048576
