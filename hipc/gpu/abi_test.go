package gpu

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"hipstress/hipc"
	"hipstress/hipc/toolkit"
)

// A claim is a C++ constant expression and the value that the binding relies on.
type claim struct {
	expression string
	value      any
}

// sharedConstants are the numbers that the binding passes to both runtimes, or reads from both.
var sharedConstants = []struct {
	hip, cuda string
	value     any
}{
	{"hipSuccess", "CUDA_SUCCESS", 0},
	{"hipErrorInvalidValue", "CUDA_ERROR_INVALID_VALUE", hipc.CodeInvalidValue},
	{"hipErrorOutOfMemory", "CUDA_ERROR_OUT_OF_MEMORY", hipc.CodeOutOfMemory},
	{"hipErrorNoDevice", "CUDA_ERROR_NO_DEVICE", hipc.CodeNoDevice},
	{"hipErrorInvalidDevice", "CUDA_ERROR_INVALID_DEVICE", hipc.CodeInvalidDevice},
	{"hipErrorInvalidImage", "CUDA_ERROR_INVALID_IMAGE", hipc.CodeInvalidImage},
	{"hipErrorNoBinaryForGpu", "CUDA_ERROR_NO_BINARY_FOR_GPU", hipc.CodeNoBinaryForGPU},
	{"hipErrorInvalidHandle", "CUDA_ERROR_INVALID_HANDLE", hipc.CodeInvalidHandle},
	{"hipErrorIllegalState", "CUDA_ERROR_ILLEGAL_STATE", hipc.CodeIllegalState},
	{"hipErrorNotFound", "CUDA_ERROR_NOT_FOUND", hipc.CodeNotFound},
	{"hipErrorNotReady", "CUDA_ERROR_NOT_READY", hipc.CodeNotReady},
	{"hipErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS", hipc.CodeIllegalAddress},
	{"hipErrorPeerAccessAlreadyEnabled", "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED", codePeerEnabled},
	{"hipErrorPeerAccessNotEnabled", "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED", codePeerNotEnabled},
	{"hipErrorLaunchFailure", "CUDA_ERROR_LAUNCH_FAILED", hipc.CodeLaunchFailure},
	{"hipErrorNotSupported", "CUDA_ERROR_NOT_SUPPORTED", hipc.CodeNotSupported},
	{"hipErrorStreamCaptureUnsupported", "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", hipc.CodeCaptureUnsupported},
	{"hipErrorStreamCaptureInvalidated", "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", hipc.CodeCaptureInvalidated},
	{"hipErrorStreamCaptureUnmatched", "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED", hipc.CodeCaptureUnmatched},
	{"hipErrorStreamCaptureUnjoined", "CUDA_ERROR_STREAM_CAPTURE_UNJOINED", hipc.CodeCaptureUnjoined},
	{"hipErrorStreamCaptureIsolation", "CUDA_ERROR_STREAM_CAPTURE_ISOLATION", hipc.CodeCaptureIsolation},
	{"hipErrorStreamCaptureImplicit", "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT", hipc.CodeCaptureImplicit},
	{"hipErrorCapturedEvent", "CUDA_ERROR_CAPTURED_EVENT", hipc.CodeCapturedEvent},
	{"hipErrorStreamCaptureWrongThread", "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD", hipc.CodeCaptureWrongThread},
	{"hipStreamDefault", "CU_STREAM_DEFAULT", hipc.StreamBlocking},
	{"hipStreamNonBlocking", "CU_STREAM_NON_BLOCKING", hipc.StreamNonBlocking},
	{"hipStreamPerThread", "CU_STREAM_PER_THREAD", hipc.PerThreadStream},
	{"hipEventDefault", "CU_EVENT_DEFAULT", hipc.EventDefault},
	{"hipEventBlockingSync", "CU_EVENT_BLOCKING_SYNC", hipc.EventBlockingSync},
	{"hipEventDisableTiming", "CU_EVENT_DISABLE_TIMING", hipc.EventDisableTiming},
	{"hipStreamCaptureModeGlobal", "CU_STREAM_CAPTURE_MODE_GLOBAL", hipc.CaptureGlobal},
	{"hipStreamCaptureModeThreadLocal", "CU_STREAM_CAPTURE_MODE_THREAD_LOCAL", hipc.CaptureThreadLocal},
	{"hipStreamCaptureModeRelaxed", "CU_STREAM_CAPTURE_MODE_RELAXED", hipc.CaptureRelaxed},
	{"hipHostMallocPortable", "CU_MEMHOSTALLOC_PORTABLE", hostPortable},
	{"hipHostMallocMapped", "CU_MEMHOSTALLOC_DEVICEMAP", hostMapped},
	{"hipHostRegisterPortable", "CU_MEMHOSTREGISTER_PORTABLE", hostPortable},
	{"hipMemPoolAttrReleaseThreshold", "CU_MEMPOOL_ATTR_RELEASE_THRESHOLD", poolReleaseThreshold},
	{"hipMemAllocationTypePinned", "CU_MEM_ALLOCATION_TYPE_PINNED", allocationPinned},
	{"hipMemLocationTypeDevice", "CU_MEM_LOCATION_TYPE_DEVICE", locationDevice},
	{"sizeof(hipUUID)", "sizeof(CUuuid)", 16},
	{"sizeof(hipMemPoolProps)", "sizeof(CUmemPoolProps)", unsafe.Sizeof(poolProperties{})},
	{
		"AT(hipMemPoolProps, allocType)",
		"AT(CUmemPoolProps, allocType)",
		unsafe.Offsetof(poolProperties{}.AllocationType),
	},
	{
		"AT(hipMemPoolProps, handleTypes)",
		"AT(CUmemPoolProps, handleTypes)",
		unsafe.Offsetof(poolProperties{}.HandleTypes),
	},
	{
		"AT(hipMemPoolProps, location.type)",
		"AT(CUmemPoolProps, location.type)",
		unsafe.Offsetof(poolProperties{}.LocationType),
	},
	{"AT(hipMemPoolProps, location.id)", "AT(CUmemPoolProps, location.id)", unsafe.Offsetof(poolProperties{}.Device)},
}

func TestCUDAHeaders(t *testing.T) {
	launches := launchConfigClaims("CUlaunchConfig", "CUlaunchAttribute")
	claims := slices.Concat(signatureClaims(cuda, nil), launches, []claim{
		{"CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK", cudaPeerAttributes.rank},
		{"CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED", cudaPeerAttributes.atomics},
		{"CU_DEVICE_ATTRIBUTE_COMPUTE_MODE", cudaAttributeComputeMode},
		{"CU_COMPUTEMODE_PROHIBITED", cudaModeProhibited},
		{"CUDA_ERROR_TOO_MANY_PEERS", hipc.CodeTooManyPeers},
		{"CUDA_ERROR_STUB_LIBRARY", codeStubLibrary},
		{"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", codeDriverMismatch},
		{"CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", codeNoCompatibility},
		{"CU_DEVICE_ATTRIBUTE_WARP_SIZE", cudaAttributeWarpSize},
		{"CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT", cudaAttributeUnits},
		{"CU_DEVICE_ATTRIBUTE_INTEGRATED", cudaAttributeIntegrated},
		{"CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE", cudaAttributeL2},
		{"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR", cudaAttributeMajor},
		{"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR", cudaAttributeMinor},
		{"CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED", cudaAttributePools},
		{"CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH", cudaAttributeClusters},
		{"std::is_same_v<CUhostFn, decltype(&gpu_run_host_task)>", 1},
	})
	claims = append(claims, cudaStructClaims()...)
	claims = append(claims, clusterClaims("CUlaunchAttribute", "CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION")...)
	for _, c := range sharedConstants {
		claims = append(claims, claim{c.cuda, c.value})
	}
	// This macro makes the header declare each version of a function under its exported name.
	verify(t, toolkit.CUDAHeaders.Need(t), "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>", claims)
}

func TestHIP5Headers(t *testing.T) {
	claims := hipClaims(hip5Properties, fnProperties6, fnLaunchCluster, fnHostFunc,
		fnCopyBatch, fnAddMallocNode, fnAddFreeNode, fnNodeSetEnabled)
	verify(t, toolkit.HIP5Headers.Need(t), hipPreamble, claims)
}

// TestCurrentHIPHeaders holds the binding to each HIP from version 6 on whose headers are here.
func TestCurrentHIPHeaders(t *testing.T) {
	for _, folder := range toolkit.CurrentHIPHeaders.NeedAll(t) {
		version := hipHeaderVersion(t, folder)
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			verify(t, folder, hipPreamble, currentHIPClaims(t, folder, version))
		})
	}
}

// hipHeaderVersion returns the major and the minor version.
func hipHeaderVersion(t *testing.T, folder string) (version []int) {
	text := readHeader(t, folder, "hip/hip_version.h")
	for _, number := range regexp.MustCompile(`define HIP_VERSION_M(?:AJ|IN)OR (\d+)`).FindAllStringSubmatch(text, -1) {
		version = append(version, numbersIn(number[1])...)
	}
	return version
}

func readHeader(t *testing.T, folder, name string) string {
	text, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// currentHIPClaims covers all of the binding but the optional parts that a header does not have yet.
func currentHIPClaims(t *testing.T, folder string, version []int) []claim {
	header := readHeader(t, folder, "hip/hip_runtime_api.h")
	has := func(name string, since ...int) bool {
		return strings.Contains(header, name) || since != nil && slices.Compare(version, since) >= 0
	}
	undeclared := []function{fnProperties5}
	claims := append(currentHIPStructClaims(),
		claim{"AT(hipDeviceProp_t, clusterLaunch)", hip6Properties.clusters},
		claim{"std::is_same_v<hipHostFn_t, decltype(&gpu_run_host_task)>", 1})
	if has("hipMemcpyBatchAsync", 7, 2) {
		claims = append(claims, hipBatchClaims()...)
	} else {
		undeclared = append(undeclared, fnCopyBatch)
	}
	if has("hipDrvLaunchKernelEx", 7, 2) {
		claims = append(claims, launchConfigClaims("HIP_LAUNCH_CONFIG", "hipLaunchAttribute")...)
	} else {
		undeclared = append(undeclared, fnLaunchCluster)
	}
	if has("hipLaunchAttributeClusterDimension") {
		claims = append(claims, clusterClaims("hipLaunchAttribute", "hipLaunchAttributeClusterDimension")...)
	}
	return append(claims, hipClaims(hip6Properties, undeclared...)...)
}

func TestTheCSideAgreesWithGo(t *testing.T) {
	var task hipc.HostTask
	verify(t, ".", "", []claim{
		{"GPU_MAX_KERNEL_ARGS", hipc.MaxArgs},
		{"sizeof(gpu_host_task)", unsafe.Sizeof(task)},
		{"AT(gpu_host_task, delay_ns)", unsafe.Offsetof(task.Delay)},
		{"AT(gpu_host_task, dst)", unsafe.Offsetof(task.Dst)},
		{"AT(gpu_host_task, src)", unsafe.Offsetof(task.Src)},
		{"AT(gpu_host_task, bytes)", unsafe.Offsetof(task.Bytes)},
		{"AT(gpu_host_task, counter)", unsafe.Offsetof(task.Counter)},
		{"AT(gpu_host_task, stamp)", unsafe.Offsetof(task.Stamp)},
		{"AT(gpu_host_task, began)", unsafe.Offsetof(task.Began)},
	})
}

// HIP's header overloads some functions with templates, which it leaves out for C.
const hipPreamble = `#define __HIP_PLATFORM_AMD__
#undef __cplusplus
#define _Bool bool
#include <hip/hip_runtime_api.h>`

func hipClaims(layout propertyLayout, undeclared ...function) []claim {
	claims := append(signatureClaims(hip, undeclared), []claim{
		{"hipMemcpyHostToHost", uint8(hipc.HostToHost)},
		{"hipMemcpyHostToDevice", uint8(hipc.HostToDevice)},
		{"hipMemcpyDeviceToHost", uint8(hipc.DeviceToHost)},
		{"hipMemcpyDeviceToDevice", uint8(hipc.DeviceToDevice)},
		{"hipErrorInsufficientDriver", codeInsufficientDriver},
		{"hipDeviceAttributeMemoryPoolsSupported", hipAttributePools},
		{"sizeof(hipDeviceProp_t)", layout.size},
		{"AT(hipDeviceProp_t, name)", 0},
		{"AT(hipDeviceProp_t, totalGlobalMem)", layout.memory},
		{"AT(hipDeviceProp_t, warpSize)", layout.warpSize},
		{"AT(hipDeviceProp_t, multiProcessorCount)", layout.units},
		{"AT(hipDeviceProp_t, l2CacheSize)", layout.l2},
		{"AT(hipDeviceProp_t, integrated)", layout.integrated},
		{"AT(hipDeviceProp_t, gcnArchName)", layout.arch},
		{"AT(hipDeviceProp_t, asicRevision)", layout.asic},
	}...)
	claims = append(claims, hipStructClaims()...)
	for _, c := range sharedConstants {
		claims = append(claims, claim{c.hip, c.value})
	}
	return claims
}

func signatureClaims(v *vendor, undeclared []function) []claim {
	var claims []claim
	for f := range numFunctions {
		s := v.symbol(f)
		if s.name == "" || slices.Contains(undeclared, f) {
			continue
		}
		result := paramInt
		if v == hip && (f == fnErrorName || f == fnErrorString) {
			result = paramWord
		}
		params := strings.ReplaceAll(string(s.signature), string(paramDropped), "")
		claims = append(claims, claim{fmt.Sprintf("declared(%s, '%c', %q)", s.name, result, params), 1})
	}
	return claims
}

// sameLayout claims that a vendor's struct is as large as ours, and has the same offsets for pairs of fields.
func sameLayout(theirs, ours string, fields ...string) []claim {
	claims := []claim{{fmt.Sprintf("sizeof(%s) - sizeof(%s)", theirs, ours), 0}}
	for pair := range slices.Chunk(fields, 2) {
		claims = append(claims, claim{fmt.Sprintf("AT(%s, %s) - AT(%s, %s)", theirs, pair[0], ours, pair[1]), 0})
	}
	return claims
}

func launchConfigClaims(config, attribute string) []claim {
	return slices.Concat(
		sameLayout(config, "gpu_launch_config", "gridDimX", "grid[0]", "gridDimY", "grid[1]", "gridDimZ", "grid[2]",
			"blockDimX", "block[0]", "blockDimY", "block[1]", "blockDimZ", "block[2]", "sharedMemBytes", "shared_bytes",
			"hStream", "stream", "attrs", "attributes", "numAttrs", "attribute_count"),
		sameLayout(attribute, "gpu_launch_attribute", "id", "id", "value", "x"),
	)
}

func clusterClaims(attribute, id string) []claim {
	claims := sameLayout(attribute, "gpu_launch_attribute",
		"value.clusterDim.x", "x", "value.clusterDim.y", "y", "value.clusterDim.z", "z")
	return append(claims, claim{id + " - GPU_ATTRIBUTE_CLUSTER", 0})
}

// verify compiles a program that prints each claim's expression, and compares. The folders to include have
// colons between them.
func verify(t *testing.T, include, preamble string, claims []claim) {
	t.Helper()
	t.Parallel()
	var source strings.Builder
	fmt.Fprintf(&source, "#include \"testdata/abi.h\"\n%s\nint main() {\n", preamble)
	for _, c := range claims {
		fmt.Fprintf(&source, "  SHOW(%s);\n", c.expression)
	}
	source.WriteString("}\n")
	program := filepath.Join(t.TempDir(), "abi")
	compile := exec.CommandContext(
		t.Context(),
		"g++",
		"-std=c++17",
		"-w",
		"-I.",
		"-x",
		"c++",
		"-",
		"-o",
		program,
	)
	for _, folder := range filepath.SplitList(include) {
		compile.Args = append(compile.Args, "-I"+folder)
	}
	compile.Stdin = strings.NewReader(source.String())
	toolkit.Output(t, compile)
	values := strings.Fields(toolkit.Output(t, exec.CommandContext(t.Context(), program)))
	if len(values) != len(claims) {
		t.Fatalf("%d values for %d claims", len(values), len(claims))
	}
	for i, c := range claims {
		if want := fmt.Sprint(c.value); values[i] != want {
			t.Errorf("%s is %s; the binding needs %s", c.expression, values[i], want)
		}
	}
}
