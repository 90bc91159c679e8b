// A stand-in for libnvidia-ml with one GPU. Each value comes from the variable NVML_<name>. One that is
// not set is "not supported", and a negative one is that error. With -DOLD it lacks the functions
// that came after driver 450.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned int u32;
typedef unsigned long long u64;
typedef void *handle;
enum { SUCCESS, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, TIMEOUT = 10 };

static int get64(const char *name, int index, u64 *out) {
  char variable[64];
  snprintf(variable, sizeof variable, index < 0 ? "NVML_%s" : "NVML_%s%d", name, index);
  const char *text = getenv(variable);
  if (!text) return NOT_SUPPORTED;
  if (*text == '-') return -atoi(text);
  *out = strtoull(text, 0, 0);
  return SUCCESS;
}

static int get(const char *name, int index, u32 *out) {
  u64 value = 0;
  int ret = get64(name, index, &value);
  *out = value;
  return ret;
}

static int find(const char *given, const char *own, handle *device) {
  *device = "device";
  return strcmp(given, own) ? NOT_FOUND : SUCCESS;
}

#define SCALAR(function, name) \
  int function(handle d, u32 *out) { return get(name, -1, out); }
#define INDEXED(function, name) \
  int function(handle d, int index, u32 *out) { return get(name, index, out); }

int nvmlInit_v2(void) { return SUCCESS; }
const char *nvmlErrorString(int ret) { return ret == NOT_FOUND ? "Not Found" : "Error"; }
int nvmlDeviceGetHandleByUUID(const char *uuid, handle *d) { return find(uuid, "GPU-1234", d); }
int nvmlDeviceGetHandleByPciBusId_v2(const char *pci, handle *d) { return find(pci, "0000:1b:00.0", d); }

INDEXED(nvmlDeviceGetTemperature, "TEMP")
INDEXED(nvmlDeviceGetTemperatureThreshold, "THRESHOLD")
INDEXED(nvmlDeviceGetClockInfo, "CLOCK")
SCALAR(nvmlDeviceGetPowerUsage, "POWER")
SCALAR(nvmlDeviceGetEnforcedPowerLimit, "POWER_LIMIT")
SCALAR(nvmlDeviceGetCurrPcieLinkWidth, "WIDTH")
SCALAR(nvmlDeviceGetMaxPcieLinkWidth, "MAX_WIDTH")
SCALAR(nvmlDeviceGetCurrPcieLinkGeneration, "GENERATION")
SCALAR(nvmlDeviceGetMaxPcieLinkGeneration, "MAX_GENERATION")
SCALAR(nvmlDeviceGetPcieReplayCounter, "REPLAYS")
SCALAR(nvmlDeviceGetRetiredPagesPendingStatus, "PAGES_PENDING")
SCALAR(nvmlDeviceGetUtilizationRates, "LOAD")

SCALAR(nvmlDeviceGetBrand, "BRAND")
SCALAR(nvmlDeviceGetEccMode, "ECC_MODE")
INDEXED(nvmlDeviceGetMaxClockInfo, "MAX_CLOCK")

// The simulated node of the end-to-end tests has these.
#define UNSUPPORTED(function) \
  int function(void) { return NOT_SUPPORTED; }
UNSUPPORTED(nvmlSystemGetDriverVersion)
UNSUPPORTED(nvmlDeviceGetCount_v2)
UNSUPPORTED(nvmlDeviceGetHandleByIndex_v2)
UNSUPPORTED(nvmlDeviceGetName)
UNSUPPORTED(nvmlDeviceGetUUID)
UNSUPPORTED(nvmlDeviceGetPciInfo_v3)
UNSUPPORTED(nvmlDeviceGetSerial)
UNSUPPORTED(nvmlDeviceGetBoardPartNumber)
UNSUPPORTED(nvmlDeviceGetVbiosVersion)
UNSUPPORTED(nvmlDeviceGetCudaComputeCapability)
UNSUPPORTED(nvmlDeviceValidateInforom)
UNSUPPORTED(nvmlDeviceGetPowerManagementDefaultLimit)
UNSUPPORTED(nvmlDeviceGetMemoryErrorCounter)
UNSUPPORTED(nvmlDeviceGetGraphicsRunningProcesses)
UNSUPPORTED(nvmlDeviceGetPerformanceState)

#ifdef OLD
int nvmlDeviceGetCurrentClocksThrottleReasons(handle d, u64 *out) { return get64("REASONS", -1, out); }
#else
int nvmlDeviceGetCurrentClocksEventReasons(handle d, u64 *out) { return get64("REASONS", -1, out); }
int nvmlDeviceGetMarginTemperature(handle d, u32 *versioned) { return get("MARGIN", -1, versioned + 1); }
#endif

int nvmlDeviceGetMigMode(handle d, u32 *now, u32 *pending) { return get("MIG", -1, now); }
int nvmlDeviceGetTotalEccErrors(handle d, int kind, int counter, u64 *out) { return get64("ECC", kind, out); }

int nvmlDeviceGetRemappedRows(handle d, u32 *corrected, u32 *uncorrected, u32 *pending, u32 *failed) {
  get("ROWS_PENDING", -1, pending);
  get("ROWS_FAILED", -1, failed);
  return get("ROWS", -1, uncorrected);
}

int nvmlDeviceGetRetiredPages(handle d, int cause, u32 *count, u64 *pages) {
  u32 room = *count, n;
  int ret = get("PAGES", cause, &n);
  if (n > room) return INSUFFICIENT_SIZE;
  *count = n;
  return ret;
}

int nvmlDeviceGetMemoryInfo(handle d, u64 *memory) {
  memory[0] = 80ull << 30;
  return get64("USED", -1, memory + 2);
}

int nvmlDeviceGetComputeRunningProcesses(handle d, u32 *count, u32 *pid) {
  int ret = get("PID", -1, pid);
  *count = *pid != 0;
  return ret;
}

struct field { u32 id, scope; u64 time, latency; u32 type, ret; u64 value; };

int nvmlDeviceGetFieldValues(handle d, int count, struct field *fields) {
  for (struct field *f = fields; f < fields + count; f++) {
    f->type = f->id == 194 ? 5 : 3;  // the slowdown offset is a signed int, the rest are 64 bits
    f->ret = get64("FIELD", f->id, &f->value);
  }
  return SUCCESS;
}

static u32 xids_given;

int nvmlEventSetCreate(handle *set) {
  *set = "set";
  xids_given = 0;
  return SUCCESS;
}

int nvmlEventSetFree(handle set) { return SUCCESS; }
int nvmlDeviceRegisterEvents(handle d, u64 types, handle set) {
  return getenv("NVML_EVENTS") && types == 8 ? SUCCESS : NOT_SUPPORTED;
}

int nvmlEventSetWait_v2(handle set, u64 *event, u32 timeout) {
  if (get64("XID", xids_given, event + 2) != SUCCESS) return TIMEOUT;
  xids_given++;
  return SUCCESS;
}
