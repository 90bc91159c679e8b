// Tells the host what some device memory holds, by another path than a copy: each block stores its part of a digest
// straight into pinned memory.
#include "digest.h"

constexpr u32 THREADS = 256;

// Data is shorter than 16 GiB.
KERNEL(digest_bytes, THREADS, u64* parts, const u8* data, u64 bytes) {
    u64 digest = 0;
    for (u64 at = global_idx() * 16; at < bytes; at += grid_dim() * THREADS * 16) {
        u32x4 words = {};
        if (at + 16 <= bytes && u64(data) % 16 == 0) {
            words = *(const u32x4*)(data + at);
        } else {
            UNROLL for (u32 i = 0; i < 16; i++) {
                if (at + i < bytes) words[i / 4] |= u32(data[at + i]) << i % 4 * 8;
            }
        }
        digest += digest_of(at / 4, words);
    }
    sum_over_block<THREADS>(digest, [=](u64 sum) { parts[block_idx()] = sum; });
}
