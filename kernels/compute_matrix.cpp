// The compute workload's matrix cases. A team keeps a tile of results in its registers.
//
// For each slice it loads A and B, and then in every pass changes some bits of A and adds A * B to the tile.
#include "compute.h"
#include "portable_fma.h"
#include "portable_warpgroup.h"

// A block is four warps. Allowing 512 threads keeps it to a quarter of an SM's registers, so that the host can choose
// how many blocks share a unit, and the other cases and the memory workload fit beside them.
#if defined(__NVPTX__)
constexpr u32 MOST_THREADS = 512;
#else
constexpr u32 MOST_THREADS = 256;
#endif

// The passes between two looks at the tile. A look takes as long as several passes, and on RDNA nothing overlaps it.
constexpr u32 STRETCH = 64;

// A problem starts with this. It is problem.header in Go.
struct Header {
    // The bits of each word of A that a pass may change.
    u32 fresh;
    // After a stretch, a result keeps these bits and gets those of `centre`. That holds a sum near the size of one
    // product, whose low bits would otherwise fall off its end.
    u32 kept, centre;
    // For formats that come with a block's scale: its exponent field, and the bits of that which follow the lane.
    u32 scale_a, scale_b, scale_spread;
    u32 padding[26];
};

// Chains of x * x - 1.9, for chips whose matrix cores alone draw less than the power limit. The map is chaotic, so
// every bit keeps changing and an error only grows.
struct Ballast {
    static constexpr u32 CHAINS = 4, STEPS = 4, MINUS_1_POINT_9 = 0xbff33333;
    u32 values[CHAINS];

    DEVICE explicit Ballast(u32 seed) {
        UNROLL for (u32 i = 0; i < CHAINS; i++) values[i] = 0x3f000000 | mix(seed + i) >> 9;
    }
    DEVICE void burn(u32 turns) {
        NEVER_UNROLL for (u32 turn = 0; turn < turns; turn++)
            UNROLL for (u32 step = 0; step < STEPS; step++)
                UNROLL for (u32& x : values) x = fused(x, x, MINUS_1_POINT_9);
    }
};

// Each kind of team has a tile of ROWS by COLUMNS, of which a lane holds RESULTS. The place of a lane's result e is a
// part that depends on the lane plus one that depends on e.

// A team is a warp.
template <Format F> struct WarpTeam {
    using M = Matrix<F>;
    static constexpr u32 DOWN = 2, ACROSS = 4, ROWS = 16 * DOWN, COLUMNS = 16 * ACROSS;
    static constexpr u32 LANES = M::LANES, ROW_BYTES = M::ROW_BYTES, RESULTS = DOWN * ACROSS * M::RESULTS;
    static constexpr bool NATIVE = M::NATIVE, FLIPS_HALF = M::FLIPS_HALF, SCALED = M::SCALED;
    typename M::Tile sums[DOWN * ACROSS];
    typename M::Operand a[DOWN], b[ACROSS];

    static DEVICE u64 place(u32 lane, u32 e) {
        const u32 tile = e / M::RESULTS;
        const u32 row = tile / ACROSS * 16 + M::row(lane, e % M::RESULTS);
        return row * COLUMNS + tile % ACROSS * 16 + M::column(lane, e % M::RESULTS);
    }
    DEVICE u32 get(u32 e) const { return sums[e / M::RESULTS][e % M::RESULTS]; }
    DEVICE void set(u32 e, u32 v) { sums[e / M::RESULTS][e % M::RESULTS] = v; }

    DEVICE void load(const u8* rows, u32 lane, const Header& header) {
        UNROLL for (u32 i = 0; i < DOWN; i++) a[i] = M::load(rows + i * 16 * ROW_BYTES, lane);
        UNROLL for (u32 j = 0; j < ACROSS; j++) b[j] = M::load(rows + (DOWN + j) * 16 * ROW_BYTES, lane);
        if constexpr (SCALED) {
            UNROLL for (auto& x : a) x.scale = header.scale_a ^ (lane & header.scale_spread);
            UNROLL for (auto& x : b) x.scale = header.scale_b ^ (lane / 4 & header.scale_spread);
        }
    }
    DEVICE void multiply(u32 flips, u32 half, u32 lane) {
        UNROLL for (u32 i = 0; i < DOWN; i++) {
            M::flip(a[i], flips, half);
            UNROLL for (u32 j = 0; j < ACROSS; j++) M::multiply(sums[i * ACROSS + j], a[i], b[j], lane);
        }
    }
};

#if HAS_WARPGROUP_MATRIX

// A team is a warpgroup, which is the whole block. While one waits for its product, the unit's others multiply.
template <Format F> struct WarpgroupTeam {
    using W = Warpgroup;
    static constexpr u32 ROWS = 64, COLUMNS = W::COLUMNS, LANES = W::LANES, ROW_BYTES = W::ROW_BYTES;
    static constexpr u32 RESULTS = W::RESULTS;
    static constexpr bool NATIVE = true, FLIPS_HALF = true, SCALED = false;
    u32 sums[RESULTS];
    W::Operand a;
    u64 b;

    static DEVICE u64 place(u32 lane, u32 e) { return W::row(lane, e) * COLUMNS + W::column(lane, e); }
    DEVICE u32 get(u32 e) const { return sums[e]; }
    DEVICE void set(u32 e, u32 v) { sums[e] = v; }

    DEVICE void load(const u8* rows, u32 lane, const Header&) {
        constexpr u32 VECTORS = COLUMNS * ROW_BYTES / 16;
        SHARED(u32x4, staged, VECTORS);
        a = W::load(rows, lane);
        sync_threads();
        UNROLL for (u32 i = 0; i < VECTORS; i += LANES)
            staged[W::staged(i + lane)] = ((const u32x4*)(rows + ROWS * ROW_BYTES))[i + lane];
        W::publish();
        sync_threads();
        b = W::describe(staged);
    }
    DEVICE void multiply(u32 flips, u32 half, u32) {
        Mma<2>::flip(a, flips, half);
        W::multiply<F>(sums, a, b);
    }
};

template <Format F> struct TeamFor : WarpgroupTeam<F> {};
template <> struct TeamFor<FP6> : WarpTeam<FP6> {};
template <> struct TeamFor<FP4> : WarpTeam<FP4> {};

#else

template <Format F> using TeamFor = WarpTeam<F>;

#endif

template <class Team> DEVICE void multiply(Member<u32, Team::LANES, Team::ROWS * Team::COLUMNS> me, Task task) {
    // Without this, AMD's compiler keeps copies of the tile for the paths that go round the loops.
    if (task.depth == 0 || task.passes == 0) return;
    const Header& header = *(const Header*)task.problem;
    const u32 fresh = header.fresh, kept = header.kept, centre = header.centre;
    const u32* const start = (const u32*)(&header + 1);
    // One base and constant offsets take far fewer registers than a place for each result.
    const u64 base = Team::place(me.rank, 0);
    Team team;
    UNROLL for (u32 e = 0; e < Team::RESULTS; e++) team.set(e, (start + base)[Team::place(0, e)]);
    team.set(0, me.maybe_plant(team.get(0)));
    Ballast ballast(start[base]);

    const u8* rows = (const u8*)(start + Team::ROWS * Team::COLUMNS);
    for (u32 slice = 0; slice < task.depth; slice++, rows += (Team::ROWS + Team::COLUMNS) * Team::ROW_BYTES) {
        team.load(rows, me.rank, header);
        NEVER_UNROLL for (u32 done = 0; done < task.passes; done += STRETCH) {
            UNROLL for (u32 e = 0; e < Team::RESULTS; e++) {
                me.add_to_trail(team.get(e));
                team.set(e, (team.get(e) & kept) | centre);
                if (e % 16 == 15) me.stir_trail();
            }
            const u32 passes = task.passes - done < STRETCH ? task.passes - done : STRETCH;
            NEVER_UNROLL for (u32 pass = 0; pass < passes; pass++) {
                team.multiply(me.next_pass() & fresh, 0, me.rank);
                if constexpr (Team::FLIPS_HALF) {
                    // The branch also stops ptxas from starting on the next pass early, in copies of the registers.
                    pass++;
                    if (pass == passes) break;
                    team.multiply(me.next_pass() & fresh, 1, me.rank);
                }
            }
            ballast.burn(task.ballast * passes);
        }
    }

    UNROLL for (u32 x : ballast.values) me.add_to_trail(x);
    UNROLL for (u32 e = 0; e < Team::RESULTS; e++) me.result(base, Team::place(0, e), team.get(e));
    me.finish();
}

COMPUTE_KERNEL(compute_fp16, MOST_THREADS, multiply<TeamFor<FP16>>)
COMPUTE_KERNEL(compute_bf16, MOST_THREADS, multiply<TeamFor<BF16>>)
COMPUTE_KERNEL(compute_int8, MOST_THREADS, multiply<TeamFor<INT8>>)
COMPUTE_KERNEL(compute_fp8, MOST_THREADS, multiply<TeamFor<FP8>>)
COMPUTE_KERNEL(compute_fp6, MOST_THREADS, multiply<TeamFor<FP6>>)
COMPUTE_KERNEL(compute_fp4, MOST_THREADS, multiply<TeamFor<FP4>>)

// It is problem.Form in Go. The second word is the complement of the first.
template <Format F> DEVICE u64 form() {
    using T = TeamFor<F>;
    const u32 traits = T::NATIVE | T::SCALED << 1 | T::FLIPS_HALF << 2;
    const u32 word =
        traits | T::COLUMNS / 16 << 3 | T::LANES << 8 | T::ROW_BYTES << 16 | FP8_BIAS << 24 | T::ROWS / 16 << 28;
    return u64(~word) << 32 | word;
}

// Tells the host how this target multiplies each format.
KERNEL(check_forms, 1, u64* forms) {
    forms[FP16] = form<FP16>();
    forms[BF16] = form<BF16>();
    forms[INT8] = form<INT8>();
    forms[FP8] = form<FP8>();
    forms[FP6] = form<FP6>();
    forms[FP4] = form<FP4>();
}
