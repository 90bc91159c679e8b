// What the compute workload's kernels share: their parameters, and the answer that they give.
//
// The host writes a problem. Every team of threads solves that same problem, so the host needs one
// reference for a whole launch, and teams can outvote each other. The layouts are in package problem.
#pragma once
#include "portable_unit.h"

constexpr u32 TEAM_BYTES = 8 << 10;

// One team's answer. It starts zeroed, and is problem.Answer in Go.
struct Answer {
    u64 digest;   // Of the final results and their places.
    u32 trail;    // The sum of every intermediate result, so that no error is rounded away.
    u32 threads;  // How many have answered.
    u32 unit, not_unit;
};

// `bits` are flipped in a first result, and then its upper half is set. A zero plants nothing.
struct Plant {
    u64 bits, team, unit;
};
constexpr u64 EVERY = ~0ull;

// A thread's part in a team of Size threads, which has Bytes for its results.
// The host reads them only to explain a wrong answer.
template <class Word, u32 Size, u32 Bytes = TEAM_BYTES> struct Member {
    Answer* answer;
    Word* results;
    u64 planted;
    u64 digest = 0;
    u32 trail = 0;
    const u32 rank = thread_idx() % Size;
    const u32 unit = unit_id();

    DEVICE Member(Answer* answers, u8* all_results, Plant plant) {
        const u64 team = global_idx() / Size;
        answer = answers + team;
        results = (Word*)(all_results + team * Bytes);
        const bool this_team = plant.team == EVERY || plant.team == team;
        const bool this_unit = plant.unit == EVERY || plant.unit == unit;
        planted = rank == 0 && this_team && this_unit ? plant.bits : 0;
    }

    // Returns v, damaged on the first call if a fault is planted here.
    DEVICE Word maybe_plant(Word v) {
        v = (v ^ u32(planted)) | Word(planted >> 32) << (sizeof(Word) * 8 - 32);
        planted = 0;
        return v;
    }

    DEVICE void add_to_trail(Word v) { trail += u32(v) + u32(u64(v) >> 32); }

    // Gives the result with the index base + offset.
    DEVICE void result(u64 base, u64 offset, Word v) {
        constexpr u64 SPREAD = 0x9e3779b97f4a7c15;
        (results + base)[offset] = v;
        const u64 x = (v + base * SPREAD + (offset + 1) * SPREAD) * 0xbf58476d1ce4e5b9;
        digest += x ^ x >> 32;
    }

    DEVICE void finish() {
        atomic_add(&answer->digest, digest);
        atomic_add(&answer->trail, trail);
        atomic_add(&answer->threads, 1);
        if (rank == 0) {
            atomic_add(&answer->unit, unit);
            atomic_add(&answer->not_unit, ~unit);
        }
    }
};

// A problem has `depth` slices, and the work is done 2 * pairs + 1 times over.
#define COMPUTE_KERNEL(name, threads, ...)                                                                       \
    KERNEL(name, threads, Answer* answers, u8* results, const u8* problem, u64 depth, u64 pairs, u64 plant_bits, \
           u64 plant_team, u64 plant_unit) {                                                                     \
        __VA_ARGS__({answers, results, {plant_bits, plant_team, plant_unit}}, problem, depth, pairs);            \
    }
