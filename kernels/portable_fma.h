// a * b + c, rounded once, on the bits of floats (u32) or doubles (u64). Only c may be a NaN, and nothing
// may be infinite.
#pragma once
#include "portable.h"

#if defined(__AMDGCN__) || defined(__NVPTX__)

DEVICE u32 fused(u32 a, u32 b, u32 c) {
    return bit_cast<u32>(__builtin_fmaf(bit_cast<float>(a), bit_cast<float>(b), bit_cast<float>(c)));
}
DEVICE u64 fused(u64 a, u64 b, u64 c) {
    return bit_cast<u64>(__builtin_fma(bit_cast<double>(a), bit_cast<double>(b), bit_cast<double>(c)));
}

#else

// The emulator works in integers, as not every host has the instruction and the program links no libm.
template <class Word> struct SoftFloat {
    using u128 = unsigned __int128;
    static constexpr int SIGN_BIT = sizeof(Word) * 8 - 1;
    static constexpr int FRACTION_BITS = SIGN_BIT == 31 ? 23 : 52;
    static constexpr int LEAST_EXPONENT = SIGN_BIT == 31 ? -149 : -1074;
    static constexpr int NAN_EXPONENT = LEAST_EXPONENT + (1 << (SIGN_BIT - FRACTION_BITS)) - 2;

    // The magnitude is digits * 2^exponent.
    u128 digits;
    int exponent;
    Word negative;

    static SoftFloat unpack(Word v) {
        const int field = Word(v << 1) >> (FRACTION_BITS + 1);
        const int normal = field != 0;
        const Word fraction = v & ((Word(1) << FRACTION_BITS) - 1);
        return {fraction | Word(normal) << FRACTION_BITS, LEAST_EXPONENT + field - normal, Word(v >> SIGN_BIT)};
    }

    static int top_bit(u128 v) { return v >> 64 ? 127 - __builtin_clzll(v >> 64) : 63 - __builtin_clzll(v); }

    // Moves the top digit to bit 125, which leaves room for a carry. Zero gets an exponent below every other.
    SoftFloat normalised() const {
        if (!digits) return {0, 9 * LEAST_EXPONENT, negative};
        const int shift = 125 - top_bit(digits);
        return {digits << shift, exponent - shift, negative};
    }

    // Whatever falls off the end sets the last bit, which is enough to round by.
    static u128 shift_right(u128 v, int n) {
        if (n <= 0) return v << -n;
        if (n > 127) return v != 0;
        return v >> n | (v << (128 - n) != 0);
    }

    // Rounds a value that is not zero to the nearest Word, ties to even.
    Word pack() const {
        const int wanted = exponent + top_bit(digits) - FRACTION_BITS;
        const int last_place = wanted > LEAST_EXPONENT ? wanted : LEAST_EXPONENT;
        const Word quarters = shift_right(digits, last_place - exponent - 2);
        const Word nearest = (quarters + 1 + (quarters >> 2 & 1)) >> 2;
        return negative << SIGN_BIT | ((Word(last_place - LEAST_EXPONENT) << FRACTION_BITS) + nearest);
    }
};

template <class Word> Word fused(Word a, Word b, Word c) {
    using F = SoftFloat<Word>;
    if (F::unpack(c).exponent == F::NAN_EXPONENT) return c;
    const F x = F::unpack(a);
    const F y = F::unpack(b);
    F big = F{x.digits * y.digits, x.exponent + y.exponent, Word(x.negative ^ y.negative)}.normalised();
    F small = F::unpack(c).normalised();
    const bool reversed = big.exponent != small.exponent ? big.exponent < small.exponent : big.digits < small.digits;
    if (reversed) std::swap(big, small);
    const auto part = F::shift_right(small.digits, big.exponent - small.exponent);
    const auto sum = big.negative == small.negative ? big.digits + part : big.digits - part;
    if (!sum) return (big.negative & small.negative) << F::SIGN_BIT;
    return F{sum, big.exponent, big.negative}.pack();
}

#endif
