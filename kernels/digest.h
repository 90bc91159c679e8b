// A digest of 32-bit words that the host can work out too. It is workload.Digest in Go, which says what it shows.
#pragma once
#include "portable_reduce.h"

// The digest of the four words at a position, which is a multiple of four.
DEVICE u64 digest_of(u32 position, u32x4 words) {
    const u32 weight = mix(position >> 2) | 1;
    u64 digest = 0;
    UNROLL for (u32 k = 0; k < 4; k++) digest += u64(words[k]) * u32(weight + k * 0x9e3779b8u);
    return digest;
}
