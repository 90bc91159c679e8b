# For testing a profiler's counters. Run it under the tool with --ledger FILE, then give the ledger and
# the tool's output to `hipstress check-trace`. It makes 15 launches on each device.
version: 1
description: Kernels with exact counts of bytes and instructions; use with --ledger and check-trace
workloads: [counters]
iterations: 3
