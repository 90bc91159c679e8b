package execute_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/job/programjob"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
	"hipstress/stress/workload/workloadtest"
)

const fillAndCheck = `version: 1
program: |
  thread main
    stream-create s
    malloc data 4KiB
    fill data s
    check data s
    stream-sync s
`

// tamperedJob is a job whose launches of the checking kernel are tampered with.
type tamperedJob struct {
	supervise.WorkerJob
	tamper workloadtest.Tamper
}

func (j tamperedJob) Run(w *worker.Worker) error {
	w.Intercept = func(_ int, next hipc.Doer) hipc.Doer {
		tamper, _ := workloadtest.Nth(0, workloadtest.LaunchOf("program_check"), j.tamper)
		return hipc.DoerFunc(func(c *hipc.Call) error { return tamper(next, c) })
	}
	return j.WorkerJob.Run(w)
}

// firstFault runs fillAndCheck on the emulator.
func firstFault(t *testing.T, tamper workloadtest.Tamper) report.Fault {
	t.Helper()
	file := filepath.Join(t.TempDir(), "program.yaml")
	if err := os.WriteFile(file, []byte(fillAndCheck), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	p, err := s.Plan(scenario.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	p.Backend = "cpu"
	p.SingleProcess = true
	job, err := programjob.New(&p)
	if err != nil {
		t.Fatal(err)
	}
	r, err := supervise.Run(t.Context(), &p, supervise.Job{Worker: tamperedJob{job, tamper}}, supervise.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Faults) == 0 {
		t.Fatalf("there is no fault, and the verdict is %s", r.Verdict)
	}
	return r.Faults[0]
}

// The decoy does not go through the two stores that report a wrong word, so either of them has to be enough.
func TestAWrongWordIsFoundEvenIfItsFlagIsLost(t *testing.T) {
	const dataArgument, word, flagOffset = 1, 77, 12
	f := firstFault(t, func(next hipc.Doer, c *hipc.Call) error {
		if err := workloadtest.FlipBit(dataArgument, 32*word)(next, c); err != nil {
			return err
		}
		err := next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream})
		hipc.View[uint32](c.Args[0]+flagOffset, 1)[0] = 0
		return err
	})
	if f.Kind != report.KindMismatch || f.Mismatch.Element != word {
		t.Errorf("the fault is %+v", f)
	}
}

func TestACheckThatMissesItsDecoyIsNotOnlyCalledUnfinished(t *testing.T) {
	const decoyArgument, beyondTheData = 6, 1 << 20
	f := firstFault(t, workloadtest.WithArgs(func(args []uint64) { args[decoyArgument] = beyondTheData }))
	if !strings.Contains(f.Message, "known-wrong word") {
		t.Errorf("the message is %q", f.Message)
	}
}
