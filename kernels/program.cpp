// The kernels of stream programs. Word j of a range holds base + slope * j. Each kernel that touches
// data can first hold back for a while, so that a missed ordering shows.
#include "portable.h"

// What a check found, in pinned memory. It is `result` in Go. Any thread that finds a wrong word stores
// it, with no atomics, since those need not work across the bus.
struct ProgramResult {
    u64 found;  // a wrong word's index in the high half, and its value in the low
    u32 ran, wrong;
};

struct ProgramFlag {
    volatile u32 set, expired;
};

// Waits for at most so long, or until the flag is set. Counting turns, of which none is shorter than a
// nanosecond, ends the wait even if the clock stands still.
DEVICE bool hold(u64 ns, const ProgramFlag* flag = nullptr) {
    if (ns == 0) return false;
    const u64 start = now_ns(), longest_nap = flag ? 100000 : 1000000;
    for (u64 turns = 0, spent = 0; turns < ns && spent < ns; turns++, spent = now_ns() - start) {
        if (flag && flag->set != 0) return true;
        nap(ns - spent < longest_nap ? ns - spent : longest_nap);
    }
    return false;
}

#define EACH_WORD(j, words) for (u64 j = global_idx(), stride = u64(grid_dim()) * block_dim(); j < words; j += stride)

KERNEL(program_fill, 1024, u32* to, u64 words, u64 base, u64 slope, u64 delay_ns) {
    hold(delay_ns);
    EACH_WORD(j, words) to[j] = u32(base) + u32(slope) * u32(j);
}

KERNEL(program_transform, 1024, u32* to, const u32* from, u64 words, u64 addend, u64 delay_ns) {
    hold(delay_ns);
    EACH_WORD(j, words) to[j] = from[j] + u32(addend);
}

// Compares the running thread's elements, in order, with what wanted(index) gives, and records the first that is wrong.
// One element is a decoy: a bit of it is flipped as it is read. Only the thread that has it may vouch that the check
// ran, and only if its comparison found something. The result says whether the running thread does.
template <class T, class Wanted>
DEVICE bool check_each(ProgramResult* result, const T* from, u64 count, u64 decoy, Wanted wanted) {
    constexpr u32 BITS = 8 * sizeof(T);
    bool found_decoy = false;
    EACH_WORD(j, count) {
        const T stored = from[j];
        const T want = wanted(j);
        const T got = j == decoy ? stored ^ 1u << decoy % BITS : stored;
        if (got != want && j == decoy && stored == want) {
            found_decoy = true;
        } else if (got != want || (j == decoy && stored != want)) {
            result->found = j << BITS | stored;
            result->wrong = 1;
            return decoy % stride == global_idx();
        }
    }
    return found_decoy;
}

// It steps the expected value by addition, so that it shares no multiplication with the fill.
KERNEL(program_check, 1024, ProgramResult* result, const u32* from, u64 words, u64 base, u64 slope, u64 delay_ns,
       u64 decoy) {
    hold(delay_ns);
    const u32 step = u32(slope) * (grid_dim() * block_dim());
    u32 want = u32(base) + u32(slope) * u32(global_idx()) - step;
    if (check_each(result, from, words, decoy, [&](u64) { return want += step; })) result->ran = 1;
}

// Byte k of a range is byte phase + k of the words that base and slope describe.
DEVICE u8 byte_at(u64 k, u64 base, u64 slope, u64 phase) {
    const u64 at = phase + k;
    return u8((u32(base) + u32(slope) * u32(at / 4)) >> at % 4 * 8);
}

// These two are for a range that does not consist of whole words. A check's `found` then holds a byte's index and
// value.
KERNEL(program_fill_bytes, 1024, u8* to, u64 bytes, u64 base, u64 slope, u64 delay_ns) {
    hold(delay_ns);
    EACH_WORD(k, bytes) to[k] = byte_at(k, base, slope, 0);
}

KERNEL(program_check_bytes, 1024, ProgramResult* result, const u8* from, u64 bytes, u64 base, u64 slope, u64 phase,
       u64 delay_ns, u64 decoy) {
    hold(delay_ns);
    if (check_each(result, from, bytes, decoy, [=](u64 k) { return byte_at(k, base, slope, phase); })) result->ran = 1;
}

// A check in a graph cannot be told what to expect at each launch. So it holds the range to its own first two words,
// and logs those for the host to compare. Its launches never overlap, so `ran` can count them.
KERNEL(program_check_replayed, 1024, ProgramResult* result, const u32* from, u64 words, u32* log, u64 launches,
       u64 delay_ns, u64 decoy) {
    hold(delay_ns);
    const u32 base = from[0];
    const u32 slope = words > 1 ? from[1] - base : 0;
    if (!check_each(result, from, words, decoy, [=](u64 j) { return base + slope * u32(j); })) return;
    const u64 launch = result->ran;
    result->ran = launch + 1;
    if (launch >= launches) return;
    log[2 * launch] = base;
    log[2 * launch + 1] = slope;
}

DEVICE bool is_first_thread() { return global_idx() == 0 && thread_idx_y() == 0 && block_idx_y() == 0; }

// This stands in for an application's kernel. One thread takes the time, so that no shape makes it take longer.
// It sets its own mark to 1, or to 2 + k if it started before earlier kernel k had set that one's. Mark 0 is always
// set.
KERNEL(program_stand_in, 1024, volatile u32* marks, u64 own, u64 earlier0, u64 earlier1, u64 earlier2, u64 ns) {
    if (!is_first_thread()) return;
    const u32 mark0 = marks[earlier0];
    const u32 mark1 = marks[earlier1];
    const u32 mark2 = marks[earlier2];
    hold(ns);
    marks[own] = mark0 == 0 ? 2 : mark1 == 0 ? 3 : mark2 == 0 ? 4 : 1;
}

// Being constexpr makes it a device function that, unlike one marked DEVICE, need not be inlined.
constexpr u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// Programs can launch this by name. The size of its stack is not known before it runs.
KERNEL(recurse, 1024, u32* out, u64 depth) {
    if (is_first_thread()) *out = fibonacci(u32(depth % 8));
}

// With no flag, this only takes time.
KERNEL(program_wait, 1024, ProgramFlag* flag, u64 deadline_ns) {
    if (!hold(deadline_ns, flag) && flag) flag->expired = 1;
}
