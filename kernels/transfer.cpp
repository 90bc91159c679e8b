// The transfer workload: makes the data that copies carry, and checks it when it comes back.
#include "check.h"

// A buffer whose `bytes` at `offset` are the start of a sequence. It is pattern.Parcel in Go.
struct Parcel {
    u64 key, offset, bytes, margin;

    DEVICE u32 sequence(u32 j) const { return mix(j + u32(key)) ^ u32(key >> 32); }

    // Words i to i + 3. The sequence runs on into the margins, with the bits of `margin` flipped in each byte.
    DEVICE u32x4 operator()(u32 i) const {
        const u32 at = i * 4 - u32(offset), j = i32(at) >> 2;
        u32x4 v;
        UNROLL for (u32 k = 0; k < 4; k++) v[k] = (u64(sequence(j + k + 1)) << 32 | sequence(j + k)) >> at % 4 * 8;
        if (bytes == 0) return v ^ u32(margin) * 0x01010101;
        if (at >= bytes || at + 16 > bytes) {
            UNROLL for (u32 b = 0; b < 16; b++)
                if (at + b >= bytes) v[b / 4] ^= u32(margin) << b % 4 * 8;
        }
        return v;
    }
};

// Blanks a trip's destination and fills its source. Each is `words` long: a multiple of four, below 2^29.
KERNEL(transfer_fill, CHECK_THREADS, u32x4* dst, u32x4* src, u64 words, u64 key, u64 bytes, u64 dst_offset,
       u64 dst_margin, u64 src_offset, u64 src_margin) {
    const u32 i = global_idx();
    if (i * 4 >= words) return;
    dst[i] = Parcel{key, dst_offset, 0, dst_margin}(i * 4);
    src[i] = Parcel{key, src_offset, bytes, src_margin}(i * 4);
}

KERNEL(transfer_check, CHECK_THREADS, CheckRecord* record, const u32* dst, u64 words, u64 key, u64 bytes, u64 offset,
       u64 margin) {
    check_words(record, dst, words, key, Parcel{key, offset, bytes, margin});
}
