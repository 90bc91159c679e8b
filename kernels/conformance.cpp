// Small kernels with which hipc/conformance tests a back end, and what portable.h promises.
#include "portable_cluster.h"

constexpr u32 THREADS = 128;

// Holds up its stream until the host sets `open`, or for limit_ns. It then sets `outcome`: 1 if it was
// opened, and 2 if it gave up. Both words are in pinned host memory.
KERNEL(conformance_gate, 1, volatile u64* outcome, const volatile u64* open, u64 limit_ns) {
    const u64 start = now_ns();
    while (!*open && now_ns() - start < limit_ns) nap(50'000);
    *outcome = *open ? 1 : 2;
}

// Steps that do not commute, so the result tells their order.
KERNEL(conformance_step, THREADS, u32* out, const u32* in, u64 n, u64 key) {
    const u64 i = global_idx();
    if (i < n) out[i] = mix(in[i] + u32(key));
}

KERNEL(conformance_arguments, 1, u64* out, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, u64 h, u64 i, u64 j,
       u64 k) {
    out[0] = a;
    out[1] = b;
    out[2] = c;
    out[3] = d;
    out[4] = e;
    out[5] = f;
    out[6] = g;
    out[7] = h;
    out[8] = i;
    out[9] = j;
    out[10] = k;
}

// Each thread writes what it knows of its place. `rows` is the height of a block.
KERNEL(conformance_indices, THREADS, u32* out, u64 rows) {
    const u32 block = block_idx_y() * grid_dim() + block_idx();
    out[(block * u32(rows) + thread_idx_y()) * block_dim() + thread_idx()] =
        block_idx_y() << 24 | block_idx() << 16 | thread_idx_y() << 8 | thread_idx();
}

// Reverses each block's words through shared memory, then rotates each warp's by one lane.
KERNEL(conformance_exchange, THREADS, u32* out, const u32* in) {
    SHARED(u32, tile, THREADS);
    tile[thread_idx()] = in[global_idx()];
    sync_threads();
    out[global_idx()] = shuffle(tile[THREADS - 1 - thread_idx()], (thread_idx() + 1) % warp_size());
}

KERNEL(conformance_atomics, THREADS, u64* out, const u32* in) {
    const u64 v = in[global_idx()];
    atomic_add(&out[0], v);
    atomic_max(&out[1], v << 16);
    atomic_or(&out[2], 1ull << global_idx() % 61);
    atomic_add((u32*)&out[3], 1u);
}

// Thread i turns in[4i...] into a product plus a sum, which must not be fused, and a quotient.
KERNEL(conformance_floats, THREADS, float* out, const float* in) {
    const float* x = in + 4 * global_idx();
    out[2 * global_idx()] = x[0] * x[1] + x[2];
    out[2 * global_idx() + 1] = x[3] / x[1];
}

#if HAS_CLUSTERS
KERNEL(conformance_ranks, THREADS, u32* out) {
    if (thread_idx() == 0) out[block_idx()] = cluster_rank();
}
#endif
