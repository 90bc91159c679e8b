// The instructions workload's matrix instructions. kernels/instruction/matrix.go says where their elements lie.
#include "instructions.h"
#include "portable_warpgroup.h"

namespace instructions {

struct MatrixPlace : Place {
    // Names the same two elements in every four of a sparse A. The nibbles are sparseChoices in Go.
    DEVICE u32 sparsity() const { return (0xe4ed9c84u >> key % 8 * 4 & 15) * 0x11111111u; }

#if HAS_WARPGROUP_MATRIX
    DEVICE u32x4* staging() const { return shared + warp / 4 * 32; }
    DEVICE u64 staged() const { return Warpgroup::describe(staging()); }

    DEVICE void sync_warpgroup() const {
        if (warp < 4) {
            asm volatile("bar.sync 1, 128;" ::: "memory");
        } else {
            asm volatile("bar.sync 2, 128;" ::: "memory");
        }
    }

    // Puts the first repetition's B where wgmma reads it. A warpgroup shares a stream, so all four warps come here.
    DEVICE void stage(const u32* b) const {
        if (repetition > 0) return;
        sync_warpgroup();
        if (warp % 4 == 0) staging()[Warpgroup::staged(lane)] = take<u32x4>(b);
        Warpgroup::publish();
        sync_warpgroup();
    }
#endif
};

// For NVIDIA: runs a statement that sets the array d from the arrays a, b and c, at each site.
#define EACH_FRAGMENT(Unit, a_words, b_words, d_words, ...)                 \
    UNROLL for (u32 site = 0; site < RESULTS / d_words; site++) {           \
        Unit a[a_words * 4 / sizeof(Unit)];                                 \
        Unit b[b_words * 4 / sizeof(Unit)];                                 \
        Unit c[d_words * 4 / sizeof(Unit)];                                 \
        Unit d[d_words * 4 / sizeof(Unit)];                                 \
        __builtin_memcpy(a, in.a + site * a_words % A, sizeof a);           \
        __builtin_memcpy(b, in.b + site * b_words % B, sizeof b);           \
        __builtin_memcpy(c, in.c + site * C / RESULTS * d_words, sizeof c); \
        __builtin_memcpy(d, c, sizeof d);                                   \
        __VA_ARGS__;                                                        \
        __builtin_memcpy(out + site * d_words, d, sizeof d);                \
    }

// Some words that turn into whatever type a builtin takes.
struct Words {
    const u32* first;
    template <class T> DEVICE operator T() const { return take<T>(first); }
};

#if defined(__GFX9__)
#define TILE_WORDS 4u
#elif defined(__AMDGCN__)
#define TILE_WORDS 8u
#else
#define TILE_WORDS (256 / warp_size())
#endif

// For AMD and the emulator: evaluates an expression in a, b and c at each site.
#define EACH_TILE(a_words, b_words, d_words, ...)                                                       \
    UNROLL for (u32 site = 0, words = d_words ? d_words : TILE_WORDS; site < RESULTS / words; site++) { \
        const Words a = {in.a + site * a_words % A};                                                    \
        const Words b = {in.b + site * b_words % B};                                                    \
        const Words c = {in.c + site * words};                                                          \
        const auto d = __VA_ARGS__;                                                                     \
        __builtin_memcpy(out + site * words, &d, 4 * words);                                            \
    }

#if !ON_GPU

struct Tile {
    u32 words[8];
};

// A product with AMD's layout, of bytes or of bf16, with one word of A and B in each lane.
template <class Element> Tile emulated_tile(Words a, Words b, Words c, const MatrixPlace& at) {
    u32x4* operands = at.shared + at.warp * warp_size();
    operands[at.lane] = u32x4{*a.first, *b.first};
    sync_warp();
    Tile d = {};
    for (u32 n = 0; n < TILE_WORDS; n++) {
        u32 sum = c.first[n];
        for (u32 part = 0; part < warp_size(); part += 16) {
            const Element* x = (const Element*)&operands[part + at.lane / 16 * TILE_WORDS + n];
            const Element* y = (const Element*)((const u32*)&operands[part + at.lane % 16] + 1);
            for (u32 k = 0; k < 4 / sizeof(Element); k++) {
                if constexpr (sizeof(Element) == 1) {
                    sum += x[k] * y[k];
                } else {
                    const float product = bit_cast<float>(u32(x[k]) << 16) * bit_cast<float>(u32(y[k]) << 16);
                    sum = bit_cast<u32>(bit_cast<float>(sum) + product);
                }
            }
        }
        d.words[n] = sum;
    }
    sync_warp();
    return d;
}

#endif

}  // namespace instructions

#if ON_GPU
#include <instruction_table.h>
#else
#include "instructions_matrix_emulated.h"
#endif

INSTRUCTIONS_KERNEL(matrix, 1024, MatrixPlace)
