// The transfer workload: makes the data that copies carry, and checks it when it comes back.
#include "check.h"

// A mask of so many of the 8 bytes, from the lowest up.
DEVICE u64 low_bytes(i32 count) { return count <= 0 ? 0 : count >= 8 ? ~0ull : (1ull << 8 * count) - 1; }

// A buffer whose `bytes` at `offset` are the start of a sequence. It is pattern.Parcel in Go.
struct Parcel {
    u64 key, offset, bytes, margin;

    DEVICE u64 sequence(i64 j) const {
        const u64 x = (key + j) * 0x9e3779b97f4a7c15;
        return (x ^ x >> 32) * 0xbf58476d1ce4e5b9;
    }

    // Words i to i + 3. The sequence runs on into the margins, with the bits of `margin` flipped in each byte.
    DEVICE u32x4 parcel_words(u32 i) const {
        const i32 at = i * 4 - u32(offset);
        const u32 shift = (at & 7) * 8;
        u32x4 words;
        UNROLL for (i32 k = 0; k < 2; k++) {
            const i32 j = (at >> 3) + k;
            const i32 first = at + 8 * k;
            u64 pair = sequence(j) >> shift | sequence(j + 1) << 1 << (63 - shift);
            if (first < 0 || first + 8 > i32(bytes))
                pair ^= margin * 0x0101010101010101 & (low_bytes(-first) | ~low_bytes(i32(bytes) - first));
            words[2 * k] = pair;
            words[2 * k + 1] = pair >> 32;
        }
        return words;
    }
};

// Blanks a trip's destination and fills its source. Each is `words` long: a multiple of four, below 2^29.
KERNEL(transfer_fill, CHECK_THREADS, u32x4* dst, u32x4* src, u64 words, u64 key, u64 bytes, u64 dst_offset,
       u64 dst_margin, u64 src_offset, u64 src_margin) {
    const u32 i = global_idx();
    if (i * 4 >= words) return;
    dst[i] = Parcel{key, dst_offset, 0, dst_margin}.parcel_words(i * 4);
    src[i] = Parcel{key, src_offset, bytes, src_margin}.parcel_words(i * 4);
}

KERNEL(transfer_check, CHECK_THREADS, CHECK_PARAMETERS, u64 key, u64 bytes, u64 offset, u64 margin) {
    const Parcel parcel = {key, offset, bytes, margin};
    check_words(CHECK_ARGUMENTS, 0, [=](u32 i) { return parcel.parcel_words(i); });
}
