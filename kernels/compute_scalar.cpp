// The compute workload's other cases. A team is a block, and each of its threads has values of its own.
#include "compute.h"
#include "portable_fma.h"

constexpr u32 THREADS = 128, WIDTH = 8;

// A thread that has N results in every pass. Its team's results are those of each checked pass, and then the XOR of
// those of all later passes, which shows the bits that were wrong.
template <class Word, u32 N> struct Solver : Member<Word, THREADS, (CHECKED_PASSES + 1) * N * THREADS> {
    using Solver::Member::Member;
    Word later[N] = {};

    DEVICE void end_pass(const Word (&values)[N]) {
        const u32 pass = this->passes - 1;
        if (pass < CHECKED_PASSES) {
            UNROLL for (u32 i = 0; i < N; i++) this->result(pass * N * THREADS + this->rank, i * THREADS, values[i]);
            return;
        }
        UNROLL for (u32 i = 0; i < N; i++) {
            later[i] ^= values[i];
            this->add_to_trail(values[i]);
            this->stir_trail();
        }
    }

    DEVICE void end() {
        UNROLL for (u32 i = 0; i < N; i++) this->results[(CHECKED_PASSES * N + i) * THREADS + this->rank] = later[i];
        this->finish();
    }
};

// A pass changes the sign and the fraction of a float, which leaves it in its range.
template <class Bits> struct Float {
    using Word = Bits;
    static constexpr Word FRESH = sizeof(Word) == 4 ? 0x807fffff : 0x800fffffffffffff;
    static DEVICE Word of(u32, Word sum, Word a, Word b) { return fused(a, b, sum); }
};

// Each of a thread's sums has its own operation. The divisor b is from 1 to 2^63 - 1.
struct Integer {
    using Word = u64;
    static constexpr Word FRESH = ~0ull;
    static DEVICE u64 of(u32 i, u64 sum, u64 a, u64 b) {
        const u64 n = sum ^ a;
        const u32 low = n;
        const u32 divisor = u32(b) >> (b >> 3 & 31) | 1;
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

// In each slice, every one of a thread's WIDTH values a meets every one of its values b. A pass's results are the
// sums, and then a hash of all their earlier values, in which no error is rounded away.
template <class Op> DEVICE void chains(Solver<typename Op::Word, WIDTH + 1> me, Task task) {
    using Word = typename Op::Word;
    for (u32 pass = 0; pass < task.passes; pass++) {
        const Word flips = Word(me.next_pass() * 0x9e3779b97f4a7c15) & Op::FRESH;
        const Word* next = (const Word*)task.problem + me.rank;
        Word sums[WIDTH + 1], a[WIDTH], b[WIDTH];
        u32 history = 0;
        UNROLL for (u32 i = 0; i < WIDTH; i++, next += THREADS) sums[i] = *next;
        sums[0] = me.maybe_plant(sums[0]);
        for (u32 slice = 0; slice < task.depth; slice++) {
            UNROLL for (u32 i = 0; i < WIDTH; i++, next += THREADS) a[i] = *next ^ flips;
            UNROLL for (u32 i = 0; i < WIDTH; i++, next += THREADS) b[i] = *next;
            for (u32 turn = 0; turn < WIDTH; turn++) {
                UNROLL for (u32 i = 0; i < WIDTH; i++) {
                    history += fold(sums[i]);
                    sums[i] = Op::of(i, sums[i], a[i], b[i]);
                }
                history = stir(history);
                const Word head = b[0];
                UNROLL for (u32 i = 0; i + 1 < WIDTH; i++) b[i] = b[i + 1];
                b[WIDTH - 1] = head;
            }
        }
        sums[WIDTH] = history;
        me.end_pass(sums);
    }
    me.end();
}

COMPUTE_KERNEL(compute_fp32, THREADS, chains<Float<u32>>)
COMPUTE_KERNEL(compute_fp64, THREADS, chains<Float<u64>>)
COMPUTE_KERNEL(compute_integer, THREADS, chains<Integer>)

constexpr u32 TABLE_ROWS = 64, TABLE_WORDS = TABLE_ROWS * THREADS;

// Each slice has a key, which moves every word of a table in shared memory to another thread. A word is stirred with
// each place that it is written to, so it remembers its whole path, and no later error undoes an earlier one.
DEVICE void permute(Solver<u32, WIDTH> me, Task task) {
    SHARED(u32, table, TABLE_WORDS);
    const u32* start = (const u32*)task.problem;
    const u32* keys = start + TABLE_WORDS;
    for (u32 pass = 0; pass < task.passes; pass++) {
        const u32 flips = me.next_pass();
        u32 words[TABLE_ROWS];
        UNROLL for (u32 i = 0; i < TABLE_ROWS; i++) words[i] = start[i * THREADS + me.rank];
        words[0] = me.maybe_plant(words[0]);
        for (u32 slice = 0; slice < task.depth; slice++) {
            const u32 key = keys[slice] ^ flips;
            u32 salt = key + me.rank;
            UNROLL for (u32 i = 0; i < TABLE_ROWS; i++) {
                table[i * THREADS + me.rank] = stir(words[i] + salt);
                salt += THREADS;
                keep(salt);
            }
            sync_threads();
            u32 place = me.rank * (key | 1) + (key >> 16);
            UNROLL for (u32 i = 0; i < TABLE_ROWS; i++) {
                words[i] = table[place % TABLE_WORDS];
                place += THREADS * (key | 1);
                keep(place);
            }
            sync_threads();
        }
        u32 folded[WIDTH] = {};
        UNROLL for (u32 i = 0; i < TABLE_ROWS; i++) folded[i % WIDTH] = stir(folded[i % WIDTH] + words[i]);
        me.end_pass(folded);
    }
    me.end();
}

COMPUTE_KERNEL(compute_shared, THREADS, permute)

// Threads collide on four rows of bins, a row for each operation. The last row hands out tickets, which go to the
// first once they are mixed with their bin. Any order of arrival gives the same bins.
DEVICE void update_bins(u32* bins, u32 v) {
    constexpr u32 ROW = THREADS / 4;
    atomic_add(bins + v % ROW, v);
    block_xor(bins + ROW + (v >> 6) % ROW, v);
    block_max(bins + 2 * ROW + (v >> 12) % ROW, v);
    const u32 counter = (v >> 18) % ROW;
    const u32 ticket = atomic_add(bins + 3 * ROW + counter, 1);
    atomic_add(bins + counter, mix(ticket * ROW + counter));
}

// The bins are in shared memory, and again in device memory, where the results of the later passes go at the end.
DEVICE void collide(Solver<u32, 2> me, Task task) {
    SHARED(u32, near, THREADS);
    u32* const far = me.results + CHECKED_PASSES * 2 * THREADS;
    block_exchange(near + me.rank, me.maybe_plant(0));
    block_exchange(far + me.rank, 0);
    for (u32 pass = 0; pass < task.passes; pass++) {
        const u32 flips = me.next_pass();
        sync_threads();
        for (u32 slice = 0; slice < task.depth; slice++) {
            const u32 v = stir(((const u32*)task.problem)[slice * THREADS + me.rank] ^ flips);
            update_bins(near, v);
            update_bins(far, v);
        }
        sync_threads();
        me.end_pass({block_exchange(near + me.rank, 0), block_exchange(far + me.rank, 0)});
    }
    me.end();
}

COMPUTE_KERNEL(compute_atomics, THREADS, collide)
