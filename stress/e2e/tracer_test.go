package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"hipstress/hipc/toolkit"
	"hipstress/stress/report"
	"hipstress/stress/trace/ledger"
)

func TestCtrlCUnderRocprofv3ClosesTheLedger(t *testing.T) {
	folder := t.TempDir()
	tool := filepath.Join(folder, "librocprofiler-sdk-tool.so")
	toolkit.Output(
		t,
		exec.CommandContext(t.Context(), "gcc", "-shared", "-fPIC", "-o", tool, "testdata/rocprofv3_signals.c"),
	)
	t.Setenv("LD_PRELOAD", tool)
	path := filepath.Join(folder, "run.ledger")
	read := func() []*ledger.Process {
		file, err := os.Open(path)
		if err != nil {
			return nil
		}
		defer file.Close()
		processes, _ := ledger.Read(file)
		return processes
	}

	p := startProgram(t, "tracer --threads 1 --option burst=4 --duration 10m --iterations 1000000 --ledger "+path)
	eventually(t, "the run has begun", func() bool { return len(read()) > 0 })
	p.signalAll(syscall.SIGINT)
	p.finish(report.Interrupted)
	if processes := read(); len(processes) != 1 || !processes[0].Closed {
		t.Error("the ledger was not closed")
	}
}
