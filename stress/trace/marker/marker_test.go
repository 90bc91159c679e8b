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
		Pop()
		fmt.Println(Detect(), Library())
		return
	}
	tool := filepath.Join(t.TempDir(), "tool.so")
	compile := exec.CommandContext(t.Context(), "gcc", "-shared", "-fPIC", "-o", tool, "testdata/tool.c")
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	const (
		roctx = "roctx thread worker\nroctx push phase\nroctx pop\n"
		nvtx  = "nvtx thread worker\nnvtx push phase\nnvtx pop\n"
	)
	for _, c := range []struct{ environment, want string }{
		{"", "{ []} \n"},
		{"ROCP_TOOL_LIBRARIES=x ROCPROF_KERNEL_TRACE=1 ROCPROF_MEMORY_COPY_TRACE=0", "{rocprofv3 [kernels]} \n"},
		{"ROCP_TOOL_LIBRARIES=x LD_PRELOAD=" + tool, roctx + "{rocprofv3 []} ROCTx\n"},
		{"NSYS_PROFILING_SESSION_ID=1 NVTX_INJECTION64_PATH=" + tool, nvtx + "{nsys []} NVTX\n"},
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
