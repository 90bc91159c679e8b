#define _GNU_SOURCE
#include "marker.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int (*push)(const char*);
static int (*pop)(void);
static uint64_t (*start)(const char*);
static void (*stop)(uint64_t);
static int (*roctx_name_thread)(const char*);
static void (*nvtx_name_thread)(uint32_t, const char*);

// rocprofv3 preloads librocprofiler-sdk-roctx when it is asked for markers.
int marker_open_roctx(void) {
    push = dlsym(RTLD_DEFAULT, "roctxRangePushA");
    pop = dlsym(RTLD_DEFAULT, "roctxRangePop");
    start = dlsym(RTLD_DEFAULT, "roctxRangeStartA");
    stop = dlsym(RTLD_DEFAULT, "roctxRangeStop");
    roctx_name_thread = dlsym(RTLD_DEFAULT, "roctxNameOsThread");
    return push && pop;
}

// NVTX has no library to link. A program hands the tool's library tables of empty slots, one table to a
// module, and the tool fills in its functions. The numbers are those of version 3 of its ABI.
enum { NVTX_VERSION = 3, EXPORT_CALLBACKS = 1, EXPORT_VERSION = 3 };
enum { MODULE_CORE = 1, MODULES = 7, SLOTS = 64 };
enum { CORE_START = 5, CORE_END = 7, CORE_PUSH = 9, CORE_POP = 11, CORE_NAME_THREAD = 14 };

static void* slots[MODULES][SLOTS];
static void** tables[MODULES][SLOTS + 1];

// A tool checks a table's size before it writes, so room to spare serves newer tools too.
static int module_table(int module, void**** table, unsigned* size) {
    if (module < MODULE_CORE || module >= MODULES) return 0;
    for (int i = 1; i < SLOTS; i++) tables[module][i] = &slots[module][i];
    if (table) *table = tables[module];
    if (size) *size = SLOTS;
    return 1;
}

static void tool_version(uint32_t version) { (void)version; }

static const void* export_table(uint32_t id) {
    static const struct {
        size_t size;
        int (*module_table)(int, void****, unsigned*);
    } callbacks = {sizeof callbacks, module_table};
    static const struct {
        size_t size;
        uint32_t version, reserved;
        void (*tool_version)(uint32_t);
    } version = {sizeof version, NVTX_VERSION, 0, tool_version};
    if (id == EXPORT_CALLBACKS) return &callbacks;
    if (id == EXPORT_VERSION) return &version;
    return NULL;
}

int marker_open_nvtx(void) {
    const char* path = getenv("NVTX_INJECTION64_PATH");
    void* library = path && *path ? dlopen(path, RTLD_LAZY) : NULL;
    int (*initialize)(const void* (*)(uint32_t));
    if (library) {
        initialize = dlsym(library, "InitializeInjectionNvtx2");
    } else {
        initialize = dlsym(RTLD_DEFAULT, "InitializeInjectionNvtx2Preinject");
    }
    if (!initialize || !initialize(export_table)) return 0;
    push = slots[MODULE_CORE][CORE_PUSH];
    pop = slots[MODULE_CORE][CORE_POP];
    start = slots[MODULE_CORE][CORE_START];
    stop = slots[MODULE_CORE][CORE_END];
    nvtx_name_thread = slots[MODULE_CORE][CORE_NAME_THREAD];
    return push && pop;
}

void marker_push(const char* name) { push(name); }

void marker_pop(void) { pop(); }

void marker_name_thread(uint32_t tid, const char* name) {
    if (roctx_name_thread) roctx_name_thread(name);
    if (nvtx_name_thread) nvtx_name_thread(tid, name);
}

// A tool that takes nested ranges and not these loses them, which check-trace then reports.
uint64_t marker_start(const char* name) { return start ? start(name) : 0; }

void marker_stop(uint64_t id) {
    if (stop) stop(id);
}

// ROCTx's functions take a thread, where zero stands for all. CUDA's take nothing, and so ignore that argument.
static int (*pause_tracer)(uint64_t);
static int (*resume_tracer)(uint64_t);

static int find_pause(const char* pause_name, const char* resume_name) {
    pause_tracer = dlsym(RTLD_DEFAULT, pause_name);
    resume_tracer = dlsym(RTLD_DEFAULT, resume_name);
    return pause_tracer && resume_tracer;
}

int marker_can_pause_roctx(void) { return find_pause("roctxProfilerPause", "roctxProfilerResume"); }

int marker_can_pause_cuda(void) { return find_pause("cuProfilerStop", "cuProfilerStart"); }

void marker_pause(void) { pause_tracer(0); }

void marker_resume(void) { resume_tracer(0); }

uint64_t marker_posix_thread(void) { return (uint64_t)pthread_self(); }

void marker_copy_signal_action(int from, int to) {
    // The kernel's struct sigaction has four words, and its last argument is the size of a signal set.
    uint64_t action[4];
    const size_t set_size = 8;
    if (syscall(SYS_rt_sigaction, from, NULL, action, set_size) == 0) {
        syscall(SYS_rt_sigaction, to, action, NULL, set_size);
    }
}
