#define _GNU_SOURCE
#include "binding.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

uintptr_t gpu_open(const char *name, char *error, int error_size) {
  // Global, because tracers look for the runtime among the process's symbols, as in a linked program.
  void *library = dlopen(name, RTLD_NOW | RTLD_GLOBAL);
  if (!library) snprintf(error, error_size, "%s", dlerror());
  return (uintptr_t)library;
}

void gpu_close(uintptr_t library) { dlclose((void *)library); }

uintptr_t gpu_symbol(uintptr_t library, const char *name) { return (uintptr_t)dlsym((void *)library, name); }

const char *gpu_path(uintptr_t library) {
  struct link_map *map;
  return dlinfo((void *)library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

// The library in which this thread has a current context.
static __thread uintptr_t bound;

static int lacks_context(const gpu_target *target) { return target->library && target->library != bound; }

typedef int64_t any_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

int64_t gpu_call(gpu_frame *frame, char *buffer) {
  if (lacks_context(&frame->target)) return GPU_NO_CONTEXT;
  uint64_t *p = frame->params, *output = frame->outputs;
  for (int i = 0; i < GPU_MAX_PARAMS; i++) {
    if (frame->output_mask >> i & 1) p[i] = (uintptr_t)output++;
    if (frame->buffer_mask >> i & 1) p[i] = (uintptr_t)buffer;
  }
  int64_t result = ((any_function *)frame->target.address)(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8]);
  if (frame->binds && (int)result == 0) bound = frame->binds;
  return result;
}

typedef int plain_launch(uintptr_t kernel, uint32_t grid_x, uint32_t grid_y, uint32_t grid_z, uint32_t block_x,
                         uint32_t block_y, uint32_t block_z, uint32_t shared_bytes, uintptr_t stream, void **params,
                         void **extra);
typedef int cluster_launch(const gpu_launch_config *config, uintptr_t kernel, void **params, void **extra);

int64_t gpu_launch_kernel(const gpu_launch *l, uint64_t *args) {
  if (lacks_context(&l->target)) return GPU_NO_CONTEXT;
  void *params[GPU_MAX_KERNEL_ARGS];
  for (int i = 0; i < GPU_MAX_KERNEL_ARGS; i++) params[i] = &args[i];
  if (!l->cluster) {
    return ((plain_launch *)l->target.address)(l->kernel, l->grid_x, l->grid_y, l->grid_z, l->block_x, l->block_y,
                                               l->block_z, l->shared_bytes, l->stream, params, NULL);
  }
  _Alignas(8) gpu_launch_attribute cluster = {.id = GPU_ATTRIBUTE_CLUSTER, .x = l->cluster, .y = 1, .z = 1};
  gpu_launch_config config = {
      .grid = {l->grid_x, l->grid_y, l->grid_z},
      .block = {l->block_x, l->block_y, l->block_z},
      .shared_bytes = l->shared_bytes,
      .stream = l->stream,
      .attributes = &cluster,
      .attribute_count = 1,
  };
  return ((cluster_launch *)l->target.address)(&config, l->kernel, params, NULL);
}

// This runs on one of the runtime's own threads, which Go never has to adopt.
void gpu_run_host_task(void *data) {
  gpu_host_task *task = data;
  if (task->counter) task->began = __atomic_load_n((uint64_t *)task->counter, __ATOMIC_SEQ_CST);
  if (task->delay_ns > 0) {
    struct timespec left = {task->delay_ns / 1000000000, task->delay_ns % 1000000000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
  }
  if (task->bytes) memmove((void *)task->dst, (void *)task->src, task->bytes);
  if (task->counter) {
    uint64_t stamp = __atomic_add_fetch((uint64_t *)task->counter, 1, __ATOMIC_SEQ_CST);
    __atomic_store_n(&task->stamp, stamp, __ATOMIC_SEQ_CST);
  }
}

void gpu_run_callback(void *stream, int status, void *task) { gpu_run_host_task(task); }

typedef int ipc_open(uint64_t *opened, gpu_ipc_handle handle, uint32_t flags);

int64_t gpu_open_ipc(const gpu_target *target, uint64_t *opened, const gpu_ipc_handle *handle, uint32_t flags) {
  if (lacks_context(target)) return GPU_NO_CONTEXT;
  return ((ipc_open *)target->address)(opened, *handle, flags);
}
