// The kernel of the workloads with which the mutation test is itself tested.
#include "portable.h"

constexpr u32 THREADS = 64;

KERNEL(square_words, THREADS, u32* out, const u32* in, u64 rounds) {
    SHARED(u32, tile, THREADS);
    tile[thread_idx()] = in[global_idx()];
    sync_threads();
    u32 word = tile[THREADS - 1 - thread_idx()];
    for (u32 round = 0; round < rounds; round++) word = word * word + round;
    out[global_idx()] = word;
}
