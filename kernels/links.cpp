// The links workload: moves data between devices and the host from kernels, and checks it where it lands.
#include "check.h"

constexpr u32 LINK_THREADS = 256, LINK_VECTORS = 4;

// The words of a device's source buffer, from `first` on. It is links.sequence in Go.
struct Sequence {
    u64 key, first;

    DEVICE u32 word(u32 i) const { return mix(i + u32(first) + u32(key)) ^ u32(key >> 32); }
    DEVICE u32x4 operator()(u32 i) const { return u32x4{word(i), word(i + 1), word(i + 2), word(i + 3)}; }
};

// An addition that is atomic for the whole machine, so that it is done at the memory and not in this device's cache.
DEVICE void atomic_add_across_devices(u32* p, u32 v) {
#if defined(__AMDGCN__) || defined(__NVPTX__)
    __scoped_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM);
#else
    atomic_add(p, v);
#endif
}

KERNEL(links_fill, LINK_THREADS, u32x4* out, u64 vectors, u64 key) {
    const u32 i = global_idx();
    if (i < vectors) out[i] = Sequence{key, 0}(i * 4);
}

// Either end may be another device's memory, or the host's. The vectors are a multiple of what a block takes at once.
KERNEL(links_copy, LINK_THREADS, u32x4* dst, const u32x4* src, u64 vectors) {
    constexpr u32 tile = LINK_THREADS * LINK_VECTORS;
    for (u64 at = u64(block_idx()) * tile + thread_idx(); at < vectors; at += u64(grid_dim()) * tile) {
        // All the loads go out before the first store, since a link needs many in flight.
        u32x4 values[LINK_VECTORS];
        UNROLL for (u32 v = 0; v < LINK_VECTORS; v++) values[v] = src[at + v * LINK_THREADS];
        UNROLL for (u32 v = 0; v < LINK_VECTORS; v++) dst[at + v * LINK_THREADS] = values[v];
    }
}

// Turns words that all hold `before` into the sequence. Each takes two additions, which neighbouring blocks make at
// about the same time. There are two blocks for every LINK_THREADS words.
KERNEL(links_atomic, LINK_THREADS, u32* dst, u64 before, u64 key, u64 first) {
    const u32 i = block_idx() / 2 * LINK_THREADS + thread_idx();
    const u32 target = Sequence{key, first}.word(i);
    const u32 part = mix(~target);
    atomic_add_across_devices(dst + i, block_idx() % 2 ? part : target - part - u32(before));
}

// One thread makes loads of which each needs the one before for its address. The state depends on all of them, in
// order.
KERNEL(links_chase, 1, u32* state, const u32* src, u64 words, u64 hops, u64 start) {
    u32 at = start;
    NO_UNROLL for (u32 hop = 0; hop < hops; hop++) at = mix(at + ((const volatile u32*)src)[at & (words - 1)]);
    *state = at;
}

KERNEL(links_check, CHECK_THREADS, CHECK_PARAMETERS, u64 key, u64 first) {
    check_words(CHECK_ARGUMENTS, 0, Sequence{key, first});
}
