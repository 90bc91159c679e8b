// One matrix instruction, D = A * B + C on a 16 x 16 tile, for each vendor and number format.
//
// A and B are each 16 rows of ROW_BYTES in memory, B being transposed. A dot product does not depend on
// the order of its terms, so a lane takes adjacent bytes of a row wherever the hardware treats the two
// operands alike, as all of these do. Only the lane's row and the places of its results must match the
// vendor's layout: the PTX ISA's "matrix fragments", and AMD's matrix instruction calculator.
#pragma once
#include "portable_unit.h"

// The formats, in the order of matrixFormats in package compute. Floats accumulate as fp32, and int8 as int32.
// FP8 is e4m3, FP6 is e2m3 and FP4 is e2m1. Elements lie in a row from the low bits up, with no gaps.
enum Format { FP16, BF16, INT8, FP8, FP6, FP4 };

template <Format F> constexpr u32 ELEMENT_BITS = F == FP4 ? 4 : F == FP6 ? 6 : F == INT8 || F == FP8 ? 8 : 16;

template <class T, u32 N> using Vector __attribute__((vector_size(sizeof(T) * N))) = T;

// The exponent field of a block's scale that leaves its elements as they are.
constexpr u32 SCALE_OF_ONE = 127;

// The portable form. It needs no other lane, so any 32 threads will do.
//
// In every form, flip inverts the same bits in each word of an operand's rows, or with FLIPS_HALF in each word of the
// given half of them. A SCALED operand has the exponent field of a factor for the lane's elements.
template <Format F> struct Matrix {
    static constexpr bool NATIVE = false, FLIPS_HALF = false, SCALED = ELEMENT_BITS<F> < 8;
    static constexpr u32 LANES = 32, RESULTS = 8, ROW_BYTES = SCALED ? 2 * ELEMENT_BITS<F> : 32;
    struct Operand {
        const u32* words;
        u32 flips, scale;
    };
    using Tile = Vector<u32, RESULTS>;

    static DEVICE Operand load(const u8* rows, u32) { return {(const u32*)rows, 0, SCALE_OF_ONE}; }
    static DEVICE void flip(Operand& x, u32 bits, u32) { x.flips ^= bits; }
    // The place of a lane's result e. Each is a part that depends on the lane plus one that depends on e.
    static DEVICE u32 row(u32 lane, u32 e) { return lane / 16 * 8 + e; }
    static DEVICE u32 column(u32 lane, u32) { return lane % 16; }

    static DEVICE u32 element(const Operand& x, u32 row, u32 k) {
        const u32 first = row * ROW_BYTES * 8 + k * ELEMENT_BITS<F>;
        u32 bits = (x.words[first / 32] ^ x.flips) >> first % 32;
        if (F == FP6 && first % 32 > 26) bits |= (x.words[first / 32 + 1] ^ x.flips) << (32 - first % 32);
        return bits & ((1 << ELEMENT_BITS<F>)-1);
    }

    static DEVICE float widen(u32 bits, u32 scale) {
        if (F == BF16) return bit_cast<float>(bits << 16);
        // Multiplying corrects the exponent's bias, for subnormal numbers too.
        if (F == FP16) return bit_cast<float>(bits >> 15 << 31 | (bits & 0x7fff) << 13) * 0x1p112f;
        if (F == FP8) return bit_cast<float>(bits >> 7 << 31 | (bits & 0x7f) << 20) * 0x1p120f;
        constexpr u32 FRACTION = ELEMENT_BITS<F> - 3;
        const u32 field = bits >> FRACTION & 3;
        const u32 fraction = bits & ((1 << FRACTION) - 1);
        const u32 steps = field == 0 ? fraction : (fraction + (1 << FRACTION)) << (field - 1);
        return float(steps) * bit_cast<float>(bits >> (FRACTION + 2) << 31 | (scale - FRACTION) << 23);
    }

    static DEVICE void multiply(Tile& d, const Operand& a, const Operand& b, u32 lane) {
        keep(lane);  // The addresses for all of a caller's tiles would otherwise be held at once, and spill.
        NEVER_UNROLL for (u32 k = 0; k < ROW_BYTES * 8 / ELEMENT_BITS<F>; k++) {
            const u32 y = element(b, column(lane, 0), k);
            UNROLL for (u32 e = 0; e < RESULTS; e++) {
                const u32 x = element(a, row(lane, e), k);
                if (F == INT8)
                    d[e] += (signed char)x * (signed char)y;
                else
                    d[e] = bit_cast<u32>(bit_cast<float>(d[e]) + widen(x, a.scale) * widen(y, b.scale));
            }
        }
    }
};

#if defined(__gfx942__)
constexpr u32 FP8_BIAS = 8;  // The "FNUZ" variant of e4m3.
#else
constexpr u32 FP8_BIAS = 7;
#endif

#if defined(__NVPTX__) && __CUDA_ARCH__ >= 750

// Four lanes share rows r and r + 8. The instructions are 16 x 8, so a tile takes two.
template <u32 Words> struct Mma {
    static constexpr bool NATIVE = true, SCALED = false;
    // Any other instruction takes time from mma.sync, which is what draws the power.
    static constexpr bool FLIPS_HALF = Words == 2;
    static constexpr u32 LANES = 32, RESULTS = 8, ROW_BYTES = 16 * Words;
    using Tile = Vector<u32, RESULTS>;
    struct Operand {
        u32 rows[2][Words];
    };
    // Word by word, since a wider load would tie registers together in another order than mma wants.
    static DEVICE Operand load(const u8* rows, u32 lane) {
        Operand x;
        UNROLL for (u32 r = 0; r < 2; r++)
            UNROLL for (u32 w = 0; w < Words; w++)
                x.rows[r][w] = ((const u32*)(rows + (r * 8 + lane / 4) * ROW_BYTES))[w * 4 + lane % 4];
        return x;
    }
    static DEVICE void flip(Operand& x, u32 bits, u32 half) {
        UNROLL for (u32 r = 0; r < 2; r++) x.rows[r][half % Words] ^= bits;
    }
    static DEVICE u32 row(u32 lane, u32 e) { return lane / 4 + e / 2 % 2 * 8; }
    static DEVICE u32 column(u32 lane, u32 e) { return lane % 4 * 2 + e % 2 + e / 4 * 8; }
};

// `statement` updates c, the four results for the columns in y.
#define NATIVE_MATRIX(F, words, statement)                                              \
    template <> struct Matrix<F> : Mma<words> {                                         \
        static DEVICE void multiply(Tile& d, const Operand& a, const Operand& b, u32) { \
            UNROLL for (u32 half = 0; half < 2; half++) {                               \
                const u32 *top = a.rows[0], *bottom = a.rows[1], *y = b.rows[half];     \
                u32 c[4];                                                               \
                UNROLL for (u32 e = 0; e < 4; e++) c[e] = d[half * 4 + e];              \
                statement;                                                              \
                UNROLL for (u32 e = 0; e < 4; e++) d[half * 4 + e] = c[e];              \
            }                                                                           \
        }                                                                               \
    };

#if __CUDA_ARCH__ >= 800
#define MMA(shape, types)                                                                                             \
    asm volatile("mma.sync.aligned." shape ".row.col." types " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
                 : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])                                                     \
                 : "r"(top[0]), "r"(bottom[0]), "r"(top[1]), "r"(bottom[1]), "r"(y[0]), "r"(y[1]))
NATIVE_MATRIX(FP16, 2, MMA("m16n8k16", "f32.f16.f16.f32"))
NATIVE_MATRIX(BF16, 2, MMA("m16n8k16", "f32.bf16.bf16.f32"))
NATIVE_MATRIX(INT8, 2, MMA("m16n8k32", "s32.s8.s8.s32"))
#else
#define MMA_INT8(low, high, x)                                                                  \
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};" \
                 : "+r"(low), "+r"(high)                                                        \
                 : "r"(x[0]), "r"(y[0]))
#define MMA_FP16                                                                                                 \
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};" \
                 : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])                                                \
                 : "r"(top[0]), "r"(bottom[0]), "r"(y[0]))
NATIVE_MATRIX(FP16, 1, MMA_FP16)
NATIVE_MATRIX(INT8, 1, MMA_INT8(c[0], c[1], top); MMA_INT8(c[2], c[3], bottom))
#endif

#elif defined(__AMDGCN__)

// Lane l works on row l % 16 of the operands and on that column of the results. Each run of 16 lanes takes
// its own part of the row, except on gfx11, where both take all of it and the results' rows alternate.
template <class Part, class Sum> struct Wave {
#if defined(__GFX9__)
    static constexpr u32 LANES = 64;
#else
    static constexpr u32 LANES = 32;
#endif
    static constexpr bool NATIVE = true, FLIPS_HALF = false, SCALED = false;
    static constexpr u32 RESULTS = 256 / LANES;
#if defined(__GFX11__)
    static constexpr u32 PARTS = 1;
    static DEVICE u32 row(u32 lane, u32 e) { return e * 2 + lane / 16; }
#else
    static constexpr u32 PARTS = LANES / 16;
    static DEVICE u32 row(u32 lane, u32 e) { return lane / 16 * RESULTS + e; }
#endif
    static constexpr u32 ROW_BYTES = PARTS * sizeof(Part);
    using Operand = Part;
    using Tile = Vector<u32, RESULTS>;
    using Sums = Vector<Sum, RESULTS>;
    static DEVICE Operand load(const u8* rows, u32 lane) {
        return ((const Part*)rows)[lane % 16 * PARTS + lane / 16 % PARTS];
    }
    static DEVICE void flip(Operand& x, u32 bits, u32) { x = (Part)((Vector<u32, sizeof(Part) / 4>)x ^ bits); }
    static DEVICE u32 column(u32 lane, u32) { return lane % 16; }
};

// `call` is a builtin with its arguments, which takes n values of type T from each lane's a and b.
#define NATIVE_MATRIX(F, T, n, Sum, call)                                 \
    template <> struct Matrix<F> : Wave<Vector<T, n>, Sum> {              \
        static DEVICE void multiply(Tile& d, Operand a, Operand b, u32) { \
            const Sums c = (Sums)d;                                       \
            d = (Tile)__builtin_amdgcn_##call;                            \
        }                                                                 \
    };

#if defined(__gfx908__)
NATIVE_MATRIX(FP16, _Float16, 4, float, mfma_f32_16x16x16f16(a, b, c, 0, 0, 0))
NATIVE_MATRIX(BF16, short, 2, float, mfma_f32_16x16x8bf16(a, b, c, 0, 0, 0))
NATIVE_MATRIX(INT8, int, 1, int, mfma_i32_16x16x16i8(a[0], b[0], c, 0, 0, 0))
#elif defined(__gfx90a__)
NATIVE_MATRIX(FP16, _Float16, 4, float, mfma_f32_16x16x16f16(a, b, c, 0, 0, 0))
NATIVE_MATRIX(BF16, short, 4, float, mfma_f32_16x16x16bf16_1k(a, b, c, 0, 0, 0))
NATIVE_MATRIX(INT8, int, 1, int, mfma_i32_16x16x16i8(a[0], b[0], c, 0, 0, 0))
#elif defined(__gfx942__)
NATIVE_MATRIX(FP16, _Float16, 4, float, mfma_f32_16x16x16f16(a, b, c, 0, 0, 0))
NATIVE_MATRIX(BF16, short, 4, float, mfma_f32_16x16x16bf16_1k(a, b, c, 0, 0, 0))
NATIVE_MATRIX(INT8, long, 1, int, mfma_i32_16x16x32_i8(a[0], b[0], c, 0, 0, 0))
NATIVE_MATRIX(FP8, long, 1, float, mfma_f32_16x16x32_fp8_fp8(a[0], b[0], c, 0, 0, 0))
#elif defined(__gfx950__)
NATIVE_MATRIX(FP16, _Float16, 8, float, mfma_f32_16x16x32_f16(a, b, c, 0, 0, 0))
NATIVE_MATRIX(BF16, __bf16, 8, float, mfma_f32_16x16x32_bf16(a, b, c, 0, 0, 0))
NATIVE_MATRIX(INT8, int, 4, int, mfma_i32_16x16x64_i8(a, b, c, 0, 0, 0))

// One instruction serves the small formats at their full rate. A lane has 32 elements and their scale, and Code is
// the instruction's number for the format.
template <Format F, int Code> struct ScaledWave : Wave<Vector<int, 8>, float> {
    static constexpr bool SCALED = true;
    static constexpr u32 WORDS = ELEMENT_BITS<F>, ROW_BYTES = PARTS * WORDS * 4;
    struct Operand {
        Vector<int, 8> words;
        u32 scale;
    };
    static DEVICE Operand load(const u8* rows, u32 lane) {
        Operand x = {{}, SCALE_OF_ONE};
        UNROLL for (u32 w = 0; w < WORDS; w++)
            x.words[w] = ((const int*)rows)[(lane % 16 * PARTS + lane / 16) * WORDS + w];
        return x;
    }
    static DEVICE void flip(Operand& x, u32 bits, u32) {
        UNROLL for (u32 w = 0; w < WORDS; w++) x.words[w] ^= bits;
    }
    static DEVICE void multiply(Tile& d, const Operand& a, const Operand& b, u32) {
        d = (Tile)__builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(a.words, b.words, (Sums)d, Code, Code, 0, a.scale, 0,
                                                                   b.scale);
    }
};
template <> struct Matrix<FP8> : ScaledWave<FP8, 0> {};
template <> struct Matrix<FP6> : ScaledWave<FP6, 2> {};
template <> struct Matrix<FP4> : ScaledWave<FP4, 4> {};
#elif defined(__GFX11__)
NATIVE_MATRIX(FP16, _Float16, 16, float, wmma_f32_16x16x16_f16_w32(a, b, c))
NATIVE_MATRIX(BF16, short, 16, float, wmma_f32_16x16x16_bf16_w32(a, b, c))
NATIVE_MATRIX(INT8, int, 4, int, wmma_i32_16x16x16_iu8_w32(true, a, true, b, c, false))
#elif defined(__gfx1250__) || defined(__gfx1251__)
NATIVE_MATRIX(FP16, _Float16, 16, float, wmma_f32_16x16x32_f16(false, a, false, b, 0, c, false, false))
NATIVE_MATRIX(BF16, __bf16, 16, float, wmma_f32_16x16x32_bf16(false, a, false, b, 0, c, false, false))
NATIVE_MATRIX(INT8, int, 8, int, wmma_i32_16x16x64_iu8(true, a, true, b, c, false, false))
NATIVE_MATRIX(FP8, int, 8, float, wmma_f32_16x16x64_fp8_fp8(a, b, 0, c, false, false))
#elif defined(__GFX12__)
NATIVE_MATRIX(FP16, _Float16, 8, float, wmma_f32_16x16x16_f16_w32_gfx12(a, b, c))
NATIVE_MATRIX(BF16, short, 8, float, wmma_f32_16x16x16_bf16_w32_gfx12(a, b, c))
NATIVE_MATRIX(INT8, int, 2, int, wmma_i32_16x16x16_iu8_w32_gfx12(true, a, true, b, c, false))
NATIVE_MATRIX(FP8, int, 2, float, wmma_f32_16x16x16_fp8_fp8_w32_gfx12(a, b, c))
#endif

#endif
