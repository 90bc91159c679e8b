// The tracer workload: tiny kernels that prove their geometry and their order, under names that say why they ran.
#include "portable_cluster.h"

constexpr u32 THREADS = 512;

// The last thread of each block adds to the launch's slot. What it adds depends on the slot of the launch
// that this one follows. `last` holds that thread's two indexes.
DEVICE void mark(u64* slot, const u64* before, u64 key, u64 last) {
    if (thread_idx() == u32(last) && thread_idx_y() == last >> 32) atomic_add(slot, key + (before ? *before : 0));
}

#define MARK(name) \
    KERNEL(name, THREADS, u64* slot, u64, const u64* before, u64 key, u64 last) { mark(slot, before, key, last); }

MARK(tracer_after_idle)
MARK(tracer_burst)
MARK(tracer_chain)
MARK(tracer_graph_node)
MARK(tracer_new_stream)
MARK(tracer_new_thread)
MARK(tracer_null_stream)

// The ledger knows from the name's ending that the second argument is a duration.
KERNEL(tracer_timed, THREADS, u64* slot, u64 nanos, const u64* before, u64 key, u64 last) {
    if ((block_idx() | block_idx_y() | thread_idx() | thread_idx_y()) == 0) {
        // A reading takes more than a nanosecond, so the count ends the loop only if the timer has stopped.
        const u64 start = now_ns();
        for (u64 readings = 0; readings < nanos && now_ns() - start < nanos; readings++) {
        }
    }
    mark(slot, before, key, last);
}

KERNEL(tracer_cluster, THREADS, u64* slot, u64 clustered, const u64* before, u64 key, u64 last) {
#if HAS_CLUSTERS
    if (clustered) key += cluster_rank();
#endif
    mark(slot, before, key + clustered, last);
}
