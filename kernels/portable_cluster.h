// The masked cluster load, for targets with HAS_CLUSTERS.
//
// cluster_load copies one element for each thread of a block from global memory into the shared `tile`
// of every block whose rank is in `mask`. Every thread of the cluster calls it, after a sync_threads that
// follows its own writes to the tile. `barrier` is a shared word for its own use. It returns false if the
// data did not arrive in time.
#pragma once
#include "portable.h"

#if HAS_CLUSTERS && defined(__AMDGCN__)

DEVICE u32 cluster_rank() { return __builtin_amdgcn_cluster_workgroup_flat_id(); }

// Each block in the mask issues the same load, and the hardware merges them into one broadcast.
template <class T> DEVICE bool cluster_load(T* tile, const T* from, u32 mask, u64*) {
    typedef int i32x2 __attribute__((ext_vector_type(2)));
    typedef int i32x4 __attribute__((ext_vector_type(4)));
#define CLUSTER_LOAD(bits, type)                                                                                       \
    if constexpr (sizeof(T) * 8 == bits)                                                                               \
    __builtin_amdgcn_cluster_load_async_to_lds_b##bits((__attribute__((address_space(1))) type*)(from + thread_idx()), \
                                                       (__attribute__((address_space(3))) type*)(tile + thread_idx()), \
                                                       0, 0, mask)
    if (mask >> cluster_rank() & 1) {
        CLUSTER_LOAD(8, char);
        CLUSTER_LOAD(32, int);
        CLUSTER_LOAD(64, i32x2);
        CLUSTER_LOAD(128, i32x4);
        __builtin_amdgcn_s_wait_asynccnt(0);
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
    }
#undef CLUSTER_LOAD
    return true;
}

#elif HAS_CLUSTERS && defined(__NVPTX__)

DEVICE u32 cluster_rank() { return __nvvm_read_ptx_sreg_cluster_ctarank(); }
DEVICE void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }
DEVICE u32 shared_address(const void* p) { return u32(u64((const __attribute__((address_space(3))) void*)p)); }

DEVICE bool first_phase_done(u32 barrier) {
    u32 done;
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(barrier)
                 : "memory");
    return done;
}

// The first block in the mask issues one multicast, which signals a barrier in each block that it reaches.
template <class T> DEVICE bool cluster_load(T* tile, const T* from, u32 mask, u64* barrier) {
    const u32 bytes = block_dim() * sizeof(T);
    const u32 bar = shared_address(barrier);
    const bool receives = mask >> cluster_rank() & 1;
    if (thread_idx() == 0 && receives) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(bar) : "memory");
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(bar), "r"(bytes) : "memory");
    }
    asm volatile("fence.proxy.async;" ::: "memory");  // The copy engine writes after the sentinels.
    sync_cluster();
    if (thread_idx() == 0 && cluster_rank() == __builtin_ctz(mask))
        asm volatile("{ .reg .u64 g; cvta.to.global.u64 g, %1; "
                     "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
                     "[%0], [g], %2, [%3], %4; }" ::"r"(shared_address(tile)),
                     "l"(from), "r"(bytes), "r"(bar), "h"(u16(mask))
                     : "memory");
    bool arrived = true;
    if (receives) {
        const u64 deadline = now_ns() + 5'000'000'000;
        while (!first_phase_done(bar) && now_ns() < deadline) {
        }
        arrived = first_phase_done(bar);  // The block may have been switched out across the deadline.
    }
    sync_cluster();  // No block leaves, or reads its sentinels, while the copy is in flight.
    return arrived;
}

#elif HAS_CLUSTERS

template <class T> DEVICE bool cluster_load(T* tile, const T* from, u32 mask, u64*) {
    sync_cluster();
    if (cluster_rank() == u32(__builtin_ctz(mask)))
        for (u32 rank = 0; mask >> rank; rank++)
            if (mask >> rank & 1) in_block_of_rank(tile, rank)[thread_idx()] = from[thread_idx()];
    sync_cluster();
    return true;
}

#endif
