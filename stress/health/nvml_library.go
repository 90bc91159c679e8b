package health

// #cgo LDFLAGS: -ldl
// #define _GNU_SOURCE
// #include <dlfcn.h>
// static int call_by_name(const char *name, void *device, void *result, int absent) {
//   int (*function)(void *, void *) = dlsym(RTLD_DEFAULT, name);
//   return function ? function(device, result) : absent;
// }
import "C"

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	_ "hipstress/stress/health/nvmlstubs" // It defines the functions that go-nvml leaves to the loader.
)

// systemNVML is the driver's library. It stays loaded, since shutting it down only costs time.
var systemNVML = sync.OnceValues(func() (nvml.Interface, error) { return loadNVML("libnvidia-ml.so.1") })

// loadNVML starts the library. go-nvml binds its functions lazily, and calling one that the driver
// lacks ends the process. So each is looked up first: here if every driver since 450 has it, and
// otherwise where it is called.
func loadNVML(path string) (nvml.Interface, error) {
	lib := nvml.New(nvml.WithLibraryPath(path))
	ret := lib.Init()
	if ret == nvml.ERROR_LIBRARY_NOT_FOUND {
		return nil, fmt.Errorf("%s was not found", path)
	}
	if ret != nvml.SUCCESS {
		return nil, fmt.Errorf("NVML did not start: %w", ret)
	}
	for name := range strings.FieldsSeq(`
		SystemGetDriverVersion DeviceGetCount_v2 DeviceGetHandleByIndex_v2 DeviceGetHandleByUUID
		DeviceGetHandleByPciBusId_v2 DeviceGetName DeviceGetUUID DeviceGetPciInfo_v3 DeviceGetBrand DeviceGetSerial
		DeviceGetBoardPartNumber DeviceGetVbiosVersion DeviceGetCudaComputeCapability DeviceValidateInforom
		DeviceGetTemperature DeviceGetTemperatureThreshold DeviceGetPowerUsage DeviceGetEnforcedPowerLimit
		DeviceGetPowerManagementDefaultLimit DeviceGetClockInfo DeviceGetMaxClockInfo DeviceGetFieldValues
		DeviceGetCurrPcieLinkWidth DeviceGetMaxPcieLinkWidth DeviceGetCurrPcieLinkGeneration
		DeviceGetMaxPcieLinkGeneration DeviceGetPcieReplayCounter DeviceGetEccMode DeviceGetTotalEccErrors
		DeviceGetMemoryErrorCounter DeviceGetRemappedRows DeviceGetRetiredPages DeviceGetRetiredPagesPendingStatus
		DeviceGetMigMode DeviceGetMemoryInfo DeviceGetUtilizationRates DeviceGetComputeRunningProcesses
		DeviceGetGraphicsRunningProcesses DeviceGetPerformanceState
		DeviceRegisterEvents EventSetCreate EventSetWait_v2 EventSetFree`) {
		if !hasFunction(lib, name) {
			return nil, fmt.Errorf("this driver's NVML has no nvml%s", name)
		}
	}
	return lib, nil
}

func hasFunction(lib nvml.Interface, name string) bool {
	return lib.Extensions().LookupSymbol("nvml"+name) == nil
}

// callNVML calls a function of a device and a result that is newer than the binding. The releases of go-nvml that
// have these functions fill every build's output with the compiler's warnings.
func callNVML[T any](name string, device nvml.Device, result *T) nvml.Return {
	symbol := (*C.char)(unsafe.Pointer(unsafe.StringData("nvml" + name + "\x00")))
	handle := reflect.ValueOf(device).FieldByName("Handle").UnsafePointer()
	return nvml.Return(C.call_by_name(symbol, handle, unsafe.Pointer(result), C.int(nvml.ERROR_FUNCTION_NOT_FOUND)))
}

// nvmlMemory leaves out what the driver keeps for itself, as CUDA does, where the driver says how much that is.
func nvmlMemory(lib nvml.Interface, device nvml.Device) (nvml.Memory, nvml.Return) {
	if !hasFunction(lib, "DeviceGetMemoryInfo_v2") {
		return device.GetMemoryInfo()
	}
	memory, ret := device.GetMemoryInfo_v2()
	return nvml.Memory{Total: memory.Total - memory.Reserved, Used: memory.Used}, ret
}

// ok reports whether a call gave a value.
func (s *nvmlSensor) ok(ret nvml.Return) bool {
	s.lost = s.lost || ret == nvml.ERROR_GPU_IS_LOST
	s.reset = s.reset || ret == nvml.ERROR_RESET_REQUIRED
	return ret == nvml.SUCCESS
}

// number, integer and text take the results of a call, and return its value, or the zero value if it gave none.
func (s *nvmlSensor) number(value uint32, ret nvml.Return) float64 { return s.integer(int(value), ret) }

func (s *nvmlSensor) integer(value int, ret nvml.Return) float64 {
	if !s.ok(ret) {
		return 0
	}
	return float64(value)
}

func (s *nvmlSensor) text(value string, ret nvml.Return) string {
	if !s.ok(ret) {
		return ""
	}
	return strings.TrimSpace(value)
}

// gaugeField reads a field of the whole GPU for which 0 means the same as no value.
func (s *nvmlSensor) gaugeField(id uint32) float64 {
	value, _ := s.field(id, 0)
	return value
}

// field reads one of the values that have no function of their own.
func (s *nvmlSensor) field(id, scope uint32) (float64, bool) {
	values := []nvml.FieldValue{{FieldId: id, ScopeId: scope}}
	if !s.ok(s.device.GetFieldValues(values)) || !s.ok(nvml.Return(values[0].NvmlReturn)) {
		return 0, false
	}
	raw := values[0].Value[:]
	switch nvml.ValueType(values[0].ValueType) {
	case nvml.VALUE_TYPE_DOUBLE:
		return math.Float64frombits(binary.NativeEndian.Uint64(raw)), true
	case nvml.VALUE_TYPE_UNSIGNED_SHORT:
		return float64(binary.NativeEndian.Uint16(raw)), true
	case nvml.VALUE_TYPE_UNSIGNED_INT:
		return float64(binary.NativeEndian.Uint32(raw)), true
	case nvml.VALUE_TYPE_SIGNED_INT:
		return float64(int32(binary.NativeEndian.Uint32(raw))), true
	case nvml.VALUE_TYPE_UNSIGNED_LONG, nvml.VALUE_TYPE_UNSIGNED_LONG_LONG, nvml.VALUE_TYPE_SIGNED_LONG_LONG:
		return float64(binary.NativeEndian.Uint64(raw)), true
	default:
		return 0, false
	}
}
