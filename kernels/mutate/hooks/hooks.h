// What Go sees of the hooks that an instrumented kernel calls.
#pragma once
#include <stdint.h>

#include "../../emulator_api.h"

// The two enums are Damage and Reach in package mutate, which explains each member.
enum mutant_damage {
    MUTANT_INVERT,
    MUTANT_STUCK_LOW,
    MUTANT_STUCK_HIGH,
    MUTANT_STALE,
    MUTANT_NEIGHBOUR,
    MUTANT_PAGE,
    MUTANT_ALIAS,
    MUTANT_SHORT,
    MUTANT_SKIP,
};

enum mutant_reach { MUTANT_ONCE, MUTANT_ONE_LANE, MUTANT_OTHER_THREADS, MUTANT_SOME_VALUES, MUTANT_EVERYWHERE };

// The memory that an access went to.
enum mutant_space { MUTANT_GLOBAL = 1, MUTANT_SHARED = 2, MUTANT_LOCAL = 4 };

enum mutant_ending { MUTANT_FINISHED, MUTANT_ILLEGAL_ADDRESS, MUTANT_ENDLESS, MUTANT_NO_MEMORY };

// One place in a module's code where a fault can strike.
typedef struct {
    uint64_t executions;
    uint64_t previous;  // The value that passed here last, which a stale one repeats.
    uint32_t spaces;    // Every mutant_space that an access here has gone to.
    uint16_t armed;
    uint16_t struck;
} mutant_site;

typedef struct {
    uint64_t start;
    uint64_t bytes;
} mutant_region;

typedef struct {
    // The fault. It is off while `enabled` is zero.
    uint32_t enabled;
    uint32_t damage;
    uint32_t reach;
    uint32_t bit;
    uint64_t wait;    // How many executions of armed sites pass before the first strike.
    uint64_t rarity;  // With MUTANT_SOME_VALUES, one value in so many is struck.
    // The lane and the unit that MUTANT_ONE_LANE has settled on, once `chosen` is set.
    uint32_t chosen;
    uint32_t lane;
    uint32_t unit;

    // The launch. It may touch these regions, and make so many comparisons.
    uint32_t region_count;
    mutant_region regions[EMU_MAX_ARGS];
    uint64_t most_steps;
    uint64_t steps;
    uint64_t strikes;
} mutant_state;
