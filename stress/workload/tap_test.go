package workload_test

import (
	"fmt"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/job/phases"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
)

// This file is the harness for tests that go through the real runner.

// callTap puts a wrapper of the test's own between each thread of a run and the emulator.
type callTap func(thread int, next hipc.Doer) hipc.Doer

// tappedJob is a job whose threads have a tap.
type tappedJob struct {
	supervise.WorkerJob
	tap callTap
}

func (j tappedJob) Run(w *worker.Worker) error {
	w.Intercept = j.tap
	return j.WorkerJob.Run(w)
}

// runTapped runs a built-in scenario through the real runner, and returns its report and printed lines.
func runTapped(t *testing.T, name string, o scenario.Overrides, tap callTap) (r *report.Report, printed []string) {
	t.Helper()
	s, err := scenario.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	p, err := s.Plan(o)
	if err != nil {
		t.Fatal(err)
	}
	p.Scenario = t.Name()
	p.Backend = "cpu"
	p.SingleProcess = true
	options := supervise.Options{Print: func(line string) { printed = append(printed, line) }}
	r, err = supervise.Run(t.Context(), &p, supervise.Job{Worker: tappedJob{phases.New(&p), tap}}, options)
	if err != nil {
		t.Fatal(err)
	}
	return r, printed
}

// oneLane runs a workload on one stream of one device.
func oneLane(name string, iterations uint64, options ...string) scenario.Overrides {
	return scenario.Overrides{
		Workloads: []string{name},
		Flags: scenario.Flags{
			"threads":    "1",
			"streams":    "1",
			"elements":   "3000",
			"iterations": fmt.Sprint(iterations),
		},
		Options: options,
	}
}

// atLaunch returns a tap that hands a thread's n-th launch, counting from 0, to strike.
func atLaunch(n int, strike func(c *hipc.Call, next hipc.Doer) error) callTap {
	return func(_ int, next hipc.Doer) hipc.Doer {
		seen := -1
		return hipc.DoerFunc(func(c *hipc.Call) error {
			if c.Op == hipc.OpLaunch {
				seen++
				if seen == n {
					return strike(c, next)
				}
			}
			return next.Do(c)
		})
	}
}

// inIteration returns a tap that hands one iteration's calls to f. Each of these workloads waits once in an iteration.
func inIteration(iteration int, f func(c *hipc.Call, next hipc.Doer) error) callTap {
	return func(_ int, next hipc.Doer) hipc.Doer {
		syncs := 0
		return hipc.DoerFunc(func(c *hipc.Call) error {
			if c.Op == hipc.OpStreamSync {
				syncs++
			} else if syncs == iteration {
				return f(c, next)
			}
			return next.Do(c)
		})
	}
}
