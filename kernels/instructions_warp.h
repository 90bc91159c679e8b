// What the table's code calls for instructions across lanes, atomics, branches, and local and constant memory. Each
// function's meaning is written again, for the host, in kernels/instruction.
#pragma once
#include "instructions_copies.h"
#include "instructions_math.h"

namespace instructions {

// Hands a result of the scalar unit to the lanes. ptxas leaves an instruction to that unit only if the next one, here
// an exclusive or with a zero that it cannot foresee, needs the lanes.
DEVICE u32 to_lanes(u32 v) {
#if defined(__NVPTX__)
    asm volatile("xor.b32 %0, %0, %1;" : "+r"(v) : "r"(thread_idx_y()));
#endif
    return v;
}

// EACH for the scalar unit, on operands that are made from the salt alone.
#define UNIFORM_OPERAND(T, operand, word) bit_cast<T>(mix(at.salt + at.repetition * 32 + operand * 8 + (word)))
#define EACH_UNIFORM(D, TA, TB, TC, ...)                             \
    UNROLL for (u32 j = 0; j < RESULTS; j++) {                       \
        [[maybe_unused]] const TA a = UNIFORM_OPERAND(TA, 0, j);     \
        [[maybe_unused]] const TB b = UNIFORM_OPERAND(TB, 1, j % 2); \
        [[maybe_unused]] const TC c = UNIFORM_OPERAND(TC, 2, j % 2); \
        D d;                                                         \
        __VA_ARGS__;                                                 \
        out[j] = to_lanes(bit_cast<u32>(d));                         \
    }

#if defined(__AMDGCN__)
template <u32 CONTROL> DEVICE u32 amd_dpp(u32 v) { return __builtin_amdgcn_update_dpp(0u, v, CONTROL, 15, 15, true); }
// Gives a lane the half of the ballot that it is in.
DEVICE u32 amd_ballot(bool yes, u32 lane) { return __builtin_amdgcn_ballot_w64(yes) >> (lane & 32); }
#elif defined(__NVPTX__)
// The lanes on each side of a branch take the a of the first lane on that side.
DEVICE u32 nv_shuffle_in_branch(u32 a) {
    const u32 negative = __nvvm_vote_ballot_sync(~0u, i32(a) < 0);
    if (i32(a) < 0) return __nvvm_shfl_sync_idx_i32(negative, a, __builtin_ctz(negative), 31) + 1;
    __nvvm_bar_warp_sync(~negative);
    return __nvvm_shfl_sync_idx_i32(~negative, a, __builtin_ctz(~negative), 31) * 3;
}
DEVICE u32 nv_permute(u32 a, u32 b, u32 c) { return __nvvm_prmt(a, b, c); }
DEVICE u32 nv_match(u32 v) { return __nvvm_match_any_sync_i32(~0u, v); }
#endif

#if ON_GPU
#define ATOMIC(operation, ...) __scoped_atomic_##operation(__VA_ARGS__, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define ATOMIC_OPERATION(Name, operation, plain)                                                      \
    struct Name {                                                                                     \
        template <class T> static DEVICE T apply(T* word, T v) { return ATOMIC(operation, word, v); } \
    }
template <class T> DEVICE T load_word(T* word) { return ATOMIC(load_n, word); }
template <class T> DEVICE void store_word(T* word, T v) { ATOMIC(store_n, word, v); }
DEVICE u32 swap_if(u32* word, u32 expected, u32 v) {
    ATOMIC(compare_exchange_n, word, &expected, v, false, __ATOMIC_RELAXED);
    return expected;
}
#else
// The emulator runs a block on one host thread, and no other block touches its words.
#define ATOMIC_OPERATION(Name, operation, plain)                                                       \
    struct Name {                                                                                      \
        template <class T> static DEVICE T apply(T* word, T v) { return std::exchange(*word, plain); } \
    }
template <class T> DEVICE T load_word(T* word) { return *word; }
template <class T> DEVICE void store_word(T* word, T v) { *word = v; }
DEVICE u32 swap_if(u32* word, u32 expected, u32 v) { return std::exchange(*word, *word == expected ? v : *word); }
#endif

ATOMIC_OPERATION(Add, fetch_add, v + *word);
ATOMIC_OPERATION(Min, fetch_min, v < *word ? v : *word);
ATOMIC_OPERATION(Max, fetch_max, v > *word ? v : *word);
ATOMIC_OPERATION(And, fetch_and, v&* word);
ATOMIC_OPERATION(Or, fetch_or, v | *word);
ATOMIC_OPERATION(Xor, fetch_xor, v ^ *word);
ATOMIC_OPERATION(Exchange, exchange_n, v);

// Retries a compare-and-swap, as libraries do for types that have no atomic of their own. Some lane wins each round,
// so a warp needs no more rounds than it has lanes.
struct AddByRetrying {
    static DEVICE u32 apply(u32* word, u32 v) {
        u32 expected = load_word(word);
        NO_UNROLL for (u32 round = 0; round <= warp_size(); round++) {
            const u32 found = swap_if(word, expected, expected + v);
            if (found == expected) break;
            expected = found;
        }
        return expected;
    }
};

// Returns what a word holds after an atomic, damaged if the atomic did not return what it held before. The factor
// keeps one wrong bit in both from cancelling.
template <class T> DEVICE T outcome(T* word, T before, T returned) {
    return load_word(word) + u64(before ^ returned) * 0x9e3779b1u;
}

template <class Operation, class T> DEVICE T alone(u32* place, T a, T b, u32) {
    T* word = (T*)place;
    store_word(word, a);
    return outcome(word, a, Operation::apply(word, b));
}

DEVICE u32 compare_and_swap(u32* word, u32 a, u32 b, u32 c) {
    store_word(word, a);
    return outcome(word, a, swap_if(word, a ^ (c & 3), b));
}

// Each lane applies the operation to the word of one of the first eight. Lanes' words are four apart.
template <class Operation> DEVICE u32 colliding(u32* word, u32 a, u32 b, u32 c) {
    store_word(word, b);
    sync_warp();
    const int distance = int(c >> 29) - int(thread_idx() % warp_size());
    u32 returned = Operation::apply(word + 4 * distance, a);
    keep(returned);
    sync_warp();
    return load_word(word);
}

#if defined(__AMDGCN__)
DEVICE float amd_add_in_shared(u32* place, float a, float b) {
    store_word(place, bit_cast<u32>(a));
    ATOMIC(fetch_add, (float*)place, b);
    return bit_cast<float>(load_word(place));
}
#endif

// Passing a value through this keeps the compiler from turning a branch into a selection.
DEVICE u32 in_branch(u32 v) {
#if defined(__NVPTX__)
    // ptxas predicates short branches, but never a loop.
    NO_UNROLL for (u32 turn = 0; turn < __nvvm_read_ptx_sreg_ntid_z(); turn++) keep_sum(v);
#else
    keep(v);
#endif
    return v;
}

DEVICE u32 diverge_in_four(u32 a, u32 b, u32 c) {
    switch (a >> 30) {
    case 0: return in_branch(a) * b + c;
    case 1: return reversed(in_branch(a)) ^ b;
    case 2: return in_branch(a - c);
    default: return (in_branch(a) >> 3) + b;
    }
}

// Lanes leave the inner loop, the outer loop and the function at different times.
DEVICE u32 loop_unevenly(u32 a, u32 b, u32 c) {
    NO_UNROLL for (u32 outer = a >> 30; outer < 4; outer++) {
        NO_UNROLL for (u32 left = 1 + (b >> 30); left > 0; left--) {
            c = c * 5 + a;
            if (c >> 29 == 0) return in_branch(c) ^ b;
            if (c >> 29 == 1) break;
            b += c >> 8;
        }
        c ^= b >> 1;
    }
    return c;
}

#if ON_GPU
#define NOT_INLINED __attribute__((device, noinline)) static
#define CONSTANT __attribute__((constant))
#else
#define NOT_INLINED __attribute__((noinline)) static
#define CONSTANT
#endif

NOT_INLINED u32 called(u32 a, u32 b, u32 c) { return a * b + (c >> 1); }

DEVICE u32 call_in_some(u32 a, u32 b, u32 c) { return a >> 31 ? called(a, b, c) : a ^ c; }

// Indexing by a variable, of an array that is volatile, puts it in local memory.
DEVICE u32 local_word(u32 a, u32 b, u32 c) {
    u32 words[16];
#if defined(__AMDGCN__)
    auto local = (volatile __attribute__((address_space(5))) u32*)words;
#else
    volatile u32* local = words;
#endif
    local[c >> 28] = a * (2 * (c >> 28) + 1);
    local[b >> 28] = ~a;
    return local[c >> 28];
}

struct Constants {
    u32 words[1024] = {};
    constexpr Constants() {
        for (u32 i = 0; i < 1024; i++) words[i] = (i + 1) * 0x9e3779b1u;
    }
};
CONSTANT static const Constants constants;

DEVICE u32 constant_word(u32 a) { return constants.words[a >> 22]; }

}  // namespace instructions
