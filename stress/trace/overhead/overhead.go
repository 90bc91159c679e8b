// Package overhead measures what a tracer costs, from the ledgers of a traced run and of an untraced one.
package overhead

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/trace/ledger"
)

// Limits are the most that a tracer may cost. Nil is no limit.
type Limits struct {
	// CallTime bounds the time added to any kind of call that queues work and is made often enough to tell.
	CallTime *time.Duration
	// KernelStretch bounds the time added to a kernel.
	KernelStretch *time.Duration
	// LaunchRateLoss and Slowdown are percentages.
	LaunchRateLoss, Slowdown *float64
}

// Overhead is the comparison of a traced run with its baseline.
type Overhead struct {
	Calls []Call `json:"calls"`
	// A figure is nil if the runs do not have what it takes.

	// LaunchRate is in launches a second, over the time that a thread spends launching.
	LaunchRate *Figure `json:"launch_rate,omitempty"`
	// KernelTime is the nanoseconds beyond its known duration that events measure around a timed kernel.
	KernelTime *Figure `json:"kernel_time_ns,omitempty"`
	// TimeToFinish is the nanoseconds from the first work to the last call, without those in which the run was idle.
	TimeToFinish *Figure `json:"time_to_finish_ns,omitempty"`
	// Exceeded lists the limits that were broken, and Unmeasured those whose figure is missing.
	Exceeded   []Breach `json:"exceeded,omitempty"`
	Unmeasured []Breach `json:"unmeasured,omitempty"`
}

// Figure is one measurement of both runs.
type Figure struct {
	Baseline float64 `json:"baseline"`
	Traced   float64 `json:"traced"`
}

func (f *Figure) added() float64 { return f.Traced - f.Baseline }

func (f *Figure) percentAdded() float64 { return 100 * f.added() / f.Baseline }

// Call is the median nanoseconds of one kind of call.
type Call struct {
	Name string `json:"name"`
	// Count is that of the run with fewer.
	Count int `json:"count"`
	Figure
	// Limited says that the limit on calls applies to it. The time of a call that waits is mostly the device's.
	Limited bool `json:"limited"`
}

// Breach is about one limit, by the name of its flag.
type Breach struct {
	Limit   string `json:"limit"`
	Message string `json:"message"`
}

// The names of the limits.
const (
	MaxCallOverhead   = "max-call-overhead"
	MaxLaunchRateLoss = "max-launch-rate-loss"
	MaxKernelStretch  = "max-kernel-stretch"
	MaxSlowdown       = "max-slowdown"
)

// fewestCalls is how many calls of a kind it takes for their median to be judged. The first few pay for set-up.
const fewestCalls = 20

// Compare measures a traced run against its baseline. It refuses ledgers that are not of the same work.
func Compare(traced, baseline []*ledger.Process, limits Limits) (*Overhead, error) {
	if err := checkComparable(traced, baseline); err != nil {
		return nil, err
	}
	with := measure(traced)
	without := measure(baseline)
	o := &Overhead{Calls: []Call{}}
	for op := range hipc.NumOps {
		if count := min(len(with.calls[op]), len(without.calls[op])); count > 0 {
			figure := Figure{median(without.calls[op]), median(with.calls[op])}
			o.Calls = append(o.Calls, Call{op.String(), count, figure, count >= fewestCalls && onlyQueues[op]})
		}
	}
	slices.SortStableFunc(o.Calls, func(a, b Call) int { return cmp.Compare(b.Count, a.Count) })
	if min(len(with.calls[hipc.OpLaunch]), len(without.calls[hipc.OpLaunch])) >= fewestCalls {
		o.LaunchRate = &Figure{without.launchRate(), with.launchRate()}
	}
	if len(with.kernelExcess) > 0 && len(without.kernelExcess) > 0 {
		o.KernelTime = &Figure{median(without.kernelExcess), median(with.kernelExcess)}
	}
	if with.work == without.work && without.busy > 0 {
		o.TimeToFinish = &Figure{float64(without.busy), float64(with.busy)}
	}
	o.judge(limits)
	return o, nil
}

// onlyQueues holds the calls that return without waiting for the device or the kernel's driver.
//
//exhaustive:ignore // The time of any other call is shown, and not judged.
var onlyQueues = map[hipc.Op]bool{
	hipc.OpLaunch:      true,
	hipc.OpCopyAsync:   true,
	hipc.OpMemsetAsync: true,
	hipc.OpGraphLaunch: true,
	hipc.OpHostFunc:    true,
	hipc.OpEventRecord: true,
	hipc.OpStreamWait:  true,
}

func checkComparable(traced, baseline []*ledger.Process) error {
	if len(traced) == 0 || len(baseline) == 0 {
		return errors.New("one of the two ledgers holds no run")
	}
	for _, p := range slices.Concat(traced, baseline) {
		if !p.Closed {
			return fmt.Errorf("process %d did not close its ledger, so its times are not those of a whole run", p.PID)
		}
	}
	with := traced[0]
	without := baseline[0]
	switch {
	case with.ID == without.ID:
		return errors.New("it is the ledger of the traced run itself")
	case without.Tracer != "":
		return fmt.Errorf("it is of a run under %s; the baseline is a run with no tracer", without.Tracer)
	case with.Scenario != without.Scenario:
		return fmt.Errorf("it is of the scenario %q, and the traced run of %q", without.Scenario, with.Scenario)
	case deviceName(with) != deviceName(without):
		return fmt.Errorf("it is of a run on %s, and the traced run was on %s", deviceName(without), deviceName(with))
	case launchingThreads(traced) != launchingThreads(baseline):
		return fmt.Errorf("it has %s, and the traced run %d; give both runs the same flags",
			display.Plural(launchingThreads(baseline), "thread"), launchingThreads(traced))
	default:
		return nil
	}
}

func deviceName(p *ledger.Process) string {
	if len(p.System.Devices) == 0 {
		return "no device"
	}
	return p.System.Devices[0].Name
}

// launchingThreads counts threads by their names, so that short-lived ones count once.
func launchingThreads(processes []*ledger.Process) int {
	names := map[string]bool{}
	for _, p := range processes {
		for c := range p.Calls() {
			if c.Op == hipc.OpLaunch {
				names[c.Thread.Name] = true
			}
		}
	}
	return len(names)
}

func (o *Overhead) judge(limits Limits) {
	if limits.CallTime != nil {
		o.judgeCalls(*limits.CallTime)
	}
	if limit := limits.LaunchRateLoss; limit != nil && o.has(o.LaunchRate, MaxLaunchRateLoss, tooFewLaunches) {
		if lost := -o.LaunchRate.percentAdded(); lost > *limit {
			o.exceed(MaxLaunchRateLoss, "the launch rate falls by %.1f%%, and the limit is %g%%", lost, *limit)
		}
	}
	if limit := limits.KernelStretch; limit != nil && o.has(o.KernelTime, MaxKernelStretch, noTimedKernels) {
		if added := o.KernelTime.added(); added > float64(*limit) {
			o.exceedTime(MaxKernelStretch, "a kernel", added, *limit)
		}
	}
	if limit := limits.Slowdown; limit != nil && o.has(o.TimeToFinish, MaxSlowdown, differentWork) {
		if added := o.TimeToFinish.percentAdded(); added > *limit {
			o.exceed(MaxSlowdown, "the run takes %.1f%% longer, and the limit is %g%%", added, *limit)
		}
	}
}

// Why a figure can be missing.
const (
	tooFewLaunches = "the runs have too few launches"
	noTimedKernels = "the runs have no kernels of known duration, as the tracer scenario does"
	differentWork  = "the runs did different amounts of work; give both --iterations, and no --duration"
)

func (o *Overhead) judgeCalls(limit time.Duration) {
	if !slices.ContainsFunc(o.Calls, func(c Call) bool { return c.Limited }) {
		o.has(nil, MaxCallOverhead, "the runs have too few calls of any one kind")
	}
	for _, c := range o.Calls {
		if c.Limited && c.added() > float64(limit) {
			o.exceedTime(MaxCallOverhead, c.Name, c.added(), limit)
		}
	}
}

// has reports whether a limit's figure is there. If not, it notes that the limit could not be judged.
func (o *Overhead) has(f *Figure, limit, why string) bool {
	if f == nil {
		o.Unmeasured = append(o.Unmeasured, Breach{limit, fmt.Sprintf("--%s cannot be judged: %s", limit, why)})
	}
	return f != nil
}

func (o *Overhead) exceed(limit, format string, args ...any) {
	o.Exceeded = append(o.Exceeded, Breach{limit, fmt.Sprintf(format, args...)})
}

func (o *Overhead) exceedTime(limit, what string, added float64, most time.Duration) {
	o.exceed(limit, "%s takes %s longer, and the limit is %s", what, nanos(added), nanos(float64(most)))
}

func nanos(n float64) string { return display.Seconds(n / 1e9) }
