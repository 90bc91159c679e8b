package supervise

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOnlyTheRuntimesOwnCrashesCountAgainstADevice(t *testing.T) {
	const aborted = "SIGABRT: abort\nPC=0x7f00 m=3 sigcode=18446744073709551610\n"
	for _, c := range []struct{ output, end, excuse string }{
		{"SIGSEGV: segmentation violation\nPC=0x7f00 m=3 sigcode=1 addr=0x0\n", "exit 2", ""},
		{"Memory access fault by GPU node-1\n" + aborted, "exit 2", ""},
		{"", "kill -SEGV $$", ""}, // A thread of the runtime's own dies without Go's account.
		{"", "exit 1", ""},
		{"SIGSEGV: segmentation violation\nPC=0x4a54 m=0 sigcode=0 addr=0x1cdf\n", "exit 2", "from outside, by SIGSEGV"},
		{"SIGQUIT: quit\nPC=0x4a54 m=0 sigcode=0\n", "exit 2", "from outside, by SIGQUIT"},
		{"", "kill -KILL $$", "may have run out of memory"},
		{"runtime/cgo: pthread_create failed: Resource temporarily unavailable\n" + aborted, "exit 2", "lower --threads"},
		{"terminate called after throwing an instance of 'std::bad_alloc'\n" + aborted, "exit 2", "refused the worker"},
		{"fatal error: runtime: out of memory\n", "exit 2", "refused the worker"},
		{"panic: runtime error: index out of range\n", "exit 2", "hipstress itself failed: panic"},
	} {
		log := new(crashLog)
		cmd := exec.CommandContext(t.Context(), "sh", "-c", "ulimit -c 0; cat; "+c.end)
		cmd.Stdin = strings.NewReader(c.output)
		cmd.Stdout = log
		if err := cmd.Run(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		if got := (death{cmd.ProcessState, log}).excuse(); !strings.Contains(got, c.excuse) ||
			(got == "") != (c.excuse == "") {
			t.Errorf("%q, then %s: the excuse is %q, want %q", c.output, c.end, got, c.excuse)
		}
	}
}
