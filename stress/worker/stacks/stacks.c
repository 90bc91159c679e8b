#define _GNU_SOURCE
#include "stacks.h"

#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct stack_area* shared_area;

int stack_signal(void) { return SIGRTMAX - 3; }

static void record_stack(int signal_number) {
    (void)signal_number;
    // The first two frames are this handler and the kernel's return from it.
    enum { OWN_FRAMES = 2 };
    int saved_errno = errno;
    int index = __atomic_fetch_add(&shared_area->taken, 1, __ATOMIC_RELAXED);
    if (index < MAX_THREADS) {
        struct stack* stack = &shared_area->stacks[index];
        void* frames[OWN_FRAMES + MAX_FRAMES];
        int depth = backtrace(frames, OWN_FRAMES + MAX_FRAMES);
        for (int i = OWN_FRAMES; i < depth; i++) {
            stack->frames[stack->depth++] = (uintptr_t)frames[i];
        }
        __atomic_store_n(&stack->thread, (int32_t)syscall(SYS_gettid), __ATOMIC_RELEASE);
    }
    errno = saved_errno;
}

int install_stack_handler(struct stack_area* area) {
    // The first call of backtrace loads the unwinder, which a signal handler must not do.
    void* frame;
    backtrace(&frame, 1);
    shared_area = area;
    // Go's threads need SA_ONSTACK. SA_RESTART lets most stuck system calls go on waiting afterwards.
    struct sigaction action = {.sa_handler = record_stack, .sa_flags = SA_ONSTACK | SA_RESTART};
    if (sigaction(stack_signal(), &action, NULL) != 0) {
        return -1;
    }
    area->installed = 1;
    return 0;
}
