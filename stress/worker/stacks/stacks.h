#include <stdint.h>

enum { MAX_FRAMES = 48, MAX_THREADS = 2048 };

// The return addresses of one thread, innermost first. The thread writes `thread` last.
struct stack {
    int32_t thread;
    int32_t depth;
    uint64_t frames[MAX_FRAMES];
};

// The shared memory in which a worker's threads leave their stacks.
struct stack_area {
    int32_t installed;
    int32_t taken;
    struct stack stacks[MAX_THREADS];
};

int stack_signal(void);
int install_stack_handler(struct stack_area* area);
