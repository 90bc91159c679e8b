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
)

// What a tracer can be told to record.
const (
	Kernels = "kernels"
	Copies  = "copies"
	Calls   = "calls"
)

// signs lists the environment variables through which tracers get into a process, with what the value must contain.
// The first that fits counts. Nsight Compute and Nsight Systems also set the general hooks of NVIDIA's tools, so
// they come before those.
var signs = []struct{ variable, contains, tracer string }{
	{"ROCP_TOOL_LIBRARIES", "", Rocprofv3},
	{"LD_PRELOAD", "librocprofiler-sdk", Rocprofv3},
	{"LD_PRELOAD", "librocprof-sys", "rocprof-sys"},
	{"LD_PRELOAD", "libroctracer_tool", "rocprof"},
	{"ROCP_TOOL_LIB", "", "rocprof"},
	{"NV_COMPUTE_PROFILER_PERFWORKS_DIR", "", Ncu},
	{"NSYS_PROFILING_SESSION_ID", "", "nsys"},
	{"LD_PRELOAD", "libToolsInjection", "nsys"},
	{"CUDA_INJECTION64_PATH", "", "a CUDA tool"},
	{"NVTX_INJECTION64_PATH", "", "an NVTX tool"},
}

// switches lists the variables in which rocprofv3 passes on what it was told to record.
var switches = []struct{ variable, kind string }{
	{"ROCPROF_KERNEL_TRACE", Kernels},
	{"ROCPROF_MEMORY_COPY_TRACE", Copies},
	{"ROCPROF_HIP_RUNTIME_API_TRACE", Calls},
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
