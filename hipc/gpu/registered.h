// The C side of a launch through the runtime API, whose functions take structs by value.
#ifndef HIPSTRESS_REGISTERED_H
#define HIPSTRESS_REGISTERED_H

#include "binding.h"

// The addresses of the three functions that <<<>>> stands for.
typedef struct {
  uintptr_t push, pop, launch;
} gpu_registered_calls;

int gpu_launch_registered(const gpu_registered_calls *calls, const gpu_launch *launch, uint64_t *args);

#endif
