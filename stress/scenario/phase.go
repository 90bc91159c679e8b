package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hipstress/stress/plan"
)

// phase is a phase as the file has it, before it inherits.
type phase struct {
	layer[plan.Phase]
	name string
	at   Value
}

func (p *phase) shape() Shape {
	fields := []Field{Key("name", "The name that reports show. Default: phase-1, phase-2 and so on.", Text(&p.name))}
	fields = append(fields, phaseSettings.keys(&p.layer)...)
	return Object(fields...).Then(p.check)
}

func (p *phase) check(v Value) error {
	p.at = v
	if at, ok := v.lookup("threads-per-device"); ok && p.values.Threads > 0 {
		return at.Errorf("threads is set too; keep one of the two")
	}
	return nil
}

// addPhases puts the file's phases into its plan. A file that lists none has one, made of its top level.
func (f *file) addPhases(root Value) error {
	if err := f.common.check(root); err != nil {
		return err
	}
	if f.phases == nil {
		f.phases = []phase{{name: "main", at: root}}
	}
	if len(f.phases) > MaxPhases {
		return f.phases[MaxPhases].at.Errorf("there are more than the limit of %d", MaxPhases)
	}
	return each(f.phases, f.addPhase)
}

func (f *file) addPhase(written phase) error {
	p := plan.Phase{
		Name:       cmp.Or(written.name, fmt.Sprintf("phase-%d", len(f.base.Phases)+1)),
		Streams:    plan.DefaultStreams,
		Elements:   plan.DefaultElements,
		Iterations: 1,
	}
	phaseSettings.overlay(&p, &f.common.layer)
	phaseSettings.overlay(&p, &written.layer)

	nameIsTaken := slices.ContainsFunc(f.base.Phases, func(other plan.Phase) bool { return other.Name == p.Name })
	f.base.Phases = append(f.base.Phases, p)
	switch {
	case nameIsTaken:
		return written.at.Errorf("two are named %s; reports tell them apart by name, so rename one", quote(p.Name))
	case p.Pulse > p.Duration && p.Duration > 0:
		const format = "a pulse of %v is longer than the duration of %v, which could then pass with no load; shorten it"
		return written.at.Errorf(format, p.Pulse, p.Duration)
	case p.Workloads == nil && f.mixAxis() == nil:
		return written.at.Errorf("there is nothing to run; add a line such as `workloads: [vector-ops]`")
	}
	return nil
}

// totalDuration stops counting beyond any deadline, and so cannot overflow.
func totalDuration(phases []plan.Phase) time.Duration {
	var total time.Duration
	for _, p := range phases {
		total = min(total+p.Duration, 2*MaxDuration)
	}
	return total
}

// shares splits total among the phases in proportion to their durations. A phase that has none counts as
// an average one. No share of a positive total is zero, which would mean no limit.
func shares(phases []plan.Phase, total time.Duration) []time.Duration {
	shares := make([]time.Duration, len(phases))
	if total == 0 {
		return shares
	}
	var sum, timed float64
	for _, p := range phases {
		if p.Duration > 0 {
			sum += float64(p.Duration)
			timed++
		}
	}
	average := max(sum, 1) / max(timed, 1)
	left := total
	for i, p := range phases {
		share := left
		if i < len(phases)-1 {
			weight := cmp.Or(float64(p.Duration), average) / (average * float64(len(phases)))
			share = min(time.Duration(float64(total)*weight+0.5), left)
		}
		shares[i] = max(share, 1)
		left -= share
	}
	return shares
}
