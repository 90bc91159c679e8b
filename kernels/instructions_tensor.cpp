// The instructions workload's tensor copies, and the shared memory of clusters. Only Hopper has them.
#include "instructions_copies.h"

namespace instructions {

#if HAS_WARPGROUP_MATRIX

// Each block describes its own first slot of scratch memory as a tensor of words, with a warp's tile as the box. The
// tensor map lies in its second slot. Blocks come in clusters of two.
struct TensorPlace : WarpPlace {
    DEVICE u64 map() const { return in_global(scratch + THREADS); }
    DEVICE u32 coordinate() const { return warp * TILE_BYTES / 4; }

    DEVICE void make_map() const {
        UNROLL for (u32 v = 0; v < 8; v++) scratch[THREADS + v] = u32x4{};
#define REPLACE(field, type, value, ...)                                                   \
    asm volatile("tensormap.replace.tile." field ".global.b1024." type " [%0], " value ";" \
                 :                                                                         \
                 : "l"(map()), __VA_ARGS__                                                 \
                 : "memory")
        // The rank is given less one. Element type 2 is u32, and the fields that are left at zero ask for nothing.
        REPLACE("global_address", "b64", "%1", "l"(in_global(scratch)));
        REPLACE("rank", "b32", "%1", "r"(0));
        REPLACE("global_dim", "b32", "0, %1", "r"(4 * THREADS));
        REPLACE("box_dim", "b32", "0, %1", "r"(TILE_BYTES / 4));
        REPLACE("element_stride", "b32", "0, %1", "r"(1));
        REPLACE("elemtype", "b32", "%1", "n"(2));
        REPLACE("interleave_layout", "b32", "%1", "n"(0));
        REPLACE("swizzle_mode", "b32", "%1", "n"(0));
        REPLACE("fill_mode", "b32", "%1", "n"(0));
        asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
    }

    DEVICE void begin() {
        WarpPlace::begin();
        if (thread_idx() == 0) make_map();
        // This also waits until the neighbour's shared memory exists.
        sync_cluster();
        asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" : : "l"(map()) : "memory");
        // Kernels that use tensor copies also trade registers between warps. Giving some up never waits.
        asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
    }

    // The neighbour may still be using this block's shared memory.
    DEVICE void end() { sync_cluster(); }
};

DEVICE void nv_tensor_load(const u32* a, u32* out, TensorPlace& at) {
    load_tile(a, out, at, [&] {
        asm volatile(
            "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2}], [%3];"
            :
            : "r"(in_shared(at.shared_tile(0))), "l"(at.map()), "r"(at.coordinate()), "r"(at.barrier())
            : "memory");
    });
}

#define TO_TENSOR(instruction)                                                            \
    asm volatile(instruction " [%0, {%1}], [%2];"                                         \
                 :                                                                        \
                 : "l"(at.map()), "r"(at.coordinate()), "r"(in_shared(at.shared_tile(0))) \
                 : "memory")

DEVICE void nv_tensor_store(const u32* a, u32* out, TensorPlace& at) {
    store_tile(a, out, at, [&] { TO_TENSOR("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group"); });
}

DEVICE void nv_tensor_reduce(const u32* a, u32* out, TensorPlace& at) {
    at.global_tile()[at.lane] = ~take<u32x4>(a) * 3;
    store_tile(a, out, at, [&] { TO_TENSOR("cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group"); });
}

// Returns the address that a place in shared memory has in the cluster's block of that rank.
DEVICE u32 in_block(u32 address, u32 rank) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
}

DEVICE void nv_store_async(const u32* a, u32* out, TensorPlace& at) {
    if (at.late) return put(out, u32x4{});
    if (elected()) expect_tile(at);
    sync_warp();
    const u32 to = in_block(in_shared(at.shared_tile(0) + at.lane), cluster_rank());
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];"
                 :
                 : "r"(to), FOUR_INPUTS(a), "r"(in_block(at.barrier(), cluster_rank()))
                 : "memory");
    receive_tile(out, at);
}

// A block leaves its second slot of shared memory to its neighbour.
DEVICE void nv_through_neighbour(const u32* a, u32* out, TensorPlace& at) {
    const u32 tile = in_block(in_shared(at.shared_tile(1)), cluster_rank() ^ 1);
    asm volatile("st.shared::cluster.v4.b32 [%0], {%1, %2, %3, %4};\n\tfence.sc.cluster;"
                 :
                 : "r"(tile + 16 * at.lane), FOUR_INPUTS(a)
                 : "memory");
    sync_warp();
    asm volatile("ld.shared::cluster.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : FOUR_OUTPUTS(out)
                 : "r"(tile + 16 * at.opposite())
                 : "memory");
}

#endif

}  // namespace instructions

#if ON_GPU
#include <instruction_table.h>
#else
#include "instructions_tensor_emulated.h"
#endif

#if HAS_WARPGROUP_MATRIX
// Asking for four blocks in an SM fixes a thread's registers at 64, which setmaxnreg needs to know.
extern "C" __attribute__((global, launch_bounds(256, 4))) void instructions_tensor(INSTRUCTIONS_PARAMETERS){
    INSTRUCTIONS_BODY(tensor, TensorPlace)}
#else
INSTRUCTIONS_KERNEL(tensor, 256, WarpPlace)
#endif
