package bench

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
	"hipstress/stress/workload/catalog"
)

// intercepted is a job whose calls all go through do.
type intercepted struct {
	*Job
	do func(c *hipc.Call, next hipc.Doer) error
}

func (j intercepted) Run(w *worker.Worker) error {
	w.Intercept = func(_ int, next hipc.Doer) hipc.Doer {
		return hipc.DoerFunc(func(c *hipc.Call) error { return j.do(c, next) })
	}
	return j.Job.Run(w)
}

// timeWith runs a benchmark on one device, with every call going through do.
func timeWith(t *testing.T, name, filter string, do func(c *hipc.Call, next hipc.Doer) error) *report.Report {
	t.Helper()
	p := plan.Plan{Backend: "cpu", Devices: []string{"0"}, SingleProcess: true, Timeout: plan.DefaultTimeout}
	err := Plan(
		&p,
		Request{Workloads: []plan.Use{{Name: name}}, Filter: regexp.MustCompile(filter), Size: 2048, Trials: 3},
	)
	if err != nil {
		t.Fatal(err)
	}
	r, err := supervise.Run(t.Context(), &p, supervise.Job{Worker: intercepted{New(&p), do}}, supervise.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestABatchTimesItsLaunchesAndNothingElse(t *testing.T) {
	var calls []string
	timeWith(t, "vector-ops", "add", func(c *hipc.Call, next hipc.Doer) error {
		//exhaustive:ignore // The other calls are no part of a timing.
		switch c.Op {
		case hipc.OpLaunch:
			calls = append(calls, c.Kernel.Name)
		case hipc.OpMemsetAsync, hipc.OpEventRecord, hipc.OpCopyAsync, hipc.OpStreamSync:
			calls = append(calls, c.Op.String())
		default:
		}
		return next.Do(c)
	})
	const want = "hipMemsetAsync launch_hold hipEventRecord addition_kernel addition_kernel " +
		"hipEventRecord check_addition check_addition "
	if got := strings.Count(strings.Join(calls, " "), want); got != 1+3 {
		t.Errorf("%d stretches of %q, want a warm-up and three trials, in %v", got, want, calls)
	}
}

func TestFiguresComeFromTheDevicesClockAfterTheWarmUp(t *testing.T) {
	// Each iteration of warp-exchange reads nine stretches. A ceiling takes the time that is left over.
	times := []time.Duration{
		time.Hour,
		2 * time.Microsecond,
		80 * time.Microsecond,
		4 * time.Microsecond,
		time.Millisecond,
	}
	read := 0
	r := timeWith(t, "warp-exchange", "scatter.*128x16", func(c *hipc.Call, next hipc.Doer) error {
		err := next.Do(c)
		if c.Op == hipc.OpEventElapsed {
			c.Elapsed = times[min(read/9, len(times)-1)]
			read++
		}
		return err
	})
	b := r.Benchmarks[0]
	const items = 2 * 2048 / 4e-6
	got := []float64{b.Seconds, rateOf(b.Rates, "items"), rateOf(b.Rates, "bytes"), b.Share, b.Spread}
	want := []float64{2e-6, items, 4 * items, 4 * items / (1 << 20 / 1e-3), 1.4826 * 0.95}
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a/b-1) < 1e-9 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPrefetchIsTimedOnAndOff(t *testing.T) {
	var enabled uint64
	r := timeWith(t, "prefetch", "flat-l2-double", func(c *hipc.Call, next hipc.Doer) error {
		err := next.Do(c)
		if c.Op == hipc.OpLaunch && strings.HasPrefix(c.Kernel.Name, "prefetch_") {
			enabled = c.Args[3]
		} else if c.Op == hipc.OpEventElapsed {
			c.Elapsed = time.Duration(3-enabled) * time.Second
		}
		return err
	})
	on := r.Benchmarks[0]
	off := r.Benchmarks[1]
	if on.Speedup != 1.5 || on.Against != "off" || off.Speedup != 0 || rateOf(on.Rates, "flop") != 4096*512 ||
		rateOf(on.Rates, "bytes") != 8*(4096+512) {
		t.Errorf("%+v\n%+v", on, off)
	}
}

// The last trial must not slip through for being the last.
func TestAWrongResultInAnyTrialVoidsTheFigures(t *testing.T) {
	const lastLaunch = 2 * (1 + 3)
	launches := 0
	r := timeWith(t, "vector-ops", "divide", func(c *hipc.Call, next hipc.Doer) error {
		if c.Op == hipc.OpLaunch && c.Kernel.Name == "divide_kernel" {
			launches++
			if launches == lastLaunch {
				return nil
			}
		}
		return next.Do(c)
	})
	if b := r.Benchmarks[0]; r.Verdict != report.Fail || b.Status != report.CaseFailed || b.Trials != nil ||
		b.Seconds != 0 {
		t.Errorf("%s: %+v", r.Summary(), b)
	}
}

func TestCeilingsAreCheckedToo(t *testing.T) {
	for name, filter := range map[string]string{
		"compute": "fp16|int8|fp64", "transfer": "pinned", "vector-ops": "load",
	} {
		r := timeWith(t, name, filter, func(c *hipc.Call, next hipc.Doer) error {
			if c.Op == hipc.OpLaunch && strings.HasPrefix(c.Kernel.Name, "ceiling_") {
				return nil
			}
			return next.Do(c)
		})
		for _, b := range r.Benchmarks {
			if (b.Workload == catalog.Ceilings.Name) != (b.Status == report.CaseFailed) || b.Share != 0 {
				t.Errorf("%s: %+v", name, b)
			}
		}
	}
}
