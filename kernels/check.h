// Checks an array of 32-bit words on the device, and leaves a record that the host can verify.
#pragma once
#include "portable.h"

constexpr u32 CHECK_THREADS = 256, CHECK_VECTORS = 4, CHECK_SAMPLES = 8;
constexpr u32 CHECK_BLOCK_WORDS = CHECK_THREADS * CHECK_VECTORS * 4;

// It starts zeroed. It is workload.CheckRecord in Go.
struct CheckRecord {
    u64 checked, wrong;
    // The first wrong word, as ~index << 32 | value, so that the greatest is the first: as it was read,
    // and as it was read again.
    u64 first, again;
    // Words for the host to recompute, which tests this check's own reference.
    u32 samples[CHECK_SAMPLES];
};

DEVICE bool any(u32x4 v) { return v[0] | v[1] | v[2] | v[3]; }

// Compares data[0, n) with expected(i), which gives words i to i + 3. Data is 16-byte aligned and n is
// below 2^32. The launch has a block of CHECK_THREADS for every CHECK_BLOCK_WORDS words.
template <class Expected>
DEVICE void check_words(CheckRecord* record, const u32* data, u32 n, u32 salt, Expected expected) {
    // Going backwards starts on what is still in cache, and on another unit than the one that wrote it.
    const u32 base = (grid_dim() - 1 - block_idx()) * CHECK_BLOCK_WORDS;
    const u32 count = n - base < CHECK_BLOCK_WORDS ? n - base : CHECK_BLOCK_WORDS;
    u32 wrong = 0, first = 0;
    u32x4 first_got = {}, first_diff = {};
    auto compare = [&](u32 i, u32x4 got, u32x4 diff) {
        if (!wrong) {
            first = i;
            first_got = got;
            first_diff = diff;
        }
        wrong += !!diff[0] + !!diff[1] + !!diff[2] + !!diff[3];
    };
    if (count == CHECK_BLOCK_WORDS) {
        // One branch for all the vectors keeps all their loads in flight together.
        auto at = [=](u32 v) { return (v * CHECK_THREADS + thread_idx()) * 4; };
        u32x4 got[CHECK_VECTORS], diff[CHECK_VECTORS], all = {};
        UNROLL for (u32 v = 0; v < CHECK_VECTORS; v++) got[v] = *(const u32x4*)(data + base + at(v));
        UNROLL for (u32 v = 0; v < CHECK_VECTORS; v++) {
            diff[v] = got[v] ^ expected(base + at(v));
            all |= diff[v];
        }
        if (__builtin_expect(any(all), 0)) {
            UNROLL for (u32 v = 0; v < CHECK_VECTORS; v++) compare(base + at(v), got[v], diff[v]);
        }
    } else {
        NO_UNROLL for (u32 at = thread_idx() * 4; at < count; at += CHECK_THREADS * 4) {
            const u32x4 want = expected(base + at);
            u32x4 got = want;
            UNROLL for (u32 k = 0; k < 4; k++)
                if (at + k < count) got[k] = data[base + at + k];
            compare(base + at, got, got ^ want);
        }
    }
    if (wrong) {
        u32 first_value = 0, lane = 0;  // Indexing by a variable would put the vector in local memory.
        UNROLL for (u32 k = 4; k-- > 0;) lane = first_diff[k] ? k : lane;
        UNROLL for (u32 k = 0; k < 4; k++) first_value |= first_got[k] & -u32(k == lane);
        first += lane;
        atomic_add(&record->wrong, wrong);
        atomic_max(&record->first, u64(~first) << 32 | first_value);
        atomic_max(&record->again, u64(~first) << 32 | ((const volatile u32*)data)[first]);
    }
    if (thread_idx() == 0) atomic_add(&record->checked, count);
    if (block_idx() == 0 && thread_idx() < CHECK_SAMPLES)
        record->samples[thread_idx()] = data[mix(salt + thread_idx()) % n];
}
