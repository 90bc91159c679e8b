// The instructions that move a warp's words through memory. Each has a single leg that is under test, and its other
// leg is a plain store or load, so that no fault can undo itself on the way back.
#pragma once
#include "instructions.h"
#include "portable_cluster.h"

namespace instructions {

// A tile has 16 bytes for each lane of a warp.
struct WarpPlace : Place {
    static constexpr bool CONVERGES = true;

    DEVICE u32x4* shared_tile(u32 slot) const { return shared + slot * THREADS + warp * warp_size(); }
    DEVICE u32x4* global_tile() const { return scratch + warp * warp_size(); }
    DEVICE u32* shared_word(u32 j) const { return (u32*)(shared_tile(0) + lane) + j; }
    DEVICE u32* global_word(u32 j) const { return (u32*)(global_tile() + lane) + j; }
    DEVICE u32 opposite() const { return warp_size() - 1 - lane; }

#if defined(__NVPTX__) && HAS_CLUSTERS
    // The phase of the warp's barrier, and whether a copy has missed its deadline.
    u32 phase = 0;
    bool late = false;

    DEVICE u32 barrier() const { return shared_address(shared + 2 * THREADS) + 8 * warp; }

    DEVICE void begin() {
        if (lane == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier()) : "memory");
        asm volatile("fence.mbarrier_init.release.cluster;\n\tfence.proxy.async;" ::: "memory");
        sync_warp();
    }
#endif
};

// Reads the opposite lane's words in pieces of type T. Of a type narrower than a word, it reads each word's top one.
template <class T> DEVICE void load_mirrored(u32x4* tile, const u32* a, u32* out, const WarpPlace& at) {
    tile[at.lane] = take<u32x4>(a);
    sync_warp();
    constexpr u32 BYTES = sizeof(T) < 4 ? 4 : sizeof(T);
    UNROLL for (u32 j = 0; j < 4; j += BYTES / 4) {
        // Each load has an address of its own, as far as the compiler can tell, so that it merges none.
        u32 lane = at.opposite();
        keep_sum(lane);
        const T v = *(const T*)((const u8*)(tile + lane % warp_size()) + 4 * j + BYTES - sizeof(T));
        if constexpr (sizeof(T) < 4) {
            out[j] = v;
        } else {
            put(out + j, v);
        }
    }
}

// Writes the opposite lane's words in pieces of type T, with each word's pieces in reverse.
template <class T> DEVICE void store_reversed(u32x4* tile, const u32* a, u32* out, const WarpPlace& at) {
    constexpr u32 PIECES = 4 / sizeof(T);
    UNROLL for (u32 piece = 0; piece < PIECES; piece++) {
        u32 lane = at.opposite();
        keep_sum(lane);
        T* to = (T*)(tile + lane % warp_size()) + PIECES - 1 - piece;
        UNROLL for (u32 j = 0; j < 4; j++) to[j * PIECES] = a[j] >> piece * 8 * sizeof(T);
    }
    sync_warp();
    put(out, tile[at.lane]);
}

// The address is in shared or in global memory, by turns.
DEVICE void load_generic(const u32* a, u32* out, const WarpPlace& at) {
    u32 turn = at.repetition + at.key;
    keep(turn);
    u32x4* tile = turn % 2 ? at.shared_tile(0) : at.global_tile();
    tile[at.lane] = take<u32x4>(a);
    sync_warp();
    put(out, tile[at.opposite()]);
}

#if defined(__AMDGCN__)

// Fills the warp's tile in global memory, and returns a descriptor of it.
DEVICE auto filled_buffer(const u32* a, const WarpPlace& at) {
#if defined(__GFX9__)
    constexpr int RAW_BUFFER = 0x00020000;
#else
    constexpr int RAW_BUFFER = 0x31004000;
#endif
    at.global_tile()[at.lane] = take<u32x4>(a);
    sync_warp();
    return __builtin_amdgcn_make_buffer_rsrc(at.global_tile(), 0, 16 * warp_size(), RAW_BUFFER);
}

DEVICE void amd_load_buffer(const u32* a, u32* out, const WarpPlace& at) {
    put(out, __builtin_amdgcn_raw_buffer_load_b128(filled_buffer(a, at), 16 * at.opposite(), 0, 0));
}

#if defined(__GFX9__)
// Each lane names a word of global memory, and the words land side by side in shared memory.
DEVICE void amd_copy_to_shared(const u32* a, u32* out, const WarpPlace& at) {
    const auto buffer = filled_buffer(a, at);
    __builtin_amdgcn_s_waitcnt(0);
    u32* rows = (u32*)at.shared_tile(0);
    UNROLL for (u32 j = 0; j < 4; j++) {
        auto to = (__attribute__((address_space(3))) u32*)(rows + j * 64);
        __builtin_amdgcn_raw_ptr_buffer_load_lds(buffer, to, 4, 16 * at.lane + 4 * j, 0, 0, 0);
    }
    __builtin_amdgcn_s_waitcnt(0);
    sync_warp();
    UNROLL for (u32 j = 0; j < 4; j++) out[j] = rows[j * 64 + at.opposite()];
}
#endif

#elif defined(__NVPTX__)

DEVICE u32 in_shared(const void* p) { return u32(u64((const __attribute__((address_space(3))) void*)p)); }
DEVICE u64 in_global(const void* p) { return u64((const __attribute__((address_space(1))) void*)p); }

#define FOUR_OUTPUTS(words) "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
#define FOUR_INPUTS(words) "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])

template <bool TRANSPOSED> DEVICE void nv_load_matrix(const u32* a, u32* out, const WarpPlace& at) {
    u32x4* row = at.shared_tile(0) + at.lane;
    *row = take<u32x4>(a);
    sync_warp();
#define LOAD_MATRIX(option)                                                                   \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" option ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : FOUR_OUTPUTS(out)                                                          \
                 : "r"(in_shared(row))                                                        \
                 : "memory")
    if (TRANSPOSED) {
        LOAD_MATRIX(".trans");
    } else {
        LOAD_MATRIX("");
    }
}

DEVICE void nv_store_matrix(const u32* a, u32* out, const WarpPlace& at) {
    u32x4* row = at.shared_tile(0) + at.lane;
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
                 :
                 : "r"(in_shared(row)), FOUR_INPUTS(a)
                 : "memory");
    sync_warp();
    put(out, *row);
}

DEVICE void nv_copy_async(const u32* a, u32* out, const WarpPlace& at) {
    at.global_tile()[at.lane] = take<u32x4>(a);
    sync_warp();
    u32x4* to = at.shared_tile(0) + at.lane;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;\n\tcp.async.commit_group;\n\tcp.async.wait_group 0;"
                 :
                 : "r"(in_shared(to)), "l"(in_global(at.global_tile() + at.opposite()))
                 : "memory");
    put(out, *to);
}

#if HAS_CLUSTERS

constexpr u32 TILE_BYTES = 16 * 32;

DEVICE bool elected() {
    u32 chosen;
    asm volatile("{ .reg .pred p;\n\telect.sync _|p, -1;\n\tselp.u32 %0, 1, 0, p;\n\t}" : "=r"(chosen));
    return chosen;
}

// Makes what the warp's lanes have written visible to the copy engine.
DEVICE void publish() {
    asm volatile("fence.proxy.async;" ::: "memory");
    sync_warp();
}

DEVICE void expect_tile(const WarpPlace& at) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :
                 : "r"(at.barrier()), "n"(TILE_BYTES)
                 : "memory");
}

DEVICE bool has_arrived(const WarpPlace& at) {
    u32 done;
    asm volatile(
        "{ .reg .pred p;\n\tmbarrier.test_wait.parity.shared::cta.b64 p, [%1], %2;\n\tselp.u32 %0, 1, 0, p;\n\t}"
        : "=r"(done)
        : "r"(at.barrier()), "r"(at.phase)
        : "memory");
    return done;
}

// Waits for the warp's tile, and reads it. After a missed deadline the results are stale, which the host reports, and
// the warp starts no more copies.
DEVICE void receive_tile(u32* out, WarpPlace& at) {
    const u64 deadline = now_ns() + 2'000'000'000;
    while (!has_arrived(at) && now_ns() < deadline) asm volatile("nanosleep.u32 32;");
    // The block may have been switched out across the deadline.
    at.late = __nvvm_vote_any_sync(~0u, !has_arrived(at));
    at.phase ^= 1;
    put(out, at.shared_tile(0)[at.opposite()]);
}

// `copy` starts the copy of the warp's tile from global to shared memory.
template <class Copy> DEVICE void load_tile(const u32* a, u32* out, WarpPlace& at, Copy copy) {
    if (at.late) return put(out, u32x4{});
    at.global_tile()[at.lane] = take<u32x4>(a);
    publish();
    if (elected()) {
        expect_tile(at);
        copy();
    }
    receive_tile(out, at);
}

// `copy` starts the copy of the warp's tile from shared to global memory.
template <class Copy> DEVICE void store_tile(const u32* a, u32* out, WarpPlace& at, Copy copy) {
    at.shared_tile(0)[at.opposite()] = take<u32x4>(a);
    publish();
    if (elected()) {
        copy();
        asm volatile("cp.async.bulk.commit_group;\n\tcp.async.bulk.wait_group 0;" ::: "memory");
    }
    publish();
    // The copy engine writes to L2, past whatever L1 holds.
    asm volatile("ld.relaxed.gpu.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : FOUR_OUTPUTS(out)
                 : "l"(in_global(at.global_tile() + at.lane))
                 : "memory");
}

DEVICE void nv_bulk_load(const u32* a, u32* out, WarpPlace& at) {
    load_tile(a, out, at, [&] {
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     :
                     : "r"(in_shared(at.shared_tile(0))), "l"(in_global(at.global_tile())), "n"(TILE_BYTES),
                       "r"(at.barrier())
                     : "memory");
    });
}

DEVICE void nv_bulk_store(const u32* a, u32* out, WarpPlace& at) {
    store_tile(a, out, at, [&] {
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                     :
                     : "l"(in_global(at.global_tile())), "r"(in_shared(at.shared_tile(0))), "n"(TILE_BYTES)
                     : "memory");
    });
}

#endif
#endif

}  // namespace instructions
