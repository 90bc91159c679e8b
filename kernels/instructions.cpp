// The instructions workload's arithmetic, and what involves other lanes or memory.
#include "instructions_warp.h"

#if ON_GPU
#include <instruction_table.h>
#else
#include "instructions_emulated.h"
#endif

INSTRUCTIONS_KERNEL(lane, 1024, Place)
INSTRUCTIONS_KERNEL(uniform, 1024, Place)
INSTRUCTIONS_KERNEL(warp, 1024, WarpPlace)
