// The memory workload: sweeps that check one pattern and write the next, in a single trip over the bus.
#include "decoy.h"
#include "portable_prefetch.h"

typedef u64 u64x2 __attribute__((vector_size(16)));

// A step of a sweep is a part in decoy.h.
constexpr u32 THREADS = CHECK_THREADS;
constexpr u32 VECTORS = CHECK_VECTORS;
constexpr u32 STEP_VECTORS = THREADS * VECTORS;

// It is pattern.Pattern in Go, where each kind is explained.
struct Pattern {
    enum Kind { ADDRESS, SOLID, WALKING, RANDOM };
    u32 kind;
    u64 invert, key;

    DEVICE Pattern(u64 code, u64 key) : kind(code >> 1), invert(-(code & 1)), key(key) {}

    // Works out a thread's vectors in the step that starts at `at`.
    DEVICE void make(const u32x4* at, u32x4* out) const {
        auto each = [&](auto words) __attribute__((always_inline)) {
            UNROLL for (u32 v = 0; v < VECTORS; v++) out[v] = u32x4(words(u64(at + v * THREADS)) ^ invert);
        };
        if (kind == ADDRESS) {
            each([&](u64 address) {
                const u64 tag = u32(address >> 4 ^ address >> 32 ^ key) * 0x9e3779b1u >> 16;
                return u64x2{address, address | 8} ^ tag << 48;
            });
        } else if (kind == WALKING) {
            const u32 bit = u32(u64(at) >> 3) + u32(key);  // It is the same for all of a thread's vectors.
            each([&](u64) { return u64x2{1ull << bit % 64, 1ull << (bit + 1) % 64}; });
        } else if (kind == RANDOM) {
            each([&](u64 address) {
                u64 x = (address ^ key) * 0x9e3779b97f4a7c15;
                x = (x ^ x >> 32) * 0xbf58476d1ce4e5b9;
                x ^= x >> 32;
                return u64x2{x, x * 0x94d049bb133111eb};
            });
        } else {
            each([&](u64) { return u64x2{key, key}; });
        }
    }
};

constexpr u32 LOG_WORDS = 16, LOG_REGIONS = 64, LOG_DETAIL = 1 << 16;

// What a launch found wrong. It starts zeroed, and is pattern.Log in Go.
struct Log {
    u64 detailed;  // Counts the words that were offered to `words` and `bits`, which take only so many.
    struct {
        u64 address, expected, got, again;
    } words[LOG_WORDS];
    u64 bits[64];
    struct {
        u64 not_first, last;
    } regions[LOG_REGIONS];
};

constexpr u32 COUNTERS = 16, COUNTER_STRIDE = 16;

// What a launch did. It starts zeroed, and is tally in package memory.
struct Tally {
    // These two count 8-byte words, and leave the decoys out. Blocks add to the first in turn, a cache line apart,
    // since atomics on one address take turns across all of a chip's dies.
    u64 swept[COUNTERS * COUNTER_STRIDE];
    u64 wrong;
    Finds finds;
};

// Logs the wrong words, if any, among a thread's vectors, which have not been overwritten yet.
DEVICE void log_faults(Tally* tally, Log* log, u32 region, const u32x4* at, const u32x4* got, const u32x4* wrong_bits) {
    const bool detail = *(const volatile u64*)&log->detailed < LOG_DETAIL;
    u32 wrong = 0;
    u64 first = 0;
    u64 last = 0;
    UNROLL for (u32 i = 0; i < 2 * VECTORS; i++) {
        const u64 got_word = u64x2(got[i / 2])[i % 2];
        const u64 word_bits = u64x2(wrong_bits[i / 2])[i % 2];
        if (word_bits == 0) continue;
        const volatile u64* address = (const u64*)(at + i / 2 * THREADS) + i % 2;
        last = u64(address);
        if (wrong++ == 0) first = last;
        if (!detail) continue;
        const u64 slot = atomic_add(&log->detailed, 1);
        if (slot < LOG_WORDS) log->words[slot] = {last, got_word ^ word_bits, got_word, *address};
        if (slot >= LOG_DETAIL) continue;
        for (u64 bits = word_bits; bits; bits &= bits - 1) atomic_add(&log->bits[__builtin_ctzll(bits)], 1);
    }
    if (wrong == 0) return;
    atomic_add(&tally->wrong, wrong);
    atomic_max(&log->regions[region].not_first, ~first);
    atomic_max(&log->regions[region].last, last);
}

// The order in which a sweep's blocks take its steps.
struct Order {
    bool descending;
    // The block that takes the first step. It changes from sweep to sweep, so that no block checks its own writes.
    u32 first_block;
};

// Sweeps `bytes`, a multiple of 4096, in steps that the blocks take in turn. Any grid will do.
template <bool Check, bool Write>
DEVICE void sweep(u32x4* memory, Tally* tally, Log* log, u64 bytes, Order order, Pattern before, Pattern after,
                  u64 decoys) {
    const u32 rows = bytes / (THREADS * 16);
    const u32 steps = (rows + VECTORS - 1) / VECTORS;
    const u32 first_turn = block_idx() - order.first_block + (block_idx() < order.first_block ? grid_dim() : 0);
    u32 swept = 0;
    for (u32 turn = first_turn; turn < steps; turn += grid_dim()) {
        const u32 step = order.descending ? steps - 1 - turn : turn;
        const u32 vectors = rows - step * VECTORS < VECTORS ? rows - step * VECTORS : VECTORS;
        u32x4* const at = memory + u64(step) * STEP_VECTORS + thread_idx();
        u32x4 data[VECTORS];
        if (Check) {
            u32x4 got[VECTORS] = {};
            UNROLL for (u32 v = 0; v < VECTORS; v++)
                if (v < vectors) got[v] = at[v * THREADS];
#if HAS_CLUSTERS  // On older chips the prefetch makes the sweep spill registers.
            // Beside compute, a unit has room for too few loads to fill the bus, so it asks for its next step too.
            const u32 next = order.descending ? step - grid_dim() : step + grid_dim();
            if (next < rows / VECTORS)
                prefetch_global<Cache::L2>(memory + u64(next) * STEP_VECTORS + thread_idx() * VECTORS);
#endif
            before.make(at, data);
            UNROLL for (u32 v = 1; v < VECTORS; v++)
                if (v >= vectors) data[v] = u32x4{};
            if (differs(&tally->finds, decoys, step, vectors * THREADS * 4, got, data))
                log_faults(tally, log, step * LOG_REGIONS / steps, at, got, data);
        }
        if (Write) {
            after.make(at, data);
            UNROLL for (u32 v = 0; v < VECTORS; v++)
                if (v < vectors) at[v * THREADS] = data[v];
        }
        swept += vectors;
    }
    u64* const counter = tally->swept + block_idx() % COUNTERS * COUNTER_STRIDE;
    if (thread_idx() == 0) atomic_add(counter, u64(swept) * THREADS * 2);
}

// Allowing four times a block's threads keeps it to a quarter of an SM's registers, so that it fits beside compute.
constexpr u32 MOST_THREADS = 4 * THREADS;

#define SWEEP(name, Check, Write, first, second)                                                                  \
    KERNEL(name, MOST_THREADS, first, second, Log* log, u64 bytes, u64 descending, u64 before, u64 before_key,    \
           u64 after, u64 after_key, u64 decoys, u64 first_block) {                                               \
        sweep<Check, Write>(memory, tally, log, bytes, {descending != 0, u32(first_block)}, {before, before_key}, \
                            {after, after_key}, decoys);                                                          \
    }

SWEEP(memory_write, false, true, u32x4* memory, Tally* tally)
SWEEP(memory_check_write, true, true, u32x4* memory, Tally* tally)
SWEEP(memory_check, true, false, Tally* tally, u32x4* memory)
