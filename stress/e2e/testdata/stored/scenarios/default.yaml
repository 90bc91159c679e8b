# What plain `hipstress` runs: every stream takes the workloads in turn, each starting at a different
# one, so that unlike kernels overlap.
version: 1
description: A few seconds of mixed, checked kernels on many streams
workloads: [vector-ops, prefetch, cluster, warp-exchange]
duration: 3s
