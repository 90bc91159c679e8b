package matrix

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// runScripted runs a cell for each word, which says how that cell ends. Each has one device, with index 0.
func runScripted(t *testing.T, script string, failFast bool) (*report.Report, error) {
	t.Helper()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var cells []Cell
	for i, word := range strings.Fields(script) {
		cells = append(
			cells,
			Cell{
				Name:   fmt.Sprint("c", i),
				Replay: fmt.Sprint("replay ", i),
				Plan:   plan.Plan{Scenario: word, FailFast: failFast},
			},
		)
	}
	started := time.Now()
	return Run(
		ctx,
		cells,
		supervise.Options{Replay: "all"},
		func(_ context.Context, p plan.Plan, o supervise.Options) (*report.Report, error) {
			outcome, device, _ := strings.Cut(p.Scenario, "@")
			started = started.Add(10 * time.Second)
			r := &report.Report{
				Verdict: report.Verdict(outcome), Backend: "hip", Started: started, WallSeconds: 2,
				Environment: map[string]string{"SAME": "1", "VARIED": o.Replay},
				Workloads: []report.Workload{
					{
						Name:   "w",
						Counts: report.Counts{Launches: 5},
						Cases:  []report.Case{{Name: "k", Status: report.CasePassed, Checks: 1}},
					},
				},
			}
			switch outcome {
			case "fail":
				f := report.NewFault(report.KindHang, "stuck", "stuck")
				f.Device = 0
				f.Seconds = 1
				f.Replay = o.Replay
				r.AddFault(f)
				r.Workloads[0].Cases[0].Status = report.CaseFailed
			case "error":
				r.Errors = []string{"no memory"}
			case "refused":
				return nil, errors.New("no such device")
			case "interrupted":
				interrupt()
			case "signal-after-pass":
				r.Verdict = report.Pass
				interrupt()
			case "emulated":
				r.Verdict = report.Pass
				r.Backend = "cpu"
			}
			r.Devices = []report.Device{{Device: hipc.Device{UUID: device}, Verdict: r.Verdict}}
			return r, nil
		},
	)
}

func TestOnlyAMatrixOfPassesPasses(t *testing.T) {
	for _, c := range []struct {
		script   string
		failFast bool
		want     string
	}{
		{"pass pass", false, "pass: pass pass"},
		{"pass fail pass", false, "fail: pass fail pass"},
		{"error pass", false, "error: error pass"},
		{"error fail", false, "fail: error fail"},
		{"pass refused pass", false, "error: pass error pass"},
		{"pass emulated", false, "error: pass pass"},
		{"pass incomplete", false, "error: pass incomplete"},
		{"fail pass", true, "fail: fail incomplete"},
		{"pass interrupted pass", false, "interrupted: pass interrupted incomplete"},
		{"signal-after-pass pass", false, "interrupted: pass incomplete"},
		{"fail interrupted pass", false, "fail: fail interrupted incomplete"},
	} {
		r, err := runScripted(t, c.script, c.failFast)
		if err != nil {
			t.Fatal(err)
		}
		got := string(r.Verdict) + ":"
		for _, row := range r.Matrix {
			got += " " + string(row.Verdict)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.script, got, c.want)
		}
		if strings.Contains(got, "incomplete") && r.Devices[0].Verdict == report.Pass {
			t.Errorf("%s: the device passes, with a cell not run", c.script)
		}
	}
	if _, err := runScripted(t, "refused pass", false); err == nil {
		t.Error("a refused first cell is no error")
	}
}

func TestCellsAddUpAndFaultsStayWithTheirDevice(t *testing.T) {
	r, err := runScripted(t, "pass@good fail@bad pass@good", false)
	if err != nil {
		t.Fatal(err)
	}
	f := r.Faults[0]
	w := r.Workloads[0]
	got := fmt.Sprintln(
		r.Device(f.Device).UUID,
		f.Phase,
		f.Replay,
		f.Seconds,
		len(r.Devices),
		r.Devices[0].Verdict,
		r.Devices[1].Verdict,
		w.Launches,
		w.Cases[0].Status,
		w.Cases[0].Checks,
		r.WallSeconds,
		r.Environment,
		r.Replay,
	)
	if want := "bad c1 replay 1 11 2 pass fail 15 fail 3 22 map[SAME:1] all\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestOnlookersSeeTheWholeMatrix(t *testing.T) {
	var seen []string
	onlooker := supervise.Observer{Tick: func(s *supervise.Supervisor) {
		r := s.Report
		seen = append(
			seen,
			fmt.Sprintf(
				"%s %v %v %d %s",
				r.Verdict,
				r.WallSeconds,
				r.Devices[0].Progress,
				len(r.Faults),
				r.Matrix[0].Verdict,
			),
		)
	}}
	started := time.Now()
	_, err := Run(
		t.Context(),
		make([]Cell, 2),
		supervise.Options{},
		func(_ context.Context, _ plan.Plan, o supervise.Options) (*report.Report, error) {
			r := &report.Report{
				Verdict:     report.Incomplete,
				Started:     started,
				WallSeconds: 1,
				Devices:     []report.Device{{Progress: 0.5}},
			}
			o.Observers[0].Tick(&supervise.Supervisor{Report: r})
			r.AddFault(report.NewFault(report.KindCrash, "crash", "crash"))
			r.Verdict = report.Fail
			started = started.Add(10 * time.Second)
			return r, nil
		},
		onlooker,
	)
	if got, want := strings.Join(
		seen,
		"; ",
	), "incomplete 1 0.25 0 incomplete; incomplete 11 0.75 1 fail"; err != nil ||
		got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
