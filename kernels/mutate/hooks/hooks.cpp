// The hooks that an instrumented kernel calls: they plant one fault, and contain what follows from it.
//
// A damaged kernel may compute any address and loop for ever. So every access is checked first and every comparison
// is counted, and a launch that goes astray is stopped, as a GPU's memory protection or a watchdog would stop it.
// Only one launch runs at a time.
#include "hooks.h"

#include <setjmp.h>

#include "../../portable.h"

extern "C" {
mutant_state mutant;
}

namespace {

constexpr u32 MOST_LOCALS = 128;
constexpr u64 PAGE_BYTES = 4096;

// What belongs to the fiber that runs some lanes of a warp.
struct Frame {
    jmp_buf exit;
    u32 local_count;
    mutant_region locals[MOST_LOCALS];
};

Frame* frame;
void (*kernel_lanes)();
mutant_ending ending;
u64 clock_ns;
// The memory that the latest access went to, for the hook of its data.
mutant_space latest_space;
// A store that is skipped goes here.
alignas(64) u8 nowhere[1024];

[[noreturn]] void stop(mutant_ending why) {
    if (ending == MUTANT_FINISHED) ending = why;
    _longjmp(frame->exit, 1);
}

void run_guarded_lanes() {
    Frame own;
    own.local_count = 0;
    frame = &own;
    if (ending == MUTANT_FINISHED && !_setjmp(own.exit)) {
        kernel_lanes();
        return;
    }
    emu::state.next_thread = emu::state.end_thread;
}

bool holds(mutant_region region, u64 address, u64 bytes) {
    return address - region.start < region.bytes && bytes <= region.bytes - (address - region.start);
}

// Returns the space that holds an access, or 0 if it is illegal.
u32 space_of(u64 address, u64 bytes) {
    for (u32 i = 0; i < mutant.region_count; i++) {
        if (holds(mutant.regions[i], address, bytes)) return MUTANT_GLOBAL;
    }
    const u64 first_shared = u64(emu::state.place.shared) - emu::state.place.rank * emu::SHARED_BYTES;
    if (holds({first_shared, emu::state.launch.cluster * emu::SHARED_BYTES}, address, bytes)) return MUTANT_SHARED;
    for (u32 i = 0; i < frame->local_count; i++) {
        if (holds(frame->locals[i], address, bytes)) return MUTANT_LOCAL;
    }
    return holds({u64(&emu::state), sizeof emu::state}, address, bytes) ? MUTANT_LOCAL : 0;
}

// Says whether a damaged access is still in the allocation of the right one. What lies next to that is up to chance.
bool stays_in_allocation(u64 address, u64 damaged, u64 bytes) {
    for (u32 i = 0; i < mutant.region_count; i++) {
        if (holds(mutant.regions[i], address, bytes)) return holds(mutant.regions[i], damaged, bytes);
    }
    return space_of(damaged, bytes) == space_of(address, bytes);
}

// Says whether the fault strikes this execution of a site, which is about a value.
bool strikes(mutant_site* site, u64 value) {
    site->executions++;
    if (!site->armed || !mutant.enabled) return false;
    const u32 lane = emu::state.place.thread % emu::state.launch.warp_size;
    switch (mutant_reach(mutant.reach)) {
    case MUTANT_ONCE: return mutant.wait-- == 0;
    case MUTANT_ONE_LANE:
        if (!mutant.chosen && mutant.wait-- == 0) {
            mutant.chosen = 1;
            mutant.lane = lane;
            mutant.unit = emu::state.place.unit;
        }
        return mutant.chosen && mutant.lane == lane && mutant.unit == emu::state.place.unit;
    case MUTANT_OTHER_THREADS: return emu::state.place.thread != 0;
    case MUTANT_SOME_VALUES: return mix(mix(value + mutant.wait) + (value >> 32)) % mutant.rarity == 0;
    case MUTANT_EVERYWHERE: return true;
    }
    return false;
}

void note_strike(mutant_site* site) {
    site->struck = 1;
    mutant.strikes++;
}

u64 damaged_value(u64 value, u64 previous, u32 width) {
    const u64 bit = 1ull << mutant.bit % width;
    switch (mutant.damage) {
    case MUTANT_INVERT: return value ^ bit;
    case MUTANT_STUCK_LOW: return value & ~bit;
    case MUTANT_STUCK_HIGH: return value | bit;
    case MUTANT_STALE: return previous;
    case MUTANT_SHORT: return value - 1;
    default: __builtin_trap();
    }
}

u64 damaged_address(u64 address, u64 bytes) {
    switch (mutant.damage) {
    case MUTANT_NEIGHBOUR: return address ^ bytes;
    case MUTANT_PAGE: return address ^ PAGE_BYTES;
    case MUTANT_ALIAS:
        // The stuck line is one of those above the access's own size, and within a page.
        return address & ~(bytes << mutant.bit % 8 & (PAGE_BYTES - 1));
    case MUTANT_SKIP: return u64(nowhere);
    default: __builtin_trap();
    }
}

}  // namespace

extern "C" {

u64 mutant_value(mutant_site* site, u64 value, u32 width) {
    const u64 previous = std::exchange(site->previous, value);
    if (!strikes(site, value)) return value;
    const u64 damaged = damaged_value(value, previous, width);
    if (damaged != value) note_strike(site);
    return damaged;
}

// Every loop has a comparison, so counting those bounds them all.
u64 mutant_comparison(mutant_site* site, u64 value, u32 width) {
    if (++mutant.steps > mutant.most_steps) stop(MUTANT_ENDLESS);
    return mutant_value(site, value, width);
}

// A kernel's local variables stand for registers, so loads and stores of them are no accesses to memory.
u64 mutant_data(mutant_site* site, u64 value, u32 width) {
    if (latest_space == MUTANT_LOCAL) return value;
    site->spaces |= latest_space;
    return mutant_value(site, value, width);
}

u64 mutant_address(mutant_site* site, u64 address, u64 bytes) {
    const u32 space = space_of(address, bytes);
    if (!space) stop(MUTANT_ILLEGAL_ADDRESS);
    latest_space = mutant_space(space);
    if (space == MUTANT_LOCAL) return address;
    site->spaces |= space;
    // Where an allocation lies changes from run to run, and the offset in a page does not.
    if (!strikes(site, address % PAGE_BYTES)) return address;
    const u64 damaged = damaged_address(address, bytes);
    // An address that leaves the allocation would only stop the launch, which proves nothing about a check.
    if (damaged != u64(nowhere) && !stays_in_allocation(address, damaged, bytes)) return address;
    if (damaged != address) note_strike(site);
    return damaged;
}

// Makes memory legal for the current fiber: one of its local variables, or a module's table of constants.
void mutant_local(u64 start, u64 end) {
    for (u32 i = 0; i < frame->local_count; i++) {
        if (holds(frame->locals[i], start, end - start)) return;
    }
    if (frame->local_count == MOST_LOCALS) __builtin_trap();
    frame->locals[frame->local_count++] = {start, end - start};
}

// A GPU's integer division gives some number where the host's would trap.
u64 mutant_divisor(u64 divisor, u32 is_signed) { return divisor == 0 || (is_signed && divisor == ~0ull) ? 1 : divisor; }

void mutant_barrier(mutant_site* site, u32 scope) {
    if (strikes(site, emu::state.place.thread)) {
        note_strike(site);
        return;
    }
    Frame* const own = frame;
    emu::barrier(emu::Scope(scope));
    frame = own;
    if (ending != MUTANT_FINISHED) stop(ending);
}

void mutant_unreachable() { stop(MUTANT_ILLEGAL_ADDRESS); }

// Time passes only when a kernel asks for it, so that two runs of a launch give the same result.
int mutant_clock_gettime(int, timespec* time) {
    clock_ns += 10'000;
    *time = {time_t(clock_ns / 1'000'000'000), long(clock_ns % 1'000'000'000)};
    return 0;
}

int mutant_nanosleep(const timespec*, timespec*) { return 0; }

emu_kernel* mutant_kernels() { return emu_kernels(); }

// Runs a whole launch, and returns its mutant_ending.
int mutant_run(const emu_kernel* kernel, const emu_launch* launch, u64 blocks) {
    emu_kernel guarded = *kernel;
    guarded.run_lanes = run_guarded_lanes;
    kernel_lanes = kernel->run_lanes;
    ending = MUTANT_FINISHED;
    clock_ns = 0;
    mutant.steps = 0;
    mutant.strikes = 0;
    return emu_run(&guarded, launch, 0, blocks) ? MUTANT_NO_MEMORY : ending;
}

}  // extern "C"
