// Linked in front of the real HIP 6 runtime, this makes it show one device, of the chip in $CHIP, that takes
// no module.
#include <stdlib.h>
#include <string.h>

int hipInit(unsigned flags) { return 0; }
int hipGetDeviceCount(int *count) { return *count = 1, 0; }
int hipRuntimeGetVersion(int *version) { return *version = 60342134, 0; }
int hipSetDevice(int device) { return 0; }
int hipDeviceSynchronize(void) { return 0; }
int hipStreamCreateWithFlags(void **stream, unsigned flags) { return *stream = stream, 0; }
int hipStreamSynchronize(void *stream) { return 0; }
int hipStreamDestroy(void *stream) { return 0; }
int hipModuleLoadData(void **module, const void *image) { return 209; }

int hipGetDevicePropertiesR0600(char *properties, int device) {
  enum { TOTAL_MEMORY = 288, WARP_SIZE = 308, ARCH_NAME = 1160 };
  *(unsigned long *)(properties + TOTAL_MEMORY) = 1ul << 36;
  *(int *)(properties + WARP_SIZE) = 32;
  strcpy(properties + ARCH_NAME, getenv("CHIP"));
  return 0;
}
