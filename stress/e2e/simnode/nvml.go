package simnode

import (
	"encoding/binary"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
)

const (
	notSupported = uint64(nvml.ERROR_NOT_SUPPORTED)
	// firstHandle is the handle of the node's first GPU, and firstEventSet that of the first set of events.
	firstHandle   = 0x2000
	firstEventSet = 0x3000
	// reservedMemory is what the driver keeps for itself. NVML counts it in a GPU's total, and CUDA does not.
	reservedMemory = 480 << 20
)

// A gpuFunction is a function whose first parameter is a GPU's handle.
type gpuFunction func(g *GPU, a *args) uint64

func nvmlFunctions() map[string]function {
	all := map[string]function{
		"nvmlInit":        startNVML,
		"nvmlInit_v2":     startNVML,
		"nvmlErrorString": func(a *args) uint64 { return errorText(a.int(0)) },
		"nvmlSystemGetDriverVersion": func(a *args) uint64 {
			putText(a[0], "580.95.05")
			return 0
		},
		"nvmlDeviceGetCount_v2": func(a *args) uint64 {
			*at[uint32](a[0]) = uint32(len(installed.now().listed()))
			return 0
		},
		"nvmlDeviceGetHandleByIndex_v2": func(a *args) uint64 {
			return giveHandle(installed.now().listed()[a.int(0)], a)
		},
		"nvmlDeviceGetHandleByUUID": findHandle((*GPU).nvmlUUID),

		"nvmlDeviceGetHandleByPciBusId_v2": findHandle((*GPU).Address),
		"nvmlEventSetCreate":               createEventSet,
		"nvmlEventSetWait_v2":              nextEvent,
		"nvmlEventSetFree":                 func(*args) uint64 { return 0 },
	}
	sensors := nvmlSensors()
	perGPU := nvmlInventory()
	maps.Copy(perGPU, sensors)
	for name, f := range perGPU {
		_, isSensor := sensors[name]
		all["nvmlDevice"+name] = func(a *args) uint64 {
			g := &installed.now().GPUs[a[0]-firstHandle]
			switch {
			case g.OffBus:
				return uint64(nvml.ERROR_GPU_IS_LOST)
			case g.NoSensors && isSensor:
				return uint64(nvml.ERROR_NO_PERMISSION)
			default:
				return f(g, a)
			}
		}
	}
	return all
}

func startNVML(*args) uint64 { return uint64(installed.now().NVMLError) }

func (g *GPU) nvmlUUID() string {
	id := g.uuid()
	return fmt.Sprintf("GPU-%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func findHandle(name func(*GPU) string) function {
	return func(a *args) uint64 {
		node := installed.now()
		for _, place := range node.listed() {
			if name(&node.GPUs[place]) == a.text(0) {
				return giveHandle(place, a)
			}
		}
		return uint64(nvml.ERROR_NOT_FOUND)
	}
}

func giveHandle(place int, a *args) uint64 {
	if installed.now().GPUs[place].OffBus {
		return uint64(nvml.ERROR_GPU_IS_LOST)
	}
	*at[uint64](a[1]) = firstHandle + uint64(place)
	return 0
}

// give writes 32-bit results through a function's parameters, from one of them on.
func give(a *args, first int, values ...uint32) uint64 {
	for i, value := range values {
		*at[uint32](a[first+i]) = value
	}
	return 0
}

func number(value func(*GPU) float64) gpuFunction {
	return func(g *GPU, a *args) uint64 { return give(a, 1, uint32(value(g))) }
}

func text(value func(*GPU) string) gpuFunction {
	return func(g *GPU, a *args) uint64 {
		putText(a[1], value(g))
		return 0
	}
}

// serverOnly makes a function that a GeForce does not support.
func serverOnly(f gpuFunction) gpuFunction {
	return func(g *GPU, a *args) uint64 {
		if g.Consumer {
			return notSupported
		}
		return f(g, a)
	}
}

func nvmlInventory() map[string]gpuFunction {
	return map[string]gpuFunction{
		"GetName":               text(func(g *GPU) string { return g.Name }),
		"GetUUID":               text((*GPU).nvmlUUID),
		"GetVbiosVersion":       text(func(g *GPU) string { return g.VBIOS }),
		"GetSerial":             serverOnly(text((*GPU).Serial)),
		"GetBoardPartNumber":    serverOnly(text(func(*GPU) string { return "692-2G520-0200-000" })),
		"GetGspFirmwareVersion": text(func(*GPU) string { return "580.95.05" }),
		"GetModuleId":           serverOnly(number(func(g *GPU) float64 { return float64(g.Bus / 3) })),
		"GetNumGpuCores":        number(func(g *GPU) float64 { return float64(128 * g.Units) }),
		"GetBrand": func(g *GPU, a *args) uint64 {
			if g.Consumer {
				return give(a, 1, uint32(nvml.BRAND_GEFORCE))
			}
			return give(a, 1, uint32(nvml.BRAND_NVIDIA))
		},
		"GetCudaComputeCapability": func(g *GPU, a *args) uint64 {
			major, minor := g.capability()
			return give(a, 1, major, minor)
		},
		"GetPciInfo_v3": func(g *GPU, a *args) uint64 {
			*at[nvml.PciInfo](a[1]) = nvml.PciInfo{Bus: uint32(g.Bus), PciDeviceId: uint32(g.DeviceID)<<16 | 0x10de}
			return 0
		},
		"GetMigMode": serverOnly(func(g *GPU, a *args) uint64 {
			return give(a, 1, oneIf(g.Partitions > 1), oneIf(g.Partitions > 1))
		}),
		"GetMemoryInfo": func(g *GPU, a *args) uint64 {
			*at[nvml.Memory](a[1]) = nvml.Memory{Total: g.Memory + reservedMemory, Used: g.UsedMemory + reservedMemory}
			return 0
		},
		"GetMemoryInfo_v2": func(g *GPU, a *args) uint64 {
			memory := nvml.Memory_v2{Total: g.Memory + reservedMemory, Reserved: reservedMemory, Used: g.UsedMemory}
			*at[nvml.Memory_v2](a[1]) = memory
			return 0
		},
		"GetUtilizationRates":            number(func(g *GPU) float64 { return float64(g.Load) }),
		"GetComputeRunningProcesses":     listProcesses((*GPU).computeProcesses),
		"GetComputeRunningProcesses_v3":  listProcesses((*GPU).computeProcesses),
		"GetGraphicsRunningProcesses":    listProcesses(func(g *GPU) []int { return visible(g.Desktop) }),
		"GetGraphicsRunningProcesses_v3": listProcesses(func(g *GPU) []int { return visible(g.Desktop) }),
	}
}

// visible returns another process's id, unless there is none or a container hides it.
func visible(pid int) []int {
	if pid == 0 || installed.now().Container {
		return nil
	}
	return []int{pid}
}

// computeProcesses returns the job, and the program's own processes that have a context on the GPU.
func (g *GPU) computeProcesses() []int {
	pids := visible(g.Job)
	for _, process := range sysfs.Glob(installed.path(processList), "*") {
		isHere := func(queue string) bool { return strings.HasPrefix(sysfs.Text(queue, "gpuid"), g.kfdPrefix()) }
		if slices.ContainsFunc(sysfs.Glob(process, "queues/*"), isHere) {
			pids = append(pids, must(strconv.Atoi(filepath.Base(process))))
		}
	}
	return pids
}

func listProcesses(list func(*GPU) []int) gpuFunction {
	return func(g *GPU, a *args) uint64 {
		pids := list(g)
		room := int(*at[uint32](a[1]))
		give(a, 1, uint32(len(pids)))
		if room < len(pids) {
			return uint64(nvml.ERROR_INSUFFICIENT_SIZE)
		}
		for i, pid := range pids {
			hipc.View[nvml.ProcessInfo](a[2], uint64(room))[i].Pid = uint32(pid)
		}
		return 0
	}
}

func nvmlSensors() map[string]gpuFunction {
	return map[string]gpuFunction{
		"GetTemperature": func(g *GPU, a *args) uint64 { return give(a, 2, uint32(g.Temperature)) },
		"GetTemperatureThreshold": func(g *GPU, a *args) uint64 {
			if nvml.TemperatureThresholds(a.int(1)) == nvml.TEMPERATURE_THRESHOLD_MEM_MAX {
				return give(a, 2, memoryTemperatureLimit)
			}
			return give(a, 2, uint32(g.TemperatureLimit))
		},
		"GetMaxClockInfo":                func(_ *GPU, a *args) uint64 { return give(a, 2, 1980) },
		"GetClockInfo":                   func(g *GPU, a *args) uint64 { return give(a, 2, g.Clock) },
		"GetPerformanceState":            number(func(g *GPU) float64 { return 8 * float64(oneIf(g.Idle)) }),
		"GetPowerUsage":                  number(func(g *GPU) float64 { return 1000 * g.Power }),
		"GetEnforcedPowerLimit":          number(func(g *GPU) float64 { return 1000 * g.PowerCap }),
		"GetPowerManagementDefaultLimit": number(func(g *GPU) float64 { return 1000 * g.DefaultPowerCap }),
		"GetCurrentClocksEventReasons":   clockReasons,

		"GetCurrPcieLinkWidth":      number(func(g *GPU) float64 { return float64(g.Link.Width) }),
		"GetCurrPcieLinkGeneration": number(func(g *GPU) float64 { return generation(g.Link.Speed) }),
		// NVML's manual says that both of these allow for the slot. The width does not here, as the harder case.
		"GetMaxPcieLinkWidth":      number(func(g *GPU) float64 { return float64(g.Card.Width) }),
		"GetMaxPcieLinkGeneration": number(func(g *GPU) float64 { return generation(min(g.Card.Speed, g.Slot.Speed)) }),
		"GetPcieReplayCounter":     number(func(g *GPU) float64 { return float64(g.Replays) }),

		"GetEccMode": serverOnly(func(g *GPU, a *args) uint64 { return give(a, 1, oneIf(g.ECC), oneIf(g.ECC)) }),
		"GetTotalEccErrors": func(g *GPU, a *args) uint64 {
			return g.giveErrors(a.int(1), a[3], "dram", "sram")
		},
		"GetMemoryErrorCounter": func(g *GPU, a *args) uint64 {
			blocks := map[nvml.MemoryLocation]string{
				nvml.MEMORY_LOCATION_DRAM: "dram",
				nvml.MEMORY_LOCATION_SRAM: "sram",
			}
			return g.giveErrors(a.int(1), a[4], blocks[nvml.MemoryLocation(a.int(3))])
		},
		"GetRemappedRows": serverOnly(func(g *GPU, a *args) uint64 {
			return give(a, 1, 0, g.RemappedRows, oneIf(g.RemapPending), oneIf(g.RemapFailed))
		}),
		"GetRetiredPages":              func(*GPU, *args) uint64 { return notSupported },
		"GetRetiredPagesPendingStatus": func(*GPU, *args) uint64 { return notSupported },
		"GetSramEccErrorStatus": serverOnly(func(g *GPU, a *args) uint64 {
			at[nvml.EccSramErrorStatus](a[1]).BThresholdExceeded = oneIf(g.SRAMThresholdExceeded)
			return 0
		}),
		"GetRepairStatus": serverOnly(func(g *GPU, a *args) uint64 {
			// An nvmlRepairStatus_t holds its version, and then a flag each for a channel and for a TPC.
			at[[3]uint32](a[1])[1] = oneIf(g.RepairPending)
			return 0
		}),
		"GetUnrepairableMemoryFlag_v1": serverOnly(func(g *GPU, a *args) uint64 {
			return give(a, 1, oneIf(g.Unrepairable))
		}),
		"ValidateInforom": func(g *GPU, _ *args) uint64 {
			return uint64(oneIf(g.CorruptInfoROM)) * uint64(nvml.ERROR_CORRUPTED_INFOROM)
		},
		"GetGpuFabricInfoV": fabricInfo,
		"GetFieldValues":    fieldValues,
		"RegisterEvents":    registerEvents,
	}
}

const memoryTemperatureLimit = 95

func generation(speed float64) float64 {
	return float64(1 + slices.Index([]float64{2.5, 5, 8, 16, 32, 64}, speed))
}

func clockReasons(g *GPU, a *args) uint64 {
	const general = nvml.ClocksThrottleReasonHwSlowdown
	*at[uint64](a[1]) = map[Throttle]uint64{
		PowerCapped:     nvml.ClocksEventReasonSwPowerCap,
		SoftwareThermal: nvml.ClocksEventReasonSwThermalSlowdown,
		HardwareThermal: general | nvml.ClocksThrottleReasonHwThermalSlowdown,
		PowerBrake:      general | nvml.ClocksThrottleReasonHwPowerBrakeSlowdown,
	}[g.Throttle]
	return 0
}

func (g *GPU) giveErrors(kind int, result uint64, blocks ...string) uint64 {
	var sum uint64
	for _, block := range blocks {
		counts, exists := g.Errors[block]
		switch {
		case !exists || !g.ECC:
			return notSupported
		case counts.Unreadable:
			return uint64(nvml.ERROR_UNKNOWN)
		case nvml.MemoryErrorType(kind) == nvml.MEMORY_ERROR_TYPE_CORRECTED:
			sum += counts.Correctable
		default:
			sum += counts.Uncorrectable
		}
	}
	*at[uint64](result) = sum
	return 0
}

// field returns one of the values that have no function of their own. The scope is a link's number, or 0.
func (g *GPU) field(id, scope uint32) (value uint64, supported bool) {
	switch id {
	case nvml.FI_DEV_MEMORY_TEMP:
		return uint64(g.MemoryTemperature), !g.Consumer
	case nvml.FI_DEV_PCIE_COUNT_FATAL_ERROR:
		return g.AER.Fatal, true
	case nvml.FI_DEV_C2C_LINK_COUNT:
		return 10, !g.Consumer
	case nvml.FI_DEV_C2C_LINK_GET_STATUS:
		return uint64(oneIf(g.Coherent)), !g.Consumer
	case nvml.FI_DEV_GET_GPU_RECOVERY_ACTION:
		return g.RecoveryAction, true
	default:
		return g.linkField(id, scope)
	}
}

func fieldValues(g *GPU, a *args) uint64 {
	fields := hipc.View[nvml.FieldValue](a[2], uint64(a.int(1)))
	for i := range fields {
		f := &fields[i]
		value, supported := g.field(f.FieldId, f.ScopeId)
		f.NvmlReturn = oneIf(!supported) * uint32(notSupported)
		f.ValueType = uint32(nvml.VALUE_TYPE_UNSIGNED_LONG_LONG)
		binary.NativeEndian.PutUint64(f.Value[:], value)
	}
	return 0
}

// An eventSet follows one GPU's Xids, from those that come after it was registered.
type eventSet struct{ place, given int }

var eventSets struct {
	sync.Mutex
	all []eventSet
}

func createEventSet(a *args) uint64 {
	eventSets.Lock()
	defer eventSets.Unlock()
	*at[uint64](a[0]) = firstEventSet + uint64(len(eventSets.all))
	eventSets.all = append(eventSets.all, eventSet{})
	return 0
}

func registerEvents(g *GPU, a *args) uint64 {
	eventSets.Lock()
	defer eventSets.Unlock()
	eventSets.all[a[2]-firstEventSet] = eventSet{place: int(a[0] - firstHandle), given: len(g.Xids)}
	return 0
}

func nextEvent(a *args) uint64 {
	eventSets.Lock()
	defer eventSets.Unlock()
	set := &eventSets.all[a[0]-firstEventSet]
	xids := installed.now().GPUs[set.place].Xids
	if set.given == len(xids) {
		return uint64(nvml.ERROR_TIMEOUT)
	}
	// An nvmlEventData_t starts with the device, the type of the event and its number.
	*at[[3]uint64](a[1]) = [3]uint64{firstHandle + uint64(set.place), nvml.EventTypeXidCriticalError, xids[set.given]}
	set.given++
	return 0
}
