// Checks that a large array is a small one over and over. The host checks the small one.
#include "check.h"

// The model's length is a multiple of four.
KERNEL(check_replicas, CHECK_THREADS, CHECK_PARAMETERS, const u32* model, u64 model_words) {
    check_words(CHECK_ARGUMENTS, 0, [=](u32 at) { return *(const u32x4*)(model + at % u32(model_words)); });
}
