// A stand-in for the functions of the runtime API that <<<>>> calls, with VENDOR as their prefix. It goes in one
// library with standin.c, and writes to its log.
#define NAME3(a, b, c) a##b##c
#define JOIN(a, b, c) NAME3(a, b, c)
#define HIDDEN(name) JOIN(__, VENDOR, name)
#define PUBLIC(name) JOIN(, VENDOR, name)

typedef struct {
  uint32_t x, y, z;
} dim3;

static const char *stubs[8], *names[8];
static int registered;

void *HIDDEN(RegisterFatBinary)(const uint64_t *wrapper) {
  note("binary %lx", wrapper[0]);
  note(" starting %x;", *(const uint32_t *)wrapper[1]);
  return &registered;
}

void HIDDEN(RegisterFunction)(void *binary, const char *stub, const char *name, const char *same_name) {
  if (binary != &registered || strcmp(name, same_name)) abort();
  stubs[registered] = stub;
  names[registered++] = name;
}

static dim3 pushed_grid, pushed_block;
static size_t pushed_bytes;
static uint64_t pushed_stream;

int HIDDEN(PushCallConfiguration)(dim3 grid, dim3 block, size_t bytes, uint64_t stream) {
  pushed_grid = grid;
  pushed_block = block;
  pushed_bytes = bytes;
  pushed_stream = stream;
  return 0;
}

int HIDDEN(PopCallConfiguration)(dim3 *grid, dim3 *block, size_t *bytes, uint64_t *stream) {
  *grid = pushed_grid;
  *block = pushed_block;
  *bytes = pushed_bytes;
  *stream = pushed_stream;
  return 0;
}

int PUBLIC(FuncGetAttributes)(void *attributes, const char *stub) {
  int status = standin_status;
  standin_status = 0;
  return status;
}

int PUBLIC(LaunchKernel)(const char *stub, dim3 grid, dim3 block, uint64_t **args, size_t bytes, uint64_t stream) {
  for (int i = 0; i < registered; i++) {
    if (stubs[i] == stub) note("launch %s", (uint64_t)names[i]);
  }
  uint64_t values[] = {grid.x, grid.y, grid.z, block.x, block.y, block.z, bytes, stream, *args[0], *args[1]};
  for (int i = 0; i < 10; i++) note(" %lu", values[i]);
  return 0;
}

#ifdef CUDA_RUNTIME
const char *cudaGetErrorString(int status) { return "description"; }

int cudaRuntimeGetVersion(int *version) {
  *version = 13000;
  return 0;
}
#endif
