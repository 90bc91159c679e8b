package compute

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload/compute/problem"
	"hipstress/stress/workload/workloadtest"
)

func TestRoundsFindTheirLength(t *testing.T) {
	const perSlice, period = 100, 24_000_000 // In nanoseconds.
	r := &round{}
	for range 12 {
		done := max(r.slices, 1)
		r.tune(done, time.Duration(5000+done*perSlice), period/4, false)
	}
	if took := 5000 + r.slices*perSlice; took < 0.24*period || took > 0.26*period {
		t.Errorf("a round of a quarter of %d ns takes %.0f", period, took)
	}
	settled := r.slices
	r.tune(settled, 0, period/4, true)
	if r.slices > settled {
		t.Errorf("a device clock that stands still took a late round from %.0f slices to %.0f", settled, r.slices)
	}
}

func TestASlowHostGetsLongerIterations(t *testing.T) {
	for making, want := range map[time.Duration]time.Duration{10: 24, 30: 60, 1000: 192} {
		if got := stretch(24, making); got != want {
			t.Errorf("problems that take %d to make: a period of %d, want %d", making, got, want)
		}
	}
}

// Arguments of compute's kernels.
const problemArg, passesArg, ballastArg, decoyArg, plantArg, teamArg = 2, 4, 5, 6, 7, 8

// The bit is flipped before the first of several passes. Rounding or a later pass may hide it from the results.
func TestComputeKeepsAnEarlyError(t *testing.T) {
	for _, k := range kinds {
		options := map[string]string{"cases": k.name, "depth": "2", "blocks": "3"}
		launches := 1
		if k.format != nil {
			launches = 2
		}
		for n := range launches {
			f := workloadtest.FirstFault(t, Workload, options, "compute_"+k.name, n,
				workloadtest.WithArgs(func(args []uint64) {
					args[plantArg] = 1
					args[teamArg] = 2
				}))
			if f.Title != "wrong results on unit 2" || f.Case != k.name {
				t.Errorf("%s, launch %d: %+v", k.name, n, f)
			}
		}
	}
}

// Every team agrees with every other here, so it is the host that has to notice.
func TestComputeNoticesWhatAllTeamsDoAlike(t *testing.T) {
	for title, change := range map[string]func(args []uint64){
		"no answer from compute_bf16": func(args []uint64) { args[passesArg]++ },
		"wrong results on unit":       func(args []uint64) { args[decoyArg] = problem.Every },
	} {
		options := map[string]string{"cases": "bf16", "blocks": "3"}
		f := workloadtest.FirstFault(t, Workload, options, "compute_bf16", 1, workloadtest.WithArgs(change))
		if !strings.HasPrefix(f.Title, title) {
			t.Errorf("got %q, want %q", f.Title, title)
		}
	}
}

// onLongLaunch runs one case until its launches go on for many passes, and gives each such launch to see.
func onLongLaunch(t *testing.T, options map[string]string, see workloadtest.Tamper) []report.Fault {
	faults, err := workloadtest.Run(t, Workload, options, 3, func(next hipc.Doer, c *hipc.Call) error {
		if IsLaunch(c) && c.Args[passesArg] > 2*problem.CheckedPasses {
			return see(next, c)
		}
		err := next.Do(c)
		if c.Op == hipc.OpEventElapsed {
			c.Elapsed = 2 * time.Millisecond
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return faults
}

// If passes repeated their operands, the XOR of the later ones' results would be zero or those of a checked pass.
func TestEveryPassHasFreshOperands(t *testing.T) {
	bytesOfPass := map[string]uint64{"fp32": 4608, "fp64": 9216, "integer": 9216, "shared": 4096, "atomics": 1024}
	for name, bytes := range bytesOfPass {
		seen := false
		faults := onLongLaunch(
			t,
			map[string]string{"cases": name, "blocks": "2"},
			func(next hipc.Doer, c *hipc.Call) error {
				err := errors.Join(next.Do(c), next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream}))
				distinct := map[string]bool{string(make([]byte, bytes)): true}
				for part := range slices.Chunk(hipc.View[byte](c.Args[1], 3*bytes), int(bytes)) {
					distinct[string(part)] = true
				}
				seen = len(distinct) == 4
				return err
			},
		)
		if !seen || faults != nil {
			t.Errorf("%s: its passes differ: %v; faults %v", name, seen, faults)
		}
	}
}

func TestBallastIsCheckedToo(t *testing.T) {
	options := map[string]string{"cases": "fp16", "blocks": "3", "ballast": "1", "depth": "1"}
	workloadtest.MustPass(t, Workload, options, 2, func(*hipc.Call) {})
	trails := map[uint64]uint32{}
	for _, ballast := range []uint64{1, 2} {
		tamper, _ := workloadtest.Nth(0, IsLaunch, func(next hipc.Doer, c *hipc.Call) error {
			c.Args[ballastArg] = ballast
			c.Args[decoyArg] = problem.Every
			err := errors.Join(next.Do(c), next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream}))
			trails[ballast] = hipc.View[problem.Answer](c.Args[0], 1)[0].Trail
			return err
		})
		if _, err := workloadtest.Run(t, Workload, options, 1, tamper); err != nil {
			t.Fatal(err)
		}
	}
	if trails[1] == trails[2] {
		t.Errorf("the answers do not depend on the ballast: %v", trails)
	}
}

// Every team would agree on the answer to it.
func TestComputeNoticesADamagedRandomProblem(t *testing.T) {
	f := workloadtest.FirstFault(t, Workload, map[string]string{"cases": "fp16", "blocks": "3"}, "compute_fp16", 1,
		workloadtest.FlipBit(problemArg, 5))
	if f.Title != "wrong result from the copy of compute's problems" {
		t.Errorf("got %+v", f)
	}
}

func TestComputeNoticesAMissingBlock(t *testing.T) {
	f := workloadtest.FirstFault(
		t,
		Workload,
		map[string]string{"cases": "fp32"},
		"compute_fp32",
		0,
		func(next hipc.Doer, c *hipc.Call) error {
			c.Grid.X--
			return next.Do(c)
		},
	)
	if f.Title != "no answer from compute_fp32" || !strings.Contains(f.Message, "1 of 8 teams") {
		t.Errorf("got %+v", f)
	}
}
