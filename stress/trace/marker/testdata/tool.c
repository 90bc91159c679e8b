// A tracer that prints the markers which it gets: through ROCTx if it is preloaded, or through NVTX.
#include <stdint.h>
#include <stdio.h>

static int say(const char* what, const char* name) { return dprintf(1, "%s %s\n", what, name); }

int roctxRangePushA(const char* name) { return say("roctx push", name); }
int roctxRangePop(void) { return say("roctx", "pop"); }
uint64_t roctxRangeStartA(const char* name) { return say("roctx start", name) ? 7 : 0; }
void roctxRangeStop(uint64_t id) { dprintf(1, "roctx stop %lu\n", id); }
int roctxProfilerPause(uint64_t thread) { return say("roctx", thread ? "pause one thread" : "pause"); }
int roctxProfilerResume(uint64_t thread) { return say("roctx", thread ? "resume one thread" : "resume"); }
int roctxNameOsThread(const char* name) { return say("roctx thread", name); }

static int push(const char* name) { return say("nvtx push", name); }
static int pop(void) { return say("nvtx", "pop"); }
static uint64_t start(const char* name) { return say("nvtx start", name) ? 7 : 0; }
static void stop(uint64_t id) { dprintf(1, "nvtx stop %lu\n", id); }
static void name_thread(uint32_t tid, const char* name) { say(tid ? "nvtx thread" : "nvtx no thread", name); }

int InitializeInjectionNvtx2(const void* (*export_table)(uint32_t)) {
    const struct {
        size_t size;
        int (*module_table)(int, void****, unsigned*);
    }* callbacks = export_table(1);
    void*** core;
    unsigned size;
    if (callbacks->size < sizeof *callbacks || !callbacks->module_table(1, &core, &size) || size < 15) return 0;
    *core[5] = start;
    *core[7] = stop;
    *core[9] = push;
    *core[11] = pop;
    *core[14] = name_thread;
    return 1;
}
