# The quickest answer to "does this GPU work at all?". It finds a dead device or a broken runtime,
# not a marginal one.
version: 1
description: One small, checked pass of the default mix on each device
workloads: [vector-ops, prefetch, cluster, warp-exchange]
threads-per-device: 1
streams: 2
elements: 65536
iterations: 1
