// The instructions workload's storage: registers, shared memory and the caches. Each is a ring of slots. In every
// repetition a thread reads the slots of a whole and of half a cycle ago, and writes new words over the older.
#include "instructions.h"

namespace instructions {

struct RingPlace : Place {
    u32 slot;

    DEVICE void begin_step() { slot = 0; }

    // The ring has room for so many slots, whatever depth a damaged step asks for. Those that this step has not
    // written yet give zeros.
    template <class Load> DEVICE void cycle_in(u32x4* ring, u32 room, const u32* a, u32* out, Load load) {
        const u32 length = depth >= 2 && depth <= room ? depth : room;
        const u32 halfway = slot >= length / 2 ? slot - length / 2 : slot + length - length / 2;
        u32x4* own = ring + thread_idx();
        const u32x4 oldest = repetition >= length ? load(own + slot * THREADS) : u32x4{};
        const u32x4 newer = repetition >= length / 2 ? load(own + halfway * THREADS) : u32x4{};
        put(out, oldest);
        put(out + 4, newer);
        own[slot * THREADS] = take<u32x4>(a);
        slot = slot + 1 == length ? 0 : slot + 1;
    }
};

#if defined(__NVPTX__)
#define CACHED_LOAD(name, policy)                                             \
    DEVICE u32x4 name(const u32x4* p) {                                       \
        u32 v[4];                                                             \
        asm volatile("ld.global." policy ".v4.b32 {%0, %1, %2, %3}, [%4];"    \
                     : "=r"(v[0]), "=r"(v[1]), "=r"(v[2]), "=r"(v[3])         \
                     : "l"((const __attribute__((address_space(1))) u32x4*)p) \
                     : "memory");                                             \
        return take<u32x4>(v);                                                \
    }
CACHED_LOAD(load_from_l1, "ca")
CACHED_LOAD(load_from_l2, "cg")
#elif defined(__AMDGCN__)
DEVICE u32x4 load_from_l1(const u32x4* p) { return *p; }
// A volatile load goes past the unit's own cache.
DEVICE u32x4 load_from_l2(const u32x4* p) { return *(const volatile __attribute__((address_space(1))) u32x4*)p; }
#else
DEVICE u32x4 load_from_l1(const u32x4* p) { return *p; }
DEVICE u32x4 load_from_l2(const u32x4* p) { return *p; }
#endif

// The read after half a cycle brings a line into L1, and the read after a whole one finds it there.
struct CachePlace : RingPlace {
    DEVICE void cycle_l1(const u32* a, u32* out) {
        cycle_in(scratch, slots, a, out, [](const u32x4* p) { return load_from_l1(p); });
    }
    DEVICE void cycle_l2(const u32* a, u32* out) {
        cycle_in(scratch, slots, a, out, [](const u32x4* p) { return load_from_l2(p); });
    }
};

template <class Table> struct SharedPlace : RingPlace {
    DEVICE void cycle(const u32* a, u32* out) {
        // The memory is no whole number of slots, so every other work has its ring at the far end.
        const u32 start = work % 2 * (Table::SHARED_BYTES / 16 - Table::SLOTS * THREADS);
        cycle_in(shared + start, Table::SLOTS, a, out, [](const u32x4* p) { return *p; });
    }
};

// Registers cannot be indexed, so the words move on by one slot each time. Every word passes through all the slots.
template <class Table> struct RegisterPlace : Place {
    static constexpr u32 WORDS = 4 * Table::SLOTS;
    u32 ring[WORDS];

    DEVICE void begin_step() {
        UNROLL for (u32& word : ring) word = 0;
    }

    DEVICE void cycle(const u32* a, u32* out) {
        UNROLL for (u32 j = 0; j < 4; j++) {
            out[j] = ring[WORDS - 4 + j];
            out[4 + j] = ring[(Table::SLOTS / 2 - 1) * 4 + j];
        }
        UNROLL for (u32 i = WORDS - 1; i >= 4; i--) ring[i] = ring[i - 4];
        UNROLL for (u32 j = 0; j < 4; j++) ring[j] = a[j];
    }
};

}  // namespace instructions

#if ON_GPU
#include <instruction_table.h>
#else
#include "instructions_storage_emulated.h"
#endif

INSTRUCTIONS_KERNEL(caches, 1024, CachePlace)
INSTRUCTIONS_KERNEL(shared, 1024, SharedPlace<shared_table>)
INSTRUCTIONS_KERNEL(registers, 256, RegisterPlace<registers_table>)
