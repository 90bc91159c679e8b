// The counters workload: kernels whose loads, stores and arithmetic are known exactly, to check a profiler's counters
// by. None has a branch, so every thread does the same. stress/trace/ledger/facts.go states what that is.
#include "portable_fma.h"

constexpr u32 THREADS = 256;
// Each thread moves this many 16-byte vectors. Neighbouring threads take neighbouring vectors, so that no memory
// transaction carries a byte that was not asked for.
constexpr u32 VECTORS = 16;
constexpr u32 ROUNDS = 256;

DEVICE u64 first_vector() { return u64(block_idx()) * (THREADS * VECTORS) + thread_idx(); }
DEVICE u32 own_index() { return block_idx() * THREADS + thread_idx(); }

KERNEL(counted_write, THREADS, u32x4* out, u64 key) {
    UNROLL for (u32 i = 0; i < VECTORS; i++) {
        const u64 vector = first_vector() + i * THREADS;
        const u32 word = u32(key) + 4 * u32(vector);
        out[vector] = u32x4{mix(word), mix(word + 1), mix(word + 2), mix(word + 3)};
    }
}

// Each thread leaves a digest that depends on every word that it read, and on their order.
KERNEL(counted_read, THREADS, u32* __restrict__ out, const u32x4* __restrict__ in, u64 key) {
    u32 digest = u32(key) + own_index();
    UNROLL for (u32 i = 0; i < VECTORS; i++) {
        const u32x4 words = in[first_vector() + i * THREADS];
        UNROLL for (u32 j = 0; j < 4; j++) digest = mix(digest ^ words[j]);
    }
    out[own_index()] = digest;
}

// One chain, so that no compiler can pack two operations into one instruction. The constants are arguments, so that
// none can fold them: each of the two words holds a pair of floats.
KERNEL(counted_arithmetic, THREADS, u32* out, u64 key, u64 factor_and_term, u64 step_and_scale) {
    const u32 factor = u32(factor_and_term);
    const u32 term = u32(factor_and_term >> 32);
    const float step = bit_cast<float>(u32(step_and_scale));
    const float scale = bit_cast<float>(u32(step_and_scale >> 32));
    constexpr u32 ONE = 0x3f800000;
    u32 x = ONE | mix(u32(key) + own_index()) >> 9;
    UNROLL for (u32 round = 0; round < ROUNDS; round++) {
        UNROLL for (u32 half = 0; half < 2; half++) {
            x = fused(fused(x, factor, term), factor, term);
            x = bit_cast<u32>(bit_cast<float>(x) + step);
        }
        x = bit_cast<u32>(bit_cast<float>(x) * scale);
    }
    out[own_index()] = x;
}

// These two differ only in their names, which say whether a tracer should have recorded them.
KERNEL(counters_paused, THREADS, u32* out, u64 key) { out[own_index()] = mix(u32(key) + own_index()); }
KERNEL(counters_resumed, THREADS, u32* out, u64 key) { out[own_index()] = mix(u32(key) + own_index()); }
