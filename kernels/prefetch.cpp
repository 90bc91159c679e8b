// The prefetch workload: each block prefetches a table, and each thread adds all of it to its own element.
#include "portable_prefetch.h"

constexpr u32 THREADS = 256, TABLE_BYTES = 4096, SECTOR = 32;

enum class Form { Scalar, Buffer, Global, Flat };

template <Form FORM, Cache LEVEL> DEVICE void prefetch_table(const void* table, const void* shared) {
    const u32 t = thread_idx();
    if (FORM == Form::Scalar && t == 0) prefetch_scalar<TABLE_BYTES>(table);
    if (FORM == Form::Buffer && t == 0) prefetch_buffer<TABLE_BYTES>(table);
    if (FORM == Form::Global && t < TABLE_BYTES / SECTOR) prefetch_global<LEVEL>((const u8*)table + t * SECTOR);
    // Odd threads name shared memory, which a flat prefetch must take without effect.
    if (FORM == Form::Flat) prefetch_flat<LEVEL>(t % 2 ? shared : (const u8*)table + t / 2 * SECTOR);
}

DEVICE u32 folded(u64 bits) { return bits ^ bits >> 32; }

// With `enabled` zero, no prefetch instruction is issued. The input is for so many `blocks`. If the grid has more, they
// start on it again.
template <class T, class Word, Form FORM, Cache LEVEL>
DEVICE void sum(Word* out, const T* in, const T* table, u64 enabled, u32 blocks) {
    SHARED(T, staged, THREADS);
    const u32 i = block_idx() % blocks * THREADS + thread_idx();
    if (enabled) prefetch_table<FORM, LEVEL>(table, staged + thread_idx());

    // This load gives the prefetch time to land. The flat form passes it through shared memory.
    T total = in[i];
    if (FORM == Form::Flat) staged[thread_idx()] = total;
    sync_threads();
    if (FORM == Form::Flat) total = ((volatile T*)staged)[thread_idx()];

    // A sum would be the same in any order, and wherever it is stored. So it is stored with a tag that is neither.
    u64 weighted = 0;
    for (u32 k = 0; k < TABLE_BYTES / sizeof(T); k++) {
        const T term = FORM == Form::Scalar || FORM == Form::Buffer ? ((const UNIFORM T*)table)[k] : table[k];
        total += term;
        weighted += u64(folded(bit_cast<Word>(term))) * (2 * k + 1);
    }
    out[block_idx() * THREADS + thread_idx()] = bit_cast<Word>(total) ^ mix(folded(weighted) + i);
}

#define CASE(name, T, Word, form, level)                                                     \
    KERNEL(name, THREADS, Word* out, const T* in, const T* table, u64 enabled, u64 blocks) { \
        sum<T, Word, Form::form, Cache::level>(out, in, table, enabled, blocks);             \
    }
#define CASES(name, form, level)                \
    CASE(name##_float, float, u32, form, level) \
    CASE(name##_double, double, u64, form, level)

CASES(prefetch_scalar, Scalar, L1)
CASES(prefetch_buffer, Buffer, L1)
CASES(prefetch_global_l1, Global, L1)
CASES(prefetch_global_l2, Global, L2)
CASES(prefetch_flat_l1, Flat, L1)
CASES(prefetch_flat_l2, Flat, L2)
