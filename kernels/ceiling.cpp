// The least that a kernel can do with memory or arithmetic, to find the most that a device can.
#include "check.h"
#include "portable_fma.h"
#include "portable_warpgroup.h"

constexpr u32 THREADS = 256;

// Varied words, since constant ones flatter the memory system.
DEVICE u32x4 varied_words(u32 at, u32 key) { return ((at ^ key) + u32x4{0, 1, 2, 3}) * 0x9e3779b1u; }

KERNEL(ceiling_write, THREADS, u32x4* out, u64 key) {
    const u32 i = block_idx() * THREADS + thread_idx();
    out[i] = varied_words(4 * i, key);
}

KERNEL(check_ceiling, CHECK_THREADS, CHECK_PARAMETERS, u64 key) {
    check_words(CHECK_ARGUMENTS, 0, [=](u32 at) { return varied_words(at, key); });
}

// In the arithmetic kernels each thread adds up `terms` products of ones, which fill whole passes of its loop,
// and writes the sum. The one is an argument and the chains start apart, so that nothing can be folded.
constexpr u32 CHAINS = 8;

template <class T, class Word> DEVICE void scalar_peak(u32* out, u32 terms, u32 factor) {
    constexpr u32 ROUNDS = 16;
    const Word one = bit_cast<Word>(T(factor));
    Word sums[CHAINS];
    UNROLL for (u32 i = 0; i < CHAINS; i++) sums[i] = bit_cast<Word>(T(i + thread_idx()));
    NO_UNROLL for (u32 done = 0; done < terms; done += ROUNDS * CHAINS)
        UNROLL for (u32 k = 0; k < ROUNDS * CHAINS; k++) sums[k % CHAINS] = fused(one, one, sums[k % CHAINS]);
    u32 total = 0;
    UNROLL for (u32 i = 0; i < CHAINS; i++) total += u32(bit_cast<T>(sums[i])) - i - thread_idx();
    out[global_idx()] = total;
}

KERNEL(ceiling_fp32, THREADS, u32* out, u64 terms, u64 one) { scalar_peak<float, u32>(out, terms, one); }
KERNEL(ceiling_fp64, THREADS, u32* out, u64 terms, u64 one) { scalar_peak<double, u64>(out, terms, one); }

template <Format F> constexpr u32 ELEMENT_BYTES = ELEMENT_BITS<F> / 8;

template <Format F> DEVICE void fill_with_ones(u32* rows, u32 words, u32 one) {
    constexpr u32 ONES = F == FP16   ? 0x3c003c00
                         : F == BF16 ? 0x3f803f80
                         : F == INT8 ? 0x01010101
                                     : 0x08080808 * FP8_BIAS;
    for (u32 i = thread_idx(); i < words; i += block_dim()) rows[i] = one * ONES;
}

template <Format F> DEVICE u32 whole(u32 sum) { return F == INT8 ? sum : u32(bit_cast<float>(sum)); }

#if HAS_WARPGROUP_MATRIX

template <Format F> DEVICE void matrix_peak(u32* out, u32 terms, u32 one) {
    using W = Warpgroup;
    // An fp8 product is lost beside a much greater sum, so the sums start over after so many steps.
    constexpr u32 STEPS = 64, WORDS = W::COLUMNS * W::ROW_BYTES / 4;
    SHARED(u32, rows, WORDS);
    fill_with_ones<F>(rows, WORDS, one);
    W::publish();
    sync_threads();
    const W::Operand ones = W::load((const u8*)rows, thread_idx() % W::LANES);
    u32 total = 0;
    NO_UNROLL for (u32 done = 0; done < terms; done += STEPS * W::RESULTS * W::ROW_BYTES / ELEMENT_BYTES<F>) {
        u32 sums[W::RESULTS] = {};
        NO_UNROLL for (u32 step = 0; step < STEPS; step++) W::multiply<F>(sums, ones, W::describe((const u32x4*)rows));
        UNROLL for (u32 sum : sums) total += whole<F>(sum);
    }
    out[global_idx()] = total;
}

#else

template <Format F> DEVICE void matrix_peak(u32* out, u32 terms, u32 one) {
    using M = Matrix<F>;
    constexpr u32 WORDS = 16 * M::ROW_BYTES / 4;
    SHARED(u32, rows, WORDS);
    fill_with_ones<F>(rows, WORDS, one);
    sync_threads();
    const u32 lane = thread_idx() % M::LANES;
    const typename M::Operand ones = M::load((const u8*)rows, lane);
    typename M::Tile sums[CHAINS];
    UNROLL for (u32 i = 0; i < CHAINS; i++)
        UNROLL for (u32 e = 0; e < M::RESULTS; e++) sums[i][e] = F == INT8 ? i : bit_cast<u32>(float(i));
    NO_UNROLL for (u32 done = 0; done < terms; done += CHAINS * M::RESULTS * M::ROW_BYTES / ELEMENT_BYTES<F>)
        UNROLL for (u32 i = 0; i < CHAINS; i++) M::multiply(sums[i], ones, ones, lane);
    u32 total = 0;
    UNROLL for (u32 i = 0; i < CHAINS; i++)
        UNROLL for (u32 e = 0; e < M::RESULTS; e++) total += whole<F>(sums[i][e]) - i;
    out[global_idx()] = total;
}

#endif

#define MATRIX(name, format) \
    KERNEL(name, THREADS, u32* out, u64 terms, u64 one) { matrix_peak<format>(out, terms, one); }

MATRIX(ceiling_fp16, FP16)
MATRIX(ceiling_bf16, BF16)
MATRIX(ceiling_int8, INT8)
MATRIX(ceiling_fp8, FP8)
