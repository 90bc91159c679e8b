// The frame of the instructions workload: a loop that gives one instruction after another fresh operands, and folds
// their results into a digest. The instructions themselves come from the table in kernels/instruction, as a struct
// for each kernel.
//
// A stream is a sequence of operands. Each unit runs the same streams, and in a block four warps, one for each
// scheduler, share a stream. The host compares their digests.
#pragma once
#include "portable_unit.h"

#if defined(__AMDGCN__) || defined(__NVPTX__)
#define ON_GPU 1
#endif

namespace instructions {

typedef signed char i8;

constexpr u32 THREADS = 256, SCHEDULERS = 4;

// These are instruction.Shape and instruction.Step in Go.
struct Shape {
    u32 keep[2], set[2];
};
struct alignas(16) Step {
    u32 opcode, repeats, rounding, depth;
    u32 key[2], unused[2];
    Shape shapes[3];
};

// The structs below are each one kernel parameter, and have twins in stress/workload/instructions/launch.go.
struct Job {
    u16 steps;
    // No step makes more repetitions than this, whatever has happened to it in memory.
    u16 most_repeats;
    // A block takes one of `works` sets of streams, starting at first_work.
    u8 works, first_work;
    // The slots of scratch memory that each block has.
    u16 slots;
};

struct Mode {
    enum Kind : u32 {
        // Every block runs all steps.
        VOTE,
        // Block i runs only step i, and one of its warps for each stream writes out its results.
        SAMPLE,
        // As VOTE, but the first block on each watched unit writes out the results of all its warps.
        WATCH,
    } kind;
    u32 sampled_warp;
};

struct Watched {
    u32 units[2];
};

// The threads at first, first + stride and so on get a digest that is wrong by a known amount. The vote must find them.
struct Decoys {
    u32 first, stride;
};

// What else the host draws for each launch.
struct Draws {
    u32 decoy_bits, salt;
};

// For --inject: a lane that gets one bit of an operand wrong whenever it runs an instruction. No opcode is 0.
struct Plant {
    u32 unit;
    u16 opcode, lane;

    DEVICE u32 bits(u32 running, u32 own_lane) const {
        const bool here = (unit == ~0u || unit == unit_id()) && (lane == 0xffff || lane == own_lane);
        return running == opcode && here ? 1 << 20 : 0;
    }
};

// What a warp says of itself. The seal shows that the rest has arrived unharmed.
struct Record {
    u32 unit;
    u8 scheduler, flip, stream, traced;
    u32 receipt, seal;
};

DEVICE u32 rotate_left(u32 v, u32 n) { return v << n | v >> (32 - n); }

// It is instruction.Fold in Go.
DEVICE u32 fold(u32 digest, u32 word) { return rotate_left(digest * 0x9e3779b1u + word, 13); }

// It is instruction.FoldResults in Go.
template <u32 WORDS> DEVICE u32 fold_results(u32 digest, const u32* results) {
    UNROLL for (u32 j = 0; j < WORDS; j++) digest = rotate_left(digest, 13) + results[j];
    return digest * 0x9e3779b1u;
}

// known_uniform tells the compiler that all lanes have the same value, so that it can keep that in a scalar register.
#if defined(__AMDGCN__)

#if defined(__GFX9__)
DEVICE u32 scheduler_id() { return HARDWARE_BITS(4, 4, 2); }
#else
DEVICE u32 scheduler_id() { return HARDWARE_BITS(23, 8, 2); }
#endif
// Packs the fields of a unit's id into 13 bits.
DEVICE u32 ticket_index(u32 unit) {
    return (unit >> 24 & 15) << 9 | (unit >> 16 & 15) << 5 | (unit >> 8 & 1) << 4 | (unit & 15);
}
DEVICE u32 known_uniform(u32 v) { return __builtin_amdgcn_readfirstlane(v); }
// Sets the mode of floats, and that of halves and doubles. The frame has no floating point of its own.
DEVICE void set_rounding(u32 mode) {
    __builtin_amdgcn_s_setreg(1 | 3 << 11, known_uniform((mode & 3) * 5));
    // AMD's emulator takes that register for the one with the condition code, so no comparison may move above this.
    __builtin_amdgcn_sched_barrier(0);
}

#else

#if defined(__NVPTX__)
// A warp's slot in the SM decides its scheduler.
DEVICE u32 scheduler_id() { return __nvvm_read_ptx_sreg_warpid() % SCHEDULERS; }
DEVICE u32 known_uniform(u32 v) { return shuffle(v, 0); }
#else
DEVICE u32 scheduler_id() { return thread_idx() / warp_size() % SCHEDULERS; }
DEVICE u32 known_uniform(u32 v) { return v; }
#endif
DEVICE u32 ticket_index(u32 unit) { return unit % 8192; }
// PTX names the mode in each instruction, and the emulator only rounds to nearest.
DEVICE void set_rounding(u32) {}

#endif

template <class T> DEVICE T take(const u32* words) {
    T v;
    __builtin_memcpy(&v, words, sizeof v);
    return v;
}

template <class T> DEVICE void put(u32* words, T v) { __builtin_memcpy(words, &v, sizeof v); }

// Joins a pair of words only here, where the compiler would do so ahead of the switch, for every instruction.
template <class T> DEVICE T take_operand(const u32* words) {
    if constexpr (sizeof(T) < 8) {
        return take<T>(words);
    } else {
        u32 pair[2] = {words[0], words[1]};
        keep(pair[0]);
        keep(pair[1]);
        return take<T>(pair);
    }
}

// Stands in for an opcode that the kernel does not have, which the receipt reports. Setting the results to zero
// would cost every other instruction time, as the compiler does that ahead of the switch.
template <u32 WORDS> DEVICE void leave_arbitrary(u32* out) {
#if defined(__AMDGCN__)
    UNROLL for (u32 j = 0; j < WORDS; j++) asm volatile("" : "=v"(out[j]));
#else
    UNROLL for (u32 j = 0; j < WORDS; j++) asm volatile("" : "=r"(out[j]));
#endif
}

// A lane's operands in one repetition. An operand that a kernel does not have is one unused word.
template <class Table> struct Operands {
    u32 a[Table::A], b[Table::B ? Table::B : 1], c[Table::C ? Table::C : 1];
};

// EACH runs a statement that sets d from a, b and c, for each of a lane's results.
#define EACH(D, TA, TB, TC, ...)                                                                           \
    UNROLL for (u32 j = 0, wide = (sizeof(D) | sizeof(TA) | sizeof(TC)) / 8; j < RESULTS; j += 1 + wide) { \
        [[maybe_unused]] const TA a = take_operand<TA>(in.a + j);                                          \
        [[maybe_unused]] const TB b = take_operand<TB>(in.b + j % 2);                                      \
        [[maybe_unused]] const TC c = take_operand<TC>(in.c + j % 2);                                      \
        D d;                                                                                               \
        __VA_ARGS__;                                                                                       \
        if (wide) out[j + 1] = 0;                                                                          \
        out[j] = 0;                                                                                        \
        put(out + j, d);                                                                                   \
    }

// Where a thread is, and what it may use. A kernel adds what its instructions need.
struct Place {
    // The block's own shared and global memory.
    u32x4* shared;
    u32x4* scratch;
    u32 slots, work;
    u32 lane, warp;
    // The lane has the operands of lane ^ flip. Layout.Flip in Go says why.
    u32 flip;
    u32 repetition, depth, key;
    // It comes straight from a kernel parameter, unlike the key.
    u32 salt;

    // Set where instructions need all lanes of a warp to arrive together.
    static constexpr bool CONVERGES = false;

    DEVICE void begin() {}
    DEVICE void begin_step() {}
    DEVICE void end() {}
};

// Makes one operand's words. It is Run.Make in Go. Each word starts at random within its shape, and in each repetition
// a random choice of the bits that the shape leaves free is flipped. That takes one instruction for each word.
template <class Table, u32 OPERAND, u32 WORDS> struct Generator {
    u32 state;
    u32 keep[2];

    DEVICE Generator(u32* words, const Step& step, u32 stream, u32 lane, u32 flip) {
        if (int(OPERAND) != Table::UNFLIPPED) lane ^= flip;
        if (OPERAND < 2) lane %= Table::MATRIX_LANES;
        const Shape shape = step.shapes[OPERAND];
        state = mix((mix(step.key[0] + stream * 64 + lane) ^ step.key[1]) + OPERAND);
        UNROLL for (u32 w = 0; w < WORDS; w++) {
            words[w] = (mix(state + (w + 1) * 0x9e3779b9u) & shape.keep[w % 2]) ^ shape.set[w % 2];
        }
        keep[0] = shape.keep[0];
        keep[1] = shape.keep[1];
    }

    DEVICE void next(u32* words, u32 increment) {
        constexpr u32 MULTIPLIERS[] = {0x2c9277b5, 0x915f77f5, 0xadb4a92d};
        state = state * MULTIPLIERS[OPERAND] + increment;
        UNROLL for (u32 w = 0; w < WORDS; w++) words[w] ^= state & keep[w % 2];
    }
};

// What a thread carries from step to step.
struct Progress {
    u32 stream;
    u32 digest, receipt;
};

// Where a warp writes out its results. Each part has room for the most repetitions of a step.
struct Trace {
    u32x4* results;
    // It is -1 for a warp that writes none.
    int part;
    u32 most_repeats;

    template <u32 WORDS> DEVICE void write(const u32* out, const Place& at) const {
        // This keeps the arithmetic below inside the branch, which most warps never take.
        u32 repetition = at.repetition;
        keep(repetition);
        const u32 turn = (part * most_repeats + repetition) * warp_size() + (thread_idx() ^ at.flip) % warp_size();
        UNROLL for (u32 v = 0; v < WORDS / 4; v++) results[turn * (WORDS / 4) + v] = take<u32x4>(out + 4 * v);
    }
};

template <class Table, class At>
DEVICE void run_step(const Step& step, At& at, Progress& progress, Trace trace, Plant plant) {
    set_rounding(step.rounding);
    Operands<Table> in;
    Generator<Table, 0, Table::A> a(in.a, step, progress.stream, at.lane, at.flip);
    Generator<Table, 1, Table::B> b(in.b, step, progress.stream, at.lane, at.flip);
    Generator<Table, 2, Table::C> c(in.c, step, progress.stream, at.lane, at.flip);
    const u32 opcode = known_uniform(step.opcode);
    const u32 repeats = known_uniform(step.repeats < trace.most_repeats ? step.repeats : trace.most_repeats);
    const u32 increment = step.key[1] | 1;
    in.a[0] ^= plant.bits(opcode, at.lane);
    at.depth = step.depth;
    at.key = step.key[0];
    at.begin_step();
    NEVER_UNROLL for (at.repetition = 0; at.repetition < repeats; at.repetition++) {
        a.next(in.a, increment);
        b.next(in.b, increment);
        c.next(in.c, increment);
        u32 out[Table::RESULTS];
        if (At::CONVERGES) sync_warp();
        Table::execute(opcode, in, out, at);
        progress.digest = fold_results<Table::RESULTS>(progress.digest, out);
        if (__builtin_expect(trace.part >= 0, 0)) trace.write<Table::RESULTS>(out, at);
    }
    progress.receipt = fold(fold(progress.receipt, opcode), a.state);
}

// Returns how many blocks of the launch have started on this unit before this one. Going by that and not by the
// block's index gives every unit the same work, wherever the hardware puts the blocks.
DEVICE u32 take_ticket(u32* tickets, u32 unit, u32x4* shared) {
    if (thread_idx() == 0) *(u32*)shared = atomic_add(tickets + ticket_index(unit), 1u);
    sync_threads();
    const u32 ticket = *(const u32*)shared;
    sync_threads();
    return known_uniform(ticket);
}

// Returns the number of the warp's part of the trace, or -1 if it is to write none.
DEVICE int trace_part(Mode mode, Watched watched, u32 unit, u32 ticket, u32 warp) {
    const u32 warps = THREADS / warp_size();
    if (mode.kind == Mode::SAMPLE && warp % SCHEDULERS == mode.sampled_warp) {
        return (block_idx() * warps + warp) / SCHEDULERS;
    }
    if (mode.kind == Mode::WATCH && ticket == 0 && unit == watched.units[0]) return warp;
    if (mode.kind == Mode::WATCH && ticket == 0 && unit == watched.units[1]) return warps + warp;
    return -1;
}

struct Buffers {
    // A digest for each thread, and then a Record for each warp.
    u32* answers;
    const Step* steps;
    u32* tickets;
    // A byte of each thread's digest after each step. It tells which step went wrong, even if that never recurs.
    u8* trail;
    u32x4* trace;
    u32x4* scratch;
};

template <class Table, class At>
DEVICE void run(u32x4* shared, Buffers buffers, Job job, Mode mode, Watched watched, Decoys decoys, Draws draws,
                Plant plant) {
    const u32 unit = unit_id();
    const u32 scheduler = known_uniform(scheduler_id());
    const u32 ticket = take_ticket(buffers.tickets, unit, shared);
    At at;
    at.shared = shared;
    at.scratch = buffers.scratch + u64(block_idx()) * job.slots * THREADS;
    at.slots = job.slots;
    at.salt = draws.salt;
    at.work = job.first_work + ticket % job.works;
    at.lane = thread_idx() % warp_size();
    at.warp = known_uniform(thread_idx() / warp_size());
    at.begin();

    Progress progress = {};
    progress.stream = (at.work * THREADS / warp_size() + at.warp) / SCHEDULERS;
    at.flip = scheduler * Table::FLIP;
    // Everything that leaves the kernel is in the order of the operands, whichever lane had them.
    const u32 thread = thread_idx() ^ at.flip;
    const int part = known_uniform(trace_part(mode, watched, unit, ticket, at.warp));
    const Trace trace = {buffers.trace, part, job.most_repeats};
    const Step* steps = buffers.steps + (mode.kind == Mode::SAMPLE ? block_idx() : 0);

    // Streams start at different steps, so that the warps of a scheduler mix different instructions.
    u32 index = progress.stream % 8 * job.steps / 8;
    NEVER_UNROLL for (u32 done = 0; done < job.steps; done++) {
        run_step<Table>(steps[index], at, progress, trace, plant);
        buffers.trail[(block_idx() * job.steps + done) * THREADS + thread] = progress.digest * 0x9e3779b1u >> 24;
        index = index + 1 == job.steps ? 0 : index + 1;
    }
    set_rounding(0);
    at.end();

    const u32 place = block_idx() * block_dim() + thread;
    const bool decoy = place >= decoys.first && (place - decoys.first) % decoys.stride == 0;
    buffers.answers[place] = fold(progress.digest, decoy ? draws.decoy_bits : 0);
    // The host knows the receipt of the lane that had the first lane's a.
    if ((Table::UNFLIPPED == 0 ? thread_idx() : thread) % warp_size() == 0) {
        Record record = {unit, u8(scheduler), u8(at.flip), u8(progress.stream), part >= 0, progress.receipt, 0};
        const u32x4 words = bit_cast<u32x4>(record);
        record.seal = mix(fold(fold(fold(place / warp_size(), words[0]), words[1]), words[2]));
        ((Record*)(buffers.answers + grid_dim() * block_dim()))[place / warp_size()] = record;
    }
}

}  // namespace instructions

// The tensor copies need shared memory that starts on a whole line.
#if ON_GPU
#define SHARED_LINES(name, bytes) __attribute__((shared, aligned(128))) u32x4 name[bytes / 16]
#else
#define SHARED_LINES(name, bytes) SHARED(u32x4, name, bytes / 16)
#endif

#define INSTRUCTIONS_PARAMETERS                                                                                    \
    u32 *answers, const instructions::Step *steps, u32 *tickets, u8 *trail, u32x4 *trace, u32x4 *scratch, u64 job, \
        u64 mode, u64 watched, u64 decoys, u64 draws, u64 plant

// A target that has none of a kernel's instructions gets an empty one.
#define INSTRUCTIONS_BODY(stem, At)                                                                         \
    using namespace instructions;                                                                           \
    if constexpr (stem##_table::INSTRUCTIONS > 0) {                                                         \
        SHARED_LINES(shared, stem##_table::SHARED_BYTES);                                                   \
        run<stem##_table, At>(shared, {answers, steps, tickets, trail, trace, scratch}, bit_cast<Job>(job), \
                              bit_cast<Mode>(mode), bit_cast<Watched>(watched), bit_cast<Decoys>(decoys),   \
                              bit_cast<Draws>(draws), bit_cast<Plant>(plant));                              \
    }

// Allowing more threads than a block has limits a kernel's registers, so that several blocks fit in a unit.
#define INSTRUCTIONS_KERNEL(stem, most_threads, At) \
    KERNEL(instructions_##stem, most_threads, INSTRUCTIONS_PARAMETERS) { INSTRUCTIONS_BODY(stem, At) }
