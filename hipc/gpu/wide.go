package gpu

/*
#include <stdint.h>

enum { GPU_MAX_WIDE_PARAMS = 24 };

#define EIGHT_WORDS uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t
#define EIGHT_FROM(i) p[i], p[i + 1], p[i + 2], p[i + 3], p[i + 4], p[i + 5], p[i + 6], p[i + 7]

// The 64-bit Linux ABIs give each integer parameter a register or a stack slot of its own, and the caller
// removes the slots, so one prototype serves every function whose parameters are all integers or pointers.
static int64_t gpu_call_wide(uintptr_t address, const uint64_t *p) {
  return ((int64_t (*)(EIGHT_WORDS, EIGHT_WORDS, EIGHT_WORDS))address)(EIGHT_FROM(0), EIGHT_FROM(8), EIGHT_FROM(16));
}
*/
import "C"

// callWide calls a companion's function. None of its arguments may point into the Go heap.
func callWide(address uintptr, args ...uint64) int64 {
	var params [C.GPU_MAX_WIDE_PARAMS]C.uint64_t
	for i, arg := range args {
		params[i] = C.uint64_t(arg)
	}
	return int64(C.gpu_call_wide(C.uintptr_t(address), &params[0]))
}
