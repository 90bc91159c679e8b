package marker

import (
	"os"
	"strings"
)

// Tracer is a tracer or profiler that started this process.
type Tracer struct {
	// Name is empty if there is none.
	Name string
	// Requested lists what it was told to record, as far as its environment says.
	Requested []string
}

// The names of the tracers that get special treatment.
const (
	Rocprofv3 = "rocprofv3"
	Ncu       = "ncu"
	Nsys      = "nsys"
)

// What a tracer can be told to record.
const (
	Kernels  = "kernels"
	Copies   = "copies"
	Calls    = "calls"
	Counters = "counters"
)

// signs lists the environment variables through which tracers get into a process, with what the value must contain.
// The first that fits counts, so a tool comes before the vendor's general hooks, which it may set too.
var signs = []struct{ variable, contains, tracer string }{
	{"LD_PRELOAD", "libTAU", "TAU"},
	{"HPCRUN_EVENT_LIST", "", "HPCToolkit"},
	{"LD_PRELOAD", "libhpcrun", "HPCToolkit"},
	{"LD_PRELOAD", "libscorep", "Score-P"},
	{"LD_PRELOAD", "librocprof-sys", "rocprof-sys"},
	{"ROCP_TOOL_LIBRARIES", "librocprofiler-sdk-tool", Rocprofv3},
	{"LD_PRELOAD", "librocprofiler-sdk-tool", Rocprofv3},
	{"ROCP_TOOL_LIBRARIES", "", "a rocprofiler-sdk tool"},
	{"LD_PRELOAD", "librocprofiler_tool", "rocprofv2"},
	{"LD_PRELOAD", "libroctracer_tool", "rocprof"},
	{"ROCP_TOOL_LIB", "", "rocprof"},
	{"NV_COMPUTE_PROFILER_PERFWORKS_DIR", "", Ncu},
	{"NSYS_PROFILING_SESSION_ID", "", Nsys},
	{"LD_PRELOAD", "libToolsInjection", Nsys},
	{"CUDA_INJECTION64_PATH", "", "a CUDA tool"},
	{"NVTX_INJECTION64_PATH", "", "an NVTX tool"},
}

// switches lists the variables in which rocprofv3 passes on what it was told to record.
var switches = []struct{ variable, kind string }{
	{"ROCPROF_KERNEL_TRACE", Kernels},
	{"ROCPROF_MEMORY_COPY_TRACE", Copies},
	{"ROCPROF_HIP_RUNTIME_API_TRACE", Calls},
	{"ROCPROF_COUNTER_COLLECTION", Counters},
}

// Detect says which tracer started this process, if any.
func Detect() Tracer {
	for _, sign := range signs {
		if value := os.Getenv(sign.variable); value != "" && strings.Contains(value, sign.contains) {
			return Tracer{Name: sign.tracer, Requested: requested()}
		}
	}
	return Tracer{}
}

func requested() (kinds []string) {
	for _, option := range switches {
		if os.Getenv(option.variable) == "1" {
			kinds = append(kinds, option.kind)
		}
	}
	return kinds
}
