// The host's form of portable.h.
#pragma once
#pragma GCC optimize("fp-contract=off")  // cgo does not allow it as a flag.
#include <time.h>
#include <utility>

#include "emulator_api.h"

#define HAS_CLUSTERS 1

namespace emu {

constexpr u32 SHARED_BYTES = 256 << 10;

// The reach of a barrier.
enum Scope { WARP, BLOCK, CLUSTER };

// Where the running GPU thread is.
struct Place {
    u32 thread;  // In its block, counted row by row.
    u32 block_x, block_y, rank, unit;
    u8* shared;
};

struct State {
    emu_launch launch;
    Place place;
    u32 next_thread, end_thread;  // The lanes of the current warp that have not started.
    u32 lanes[64];                // Values on their way across the warp.
};

extern __thread State state __attribute__((tls_model("initial-exec")));

// Suspends the running GPU thread until all others in the scope have stopped too, or ended.
void barrier(Scope scope);
void add(emu_kernel* kernel);

template <auto F, class... P, size_t... I> void run_lanes(void (*)(P...), std::index_sequence<I...>) {
    static_assert(((sizeof(P) == 8) && ...), "every kernel parameter is a pointer or a u64");
    while (state.next_thread < state.end_thread) {
        state.place.thread = state.next_thread++;
        F((P)state.launch.args[I]...);
    }
}

template <class... P> constexpr u32 count_params(void (*)(P...)) { return sizeof...(P); }

template <auto F> struct Registered : emu_kernel {
    static_assert(count_params(F) <= EMU_MAX_ARGS);
    static void run() { emu::run_lanes<F>(F, std::make_index_sequence<count_params(F)>()); }
    Registered(const char* file, const char* name, u32 threads)
        : emu_kernel{file, name, count_params(F), threads, run, nullptr} {
        add(this);
    }
};

}  // namespace emu

#define DEVICE __attribute__((always_inline)) inline
#define UNROLL
#define NO_UNROLL
#define SHARED(type, name, count)                               \
    static_assert(sizeof(type) * (count) <= emu::SHARED_BYTES); \
    type* const name = (type*)emu::state.place.shared
#define KERNEL(name, threads, ...)                                                 \
    static inline void name(__VA_ARGS__);                                          \
    static emu::Registered<name> registered_##name(__BASE_FILE__, #name, threads); \
    static inline void name(__VA_ARGS__)

DEVICE u32 block_dim() { return emu::state.launch.block_x; }
DEVICE u32 grid_dim() { return emu::state.launch.grid_x; }
DEVICE u32 thread_idx() {
    return emu::state.launch.block_y == 1 ? emu::state.place.thread : emu::state.place.thread % block_dim();
}
DEVICE u32 thread_idx_y() { return emu::state.place.thread / block_dim(); }
DEVICE u32 block_idx() { return emu::state.place.block_x; }
DEVICE u32 block_idx_y() { return emu::state.place.block_y; }
DEVICE u32 warp_size() { return emu::state.launch.warp_size; }
DEVICE u32 cluster_rank() { return emu::state.place.rank; }

DEVICE void sync_warp() { emu::barrier(emu::WARP); }
DEVICE void sync_threads() { emu::barrier(emu::BLOCK); }
DEVICE void sync_cluster() { emu::barrier(emu::CLUSTER); }

DEVICE u32 shuffle(u32 v, u32 lane) {
    emu::state.lanes[emu::state.place.thread % warp_size()] = v;
    sync_warp();
    v = emu::state.lanes[lane % warp_size()];
    sync_warp();
    return v;
}

// The same place in the shared memory of another block of the cluster.
template <class T> DEVICE T* in_block_of_rank(T* p, u32 rank) {
    return (T*)((u8*)p + (i64(rank) - cluster_rank()) * emu::SHARED_BYTES);
}

DEVICE u64 now_ns() {
    timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return u64(t.tv_sec) * 1'000'000'000 + t.tv_nsec;
}

DEVICE void nap(u32 ns) {
    const timespec t = {ns / 1'000'000'000, ns % 1'000'000'000};
    nanosleep(&t, nullptr);
}

DEVICE u64 atomic_add(u64* p, u64 v) { return __atomic_fetch_add(p, v, __ATOMIC_RELAXED); }
DEVICE u32 atomic_add(u32* p, u32 v) { return __atomic_fetch_add(p, v, __ATOMIC_RELAXED); }
DEVICE u64 atomic_or(u64* p, u64 v) { return __atomic_fetch_or(p, v, __ATOMIC_RELAXED); }
DEVICE u64 atomic_max(u64* p, u64 v) {
    u64 old = __atomic_load_n(p, __ATOMIC_RELAXED);
    while (old < v && !__atomic_compare_exchange_n(p, &old, v, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return old;
}
