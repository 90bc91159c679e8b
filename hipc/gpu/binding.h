// The C side of the binding. It knows no vendor: Go supplies each function's address.
#ifndef HIPSTRESS_BINDING_H
#define HIPSTRESS_BINDING_H

#include <stdint.h>

enum { GPU_MAX_PARAMS = 9, GPU_MAX_OUTPUTS = 2, GPU_MAX_KERNEL_ARGS = 12 };

// GPU_NO_CONTEXT is returned in place of making a call that needs a context on a thread with none.
enum { GPU_NO_CONTEXT = -1 };

// A gpu_target is a function. If library is not zero, the calling thread needs one of its contexts.
typedef struct {
  uintptr_t address, library;
} gpu_target;

// A gpu_frame is a call whose parameters are all integers or pointers. The 64-bit Linux ABIs pass
// each of those in a register or a stack word of its own, so one prototype serves all such functions.
typedef struct {
  gpu_target target;
  uint64_t params[GPU_MAX_PARAMS];
  // Bit i of output_mask makes parameter i point to the next of outputs; that of buffer_mask, to the buffer.
  uint32_t output_mask, buffer_mask;
  uint64_t outputs[GPU_MAX_OUTPUTS];
  // binds is the library whose context the thread has once the call has succeeded, or zero.
  uintptr_t binds;
} gpu_frame;

typedef struct {
  gpu_target target;
  uintptr_t kernel, stream;
  uint32_t grid_x, grid_y, block_x, block_y, cluster;
  uint32_t grid_z, block_z, shared_bytes;
} gpu_launch;

// The layout of CUlaunchAttribute and hipLaunchAttribute, when they hold a cluster's extent.
enum { GPU_ATTRIBUTE_CLUSTER = 4 };
typedef struct {
  uint32_t id, padding;
  uint32_t x, y, z;
  uint32_t rest[13];
} gpu_launch_attribute;

// The layout of CUlaunchConfig and HIP_LAUNCH_CONFIG.
typedef struct {
  uint32_t grid[3], block[3], shared_bytes;
  uintptr_t stream;
  gpu_launch_attribute *attributes;
  uint32_t attribute_count;
} gpu_launch_config;

// The layout of hipc.HostTask.
typedef struct {
  int64_t delay_ns;
  uint64_t dst, src, bytes, counter, stamp, began;
} gpu_host_task;

// gpu_open returns a library's handle, or zero and the loader's complaint in error.
uintptr_t gpu_open(const char *name, char *error, int error_size);
void gpu_close(uintptr_t library);
uintptr_t gpu_symbol(uintptr_t library, const char *name);
const char *gpu_path(uintptr_t library);

int64_t gpu_call(gpu_frame *frame, char *buffer);
int64_t gpu_launch_kernel(const gpu_launch *launch, uint64_t *args);
void gpu_run_host_task(void *task);
void gpu_run_callback(void *stream, int status, void *task);

// The layout of CUipcMemHandle, hipIpcMemHandle_t and their like for events.
typedef struct {
  char bytes[64];
} gpu_ipc_handle;

// gpu_open_ipc calls a function that takes such a handle by value, which a gpu_frame cannot express.
int64_t gpu_open_ipc(const gpu_target *target, uint64_t *opened, const gpu_ipc_handle *handle, uint32_t flags);

#endif
