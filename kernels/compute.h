// What the compute workload's kernels share: their parameters, and the answer that they give.
//
// The host writes a problem. Every team of threads solves that same problem, so the host needs one
// reference for a whole launch, and teams can outvote each other. The layouts are in package problem.
//
// A launch makes many passes over its problem, and each pass changes the operands. The host works out the first
// CHECKED_PASSES, and the teams vote on the others.
#pragma once
#include "portable_unit.h"

constexpr u32 CHECKED_PASSES = 2;

// One team's answer. It starts zeroed, and is problem.Answer in Go.
struct Answer {
    u64 digest;   // Of the results that the host may know, and their places.
    u64 passes;   // How many passes all threads have made together.
    u32 trail;    // Of the other results, intermediate ones included, so that no error is rounded away.
    u32 threads;  // How many have answered.
    u32 unit, not_unit;
};

// `bits` are flipped in a first result, and then its upper half is set. A zero plants nothing.
struct Plant {
    u64 bits, team, unit;
};
constexpr u64 EVERY = ~0ull;

// What a launch is asked to do. The problem has `depth` slices. Ballast is for the matrix cases.
struct Task {
    const u8* problem;
    u32 depth, passes, ballast;
};

// A cheap bijection that carries every bit of a word to others, so that errors in a chain do not cancel.
DEVICE u32 stir(u32 x) {
    x *= 0x9e3779b1u;
    return x << 15 | x >> 17;
}

DEVICE u32 fold(u64 v) { return u32(v) + u32(v >> 32) * 3; }

// A thread's part in a team of Size threads, which has Count results.
// The host reads those only to explain a wrong answer.
template <class Word, u32 Size, u32 Count> struct Member {
    Answer* answer;
    Word* results;
    u64 planted;
    // One thread in each launch gives a wrong answer on purpose, and the host has to see just that.
    bool is_decoy;
    u64 digest = 0;
    u32 trail = 0, passes = 0, key = 0;
    const u32 rank = thread_idx() % Size;

    DEVICE Member(Answer* answers, u8* all_results, u64 decoy, Plant plant) {
        const u64 team = global_idx() / Size;
        answer = answers + team;
        results = (Word*)all_results + team * Count;
        is_decoy = global_idx() == decoy;
        const bool this_team = plant.team == EVERY || plant.team == team;
        const bool this_unit = plant.unit == EVERY || plant.unit == unit_id();
        planted = rank == 0 && this_team && this_unit ? plant.bits : 0;
    }

    // Returns v, damaged on the first call if a fault is planted here.
    DEVICE Word maybe_plant(Word v) {
        v = (v ^ u32(planted)) | Word(planted >> 32) << (sizeof(Word) * 8 - 32);
        planted = 0;
        return v;
    }

    // Starts a pass, and returns the bits with which it changes its operands. It is keys.next in Go.
    DEVICE u32 next_pass() {
        passes++;
        key = key * 747796405u + 2891336453u;
        return key;
    }

    // Adding is all that a hot loop can afford, so it stirs the trail only after every few words.
    DEVICE void add_to_trail(Word v) { trail += fold(v); }
    DEVICE void stir_trail() { trail = stir(trail); }

    // Gives the result with the index base + offset.
    DEVICE void result(u64 base, u64 offset, Word v) {
        constexpr u64 SPREAD = 0x9e3779b97f4a7c15;
        (results + base)[offset] = v;
        u64 x = v + base * SPREAD + (offset + 1) * SPREAD;
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
        x = (x ^ x >> 27) * 0x94d049bb133111eb;
        digest += x ^ x >> 31;
    }

    DEVICE void finish() {
        atomic_add(&answer->digest, digest + is_decoy);
        atomic_add(&answer->trail, mix(mix(trail) + rank) + is_decoy);
        atomic_add(&answer->passes, passes);
        atomic_add(&answer->threads, 1);
        if (rank == 0) {
            const u32 unit = unit_id();
            atomic_add(&answer->unit, unit);
            atomic_add(&answer->not_unit, ~unit);
        }
    }
};

#define COMPUTE_KERNEL(name, threads, ...)                                                                     \
    KERNEL(name, threads, Answer* answers, u8* results, const u8* problem, u64 depth, u64 passes, u64 ballast, \
           u64 decoy, u64 plant_bits, u64 plant_team, u64 plant_unit) {                                        \
        __VA_ARGS__({answers, results, decoy, {plant_bits, plant_team, plant_unit}},                           \
                    {problem, u32(depth), u32(passes), u32(ballast)});                                         \
    }
