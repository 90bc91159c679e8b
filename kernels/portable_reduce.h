// Adds up one number from each thread of a block.
#pragma once
#include "portable.h"

// Every thread of the block calls this, once in a kernel, and one of them then calls deliver with the sum. It takes
// the kernel's one shared array.
#if defined(__AMDGCN__) || defined(__NVPTX__)

template <u32 THREADS, class Deliver> DEVICE void sum_over_block(u64 value, Deliver deliver) {
    SHARED(u64, warp_sums, THREADS / 32);
    const u32 lane = thread_idx() % warp_size();
    UNROLL for (u32 distance = 1; distance < 64; distance *= 2) {
        if (distance >= warp_size()) break;
        value += u64(shuffle(value >> 32, lane ^ distance)) << 32 | shuffle(value, lane ^ distance);
    }
    if (lane == 0) warp_sums[thread_idx() / warp_size()] = value;
    sync_threads();
    if (thread_idx() != 0) return;
    for (u32 warp = 1; warp < THREADS / warp_size(); warp++) value += warp_sums[warp];
    deliver(value);
}

#else

// A barrier costs the emulator a stack for each thread. It needs none here, since it runs a block's threads in order.
template <u32 THREADS, class Deliver> DEVICE void sum_over_block(u64 value, Deliver deliver) {
    SHARED(u64, sum, 1);
    *sum = thread_idx() == 0 ? value : *sum + value;
    if (thread_idx() == THREADS - 1) deliver(*sum);
}

#endif
