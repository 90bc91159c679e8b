package check

import (
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/stress/report"
	"hipstress/stress/trace"
	"hipstress/stress/trace/overhead"
)

// These are faults that have been reported against PyTorch's profiler.
func TestFaultsOfKineto(t *testing.T) {
	f := load(t, "kineto-tracer")
	wantCauses(t, "no nodes of graphs", f.checkChanged(t, func(t *trace.Trace) {
		drop(t, func(r *trace.Record) bool { return strings.HasPrefix(t.Shapes[r.Shape].Name, "tracer_graph") })
	}), NoRecord)
	wantCauses(t, "nodes 2 us too long", f.checkChanged(t, func(t *trace.Trace) {
		for _, r := range named(t, "tracer_graph_timed") {
			r.Start -= 2000
		}
	}), SteadyDurationError)

	for what, c := range map[string]struct {
		change func(*trace.Trace)
		check  checkID
	}{
		"one stream for all": {func(t *trace.Trace) {
			for _, r := range named(t, "tracer_burst") {
				r.Stream = 7
			}
		}, checkStream},
		"swapped durations": {func(t *trace.Trace) {
			timed := named(t, "tracer_timed")
			slices.SortFunc(timed, func(a, b *trace.Record) int { return int(a.End - a.Start - (b.End - b.Start)) })
			short := timed[0]
			long := timed[len(timed)-1]
			difference := long.End - long.Start - (short.End - short.Start)
			short.End += difference
			long.End -= difference
		}, checkDurations},
	} {
		if r := f.checkChanged(t, c.change); r.Traces[0].Checks[c.check].Failed < 2 {
			t.Errorf("%s:\n%s", what, text(r))
		}
	}
}

func TestTheHostsOwnWorkIsSetAside(t *testing.T) {
	f := load(t, "kineto-reference")
	wantCauses(t, "before and after the run", f.checkChanged(t, func(*trace.Trace) {}))
	r := f.checkChanged(t, func(t *trace.Trace) {
		isKernel := func(part string) func(trace.Record) bool {
			return func(r trace.Record) bool { return strings.Contains(t.Shapes[r.Shape].Name, part) }
		}
		ours := t.Records[slices.IndexFunc(t.Records, isKernel("divide_kernel"))]
		hosts := &t.Records[slices.IndexFunc(t.Records, isKernel("at::native"))]
		hosts.Start = ours.Start
		hosts.End = ours.End
	})
	if r.Traces[0].Checks[checkInvented].Failed != 1 {
		t.Errorf("a kernel of the host's during the run:\n%s", text(r))
	}
}

func TestWrongCounters(t *testing.T) {
	f := load(t, "ncu-counters")
	seen := map[trace.Quantity]bool{}
	for _, counter := range f.trace.Counters {
		seen[counter.Quantity] = true
	}
	delete(seen, trace.SharedBytes) // These kernels have none.
	if len(seen) < 12 {
		t.Fatalf("the trace has only %v", seen)
	}
	for quantity := range seen {
		for _, factor := range []float64{0, 0.5, 1.2} {
			wantCauses(t, string(quantity), f.checkChanged(t, func(t *trace.Trace) {
				for i := range t.Counters {
					if t.Counters[i].Quantity == quantity {
						t.Counters[i].Value *= factor
					}
				}
			}), WrongCounter)
		}
	}
}

func TestATracerThatIgnoresThePause(t *testing.T) {
	f := load(t, "ncu-counters")
	r := f.checkChanged(t, func(t *trace.Trace) {
		for i := range t.Records {
			t.Records[i].Correlation *= 2
		}
		early := *named(t, "counters_resumed")[0]
		shape := t.Shapes[early.Shape]
		shape.Name = "counters_paused"
		early.Shape = t.Intern(shape)
		early.Correlation--
		t.Records = append(t.Records, early)
	})
	wantCauses(t, "a record of the paused kernel", r, RecordedWhilePaused)

	r = f.checkChanged(t, func(t *trace.Trace) {
		t.Counters = nil
		drop(t, func(r *trace.Record) bool { return t.Shapes[r.Shape].Name == "counters_resumed" })
	})
	wantCauses(t, "no record after the pause", r, NoRecord)
}

func TestEachLimitOnTheCostCanFail(t *testing.T) {
	traced := readLedger(t, "testdata/ncu-timed.ledger.gz")
	baseline := readLedger(t, "testdata/ncu-timed-baseline.ledger.gz")
	for _, c := range []struct {
		time           time.Duration
		loss, slowdown float64
		want           []string
		verdict        report.Verdict
	}{
		{time.Second, 100, 1e6, nil, report.Pass},
		{time.Millisecond, 90, 100, []string{
			overhead.MaxCallOverhead, overhead.MaxLaunchRateLoss, overhead.MaxKernelStretch, overhead.MaxSlowdown,
		}, report.Fail},
	} {
		cost, err := overhead.Compare(traced, baseline, overhead.Limits{
			CallTime: &c.time, KernelStretch: &c.time, LaunchRateLoss: &c.loss, Slowdown: &c.slowdown,
		})
		must(t, err)
		var exceeded []string
		for _, breach := range cost.Exceeded {
			exceeded = append(exceeded, breach.Limit)
		}
		r, err := RunWithOverhead(traced, nil, DefaultTolerances, cost)
		must(t, err)
		if !slices.Equal(exceeded, c.want) || r.Verdict != c.verdict {
			t.Errorf("want %s for %v:\n%s", c.verdict, c.want, text(r))
		}
	}
}
