// The tracer workload: tiny kernels that prove their geometry and their order, under names that say why they ran.
#include "portable_cluster.h"

constexpr u32 THREADS = 512;

// The last thread of each block adds to the launch's slot. What it adds depends on the slot of the launch that this
// one follows, and on the block, so that a block that runs twice cannot stand in for one that does not run. `last`
// holds that thread's two indexes.
DEVICE void mark(u64* slot, const u64* before, u64 key, u64 last) {
    if (thread_idx() != u32(last) || thread_idx_y() != last >> 32) return;
    const u64 block = u64(block_idx_y()) * grid_dim() + block_idx() + 1;
    atomic_add(slot, key + block * block + (before ? *before : 0));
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
MARK(tracer_registered)

DEVICE void spin(u64 nanos) {
    if ((block_idx() | block_idx_y() | thread_idx() | thread_idx_y()) != 0) return;
    // A reading takes more than a nanosecond, so the count ends the loop only if the timer has stopped.
    const u64 start = now_ns();
    for (u64 readings = 0; readings < nanos && now_ns() - start < nanos; readings++) {
    }
}

// The ledger knows from the name's ending that the second argument is a duration.
#define TIMED(name)                                                                     \
    KERNEL(name, THREADS, u64* slot, u64 nanos, const u64* before, u64 key, u64 last) { \
        spin(nanos);                                                                    \
        mark(slot, before, key, last);                                                  \
    }

TIMED(tracer_timed)
TIMED(tracer_graph_timed)

// A kernel with shared and scratch memory, in sizes that no tracer gives by rounding or by default. Its blocks are one
// row of threads. They fill the shared words, and the last thread folds them in an array of its own. Where it puts
// each depends on the data, which keeps that array out of registers.
constexpr u32 SHARED_WORDS = 750;
constexpr u32 OWN_WORDS = 70;

KERNEL(tracer_resources, THREADS, u64* slot, u64 seed, const u64* before, u64 key, u64 last) {
    SHARED(u32, words, SHARED_WORDS);
    for (u32 i = thread_idx(); i < SHARED_WORDS; i += u32(last) + 1) words[i] = mix(u32(seed) + i);
    sync_threads();
    if (thread_idx() != u32(last)) return;
    volatile u32 own[OWN_WORDS];
    for (u32 i = 0; i < OWN_WORDS; i++) own[i] = i;
    for (u32 i = 0; i < SHARED_WORDS; i++) {
        const u32 word = words[i];
        own[word % OWN_WORDS] = mix(own[word % OWN_WORDS] + i) ^ word;
    }
    u32 digest = 0;
    for (u32 i = 0; i < OWN_WORDS; i++) digest = mix(digest ^ own[i]);
    mark(slot, before, key + digest, last);
}

KERNEL(tracer_cluster, THREADS, u64* slot, u64 clustered, const u64* before, u64 key, u64 last) {
#if HAS_CLUSTERS
    if (clustered) key += cluster_rank();
#endif
    mark(slot, before, key + clustered, last);
}
