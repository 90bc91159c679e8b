package marker

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// TestTracers runs itself under each, since a process connects to its tracer once.
func TestTracers(t *testing.T) {
	const variable = "MARKER_TEST_TRACED"
	if os.Getenv(variable) != "" {
		runtime.LockOSThread()
		NameThread("worker")
		Push("phase")
		id := Start("span")
		Pop()
		Stop(id)
		if CanPause() {
			Pause()
			Resume()
		}
		fmt.Println(Detect(), Library())
		return
	}
	tool := filepath.Join(t.TempDir(), "tool.so")
	compile := exec.CommandContext(t.Context(), "gcc", "-shared", "-fPIC", "-o", tool, "testdata/tool.c")
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	says := func(library string) string {
		return strings.ReplaceAll("@ thread worker\n@ push phase\n@ start span\n@ pop\n@ stop 7\n", "@", library)
	}
	const (
		rocprofv3 = "ROCP_TOOL_LIBRARIES=/opt/rocm/lib/librocprofiler-sdk-tool.so "
		paused    = "roctx pause\nroctx resume\n"
	)
	for _, c := range []struct{ environment, want string }{
		{"", "{ []} \n"},
		{rocprofv3 + "ROCPROF_KERNEL_TRACE=1 ROCPROF_MEMORY_COPY_TRACE=0", "{rocprofv3 [kernels]} \n"},
		{rocprofv3 + "LD_PRELOAD=" + tool, says("roctx") + paused + "{rocprofv3 []} ROCTx\n"},
		{"NSYS_PROFILING_SESSION_ID=1 NVTX_INJECTION64_PATH=" + tool, says("nvtx") + "{nsys []} NVTX\n"},
		// These use the vendors' hooks too.
		{"ROCP_TOOL_LIBRARIES=x LD_PRELOAD=/no/libTAU.so", "{TAU []} \n"},
		{"ROCP_TOOL_LIBRARIES=x HPCRUN_EVENT_LIST=gpu=amd", "{HPCToolkit []} \n"},
		{"CUDA_INJECTION64_PATH=x LD_PRELOAD=/no/libscorep_measurement.so", "{Score-P []} \n"},
		{"ROCP_TOOL_LIBRARIES=libmine.so", "{a rocprofiler-sdk tool []} \n"},
		{"NVTX_INJECTION64_PATH=/no/such.so", "{an NVTX tool []} \n"},
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTracers$")
		cmd.Env = append(strings.Fields(c.environment), variable+"=1")
		out, err := cmd.Output()
		if got, _, _ := strings.Cut(string(out), "PASS"); err != nil || got != c.want {
			t.Errorf("with %q: got %q, %v; want %q", c.environment, got, err, c.want)
		}
	}
}

func TestNameThread(t *testing.T) {
	name := make(chan string)
	var rename func()
	rename = func() {
		runtime.LockOSThread() // The thread ends with the goroutine.
		if link, _ := os.Readlink("/proc/thread-self"); filepath.Base(link) == fmt.Sprint(os.Getpid()) {
			go rename()
			return
		}
		NameThread("stress-3-gpu1")
		comm, _ := os.ReadFile("/proc/thread-self/comm")
		name <- string(comm)
	}
	go rename()
	if got := <-name; got != "stress-3-gpu1\n" {
		t.Errorf("the thread is named %q", got)
	}
}
