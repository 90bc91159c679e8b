package compute

import (
	"strings"
	"testing"
	"time"

	"hipstress/hipc"
	"hipstress/stress/workload/workloadtest"
)

func TestRoundsFindTheirLength(t *testing.T) {
	const perSlice, period = 100, 24_000_000 // In nanoseconds.
	r := &round{weight: 0.25}
	for range 12 {
		done := max(r.slices, 1)
		r.tune(done, time.Duration(5000+done*perSlice), period, false)
	}
	if took := 5000 + r.slices*perSlice; took < 0.24*period || took > 0.26*period {
		t.Errorf("a round of a quarter of %d ns takes %.0f", period, took)
	}
	settled := r.slices
	r.tune(settled, 0, period, true)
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
const problemArg, pairsArg, plantArg, teamArg = 2, 4, 5, 6

// The bit is flipped before the first of several passes. Rounding or a later pass may hide it from the results.
func TestComputeKeepsAnEarlyError(t *testing.T) {
	for _, name := range caseNames {
		options := map[string]string{"cases": name, "depth": "1"}
		launches := map[string]int{"fp16": 2, "bf16": 2, "fp8": 2}[name]
		for n := range max(launches, 1) {
			f := workloadtest.FirstFault(
				t,
				Workload,
				options,
				"compute_"+name,
				n,
				workloadtest.WithArgs(func(args []uint64) {
					// The host expects no extra passes in a first iteration, so only a vote can take some.
					args[pairsArg] = uint64(2 * n)
					args[plantArg] = 1
					args[teamArg] = 2
				}),
			)
			if f.Title != "wrong results on unit 2" || f.Case != name {
				t.Errorf("%s, launch %d: %+v", name, n, f)
			}
		}
	}
}

func TestComputeShowsTheBitsOfAnEarlyPass(t *testing.T) {
	for _, name := range []string{"integer", "shared", "atomics"} {
		strike, _ := workloadtest.Nth(
			1,
			workloadtest.LaunchOf("compute_"+name),
			workloadtest.WithArgs(func(args []uint64) {
				args[plantArg] = 1 << 20
				args[teamArg] = 0
				if args[pairsArg] == 0 {
					t.Errorf("%s makes a single pass in its second iteration", name)
				}
			}),
		)
		faults, err := workloadtest.Run(
			t,
			Workload,
			map[string]string{"cases": name, "blocks": "1"},
			2,
			func(next hipc.Doer, c *hipc.Call) error {
				err := strike(next, c)
				if c.Op == hipc.OpEventElapsed {
					c.Elapsed = time.Hour // However slow the device, the loop is gone round.
				}
				return err
			},
		)
		if err != nil || len(faults) != 1 || strings.Contains(faults[0].Message, "checksum") {
			t.Errorf("%s: faults %v, error %v", name, faults, err)
		}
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
