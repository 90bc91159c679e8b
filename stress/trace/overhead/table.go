package overhead

import (
	"fmt"

	"hipstress/stress/internal/display"
)

// Tables returns the figures for people: first those of the whole run, then those of each kind of call.
func (o *Overhead) Tables() []display.Table {
	run := display.NewTable("Cost of the tracer", "Figure", "Baseline", "Traced", "Change")
	if f := o.LaunchRate; f != nil {
		rate := func(perSecond float64) string { return display.Count(int(perSecond)) }
		run.Add("launches a second on a thread", rate(f.Baseline), rate(f.Traced), percent(f))
	} else {
		run.Notes = append(run.Notes, "No launch rate: "+tooFewLaunches)
	}
	if f := o.KernelTime; f != nil {
		run.Add("time around a timed kernel", nanos(f.Baseline), nanos(f.Traced), signedNanos(f.added()))
	} else {
		run.Notes = append(run.Notes, "No stretch of kernels: "+noTimedKernels)
	}
	if f := o.TimeToFinish; f != nil {
		run.Add("time to finish", nanos(f.Baseline), nanos(f.Traced), percent(f))
	} else {
		run.Notes = append(run.Notes, "No time to finish: "+differentWork)
	}

	calls := display.NewTable("Median time of a call", "Call", "Calls", "Baseline", "Traced", "Added")
	for _, c := range o.Calls {
		calls.Add(c.Name, display.Count(c.Count), nanos(c.Baseline), nanos(c.Traced), signedNanos(c.added()))
	}
	return []display.Table{run, calls}
}

func percent(f *Figure) string { return fmt.Sprintf("%+.1f%%", f.percentAdded()) }

func signedNanos(n float64) string {
	if n < 0 {
		return "-" + nanos(-n)
	}
	return "+" + nanos(n)
}
