// The prefetch instructions. Where a target lacks one, as its HAS_ macro says, the function is empty.
#pragma once
#include "portable.h"

enum class Cache { L1, L2 };
constexpr u32 CACHE_LINE = 128;

#if defined(__AMDGCN__)
// Data that a whole wave reads alike, through the scalar cache.
#define UNIFORM __attribute__((address_space(4)))

DEVICE void enable_scalar_prefetch() {
#if HAS_SCALAR_PREFETCH
    constexpr u32 mode_register = 1, bit = 24;
    __builtin_amdgcn_s_setreg(mode_register | bit << 6, 1);
#endif
}
constexpr int cache_policy(Cache level) { return level == Cache::L1 ? 0 : 8; }
#else
#define UNIFORM
#endif

// One thread asks for BYTES at p, which is at most 32 lines.
template <u32 BYTES> DEVICE void prefetch_scalar(const void* p) {
#if HAS_SCALAR_PREFETCH && defined(__AMDGCN__)
    enable_scalar_prefetch();
    __builtin_amdgcn_s_prefetch_data(p, BYTES / CACHE_LINE - 1);
#elif HAS_SCALAR_PREFETCH
    for (u32 at = 0; at < BYTES; at += CACHE_LINE) asm volatile("prefetchu.L1 [%0];" ::"l"((const u8*)p + at));
#endif
}

// The same through a buffer descriptor, or on NVIDIA the bulk copy engine.
template <u32 BYTES> DEVICE void prefetch_buffer(const void* p) {
#if HAS_BUFFER_PREFETCH && defined(__AMDGCN__)
    enable_scalar_prefetch();
    constexpr int raw_buffer = 0x31004000;
    __builtin_amdgcn_s_buffer_prefetch_data(__builtin_amdgcn_make_buffer_rsrc((void*)p, 0, BYTES, raw_buffer), 0,
                                            BYTES / CACHE_LINE - 1);
#elif HAS_BUFFER_PREFETCH
    asm volatile("{ .reg .u64 g; cvta.to.global.u64 g, %0; cp.async.bulk.prefetch.L2.global [g], %1; }" ::"l"(p),
                 "n"(BYTES));
#endif
}

// Each thread asks for the line at its own global address.
template <Cache LEVEL> DEVICE void prefetch_global(const void* p) {
#if HAS_VECTOR_PREFETCH && defined(__AMDGCN__)
    __builtin_amdgcn_global_prefetch((const __attribute__((address_space(1))) void*)p, cache_policy(LEVEL));
#elif HAS_VECTOR_PREFETCH
    if (LEVEL == Cache::L1) asm volatile("{ .reg .u64 g; cvta.to.global.u64 g, %0; prefetch.global.L1 [g]; }" ::"l"(p));
    if (LEVEL == Cache::L2) asm volatile("{ .reg .u64 g; cvta.to.global.u64 g, %0; prefetch.global.L2 [g]; }" ::"l"(p));
#endif
}

// The same for an address that may be global or shared.
template <Cache LEVEL> DEVICE void prefetch_flat(const void* p) {
#if HAS_VECTOR_PREFETCH && defined(__AMDGCN__)
    __builtin_amdgcn_flat_prefetch((const __attribute__((address_space(0))) void*)p, cache_policy(LEVEL));
#elif HAS_VECTOR_PREFETCH
    if (LEVEL == Cache::L1) asm volatile("prefetch.L1 [%0];" ::"l"(p));
    if (LEVEL == Cache::L2) asm volatile("prefetch.L2 [%0];" ::"l"(p));
#endif
}
