// The kinds of kernel that training, inference and scientific codes are made of. They are only compiled, to see which
// instructions a compiler chooses for such work.
#include "../../portable_matrix.h"

typedef _Float16 half;
typedef half half2 __attribute__((ext_vector_type(2)));

DEVICE float exp_of(float x) { return __builtin_amdgcn_exp2f(x * 1.442695f); }

template <class Combine> DEVICE float across_wave(float v, Combine combine) {
    for (u32 step = 1; step < warp_size(); step *= 2) {
        v = combine(v, bit_cast<float>(shuffle(bit_cast<u32>(v), thread_idx() ^ step)));
    }
    return v;
}
DEVICE float wave_sum(float v) {
    return across_wave(v, [](float a, float b) { return a + b; });
}

KERNEL(softmax, 256, half* out, const half* in) {
    const float x = in[global_idx()];
    const float e = exp_of(x - across_wave(x, [](float a, float b) { return __builtin_fmaxf(a, b); }));
    out[global_idx()] = e / wave_sum(e);
}

KERNEL(layer_norm, 256, __bf16* out, const __bf16* in, const float* gain) {
    const float x = in[global_idx()];
    const float centred = x - wave_sum(x) / warp_size();
    out[global_idx()] = centred * __builtin_amdgcn_rsqf(wave_sum(centred * centred) + 1e-5f) * gain[thread_idx()];
}

KERNEL(activations, 256, half2* out, const half2* in, const float* logits, float* loss) {
    const half2 x = in[global_idx()];
    const half2 y = __builtin_elementwise_maxnum(__builtin_elementwise_fma(x, x, x) * x + x, half2{});
    out[global_idx()] = y * half(__builtin_amdgcn_rcpf(1 + exp_of(-x[0])));
    loss[global_idx()] = -__builtin_amdgcn_logf(__builtin_fminf(logits[global_idx()], 1));
}

KERNEL(adam, 256, float* weights, float* means, float* squares, const float* gradients) {
    const u64 i = global_idx();
    const float g = gradients[i];
    means[i] = __builtin_fmaf(0.9f, means[i], 0.1f * g);
    squares[i] = __builtin_fmaf(0.999f, squares[i], 0.001f * g * g);
    weights[i] -= 1e-3f * means[i] / (__builtin_sqrtf(squares[i]) + 1e-8f);
}

KERNEL(quantise, 256, signed char* out, float* back, const float* in, const float* scale) {
    const int rounded = int(__builtin_rintf(in[global_idx()] * *scale));
    const int clamped = rounded < -127 ? -127 : rounded > 127 ? 127 : rounded;
    out[global_idx()] = clamped;
    back[global_idx()] = clamped / *scale;
}

KERNEL(convolve, 256, float* out, const float* image, const float* filter, u64 width, u64 taps) {
    const u32 row = u32(global_idx()) / u32(width);
    const u32 column = u32(global_idx()) % u32(width);
    float sum = 0;
    for (u32 k = 0; k < taps; k++) {
        if (column + k < width) sum = __builtin_fmaf(image[row * width + column + k], filter[k], sum);
    }
    out[global_idx()] = sum;
}

KERNEL(butterfly, 256, float* data, u64 span) {
    const u32 i = __builtin_bitreverse32(global_idx()) >> __builtin_clz(u32(span));
    const float turn = float(i) / float(u32(span));
    const float re = data[2 * i] * __builtin_amdgcn_cosf(turn) - data[2 * i + 1] * __builtin_amdgcn_sinf(turn);
    data[2 * global_idx()] += re;
}

KERNEL(radix_sort, 256, u32* out, const u32* keys, u32* totals, u64 shift) {
    SHARED(u32, counts, 256);
    counts[thread_idx()] = 0;
    sync_threads();
    const u32 key = keys[global_idx()];
    const u32 digit = key >> shift & 255;
    const u32 rank = atomic_add(counts + digit, 1u) + __builtin_popcountll(__builtin_amdgcn_ballot_w64(key & 1));
    sync_threads();
    out[atomic_add(totals + digit, counts[digit]) + rank] = key;
}

KERNEL(forces, 256, double* out, const double* places, u64 n) {
    double sum = 0;
    for (u32 k = 0; k < n; k++) {
        const double d = places[k] - places[global_idx()];
        if (d != 0) sum = __builtin_fma(d, 1 / __builtin_sqrt(d * d + 1e-9), sum);
    }
    out[global_idx()] = __builtin_fmax(sum, double(float(sum)));
}

template <Format F> DEVICE void product(u32* out, const u8* a, const u8* b) {
    using M = Matrix<F>;
    if constexpr (M::NATIVE) {
        const u32 lane = thread_idx() % M::LANES;
        typename M::Tile sums = {};
        M::multiply(sums, M::load(a, lane), M::load(b, lane), lane);
        ((typename M::Tile*)out)[global_idx()] = sums;
    }
}

KERNEL(products, 256, u32* out, const u8* a, const u8* b) {
    product<FP16>(out, a, b);
    product<BF16>(out + 4096, a, b);
    product<INT8>(out + 8192, a, b);
    product<FP8>(out + 12288, a, b);
}
