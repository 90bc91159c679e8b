package fuzz

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/edit"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// scriptedLab runs no process: behave says how each run of a program ends.
func scriptedLab(t *testing.T, behave func(p *program.Program, timeout time.Duration) *report.Fault) (*Lab, *Finding) {
	t.Helper()
	return scriptedLabOf(t, `thread t
		stream-create a
		stream-create b
		spin a 1ms
		host-func b
		stream-sync a
		stream-sync b
		stream-destroy a
		stream-destroy b`, behave)
}

func scriptedLabOf(
	t *testing.T,
	text string,
	behave func(*program.Program, time.Duration) *report.Fault,
) (*Lab, *Finding) {
	t.Helper()
	p, err := program.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	run := func(_ context.Context, p *plan.Plan, job supervise.Job) (*report.Report, error) {
		r := &report.Report{Verdict: report.Pass, Backend: p.Backend}
		job.Worker.Fold(&supervise.Record{Report: r}, supervise.Result{Value: json.RawMessage(`{"At": {}}`)})
		if f := behave(p.Program.Program, p.Timeout); f != nil {
			r.Verdict = report.Fail
			r.Faults = []report.Fault{*f}
		}
		return r, nil
	}
	return &Lab{Plan: plan.Plan{Timeout: time.Second}, Trial: run, Say: t.Logf}, &Finding{Program: p}
}

var testEffort = plan.Effort{Tries: 40, Patience: time.Second, Time: time.Hour}

func uses(p *program.Program, kind program.Kind) bool {
	return edit.Has(p, func(op *program.Op) bool { return op.Kind == kind })
}

func faultIf(failing bool, kind report.Kind, title string) *report.Fault {
	if !failing {
		return nil
	}
	return new(report.NewFault(kind, title, ""))
}

func TestShrinkKeepsTheSameFailure(t *testing.T) {
	lab, f := scriptedLab(t, func(p *program.Program, _ time.Duration) *report.Fault {
		if uses(p, program.HostFunc) && uses(p, program.StreamSync) {
			return faultIf(true, report.KindOrder, "the one")
		}
		return faultIf(true, report.KindOrder, "another")
	})
	if err := lab.Shrink(t.Context(), f, testEffort); err != nil || f.Fault.Title != "the one" || f.Program.Len() != 3 {
		t.Errorf("error %v, %q with\n%s", err, f.Fault.Title, f.Program)
	}
}

func TestShrinkCopesWithOneProcessInFour(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	lab, f := scriptedLab(t, func(p *program.Program, _ time.Duration) *report.Fault {
		return faultIf(uses(p, program.HostFunc) && random.IntN(4) == 0, report.KindCrash, "flaky")
	})
	err := lab.Shrink(t.Context(), f, testEffort)
	if err != nil || f.Program.Len() != 2 || f.Tries != 40 || f.Hits < 3 || f.Hits > 20 {
		t.Errorf("error %v, %s with\n%s", err, f.Reproduction(), f.Program)
	}
}

func TestShrinkStopsWhenTheDeviceStaysWedged(t *testing.T) {
	hangs := 0
	afterwards := 0
	lab, f := scriptedLab(t, func(p *program.Program, _ time.Duration) *report.Fault {
		if hangs >= 5 {
			afterwards++
		} else if uses(p, program.HostFunc) {
			hangs++
		}
		return faultIf(hangs >= 5 || uses(p, program.HostFunc), report.KindHang, "hang")
	})
	lab.Plan.Timeout = time.Millisecond
	if err := lab.Shrink(
		t.Context(),
		f,
		testEffort,
	); !errors.Is(err, ErrWedged) || afterwards > 3 ||
		!uses(f.Program, program.HostFunc) {
		t.Errorf("error %v after %d more runs, with\n%s", err, afterwards, f.Program)
	}
}

func TestSlownessIsNotTakenForTheHang(t *testing.T) {
	lab, f := scriptedLab(t, func(p *program.Program, timeout time.Duration) *report.Fault {
		slow := uses(p, program.StreamCreate) && timeout < time.Second
		return faultIf(slow || uses(p, program.HostFunc), report.KindHang, "hang")
	})
	if err := lab.Shrink(
		t.Context(),
		f,
		testEffort,
	); err != nil || !uses(f.Program, program.HostFunc) ||
		f.Program.Len() != 2 {
		t.Errorf("error %v with\n%s", err, f.Program)
	}
}

func TestShrinkDoesNotSlipIntoAKnownBug(t *testing.T) {
	lab, f := scriptedLabOf(t, `thread t
		stream-create s
		event-create e
		malloc-pinned h 64
		malloc d 64
		fill h null
		record e null
		wait s e
		copy-async d h s
		check d s`, func(p *program.Program, _ time.Duration) *report.Fault {
		return faultIf(
			uses(p, program.Wait) && uses(p, program.CopyAsync) || !oracle.SafeWithEarlyUploads(p),
			report.KindMismatch,
			"wrong data",
		)
	})
	lab.Plan.Backend = "cuda"
	err := lab.Shrink(t.Context(), f, testEffort)
	if err != nil || !oracle.SafeWithEarlyUploads(f.Program) || len(f.Fault.Details) > 0 {
		t.Errorf("error %v, details %q, with\n%s", err, f.Fault.Details, f.Program)
	}
}

func TestAKnownBugIsNamed(t *testing.T) {
	const upload = "thread t\nstream-create s\nmalloc-pinned h 64\nmalloc d 64\n" +
		"fill h null\ncopy-async d h s\ncheck d s"
	for backend, known := range map[string]bool{"cuda": true, "hip": false} {
		lab, f := scriptedLabOf(t, upload, func(p *program.Program, _ time.Duration) *report.Fault {
			return faultIf(!oracle.SafeWithEarlyUploads(p), report.KindMismatch, "wrong data")
		})
		lab.Plan.Backend = backend
		if err := lab.Shrink(
			t.Context(),
			f,
			testEffort,
		); err != nil ||
			strings.Contains(strings.Join(f.Fault.Details, ""), "known bug") != known {
			t.Errorf("%s: error %v, details %q", backend, err, f.Fault.Details)
		}
	}
}

func TestGrowthInFewRunsIsNoLeak(t *testing.T) {
	runs := 0
	lab, f := scriptedLabOf(
		t,
		"thread t\nmemory-mark device\nmemory-check device 0",
		func(*program.Program, time.Duration) *report.Fault {
			runs++
			return faultIf(runs%3 == 1, report.KindLeak, "device memory grows")
		},
	)
	if _, lost := errors.AsType[*NotReproducedError](lab.Shrink(t.Context(), f, testEffort)); !lost || runs > 10 {
		t.Errorf("after %d runs, with %s, the growth counts as reproduced: %v", runs, f.Reproduction(), !lost)
	}
}

func TestAControlThatFailsAnotherWayIsNoCure(t *testing.T) {
	lab, f := scriptedLab(
		t,
		func(*program.Program, time.Duration) *report.Fault { return faultIf(true, report.KindOrder, "another") },
	)
	f.Fault.Title = "the one"
	f.rate = rate{Hits: 2, Tries: 2}
	table, err := lab.Controls(t.Context(), *f, nil)
	if row := table.Rows[1]; err != nil || row[2] != "0" || row[4] != "fails another way: order: another" {
		t.Errorf("error %v, and the row %q", err, row)
	}
}

func TestAFaultCitesTheLinesOfTheSavedFile(t *testing.T) {
	lab, f := scriptedLab(t, func(p *program.Program, _ time.Duration) *report.Fault {
		for op := range p.All() {
			if op.Kind == program.HostFunc {
				fault := faultIf(true, report.KindOrder, "late")
				fault.Lines = []int{op.Line}
				return fault
			}
		}
		return nil
	})
	lab.Plan.Env = map[string]string{"A": "1"}
	lab.Comment = CommentsOf([]byte("# Mine.\nversion: 1\n"))
	if err := lab.Shrink(t.Context(), f, testEffort); err != nil {
		t.Fatal(err)
	}
	saved, _ := lab.Scenario(f, "saved.yaml")
	cited := strings.Split(string(saved), "\n")[f.Fault.Lines[0]-1]
	if !strings.Contains(cited, "host-func") || CommentsOf(saved) != "# Mine.\n" {
		t.Errorf("the fault cites %q of\n%s", cited, saved)
	}
}
