// What the table's code calls for instructions on one lane. On AMD each is one instruction. The emulator links no
// maths library, and so has plain forms of its own.
#pragma once
#include "instructions.h"
#include "portable_fma.h"

namespace instructions {

#if ON_GPU
DEVICE u32 reversed(u32 v) { return __builtin_bitreverse32(v); }
#else
DEVICE u32 reversed(u32 v) {
    v = (v & 0x55555555) << 1 | (v >> 1 & 0x55555555);
    v = (v & 0x33333333) << 2 | (v >> 2 & 0x33333333);
    v = (v & 0x0f0f0f0f) << 4 | (v >> 4 & 0x0f0f0f0f);
    return __builtin_bswap32(v);
}
#endif

DEVICE i32 clamp(i32 v, i32 limit) { return v < -limit ? -limit : v > limit ? limit : v; }

#if defined(__AMDGCN__)

typedef _Float16 f16;
typedef _Float16 f16x2 __attribute__((ext_vector_type(2)));
typedef float f32x2 __attribute__((ext_vector_type(2)));
typedef u16 u16x2 __attribute__((ext_vector_type(2)));

template <class T> DEVICE T multiply_add(T a, T b, T c) { return __builtin_elementwise_fma(a, b, c); }
template <class T> DEVICE T float_min(T a, T b) { return __builtin_elementwise_minnum(a, b); }
template <class T> DEVICE T float_max(T a, T b) { return __builtin_elementwise_maxnum(a, b); }
// The instruction saturates, which the language leaves open.
template <class Integer, class T> DEVICE Integer truncate(T a) { return a; }
DEVICE float rough_exp2(float a) { return __builtin_amdgcn_exp2f(a); }
DEVICE float rough_reciprocal(float a) { return __builtin_amdgcn_rcpf(a); }

#define amd_multiply_add multiply_add
#define amd_min float_min
#define amd_max float_max
#define amd_round __builtin_elementwise_roundeven
#define amd_floor __builtin_elementwise_floor
#define amd_ceil __builtin_elementwise_ceil
#define amd_trunc __builtin_elementwise_trunc
#define amd_saturated_sum __builtin_elementwise_add_sat

DEVICE f32x2 amd_add(f32x2 a, f32x2 b) { return a + b; }
DEVICE f32x2 amd_multiply(f32x2 a, f32x2 b) { return a * b; }
DEVICE u32 amd_add_halves(u32 a, u32 b) { return bit_cast<u32>(u16x2(bit_cast<u16x2>(a) + bit_cast<u16x2>(b))); }
DEVICE f16x2 amd_pack(float low, float high) { return bit_cast<f16x2>(__builtin_amdgcn_cvt_pkrtz(low, high)); }
DEVICE u32 amd_pack_bf16(float low, float high) {
    typedef __bf16 bf16x2 __attribute__((ext_vector_type(2)));
    return bit_cast<u32>(__builtin_convertvector((f32x2{low, high}), bf16x2));
}

#elif !ON_GPU

template <class T> DEVICE T multiply_add(T a, T b, T c) {
    using Word = std::conditional_t<sizeof(T) == 4, u32, u64>;
    if (!__builtin_isfinite(a) || !__builtin_isfinite(b)) return a * b + c;
    if (!__builtin_isfinite(c)) return c;
    // `fused` knows no infinity. A result that overflows by a little comes out as a NaN, and by more as anything.
    const T quarter = a / 4 * b + c / 4;
    const T sum = bit_cast<T>(fused(bit_cast<Word>(a), bit_cast<Word>(b), bit_cast<Word>(c)));
    return __builtin_isfinite(quarter * 3) && __builtin_isfinite(sum) ? sum : quarter * T(__builtin_inf());
}

template <class T> DEVICE T float_min(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T float_max(T a, T b) { return a > b ? a : b; }

template <class Integer> DEVICE Integer truncate(double a) {
    constexpr double LEAST = std::is_signed_v<Integer> ? -0x1p31 : 0;
    constexpr double GREATEST = LEAST + 0x1p32 - 1;
    return a != a ? 0 : float_min(float_max(a, LEAST), GREATEST);
}

DEVICE float rough_reciprocal(float a) { return 1 / a; }

// Sums the series of the fraction's power, and gives that the whole part as its exponent.
inline float rough_exp2(float a) {
    const double x = float_min(float_max(double(a), -200.0), 200.0);
    const i64 whole = i64(x);
    double sum = 1;
    for (int n = 12; n > 0; n--) sum = 1 + sum * (x - whole) * 0.6931471805599453 / n;
    return sum * bit_cast<double>((whole + 1023) << 52);
}

// A half that computes as a float. That has enough digits for a sum or product to be rounded twice without harm.
struct f16 {
    u16 bits;

    f16() = default;
    f16(float v) {
        const float size = __builtin_fabsf(v);
        bits = bit_cast<u32>(v) >> 31 << 15;
        if (!(size < 65520)) {
            bits |= v != v ? 0x7e00 : 0x7c00;
        } else if (size < 0x1p-14f) {
            // Adding a half leaves just the digits of a subnormal number in the fraction.
            bits |= bit_cast<u32>(size + 0.5f) - bit_cast<u32>(0.5f);
        } else {
            const u32 rebased = bit_cast<u32>(size) - (112 << 23);
            bits |= (rebased + 0xfff + (rebased >> 13 & 1)) >> 13;
        }
    }
    operator float() const {
        const u32 shifted = u32(bits >> 15) << 31 | (bits & 0x7fff) << 13;
        const bool special = (bits & 0x7c00) == 0x7c00;
        return special ? bit_cast<float>(shifted | 0x7f800000) : bit_cast<float>(shifted) * 0x1p112f;
    }
};

struct f16x2 {
    f16 low, high;
    f16x2 operator+(f16x2 other) const { return {low + other.low, high + other.high}; }
    f16x2 operator*(f16x2 other) const { return {low * other.low, high * other.high}; }
};

#endif

}  // namespace instructions
