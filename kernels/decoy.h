// The comparison that every checking kernel makes, with the decoys that test it as it runs.
//
// A decoy is a known-wrong word: at seeded places, a thread flips one bit of a word before it compares. The
// checker reports every word that differs, decoy or not, and the host demands exactly the decoys. So a thread that
// skips its comparison, or a comparison that cannot fail, is a fault. It is workload.Decoys in Go.
#pragma once
#include "portable_unit.h"

// An array is checked in parts. In each, thread t has the 16-byte vectors t, t + CHECK_THREADS and so on.
constexpr u32 CHECK_THREADS = 256;
constexpr u32 CHECK_VECTORS = 4;
constexpr u32 PART_WORDS = CHECK_THREADS * CHECK_VECTORS * 4;

// The index in its part of word k of the running thread's vector v.
DEVICE u32 word_in_part(u32 v, u32 k = 0) { return (v * CHECK_THREADS + thread_idx()) * 4 + k; }

// The words that differed, decoys included. It starts zeroed.
struct Finds {
    u64 count;
    u64 proof;  // Depends on the place of each, and on the bits that differed.
};

DEVICE bool any(u32x4 v) { return v[0] | v[1] | v[2] | v[3]; }

// Compares the running thread's vectors in a part, of which so many words exist. Returns true if anything differed,
// which may have been only a decoy. To save registers, it replaces the wanted words with the bits that are truly wrong.
//
// `decoys` has the seed in its low half, and in its high half the logarithm of the number of threads that share one
// decoy.
DEVICE bool differs(Finds* finds, u64 decoys, u32 part, u32 words, const u32x4* got, u32x4* want) {
    const u32 seed = decoys;
    const u32 spacing = decoys >> 32;
    const u32 thread = part * CHECK_THREADS + thread_idx();
    const u32 hash = mix((thread >> spacing) + seed);
    const u32 slot = hash >> 23 & 15;
    const bool has_decoy = ((thread ^ hash) & ((1u << spacing) - 1)) == 0 && word_in_part(slot / 4, slot % 4) < words;
    // Indexing by a variable would put the vectors in local memory.
    auto flip = [&]() __attribute__((always_inline)) {
        if (__builtin_expect(!has_decoy, 1)) return;
        u32 place = hash >> 23;
        keep(place);  // Otherwise the compiler would hold the sixteen masks in registers between the two calls.
        UNROLL for (u32 i = 0; i < 4 * CHECK_VECTORS; i++) want[i / 4][i % 4] ^= u32(i == place % 16) << place / 16;
    };

    flip();
    u32x4 all = {};
    UNROLL for (u32 v = 0; v < CHECK_VECTORS; v++) {
        want[v] ^= got[v];
        all |= want[v];
    }
    if (__builtin_expect(!any(all), 1)) return false;

    u32 count = 0;
    u64 proof = 0;
    u32 weight = mix(thread + seed) | 1;
    UNROLL for (u32 i = 0; i < 4 * CHECK_VECTORS; i++) {
        const u32 wrong_bits = want[i / 4][i % 4];
        count += wrong_bits != 0;
        proof += u64(wrong_bits) * weight;
        weight *= 0x9e3779b1u;
    }
    atomic_add(&finds->count, count);
    atomic_add(&finds->proof, proof);
    flip();
    return true;
}
