// The emulator's core: runs the GPU threads of a cluster on one host thread, as fibers.
//
// A fiber runs the lanes of a warp one after another until one meets a barrier. That lane keeps the
// fiber, and another fiber takes the lanes that are left, so a kernel without barriers needs only one.
// Each warp runs as far as it can before the next starts, which exposes a missing block barrier.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "portable.h"

namespace emu {

__thread State state __attribute__((tls_model("initial-exec")));

namespace {

constexpr u32 MAX_CLUSTER = 8, MAX_WARPS = 1024 / 32;
constexpr size_t STACK_BYTES = 128 << 10, GUARD_BYTES = 64 << 10;

struct Fiber {
    void* resume[5];
    Fiber* next;
    bool waiting;
    Scope scope;
};

// Fibers in the order of their lanes.
struct Queue {
    Fiber *head, *tail;
    void push(Fiber* f) {
        f->next = nullptr;
        if (head)
            tail->next = f;
        else
            head = f;
        tail = f;
    }
};

// What a host thread needs to run clusters. Processors are pooled, since Go's threads come and go.
struct Processor {
    void* resume[5];
    void (*run_lanes)();
    Fiber *running, *idle;
    Processor* next;
    Queue waiting[MAX_CLUSTER][MAX_WARPS];
    alignas(128) u8 shared[MAX_CLUSTER][SHARED_BYTES];
};

__thread Processor* processor __attribute__((tls_model("initial-exec")));
Processor* idle_processors;
pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
emu_kernel* kernels;

// The builtins switch stacks in a few instructions, where swapcontext makes a system call.
// With noipa, callers assume that every scratch register is lost, as it is.
__attribute__((noipa, noreturn)) void jump(void** to) { __builtin_longjmp(to, 1); }
__attribute__((noipa)) void transfer(void** from, void** to) {
    if (!__builtin_setjmp(from)) jump(to);
}

void fiber_main() {
    Processor* p = processor;
    for (Fiber* self = p->running;;) {
        transfer(self->resume, p->resume);
        p->run_lanes();
        self->waiting = false;
    }
}

void* map(size_t bytes) {
    void* p = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return p == MAP_FAILED ? nullptr : p;
}

__attribute__((noipa)) Fiber* new_fiber(Processor* p) {
    u8* base = (u8*)map(GUARD_BYTES + STACK_BYTES);
    if (!base) return nullptr;
    mprotect(base, GUARD_BYTES, PROT_NONE);
    // Stacks that all start at one page offset would share a few cache sets.
    const size_t stack = STACK_BYTES - sizeof(Fiber) - (size_t(base) / (GUARD_BYTES + STACK_BYTES) % 16) * 256;
    p->running = (Fiber*)(base + GUARD_BYTES + stack);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {base + GUARD_BYTES, 0, stack};
    context.uc_link = nullptr;
    makecontext(&context, fiber_main, 0);
    if (!__builtin_setjmp(p->resume)) setcontext(&context);
    return processor->running;
}

// Runs a fiber until its lanes end or one meets a barrier.
void run(Processor* p, Fiber* f, Queue& waiting) {
    p->running = f;
    transfer(p->resume, f->resume);
    if (f->waiting) return waiting.push(f);
    f->next = p->idle;
    p->idle = f;
}

// Resumes the lanes of a warp that wait at a barrier no wider than `scope`. They then run on through any further
// barriers of the warp alone, until each has ended or waits at a wider one.
void release(Processor* p, Queue& waiting, Scope scope) {
    for (bool moved = true; moved; scope = WARP) {
        moved = false;
        Fiber* f = waiting.head;
        waiting = {};
        for (Fiber* next; f; f = next) {
            next = f->next;
            if (f->scope > scope) {
                waiting.push(f);
                continue;
            }
            run(p, f, waiting);
            moved = true;
        }
    }
}

bool start_warp(Processor* p, Queue& waiting) {
    waiting = {};
    while (state.next_thread < state.end_thread) {
        Fiber* f = p->idle ? p->idle : new_fiber(p);
        if (!f) return false;
        p->idle = f->next;
        run(p, f, waiting);
    }
    if (waiting.head) release(p, waiting, WARP);
    return true;
}

bool run_cluster(Processor* p, u64 first_block, u32 blocks) {
    const emu_launch& l = state.launch;
    const u32 threads = l.block_x * l.block_y;
    const u32 warps = (threads + l.warp_size - 1) / l.warp_size;
    for (u32 rank = 0; rank < blocks; rank++) {
        const u64 block = first_block + rank;
        const Place place = {0,    u32(block % l.grid_x), u32(block / l.grid_x),
                             rank, u32(block % l.units),  p->shared[rank]};
        for (u32 w = 0; w < warps; w++) {
            state.place = place;
            state.next_thread = w * l.warp_size;
            state.end_thread = w + 1 == warps ? threads : state.next_thread + l.warp_size;
            if (!start_warp(p, p->waiting[rank][w])) return false;
        }
    }
    for (;;) {
        // Every thread has now ended or waits, so the narrowest barrier is complete.
        Fiber* narrowest = nullptr;
        for (u32 rank = 0; rank < blocks; rank++)
            for (u32 w = 0; w < warps; w++) {
                Fiber* f = p->waiting[rank][w].head;
                if (f && (!narrowest || f->scope < narrowest->scope)) narrowest = f;
            }
        if (!narrowest) return true;
        const Scope scope = narrowest->scope;
        for (u32 rank = 0; rank < blocks; rank++)
            for (u32 w = 0; w < warps; w++) release(p, p->waiting[rank][w], scope);
    }
}

}  // namespace

void barrier(Scope scope) {
    const Place place = state.place;
    Fiber* self = processor->running;
    self->waiting = true;
    self->scope = scope;
    transfer(self->resume, processor->resume);
    state.place = place;
}

void add(emu_kernel* kernel) {
    kernel->next = kernels;
    kernels = kernel;
}

}  // namespace emu

using namespace emu;

emu_kernel* emu_kernels() { return kernels; }

int emu_run(const emu_kernel* kernel, const emu_launch* launch, uint64_t first, uint64_t last) {
    pthread_mutex_lock(&idle_lock);
    Processor* p = idle_processors;
    if (p) idle_processors = p->next;
    pthread_mutex_unlock(&idle_lock);
    if (!p) p = (Processor*)map(sizeof(Processor));
    if (!p) return 1;

    processor = p;
    p->run_lanes = kernel->run_lanes;
    state.launch = *launch;
    for (u64 block = first; block < last; block += launch->cluster)
        if (!run_cluster(p, block, launch->cluster)) return 1;

    pthread_mutex_lock(&idle_lock);
    p->next = idle_processors;
    idle_processors = p;
    pthread_mutex_unlock(&idle_lock);
    return 0;
}
