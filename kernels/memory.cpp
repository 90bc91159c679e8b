// The memory workload: sweeps that check one pattern and write the next, in a single trip over the bus.
#include "portable_prefetch.h"

typedef u64 u64x2 __attribute__((vector_size(16)));

constexpr u32 THREADS = 256, VECTORS = 4, STEP_VECTORS = THREADS * VECTORS;

// It is pattern.Pattern in Go, where each kind is explained.
struct Pattern {
    enum Kind { ADDRESS, SOLID, WALKING, RANDOM };
    u32 kind;
    u64 invert, key;

    DEVICE Pattern(u64 code, u64 key) : kind(code >> 1), invert(-(code & 1)), key(key) {}

    // Works out a thread's vectors in the step that starts at `at`.
    DEVICE void make(const u64x2* at, u64x2* out) const {
        auto each = [&](auto words) __attribute__((always_inline)) {
            UNROLL for (u32 v = 0; v < VECTORS; v++) out[v] = words(u64(at + v * THREADS)) ^ invert;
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

// What a launch did, in 8-byte words. It starts zeroed, and is pattern.Tally in Go.
struct Tally {
    u64 swept, wrong;
};

// Logs the wrong words among a thread's vectors, which have not been overwritten yet.
DEVICE void log_faults(Tally* tally, Log* log, u32 region, const u64x2* at, u32 vectors, const u64x2* got,
                       const u64x2* want) {
    const bool detail = *(const volatile u64*)&log->detailed < LOG_DETAIL;
    u32 wrong = 0;
    u64 first = 0, last = 0;
    UNROLL for (u32 v = 0; v < VECTORS; v++) {
        if (v >= vectors) break;
        UNROLL for (u32 k = 0; k < 2; k++) {
            if (got[v][k] == want[v][k]) continue;
            last = u64(at + v * THREADS) + k * 8;
            if (wrong++ == 0) first = last;
            if (!detail) continue;
            const u64 slot = atomic_add(&log->detailed, 1);
            if (slot < LOG_WORDS)
                log->words[slot] = {last, want[v][k], got[v][k], ((const volatile u64*)(at + v * THREADS))[k]};
            if (slot < LOG_DETAIL)
                for (u64 bits = got[v][k] ^ want[v][k]; bits; bits &= bits - 1)
                    atomic_add(&log->bits[__builtin_ctzll(bits)], 1);
        }
    }
    atomic_add(&tally->wrong, wrong);
    atomic_max(&log->regions[region].not_first, ~first);
    atomic_max(&log->regions[region].last, last);
}

// Sweeps `bytes`, a multiple of 4096, in steps that the blocks take in turn. Any grid will do.
template <bool Check, bool Write>
DEVICE void sweep(u64x2* memory, Tally* tally, Log* log, u64 bytes, bool descending, Pattern before, Pattern after) {
    const u32 rows = bytes / (THREADS * 16), steps = (rows + VECTORS - 1) / VECTORS;
    u32 swept = 0;
    for (u32 turn = block_idx(); turn < steps; turn += grid_dim()) {
        const u32 step = descending ? steps - 1 - turn : turn;
        const u32 vectors = rows - step * VECTORS < VECTORS ? rows - step * VECTORS : VECTORS;
        u64x2* const at = memory + u64(step) * STEP_VECTORS + thread_idx();
        u64x2 data[VECTORS];
        if (Check) {
            u64x2 got[VECTORS] = {}, diff = {};
            UNROLL for (u32 v = 0; v < VECTORS; v++)
                if (v < vectors) got[v] = at[v * THREADS];
#if HAS_CLUSTERS  // On older chips the prefetch makes the sweep spill registers.
            // Beside compute, a unit has room for too few loads to fill the bus, so it asks for its next step too.
            const u32 next = descending ? step - grid_dim() : step + grid_dim();
            if (next < rows / VECTORS)
                prefetch_global<Cache::L2>(memory + u64(next) * STEP_VECTORS + thread_idx() * VECTORS);
#endif
            before.make(at, data);
            UNROLL for (u32 v = 0; v < VECTORS; v++)
                if (v < vectors) diff |= got[v] ^ data[v];
            if (__builtin_expect((diff[0] | diff[1]) != 0, 0))
                log_faults(tally, log, step * LOG_REGIONS / steps, at, vectors, got, data);
        }
        if (Write) {
            after.make(at, data);
            UNROLL for (u32 v = 0; v < VECTORS; v++)
                if (v < vectors) at[v * THREADS] = data[v];
        }
        swept += vectors;
    }
    if (thread_idx() == 0) atomic_add(&tally->swept, u64(swept) * THREADS * 2);
}

#define SWEEP(name, Check, Write, first, second)                                                                     \
    KERNEL(name, THREADS, first, second, Log* log, u64 bytes, u64 descending, u64 before, u64 before_key, u64 after, \
           u64 after_key) {                                                                                          \
        sweep<Check, Write>(memory, tally, log, bytes, descending, {before, before_key}, {after, after_key});        \
    }

SWEEP(memory_write, false, true, u64x2* memory, Tally* tally)
SWEEP(memory_check_write, true, true, u64x2* memory, Tally* tally)
SWEEP(memory_check, true, false, Tally* tally, u64x2* memory)
