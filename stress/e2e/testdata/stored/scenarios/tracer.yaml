# For testing a tracer or profiler. Run it under the tool with --ledger FILE, then give the ledger and
# the trace to `hipstress check-trace`. 48 streams are more than any GPU has hardware queues, and about
# 100,000 launches make a tracer change its buffers under load.
version: 1
description: Identifiable launches and copies that expose tracers; use with --ledger and check-trace
workloads: [tracer]
streams: 12
iterations: 3
