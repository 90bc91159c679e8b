#include <stdint.h>

// Each returns whether it found a tracer that takes ranges. Only then may the others be called.
int marker_open_roctx(void);
int marker_open_nvtx(void);

void marker_push(const char* name);
void marker_pop(void);
void marker_name_thread(uint32_t tid, const char* name);
