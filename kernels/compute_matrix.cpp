// The compute workload's matrix cases. A team keeps a tile of results, 64 rows high, in its registers.
//
// For each slice it adds A * B, and then `pairs` times takes that away and adds it again. The matrix
// cores stay busy on changing values, while the host has only A * B to work out.
#include "compute.h"
#include "portable_warpgroup.h"

// Allowing twice a block's threads keeps it to half of an SM's registers, so that the other cases and the
// memory workload fit beside it. The block is problem.Form.Threads in Go.
#if HAS_WARPGROUP_MATRIX
constexpr u32 MOST_THREADS = 2 * 512;
#else
constexpr u32 MOST_THREADS = 2 * 256;
#endif

// It is problem.Form in Go. The second word is the complement of the first.
DEVICE u64 pack_form(bool native, u32 columns, u32 lanes, u32 row_bytes) {
    const u32 word = native | columns / 16 << 1 | lanes << 8 | row_bytes << 16 | FP8_BIAS << 24;
    return u64(~word) << 32 | word;
}

#if HAS_WARPGROUP_MATRIX

using W = WarpgroupOf<64>;  // Narrow tiles let twice as many teams share an SM.
constexpr u32 TILE_BYTES = 64 * W::COLUMNS * sizeof(u32);

// A team is a warpgroup. While some of a block's four add their results to the trail, the others multiply.
template <Format F>
DEVICE void multiply(Member<u32, W::LANES, TILE_BYTES> me, const u8* problem, u32 depth, u32 pairs) {
    constexpr u32 B_VECTORS = W::COLUMNS * W::ROW_BYTES / 16;
    SHARED(u32x4, b, 2 * B_VECTORS);
    auto place = [](u32 lane, u32 e) -> u64 { return W::row(lane, e) * W::COLUMNS + W::column(lane, e); };
    const u64 base = place(me.rank, 0);
    const u64 plus = W::describe(b);
    const u64 minus = W::describe(b + B_VECTORS);
    u32 sums[W::RESULTS];
    UNROLL for (u32 e = 0; e < W::RESULTS; e++) sums[e] = ((const u32*)problem + base)[place(0, e)];
    sums[0] = me.maybe_plant(sums[0]);

    u32 parts[4] = {};
    const u8* rows = problem + TILE_BYTES;
    for (u32 slice = 0; slice < depth; slice++, rows += (64 + 2 * W::COLUMNS) * W::ROW_BYTES) {
        const W::Operand a = W::load(rows, me.rank);
        sync_threads();
        if (thread_idx() < 2 * B_VECTORS)
            b[W::staged(thread_idx())] = ((const u32x4*)(rows + 64 * W::ROW_BYTES))[thread_idx()];
        W::publish();
        sync_threads();
        auto step = [&](u64 b) __attribute__((always_inline)) {
            UNROLL for (u32 e = 0; e < W::RESULTS; e++) parts[e / 2 % 4] += sums[e];
            UNROLL for (u32& part : parts) keep(part);
            W::multiply<F>(sums, a, b);
        };
        step(plus);
        NEVER_UNROLL for (u32 pair = 0; pair < pairs; pair++) {
            step(minus);
            step(plus);
        }
    }

    UNROLL for (u32 part : parts) me.add_to_trail(part);
    UNROLL for (u32 e = 0; e < W::RESULTS; e++) me.result(base, place(0, e), sums[e]);
    me.finish();
}

template <Format> DEVICE u64 form() { return pack_form(true, W::COLUMNS, W::LANES, W::ROW_BYTES); }

#else

constexpr u32 DOWN = 4, ACROSS = 2;

// A team is a warp.
template <Format F> DEVICE void multiply(Member<u32, Matrix<F>::LANES> me, const u8* problem, u32 depth, u32 pairs) {
    using M = Matrix<F>;
    // One base and constant offsets take far fewer registers than a place for each result.
    auto place = [](u32 lane, u32 i, u32 j, u32 e) -> u64 {
        return (i * 16 + M::row(lane, e)) * ACROSS * 16 + j * 16 + M::column(lane, e);
    };
    const u64 base = place(me.rank, 0, 0, 0);
    typename M::Tile sums[DOWN][ACROSS];
    UNROLL for (u32 i = 0; i < DOWN; i++)
        UNROLL for (u32 j = 0; j < ACROSS; j++)
            UNROLL for (u32 e = 0; e < M::RESULTS; e++) sums[i][j][e] = ((const u32*)problem + base)[place(0, i, j, e)];
    sums[0][0][0] = me.maybe_plant(sums[0][0][0]);

    const u8* rows = problem + DOWN * ACROSS * 256 * sizeof(u32);
    for (u32 slice = 0; slice < depth; slice++) {
        typename M::Operand a[DOWN], plus[ACROSS], minus[ACROSS];
        UNROLL for (u32 i = 0; i < DOWN; i++, rows += 16 * M::ROW_BYTES) a[i] = M::load(rows, me.rank);
        UNROLL for (u32 j = 0; j < ACROSS; j++, rows += 16 * M::ROW_BYTES) plus[j] = M::load(rows, me.rank);
        UNROLL for (u32 j = 0; j < ACROSS; j++, rows += 16 * M::ROW_BYTES) minus[j] = M::load(rows, me.rank);
        // A result joins the trail just before it is used, when it has long been ready.
        auto step = [&](const typename M::Operand* b) __attribute__((always_inline)) {
            UNROLL for (u32 i = 0; i < DOWN; i++)
                UNROLL for (u32 j = 0; j < ACROSS; j++) {
                    UNROLL for (u32 e = 0; e < M::RESULTS; e++) me.add_to_trail(sums[i][j][e]);
                    keep_sum(me.trail);
                    M::multiply(sums[i][j], a[i], b[j], me.rank);
                }
        };
        step(plus);
        NEVER_UNROLL for (u32 pair = 0; pair < pairs; pair++) {
            step(minus);
            step(plus);
        }
    }

    UNROLL for (u32 i = 0; i < DOWN; i++)
        UNROLL for (u32 j = 0; j < ACROSS; j++)
            UNROLL for (u32 e = 0; e < M::RESULTS; e++) me.result(base, place(0, i, j, e), sums[i][j][e]);
    me.finish();
}

template <Format F> DEVICE u64 form() {
    return pack_form(Matrix<F>::NATIVE, ACROSS * 16, Matrix<F>::LANES, Matrix<F>::ROW_BYTES);
}

#endif

COMPUTE_KERNEL(compute_fp16, MOST_THREADS, multiply<FP16>)
COMPUTE_KERNEL(compute_bf16, MOST_THREADS, multiply<BF16>)
COMPUTE_KERNEL(compute_int8, MOST_THREADS, multiply<INT8>)
COMPUTE_KERNEL(compute_fp8, MOST_THREADS, multiply<FP8>)

// Tells the host how this target multiplies each format.
KERNEL(check_forms, 1, u64* forms) {
    forms[FP16] = form<FP16>();
    forms[BF16] = form<BF16>();
    forms[INT8] = form<INT8>();
    forms[FP8] = form<FP8>();
}
