package job

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// scriptedCell ends as its word says, on one device with index 0. The device's UUID follows an @.
type scriptedCell struct {
	word      string
	interrupt func()
}

func (c scriptedCell) Run(_ context.Context, r *supervise.Series) error {
	outcome, uuid, _ := strings.Cut(c.word, "@")
	if outcome == "refused" {
		return errors.New("no such device")
	}
	r.Backend = "hip"
	r.Devices = []report.Device{{Device: hipc.Device{UUID: uuid}, Progress: 0.5}}
	r.Workloads = []report.Workload{{
		Name:   "w",
		Counts: report.Counts{Launches: 5},
		Cases:  []report.Case{{Name: "k", Status: report.CasePassed, Checks: 1}},
	}}
	r.Publish()
	switch outcome {
	case "fail":
		f := report.NewFault(report.KindHang, "stuck", "stuck")
		f.Device = 0
		f.Replay = r.Replay
		r.AddFault(f)
		r.Workloads[0].Cases[0].Status = report.CaseFailed
	case "error":
		r.Add(report.Untested(0, report.CauseSetup, "no memory"))
	case "interrupted":
		c.interrupt()
	case "emulated":
		r.Backend = "cpu"
	}
	return nil
}

func (scriptedCell) Fold(*supervise.Record, *report.Report) {}

func (c scriptedCell) Missing(*supervise.Record, int) string {
	if c.word == "idle" {
		return "nothing ran"
	}
	return ""
}

func runCells(t *testing.T, script string, failFast bool, progress func(*report.Report)) (*report.Report, error) {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	m := &matrix{plan: &plan.Plan{Job: plan.JobMatrix, FailFast: failFast}}
	for i, word := range strings.Fields(script) {
		m.jobs = append(m.jobs, supervise.Job{Series: scriptedCell{word, interrupt}})
		m.plan.Cells = append(m.plan.Cells, plan.Cell{
			Name:   fmt.Sprint("c", i),
			Replay: fmt.Sprint("replay ", i),
			Plan: plan.Plan{
				Settings: map[string]string{"main.threads": fmt.Sprint(i + 1)},
				Env:      map[string]string{"HIP_SAME": "1", "HIP_VARIED": fmt.Sprint(i)},
			},
		})
	}
	return supervise.Run(ctx, m.plan, supervise.Job{Series: m}, supervise.Options{Replay: "all", Progress: progress})
}

func TestOnlyAMatrixOfPassesPasses(t *testing.T) {
	for _, c := range []struct {
		script   string
		failFast bool
		// want has the verdicts of the run, of its device, and of each cell.
		want string
	}{
		{"pass pass", false, "pass pass: pass pass"},
		{"pass fail pass", false, "fail fail: pass fail pass"},
		{"error pass", false, "error error: error pass"},
		{"error fail", false, "fail fail: error fail"},
		{"pass idle", false, "error error: pass error"},
		{"pass refused pass", false, "error error: pass error pass"},
		{"pass emulated", false, "error pass: pass pass"},
		{"fail pass", true, "fail fail: fail incomplete"},
		{"pass@a fail@b pass@a", true, "fail error: pass fail incomplete"},
		{"pass interrupted pass", false, "interrupted interrupted: pass interrupted incomplete"},
		{"fail interrupted pass", false, "fail fail: fail interrupted incomplete"},
	} {
		r, err := runCells(t, c.script, c.failFast, nil)
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprintf("%s %s:", r.Verdict, r.Devices[0].Verdict)
		for _, row := range r.Matrix {
			got += " " + string(row.Verdict)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.script, got, c.want)
		}
	}
	if _, err := runCells(t, "refused pass", false, nil); err == nil {
		t.Error("a refused first cell is no error")
	}
}

func TestCellsAddUpAndFaultsStayWithTheirDevice(t *testing.T) {
	r, err := runCells(t, "pass@good fail@bad pass@good", false, nil)
	if err != nil {
		t.Fatal(err)
	}
	f := r.Faults[0]
	w := r.Workloads[0]
	for what, c := range map[string]struct{ got, want string }{
		"fault":     {fmt.Sprintln(r.Device(f.Device).UUID, f.Phase, f.Replay), "bad c1 replay 1\n"},
		"devices":   {fmt.Sprintln(len(r.Devices), r.Devices[0].Verdict, r.Devices[1].Verdict), "2 pass fail\n"},
		"workload":  {fmt.Sprintln(w.Launches, w.Cases[0].Status, w.Cases[0].Checks), "15 fail 3\n"},
		"variables": {r.Environment["HIP_SAME"] + r.Environment["HIP_VARIED"], "1"},
		"settings":  {fmt.Sprint(r.Settings), "map[c0: main.threads:1 c1: main.threads:2 c2: main.threads:3]"},
		"replay":    {r.Replay, "all"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %q, want %q", what, c.got, c.want)
		}
	}
}

func TestProgressShowsTheWholeMatrix(t *testing.T) {
	seen := map[string]bool{}
	_, err := runCells(t, "fail pass", false, func(r *report.Report) {
		if len(r.Devices) > 0 {
			seen[fmt.Sprint(r.Verdict, " ", r.Devices[0].Progress, len(r.Faults), " ", r.Matrix[0].Verdict)] = true
		}
	})
	if err != nil || !seen["incomplete 0.25 0 incomplete"] || !seen["incomplete 0.75 1 fail"] {
		t.Errorf("saw %v, with the error %v", seen, err)
	}
}
