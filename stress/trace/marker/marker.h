#include <stdint.h>

// Each returns whether it found a tracer that takes ranges. Only then may the others be called.
int marker_open_roctx(void);
int marker_open_nvtx(void);

void marker_push(const char* name);
void marker_pop(void);
void marker_name_thread(uint32_t tid, const char* name);

// A start-stop range is closed by the id that opened it.
uint64_t marker_start(const char* name);
void marker_stop(uint64_t id);

// Each returns whether the process has that way to pause a tracer, and makes it the one that the next two use.
int marker_can_pause_roctx(void);
int marker_can_pause_cuda(void);
void marker_pause(void);
void marker_resume(void);

uint64_t marker_posix_thread(void);

// marker_copy_signal_action gives a signal the action that another has, without going through libc.
void marker_copy_signal_action(int from, int to);
