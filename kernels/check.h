// Checks an array of 32-bit words on the device, and leaves a record that the host can verify.
//
// The comparison finds and locates a wrong word. It may share a fault with the work, as when both divide on the same
// kind of unit. So the check also takes a digest of the words that it read, in integers, for the host to recompute.
#pragma once
#include "decoy.h"
#include "digest.h"

// It starts zeroed. It is workload.CheckRecord in Go.
struct CheckRecord {
    u64 checked;
    u64 digest;
    Finds finds;
    // The rest leaves the decoys out.
    u64 wrong;
    // The first wrong word, as ~index << 32 | value, so that the greatest is the first: as it was read,
    // and as it was read again.
    u64 first;
    u64 again;
};

// A checking kernel's parameters start with CHECK_PARAMETERS, which Lane.LaunchCheck fills in. It passes them on as
// CHECK_ARGUMENTS. The parts from the low half of `digested` up to its high half go into the digest.
#define CHECK_PARAMETERS CheckRecord *record, const u32 *data, u64 words, u64 decoys, u64 digested
#define CHECK_ARGUMENTS record, data, words, decoys, digested

DEVICE void record_wrong_words(CheckRecord* record, const u32* data, u32 base, const u32x4* got,
                               const u32x4* wrong_bits) {
    u32 wrong = 0;
    u32 first = 0;
    u32 first_value = 0;
    UNROLL for (u32 i = 0; i < 4 * CHECK_VECTORS; i++) {
        if (wrong == 0) {
            first = base + word_in_part(i / 4, i % 4);
            first_value = got[i / 4][i % 4];
        }
        wrong += wrong_bits[i / 4][i % 4] != 0;
    }
    if (wrong == 0) return;
    atomic_add(&record->wrong, wrong);
    atomic_max(&record->first, u64(~first) << 32 | first_value);
    atomic_max(&record->again, u64(~first) << 32 | ((const volatile u32*)data)[first]);
}

// Compares data[0, words) with expected(i), which gives words i to i + 3. Data is 16-byte aligned, and has fewer than
// 2^32 words. In the digest, data[0] has the position `start`, which is a multiple of four.
template <class Expected> DEVICE void check_words(CHECK_PARAMETERS, u32 start, Expected expected) {
    // Going backwards starts on what is still in cache, and mostly on another unit than the one that wrote it.
    const u32 part = grid_dim() - 1 - block_idx();
    const u32 base = part * PART_WORDS;
    const u32 count = u32(words) - base < PART_WORDS ? u32(words) - base : PART_WORDS;
    u32x4 got[CHECK_VECTORS] = {};
    u32x4 want[CHECK_VECTORS];
    if (count == PART_WORDS) {
        // One branch for all the vectors keeps all their loads in flight together.
        UNROLL for (u32 v = 0; v < CHECK_VECTORS; v++) got[v] = *(const u32x4*)(data + base + word_in_part(v));
    }
    UNROLL for (u32 v = 0; v < CHECK_VECTORS; v++) want[v] = expected(base + word_in_part(v));
    if (count != PART_WORDS) {
        UNROLL for (u32 i = 0; i < 4 * CHECK_VECTORS; i++) {
            const u32 at = word_in_part(i / 4, i % 4);
            got[i / 4][i % 4] = at < count ? data[base + at] : 0;
            want[i / 4][i % 4] &= -u32(at < count);
        }
    }
    const bool in_digest = u32(digested) <= part && part < digested >> 32;
    u64 digest = 0;
    if (in_digest) {
        UNROLL for (u32 v = 0; v < CHECK_VECTORS; v++) digest += digest_of(start + base + word_in_part(v), got[v]);
    }
    if (differs(&record->finds, decoys, part, count, got, want)) record_wrong_words(record, data, base, got, want);
    if (in_digest) sum_over_block<CHECK_THREADS>(digest, [=](u64 sum) { atomic_add(&record->digest, sum); });
    if (thread_idx() == 0) atomic_add(&record->checked, count);
}
