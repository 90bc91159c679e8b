// A digest of 32-bit words that the host can work out too. It is workload.Digest in Go, which says what it shows.
#pragma once
#include "portable_reduce.h"

// The digest of the four words at a position, which is a multiple of four.
DEVICE u64 digest_of(u32 position, u32x4 words) {
    const u32 weight = mix(position >> 2) | 1;
    // With equal steps between the four weights, the errors +d, -d, -d and +d would cancel.
    const u32x4 offsets = {0, 0x9e3779b8, 0x85ebca6a, 0xc2b2ae34};
    u64 digest = 0;
    UNROLL for (u32 k = 0; k < 4; k++) digest += u64(words[k]) * u32(weight + offsets[k]);
    return digest;
}
