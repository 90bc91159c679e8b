package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"hipstress/stress/report"
)

func TestAHangBringsItsEvidence(t *testing.T) {
	slow(t)
	path := filepath.Join(t.TempDir(), "hang.yaml")
	const program = `version: 1
program: |
  thread stuck
    stream-create s
    spin s 1ms
    stream-create other
    stream-destroy other
    barrier end
  thread waiting
    barrier end
`
	if err := os.WriteFile(path, []byte(program), 0o666); err != nil {
		t.Fatal(err)
	}
	p := startProgram(t, path+" --inject hang-teardown --timeout 2s --hold-on-hang --devices 0")
	eventually(t, "the hang is saved", func() bool { r := p.report(); return r != nil && len(r.Faults) > 0 })
	worker := p.worker()
	if !alive(worker) {
		t.Error("the worker is not held")
	}
	p.signalAll(syscall.SIGINT)
	f := p.finish(report.Fail).Faults[0]
	if alive(worker) {
		t.Error("the worker outlives the run")
	}

	if len(f.Pending) != 1 || f.Pending[0].Calls != 1 || f.Pending[0].Latest != "program_wait" {
		t.Errorf("pending: %+v", f.Pending)
	}
	if !slices.ContainsFunc(f.Threads, func(s report.ThreadState) bool { return s.Call == "barrier" && !s.Stuck }) {
		t.Errorf("no thread is at the barrier: %+v", f.Threads)
	}
	// The planted hang waits in the C library's pause.
	inPause := func(s report.Stack) bool {
		return strings.HasPrefix(s.Threads[0], "thread 0 ") && len(s.Frames) > 1 &&
			strings.HasPrefix(s.Frames[0], "libc") && strings.Contains(strings.Join(s.Frames, " "), "pause")
	}
	if len(f.Stacks) == 0 || !inPause(f.Stacks[0]) {
		t.Errorf("stacks: %+v", f.Stacks)
	}
}
