// The one place that knows the vendor. Kernels are compiled three ways: by clang as HIP for AMD, by
// clang as CUDA for NVIDIA, and by g++ for the emulator. No vendor header is needed.
//
// A kernel is defined with KERNEL(name, most threads in a block, parameters...). Every parameter is a
// pointer or a u64. The first is the kernel's output, which is where `--inject flip` strikes.
//
// Floating point is IEEE on all three, and in Go: no contraction, rounded division, denormals kept.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int i32;
typedef long long i64;
typedef u32 u32x2 __attribute__((vector_size(8)));
typedef u32 u32x4 __attribute__((vector_size(16)));
typedef float f32x4 __attribute__((vector_size(16)));

#if defined(__AMDGCN__) || defined(__NVPTX__)

#define DEVICE __attribute__((device, always_inline)) inline
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("nounroll")
// A kernel declares at most one shared array. Its content starts undefined.
#define SHARED(type, name, count) __attribute__((shared, aligned(16))) type name[count]

// Between polls, the emulator gives up its core for about this long. A GPU has no need to.
DEVICE void nap(u32 /* nanoseconds */) {}

DEVICE u64 atomic_add(u64* p, u64 v) {
    return __scoped_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
DEVICE u32 atomic_add(u32* p, u32 v) {
    return __scoped_atomic_fetch_add(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
DEVICE u64 atomic_max(u64* p, u64 v) {
    return __scoped_atomic_fetch_max(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
DEVICE u64 atomic_or(u64* p, u64 v) { return __scoped_atomic_fetch_or(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE); }

#endif

#if defined(__AMDGCN__)

#define KERNEL(name, threads, ...) \
    extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, threads))) void name(__VA_ARGS__)

DEVICE u32 thread_idx() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE u32 thread_idx_y() { return __builtin_amdgcn_workitem_id_y(); }
DEVICE u32 block_idx() { return __builtin_amdgcn_workgroup_id_x(); }
DEVICE u32 block_idx_y() { return __builtin_amdgcn_workgroup_id_y(); }
DEVICE u32 block_dim() { return __builtin_amdgcn_workgroup_size_x(); }
// The first hidden argument is cheaper to read than the dispatch packet, which lies in host memory.
DEVICE u32 grid_dim() { return *(const __attribute__((address_space(4))) u32*)__builtin_amdgcn_implicitarg_ptr(); }
DEVICE u32 warp_size() { return __builtin_amdgcn_wavefrontsize(); }

DEVICE void sync_threads() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
DEVICE void sync_warp() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
DEVICE u32 shuffle(u32 v, u32 lane) { return __builtin_amdgcn_ds_bpermute(lane * 4, v); }

// The steady counter runs at 25 MHz on gfx908 and gfx90a, and at 100 MHz on later chips.
#if defined(__gfx908__) || defined(__gfx90a__)
DEVICE u64 now_ns() { return __builtin_readsteadycounter() * 40; }
#else
DEVICE u64 now_ns() { return __builtin_readsteadycounter() * 10; }
#endif

#elif defined(__NVPTX__)

#define KERNEL(name, threads, ...) extern "C" __attribute__((global, launch_bounds(threads))) void name(__VA_ARGS__)

DEVICE u32 thread_idx() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE u32 thread_idx_y() { return __nvvm_read_ptx_sreg_tid_y(); }
DEVICE u32 block_idx() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DEVICE u32 block_idx_y() { return __nvvm_read_ptx_sreg_ctaid_y(); }
DEVICE u32 block_dim() { return __nvvm_read_ptx_sreg_ntid_x(); }
DEVICE u32 grid_dim() { return __nvvm_read_ptx_sreg_nctaid_x(); }
DEVICE u32 warp_size() { return 32; }

DEVICE void sync_threads() { __syncthreads(); }
DEVICE void sync_warp() { __nvvm_bar_warp_sync(~0u); }
DEVICE u32 shuffle(u32 v, u32 lane) { return __nvvm_shfl_sync_idx_i32(~0u, v, lane, 31); }

DEVICE u64 now_ns() {
    u64 t;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t));
    return t;
}

#else
#include "emulator.h"
#endif

// Unlike NO_UNROLL, this holds on the emulator too, where unrolling a long loop only slows the build.
#define NEVER_UNROLL _Pragma("GCC unroll 1")

DEVICE u64 global_idx() { return u64(block_idx()) * block_dim() + thread_idx(); }

template <class To, class From> DEVICE To bit_cast(From v) {
    static_assert(sizeof(To) == sizeof(From));
    To r;
    __builtin_memcpy(&r, &v, sizeof r);
    return r;
}

// A bijection that scatters nearby numbers. It is kernels.Mix in Go.
DEVICE u32 mix(u32 x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}
