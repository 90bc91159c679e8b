package health

import (
	"math"
	"slices"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"hipstress/stress/report"
)

// This file reads the links between GPUs. A reading has them as a [report.Fabric] with the counters' present values.

// crcErrors are mended by the link itself, so that only many of them count against it.
const crcErrors = "CRC errors"

// A linkCounter is one of an NVLink's counters of errors.
type linkCounter struct {
	name  string
	field uint32
}

var (
	countersToHopper = []linkCounter{
		{"replays", nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY},
		{"recoveries", nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY},
		{crcErrors, nvml.FI_DEV_NVLINK_ERROR_DL_CRC},
	}
	// The count of packets that another link has marked as bad is left out, since it rises on sound ones.
	countersFromBlackwell = []linkCounter{
		{"recoveries", nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS},
		{"failed recoveries", nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS},
		{"bad packets", nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS},
		{"integrity errors", nvml.FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS},
		{"symbol errors", nvml.FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS},
	}
)

// readFabric returns nil for a GPU without NVLinks.
func (s *nvmlSensor) readFabric() *report.Fabric {
	if s.nvlinks == 0 {
		return nil
	}
	counters := countersToHopper
	if major, _, ret := s.device.GetCudaComputeCapability(); s.ok(ret) && major >= 10 {
		counters = countersFromBlackwell
	}
	fabric := &report.Fabric{Kind: "NVLink", State: s.switchState()}
	for number := range s.nvlinks {
		up, known := s.linkIsUp(number)
		if !known {
			continue
		}
		link := report.FabricLink{Number: int(number), Up: up, Errors: map[string]uint64{}}
		if megabytes, ok := s.field(nvml.FI_DEV_NVLINK_GET_SPEED, number); ok && up {
			link.BytesPerSecond = megabytes * 1e6
		}
		for _, counter := range counters {
			if n, ok := s.field(counter.field, number); ok {
				link.Errors[counter.name] = uint64(n)
			}
		}
		fabric.Links = append(fabric.Links, link)
	}
	return fabric
}

// linkIsUp takes a link that sleeps to save power as up. Only the field tells that state from being down.
func (s *nvmlSensor) linkIsUp(number uint32) (up, known bool) {
	if state, ok := s.field(nvml.FI_DEV_NVLINK_GET_STATE, number); ok {
		return state != nvml.NVLINK_STATE_INACTIVE, true
	}
	if !hasFunction(s.lib, "DeviceGetNvLinkState") {
		return false, false
	}
	state, ret := s.device.GetNvLinkState(int(number))
	return state != nvml.FEATURE_DISABLED, s.ok(ret)
}

// fabricInfo is nvmlGpuFabricInfo_v2_t. The first version is the same without its first and last fields.
type fabricInfo struct {
	version uint32
	first   struct {
		cluster [16]byte
		status  nvml.Return
		clique  uint32
		state   uint8
	}
	healthMask uint32
}

// switchState is [report.Fabric.State].
func (s *nvmlSensor) switchState() string {
	info := fabricInfo{version: 36 | 2<<24}
	if !s.ok(callNVML("DeviceGetGpuFabricInfoV", s.device, &info)) &&
		!s.ok(callNVML("DeviceGetGpuFabricInfo", s.device, &info.first)) {
		return ""
	}
	switch {
	case info.first.state == nvml.GPU_FABRIC_STATE_NOT_SUPPORTED:
		return ""
	case info.first.state != nvml.GPU_FABRIC_STATE_COMPLETED:
		return report.FabricStarting
	case info.first.status != nvml.SUCCESS:
		return "failed to join"
	}
	// Each trouble has two bits, which are 1 if it is there. Four more are above 1 for a wrong configuration.
	var troubles []string
	for i, name := range []string{"degraded bandwidth", "recovering a route", "an unhealthy route", "access timeouts"} {
		if info.healthMask>>(2*i)&3 == 1 {
			troubles = append(troubles, name)
		}
	}
	if info.healthMask>>8&15 > 1 {
		troubles = append(troubles, "a wrong configuration")
	}
	if troubles == nil {
		return report.FabricHealthy
	}
	return strings.Join(troubles, ", ")
}

// xgmiOffsets locates xgmi_link_width, which xgmi_link_speed follows, and xgmi_link_status in the versions of
// gpu_metrics that have them at a fixed place.
var xgmiOffsets = map[[2]byte]struct{ width, status int }{
	{1, 4}: {width: 52},
	{1, 5}: {width: 116},
	{1, 6}: {width: 64},
	{1, 7}: {width: 72, status: 264},
	{1, 8}: {width: 72, status: 264},
}

// Values of enum amdgpu_metrics_attr_id.
const (
	attributeXGMIWidth  = 18
	attributeXGMISpeed  = 19
	attributeXGMIStatus = 31
)

// tableFabric returns nil if a gpu_metrics table says nothing of xGMI. The driver gives 1 for a link that is up and 0
// for one that is down, and leaves all ones for one that is disabled, as one of the eight always is on MI300X.
func tableFabric(table []byte) *report.Fabric {
	const unknown = math.MaxUint16
	shape := [2]uint16{unknown, unknown}
	var states []uint16
	version := tableVersion(table)
	if offsets, found := xgmiOffsets[version]; found {
		decodeAt(table, offsets.width, &shape)
		if fixed := make([]uint16, 8); offsets.status > 0 && decodeAt(table, offsets.status, fixed) {
			states = fixed
		}
	}
	if version == [2]byte{1, 9} {
		values := taggedValues(table)
		for i, value := range slices.Concat(values[attributeXGMIWidth], values[attributeXGMISpeed]) {
			shape[min(i, 1)] = uint16(value)
		}
		for _, state := range values[attributeXGMIStatus] {
			states = append(states, uint16(state))
		}
	}
	fabric := &report.Fabric{Kind: "xGMI"}
	if shape[0] != unknown && shape[1] != unknown {
		fabric.Width = float64(shape[0])
		fabric.Speed = float64(shape[1])
	}
	for number, state := range states {
		if state <= 1 {
			fabric.Links = append(fabric.Links, report.FabricLink{Number: number, Up: state == 1})
		}
	}
	if fabric.Width == 0 && fabric.Links == nil {
		return nil
	}
	return fabric
}
