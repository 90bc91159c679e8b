// The cluster workload: blocks in a mask load one tile into shared memory, and all write out what they hold.
#include "portable_cluster.h"

constexpr u32 THREADS = 32;
constexpr u32 MOST_BLOCKS = 4;  // In a cluster.

// Set in a block's rank when its load missed the deadline.
[[maybe_unused]] constexpr u32 LATE = 1u << 31;

template <class T> struct Window {
    T cells[3 * THREADS];  // A guard, the tile and another guard.
    u64 barrier;
};

// Each block writes its tile to `out`, between its guards if `guarded`, and its rank to `ranks`, if there are any.
// Shared memory starts filled with the byte `sentinel`.
template <class T, bool NATIVE>
DEVICE void load_tile(T* out, u32* ranks, const T* in, u32 mask, u8 sentinel, bool guarded) {
    SHARED(Window<T>, window, 1);
    T* const tile = window->cells + THREADS;
    const u32 t = thread_idx();
    for (u32 i = t; i < sizeof window->cells; i += THREADS) ((u8*)window->cells)[i] = sentinel;
    sync_threads();

    u32 rank = block_idx() % MOST_BLOCKS;
    if constexpr (NATIVE) {
#if HAS_CLUSTERS
        rank = cluster_rank() | (cluster_load(tile, in, mask, &window->barrier) ? 0 : LATE);
#endif
    } else if (mask >> rank & 1) {
        tile[t] = in[t];
    }
    sync_threads();

    if (t == 0 && ranks) ranks[block_idx()] = rank;
    // Each thread writes out cells that another loaded, so the data has to pass through shared memory.
    const u32 count = guarded ? 3 * THREADS : THREADS;
    for (u32 i = THREADS - 1 - t; i < count; i += THREADS)
        out[block_idx() * count + i] = (guarded ? window->cells : tile)[i];
}

#define FORM(name, T, native)                                                                     \
    KERNEL(name, THREADS, T* out, u32* ranks, const T* in, u64 mask, u64 sentinel, u64 guarded) { \
        load_tile<T, native>(out, ranks, in, mask, sentinel, guarded);                            \
    }
#if HAS_CLUSTERS
#define WIDTH(bytes, T) FORM(cluster_load_##bytes, T, true) FORM(cluster_portable_##bytes, T, false)
#else
#define WIDTH(bytes, T) FORM(cluster_portable_##bytes, T, false)
#endif

WIDTH(1, u8)
WIDTH(4, u32)
WIDTH(8, u32x2)
WIDTH(16, u32x4)
