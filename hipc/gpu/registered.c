#include "registered.h"

#include <stddef.h>

typedef struct {
  uint32_t x, y, z;
} dim3;

typedef int push_configuration(dim3 grid, dim3 block, size_t shared_bytes, uintptr_t stream);
typedef int pop_configuration(dim3 *grid, dim3 *block, size_t *shared_bytes, uintptr_t *stream);
typedef int launch_kernel(uintptr_t stub, dim3 grid, dim3 block, void **params, size_t shared_bytes, uintptr_t stream);

// A compiler makes <<<>>> push the configuration, and makes the kernel's host stub pop it and launch.
int gpu_launch_registered(const gpu_registered_calls *calls, const gpu_launch *l, uint64_t *args) {
  void *params[GPU_MAX_KERNEL_ARGS];
  for (int i = 0; i < GPU_MAX_KERNEL_ARGS; i++) params[i] = &args[i];
  dim3 grid = {l->grid_x, l->grid_y, l->grid_z};
  dim3 block = {l->block_x, l->block_y, l->block_z};
  size_t shared_bytes = l->shared_bytes;
  uintptr_t stream = l->stream;
  int status = ((push_configuration *)calls->push)(grid, block, shared_bytes, stream);
  if (status == 0) status = ((pop_configuration *)calls->pop)(&grid, &block, &shared_bytes, &stream);
  if (status == 0) status = ((launch_kernel *)calls->launch)(l->kernel, grid, block, params, shared_bytes, stream);
  return status;
}
