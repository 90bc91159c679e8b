# A stand-in for the vector-ops program in rocprofiler's test suites: the same calls and buffers for each
# stream, the same kernel names, launch shape and counts, and the same line of output for each thread.
# A check of its own would add kernels and copies, so it checks only the product that it downloads.
version: 1
description: Stands in for rocprofiler's vector-ops test program; checks only the result that it downloads
workloads: [reference]
threads: 4
streams: 4
iterations: 1
spare-devices: true
