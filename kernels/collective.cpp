// The collective workload: makes each rank's input, and checks every word of the output.
//
// A rank has to know a sum without adding up all ranks' inputs. So each input is the difference between two neighbours
// in a row of random levels, and the sum is the last level less the first. Floats are whole multiples of a power of two
// that are so small that every partial sum is exact, in whatever order the library adds.
#include "check.h"

// The values of ncclDataType_t, and those of collective.content in Go.
enum Type { UINT8 = 1, INT32 = 2, FLOAT16 = 6, FLOAT32 = 7, BFLOAT16 = 9 };
enum Content { PARTS, ADDEND, SUM };

// At most this many ranks add to one float, or a large job's sums would not be exact. They differ by element.
constexpr u32 MOST_ADDENDS = 16;

// Encodes value * 2^exponent, which the format holds exactly, without the device's floating-point units.
DEVICE u32 encode_float(i32 value, i32 exponent, u32 exponent_bits, u32 mantissa_bits) {
    if (value == 0) return 0;
    const u32 magnitude = value < 0 ? -value : value;
    const u32 top = 31 - __builtin_clz(magnitude);
    const u32 bias = (1 << (exponent_bits - 1)) - 1;
    const u32 mantissa = magnitude << (mantissa_bits - top) & ((1 << mantissa_bits) - 1);
    return (u32(value < 0) << exponent_bits | (top + exponent + bias)) << mantissa_bits | mantissa;
}

// What a buffer holds. It is collective.values in Go.
struct Values {
    u64 key;
    u32 type, content, rank, ranks, first, part_words;

    DEVICE u32 scatter(u32 i) const { return mix(i + u32(key)); }
    DEVICE u32 level(u32 scattered, u32 step) const { return mix((scattered + step * 0x9e3779b9) ^ u32(key >> 32)); }

    DEVICE u32 integers(u32 i) const {
        const u32 scattered = scatter(i);
        const u32 from = level(scattered, content == SUM ? 0 : rank);
        const u32 to = level(scattered, content == SUM ? ranks : rank + 1);
        if (type == INT32) return to - from;
        // Four differences of bytes, none of which borrows from the next.
        constexpr u32 high = 0x80808080;
        return ((to | high) - (from & ~high)) ^ ((to ^ ~from) & high);
    }

    DEVICE u32 one_float(u32 element, u32 exponent_bits, u32 mantissa_bits) const {
        const u32 scattered = scatter(element);
        const u32 addends = ranks < MOST_ADDENDS ? ranks : MOST_ADDENDS;
        u32 from = 0;
        u32 to = addends;
        if (content == ADDEND) {
            const u32 start = u64(scattered << 3) * ranks >> 32;
            from = rank >= start ? rank - start : rank + ranks - start;
            to = from < addends ? from + 1 : from;
        }
        const u32 mask = (1 << (mantissa_bits - 3)) - 1;
        const i32 value = (level(scattered, to) & mask) - (level(scattered, from) & mask);
        return encode_float(value, i32(scattered >> 29) - 4, exponent_bits, mantissa_bits);
    }

    DEVICE u32 number(u32 i) const {
        if (type == FLOAT32) return one_float(i, 8, 23);
        if (type == FLOAT16) return one_float(2 * i, 5, 10) | one_float(2 * i + 1, 5, 10) << 16;
        if (type == BFLOAT16) return one_float(2 * i, 8, 7) | one_float(2 * i + 1, 8, 7) << 16;
        return integers(i);
    }

    // Words i to i + 3. Parts come from one rank after another, and each is a multiple of four words.
    DEVICE u32x4 operator()(u32 i) const {
        u32x4 words;
        if (content == PARTS) {
            const u32 sender = rank + i / part_words;
            UNROLL for (u32 k = 0; k < 4; k++) words[k] = level(scatter(first + i % part_words + k), sender);
        } else {
            UNROLL for (u32 k = 0; k < 4; k++) words[k] = number(first + i + k);
        }
        return words;
    }
};

// Each of these arguments but the key holds two numbers, the first in its low half.
#define VALUES_PARAMETERS u64 key, u64 type_and_content, u64 rank_and_ranks, u64 first_and_part_words

DEVICE Values unpack(VALUES_PARAMETERS) {
    return {key,
            u32(type_and_content),
            u32(type_and_content >> 32),
            u32(rank_and_ranks),
            u32(rank_and_ranks >> 32),
            u32(first_and_part_words),
            u32(first_and_part_words >> 32)};
}

KERNEL(collective_fill, 256, u32x4* out, u64 vectors, VALUES_PARAMETERS) {
    const u32 i = global_idx();
    if (i < vectors) out[i] = unpack(key, type_and_content, rank_and_ranks, first_and_part_words)(i * 4);
}

KERNEL(collective_check, CHECK_THREADS, CHECK_PARAMETERS, VALUES_PARAMETERS) {
    check_words(CHECK_ARGUMENTS, 0, unpack(key, type_and_content, rank_and_ranks, first_and_part_words));
}
