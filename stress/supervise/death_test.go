package supervise

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOnlyTheRuntimesOwnCrashesCountAgainstADevice(t *testing.T) {
	const (
		inC      = "signal arrived during cgo execution\n"
		aborted  = "SIGABRT: abort\nPC=0x7f00 m=3 sigcode=18446744073709551610\n" + inC
		segfault = "SIGSEGV: segmentation violation\nPC=0x7f00 m=3 sigcode=1 addr=0x0\n"
	)
	for _, c := range []struct {
		output, end string
		early       bool
		limit       uint64
		excuse      string
	}{
		{output: segfault + inC, end: "exit 2"},
		{output: "Memory access fault by GPU node-1\n" + aborted, end: "exit 2"},
		{end: "kill -SEGV $$"}, // A thread of the runtime's own dies without Go's dump.
		{end: "exit 1"},
		{output: segfault, end: "exit 2", excuse: "SIGSEGV in Go code"},
		{output: segfault + inC, end: "exit 2", limit: 1 << 30, excuse: "limited to 1.0 GiB"},
		{end: "kill -ABRT $$", early: true, excuse: "before it had loaded a runtime"},
		{end: "exit 127", early: true, excuse: "before it had loaded a runtime"},
		{output: "SIGABRT: abort\nPC=0x4a54 m=0 sigcode=0\n" + inC, end: "exit 2", excuse: "from outside, by SIGABRT"},
		{output: "SIGQUIT: quit\nPC=0x4a54 m=0 sigcode=0\n", end: "exit 2", excuse: "from outside, by SIGQUIT"},
		{end: "kill -KILL $$", excuse: "may have run out of memory"},
		{output: "runtime/cgo: pthread_create failed: no\n" + aborted, end: "exit 2", excuse: "lower --threads"},
		{output: "runtime/cgo: out of memory in thread_start\n" + aborted, end: "exit 2", excuse: "refused the worker"},
		{
			output: "terminate called after throwing an instance of 'std::bad_alloc'\n" + aborted,
			end:    "exit 2", excuse: "refused the worker",
		},
		{output: "fatal error: runtime: out of memory\n", end: "exit 2", excuse: "refused the worker"},
		{output: "panic: index out of range\n", end: "exit 2", excuse: "hipstress itself failed: panic"},
	} {
		log := new(crashLog)
		cmd := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -c 0; cat; "+c.end)
		cmd.Stdin = strings.NewReader(c.output)
		cmd.Stdout = log
		if err := cmd.Run(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		cause, got := death{state: cmd.ProcessState, log: log, loadedRuntime: !c.early, addressLimit: c.limit}.excuse()
		if !strings.Contains(got, c.excuse) || (cause == "") != (c.excuse == "") {
			t.Errorf("%q, then %s: the excuse is %q, want %q", c.output, c.end, got, c.excuse)
		}
	}
}
