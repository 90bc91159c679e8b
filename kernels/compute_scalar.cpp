// The compute workload's other cases. A team is a block, and each of its threads has values of its own.
//
// A kernel solves its problem an odd number of times and gives the XOR of the results. That is the right
// result if all were right, and otherwise shows the bits that were wrong.
#include "compute.h"
#include "portable_fma.h"

constexpr u32 THREADS = 128, WIDTH = 8;

template <class Bits> struct Float {
    using Word = Bits;
    static DEVICE Word of(u32, Word sum, Word a, Word b) { return fused(a, b, sum); }
};

// Each of a thread's sums has its own operation. The divisor b is from 1 to 2^63 - 1.
struct Integer {
    using Word = u64;
    static DEVICE u64 of(u32 i, u64 sum, u64 a, u64 b) {
        const u64 n = sum ^ a;
        const u32 low = n, divisor = u32(b) >> (b >> 3 & 31) | 1;
        switch (i) {
        case 0: return sum + n / b;
        case 1: return sum + n % b;
        case 2: return sum + i64(n) / i64(b);
        case 3: return sum + (u64(low / divisor) << 32 | low % divisor);
        case 4: return sum + i32(low) / i32(divisor >> 1 | 1);
        case 5: return sum + n * b;
        case 6: return sum + u64((unsigned __int128)n * a >> 64);
        default: return sum + (n << (b & 63) | n >> (-b & 63)) + __builtin_popcountll(n) + __builtin_clzll(b);
        }
    }
};

// In each slice, every one of a thread's WIDTH values a meets every one of its values b.
template <class Op> DEVICE void chains(Member<typename Op::Word, THREADS> me, const u8* problem, u32 depth, u32 pairs) {
    using Word = typename Op::Word;
    Word all[WIDTH] = {};
    for (u32 pass = 0; pass <= 2 * pairs; pass++) {
        const Word* next = (const Word*)problem + me.rank;
        Word sums[WIDTH], a[WIDTH], b[WIDTH];
        UNROLL for (u32 i = 0; i < WIDTH; i++, next += THREADS) sums[i] = *next;
        sums[0] = me.maybe_plant(sums[0]);
        for (u32 slice = 0; slice < depth; slice++) {
            UNROLL for (u32 i = 0; i < WIDTH; i++, next += THREADS) a[i] = *next;
            UNROLL for (u32 i = 0; i < WIDTH; i++, next += THREADS) b[i] = *next;
            for (u32 turn = 0; turn < WIDTH; turn++) {
                UNROLL for (u32 i = 0; i < WIDTH; i++) {
                    me.add_to_trail(sums[i]);
                    sums[i] = Op::of(i, sums[i], a[i], b[i]);
                }
                const Word head = b[0];
                UNROLL for (u32 i = 0; i + 1 < WIDTH; i++) b[i] = b[i + 1];
                b[WIDTH - 1] = head;
            }
        }
        UNROLL for (u32 i = 0; i < WIDTH; i++) {
            me.add_to_trail(sums[i]);
            all[i] ^= sums[i];
        }
    }
    UNROLL for (u32 i = 0; i < WIDTH; i++) me.result(me.rank, i * THREADS, all[i]);
    me.finish();
}

COMPUTE_KERNEL(compute_fp32, THREADS, chains<Float<u32>>)
COMPUTE_KERNEL(compute_fp64, THREADS, chains<Float<u64>>)
COMPUTE_KERNEL(compute_integer, THREADS, chains<Integer>)

constexpr u32 TABLE_ROWS = 64, TABLE_WORDS = TABLE_ROWS * THREADS;

// Each slice has a key, which moves every word of a table in shared memory to another thread and changes it.
DEVICE void permute(Member<u32, THREADS> me, const u8* problem, u32 depth, u32 pairs) {
    SHARED(u32, table, TABLE_WORDS);
    const u32 *start = (const u32*)problem, *keys = start + TABLE_WORDS;
    u32 all[WIDTH] = {};
    for (u32 pass = 0; pass <= 2 * pairs; pass++) {
        u32 words[TABLE_ROWS];
        UNROLL for (u32 i = 0; i < TABLE_ROWS; i++) words[i] = start[i * THREADS + me.rank];
        words[0] = me.maybe_plant(words[0]);
        for (u32 slice = 0; slice < depth; slice++) {
            const u32 key = keys[slice];
            UNROLL for (u32 i = 0; i < TABLE_ROWS; i++) table[i * THREADS + me.rank] = words[i] ^ key;
            sync_threads();
            UNROLL for (u32 i = 0; i < TABLE_ROWS; i++) {
                words[i] = table[((i * THREADS + me.rank) * (key | 1) + (key >> 16)) % TABLE_WORDS];
                me.add_to_trail(words[i]);
            }
            sync_threads();
        }
        UNROLL for (u32 i = 0; i < TABLE_ROWS; i++) all[i % WIDTH] ^= words[i];
    }
    UNROLL for (u32 i = 0; i < WIDTH; i++) me.result(me.rank, i * THREADS, all[i]);
    me.finish();
}

COMPUTE_KERNEL(compute_shared, THREADS, permute)

// Threads collide on four rows of bins, a row for each operation. Any order of arrival gives the same bins,
// and the same sum of the tickets that the last row hands out.
DEVICE u32 update_bins(u32* bins, u32 v) {
    constexpr u32 ROW = THREADS / 4;
    atomic_add(bins + v % ROW, v);
    block_xor(bins + ROW + (v >> 6) % ROW, v);
    block_max(bins + 2 * ROW + (v >> 12) % ROW, v);
    return atomic_add(bins + 3 * ROW + (v >> 18) % ROW, 1);
}

// The bins are in shared memory, and again in device memory after the team's results.
DEVICE void collide(Member<u32, THREADS> me, const u8* problem, u32 depth, u32 pairs) {
    SHARED(u32, near, THREADS);
    u32* const far = me.results + 2 * THREADS;
    block_exchange(near + me.rank, me.maybe_plant(0));
    block_exchange(far + me.rank, 0);
    u32 all_near = 0, all_far = 0;
    for (u32 pass = 0; pass <= 2 * pairs; pass++) {
        sync_threads();
        for (u32 slice = 0; slice < depth; slice++) {
            const u32 v = ((const u32*)problem)[slice * THREADS + me.rank];
            me.add_to_trail(update_bins(near, v) + update_bins(far, v));
        }
        sync_threads();
        const u32 near_bin = block_exchange(near + me.rank, 0);
        const u32 far_bin = block_exchange(far + me.rank, 0);
        me.add_to_trail(near_bin + far_bin);
        all_near ^= near_bin;
        all_far ^= far_bin;
    }
    me.result(me.rank, 0, all_near);
    me.result(me.rank, THREADS, all_far);
    me.finish();
}

COMPUTE_KERNEL(compute_atomics, THREADS, collide)
