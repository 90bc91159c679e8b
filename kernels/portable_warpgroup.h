// Hopper's matrix instruction, wgmma: four warps add A * B to a tile of 64 rows. A is in registers, as for
// mma.sync, and B in shared memory. Nothing else reaches the full rate of its tensor cores, or their fp8.
#pragma once
#include "portable_matrix.h"

#if HAS_WARPGROUP_MATRIX

template <u32 Columns> struct WarpgroupOf {
    static_assert(Columns == 64 || Columns == 128);
    static constexpr u32 LANES = 128, COLUMNS = Columns, RESULTS = Columns / 2, ROW_BYTES = 32;
    using Operand = Mma<2>::Operand;

    static DEVICE Operand load(const u8* rows, u32 lane) {
        return Mma<2>::load(rows + lane / 32 * 16 * ROW_BYTES, lane % 32);
    }
    static DEVICE u32 row(u32 lane, u32 e) { return lane / 32 * 16 + Mma<2>::row(lane % 32, e); }
    static DEVICE u32 column(u32 lane, u32 e) { return Mma<2>::column(lane % 32, e); }

    // Shared memory holds B in squares of 8 rows by 16 bytes, a row's two halves in neighbouring squares.
    // This is the place there of B's vector i.
    static DEVICE u32 staged(u32 i) { return i / 16 * 16 + i % 2 * 8 + i / 2 % 8; }
    // Call it between writing B and the barrier.
    static DEVICE void publish() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
    // The fields are the address, then the steps between squares along a row and down the rows, all in 16 bytes.
    static DEVICE u64 describe(const u32x4* b) {
        return ((u64)(const __attribute__((address_space(3))) u32x4*)b >> 4 & 0x3fff) | u64(8) << 16 | u64(16) << 32;
    }

    template <Format F> static DEVICE void multiply(u32 (&d)[RESULTS], const Operand& a, u64 b) {
#define EIGHT(i)                                                                                                \
    "+r"(d[i]), "+r"(d[i + 1]), "+r"(d[i + 2]), "+r"(d[i + 3]), "+r"(d[i + 4]), "+r"(d[i + 5]), "+r"(d[i + 6]), \
        "+r"(d[i + 7])
#define TEN(n) "%" #n "0,%" #n "1,%" #n "2,%" #n "3,%" #n "4,%" #n "5,%" #n "6,%" #n "7,%" #n "8,%" #n "9,"
#define WGMMA_OF(shape, operands, ...)                                                                          \
    asm volatile("wgmma.fence.sync.aligned;\n\twgmma.mma_async.sync.aligned.m64" shape " {" TEN() TEN(1) TEN(2) \
                     operands ";\n\twgmma.commit_group.sync.aligned;\n\twgmma.wait_group.sync.aligned 0;"       \
                 : EIGHT(0), EIGHT(8), EIGHT(16), __VA_ARGS__                                                   \
                 : "r"(a.rows[0][0]), "r"(a.rows[1][0]), "r"(a.rows[0][1]), "r"(a.rows[1][1]), "l"(b)           \
                 : "memory")
#define WGMMA(shape, modifiers)                                                                                  \
    do {                                                                                                         \
        if constexpr (Columns == 64)                                                                             \
            WGMMA_OF("n64" shape, "%30,%31}, {%32,%33,%34,%35}, %36, 1" modifiers, EIGHT(24));                   \
        else                                                                                                     \
            WGMMA_OF("n128" shape, TEN(3) TEN(4) TEN(5) "%60,%61,%62,%63}, {%64,%65,%66,%67}, %68, 1" modifiers, \
                     EIGHT(24), EIGHT(32), EIGHT(40), EIGHT(48), EIGHT(56));                                     \
    } while (0)
        if (F == FP16) WGMMA("k16.f32.f16.f16", ", 1, 1, 0");
        if (F == BF16) WGMMA("k16.f32.bf16.bf16", ", 1, 1, 0");
        if (F == INT8) WGMMA("k32.s32.s8.s8", "");
        if (F == FP8) WGMMA("k32.f32.e4m3.e4m3", ", 1, 1");
    }
};

// The wide tile reaches the full rate with the fewest warps.
using Warpgroup = WarpgroupOf<128>;

#endif
