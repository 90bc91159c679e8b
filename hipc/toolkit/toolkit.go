// Package toolkit finds the vendors' headers, libraries and tools for the tests that check against them.
// The product needs none of these and does not import the package.
package toolkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Part is something that .ci/run installs.
type Part struct {
	// what names the part and its package.
	what string
	// patterns are where it may be, with environment variables. Its path is the folder that holds
	// marker, if that is set.
	patterns []string
	marker   string
}

// The parts. $HIPSTRESS_TOOLS is the folder into which .ci/run installs conda-forge's packages.
var (
	HIP5Headers       = Part{"HIP 5 headers (Debian's libamdhip64-dev)", []string{"/usr/include"}, "hip/hip_hcc.h"}
	HIP5Library       = Part{"HIP 5 (Debian's libamdhip64-dev)", []string{"/usr/lib/*/libamdhip64.so.5"}, ""}
	CurrentHIPHeaders = Part{
		"the headers of HIP 6 or later (libamdhip64-dev of Debian's sid and experimental)",
		[]string{"$HIPSTRESS_TOOLS/hip-headers/*/usr/include", "/opt/rocm/include"},
		"hip/hip_deprecated.h",
	}
	CUBLASHeaders = Part{
		"cuBLAS's headers (conda-forge's libcublas-dev)",
		[]string{"$HIPSTRESS_TOOLS/cublas-headers/targets/*/include"},
		"cublasLt.h",
	}
	HIP6Library = Part{
		"HIP 6.3 (conda-forge's hip-runtime-amd)",
		[]string{"$HIPSTRESS_TOOLS/hip63/lib/libamdhip64.so.6"},
		"",
	}
	CUDAHeaders = Part{
		"CUDA headers (conda-forge's cuda-cudart-dev)",
		[]string{"$HIPSTRESS_TOOLS/cuda/targets/*/include"},
		"cuda.h",
	}
	CUDAStub = Part{
		"CUDA's stub library (conda-forge's cuda-driver-dev)",
		[]string{"$HIPSTRESS_TOOLS/cuda/targets/*/lib/stubs/libcuda.so"},
		"",
	}
	NCCLHeader = Part{"NCCL's header (conda-forge's nccl)", []string{"$HIPSTRESS_TOOLS/nccl/include"}, "nccl.h"}
	RCCLHeader = Part{
		"RCCL's header (Debian's librccl-dev)",
		[]string{"$HIPSTRESS_TOOLS/rccl/usr/include/rccl"},
		"rccl.h",
	}
	Ptxas = Part{"ptxas (conda-forge's cuda-nvcc-tools)", []string{"$HIPSTRESS_TOOLS/cuda/bin/ptxas"}, ""}
	LLVM  = Part{"LLVM 22 (Debian's llvm-22)", []string{"/usr/lib/llvm-22/bin"}, "llvm-objdump"}
)

// Need returns the part's path. Without the part it skips the test, or fails it where
// HIPSTRESS_REQUIRE_TOOLS is set, as it is in CI.
func (p Part) Need(tb testing.TB) string {
	tb.Helper()
	return p.NeedAll(tb)[0]
}

// NeedAll is [Part.Need] for a part of which several versions may be installed.
func (p Part) NeedAll(tb testing.TB) (found []string) {
	tb.Helper()
	for _, pattern := range p.patterns {
		paths, _ := filepath.Glob(os.Expand(pattern, setting))
		for _, path := range paths {
			if _, err := os.Stat(filepath.Join(path, p.marker)); err == nil {
				found = append(found, path)
			}
		}
	}
	if found == nil {
		missing(tb, p.what)
	}
	return found
}

// Program is [Part.Need] for a program on the PATH, which may have any of the names.
func Program(tb testing.TB, names ...string) string {
	tb.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	missing(tb, names[0])
	return ""
}

func missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("HIPSTRESS_REQUIRE_TOOLS") != "" {
		tb.Fatalf("%s: not installed", what)
	}
	tb.Skipf("%s: not installed; .ci/run installs it", what)
}

func setting(name string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return "/opt"
}

// Output runs a tool and returns all that it prints. A failure ends the test.
func Output(tb testing.TB, tool *exec.Cmd) string {
	tb.Helper()
	out, err := tool.CombinedOutput()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", strings.Join(tool.Args, " "), err, out)
	}
	return string(out)
}
