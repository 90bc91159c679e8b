// Tells which SM or CU a thread runs on, and has the other primitives that only the compute workload needs.
#pragma once
#include "portable.h"

// On AMD the id is four bytes: die (XCC), shader engine, shader array, and CU or on RDNA the pair of CUs.
// Disabled units leave gaps, on NVIDIA too, so an id is a name and never an index.
#if defined(__AMDGCN__)

#define HARDWARE_BITS(reg, first, count) __builtin_amdgcn_s_getreg((count - 1) << 11 | first << 6 | reg)

DEVICE u32 unit_id() {
#if defined(__gfx942__) || defined(__gfx950__) || defined(__gfx9_4_generic__)
    const u32 die = HARDWARE_BITS(20, 0, 4), engine = HARDWARE_BITS(4, 13, 2);
#elif defined(__gfx1250__) || defined(__gfx1251__)
    const u32 reply = __builtin_amdgcn_s_sendmsg_rtn(0x87), die = reply >> 16 & 15, engine = reply & 15;
#elif defined(__GFX9__)
    const u32 die = 0, engine = HARDWARE_BITS(4, 13, 3);
#else
    const u32 die = 0, engine = HARDWARE_BITS(23, 18, 3);
#endif
#if defined(__GFX9__)
    const u32 array = HARDWARE_BITS(4, 12, 1), unit = HARDWARE_BITS(4, 8, 4);
#else
    const u32 array = HARDWARE_BITS(23, 16, 1), unit = HARDWARE_BITS(23, 10, 4);
#endif
    return die << 24 | engine << 16 | array << 8 | unit;
}

#elif defined(__NVPTX__)
DEVICE u32 unit_id() { return __nvvm_read_ptx_sreg_smid(); }
#else
DEVICE u32 unit_id() { return emu::state.place.unit; }
#endif

// Makes the compiler work a value out here, rather than later from operands that it must then keep.
#if defined(__AMDGCN__)
DEVICE void keep(u32& v) { asm volatile("" : "+v"(v)); }
#else
DEVICE void keep(u32& v) { asm volatile("" : "+r"(v)); }
#endif

// The same for a running sum, which ptxas would otherwise regroup. It does not regroup across a multiplication, so
// the sum is multiplied by the block's depth, which is always 1.
#if defined(__NVPTX__)
DEVICE void keep_sum(u32& v) { asm volatile("mul.lo.u32 %0, %0, %1;" : "+r"(v) : "r"(__nvvm_read_ptx_sreg_ntid_z())); }
#else
DEVICE void keep_sum(u32& v) { keep(v); }
#endif

// Atomics for words that only the caller's block touches. The emulator runs a block on one host thread, so there
// they are plain operations.
#if defined(__AMDGCN__) || defined(__NVPTX__)
DEVICE void block_xor(u32* p, u32 v) { __scoped_atomic_fetch_xor(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE); }
DEVICE void block_max(u32* p, u32 v) { __scoped_atomic_fetch_max(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE); }
DEVICE u32 block_exchange(u32* p, u32 v) {
    return __scoped_atomic_exchange_n(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
#else
DEVICE void block_xor(u32* p, u32 v) { *p ^= v; }
DEVICE void block_max(u32* p, u32 v) { *p = v > *p ? v : *p; }
DEVICE u32 block_exchange(u32* p, u32 v) { return std::exchange(*p, v); }
#endif
