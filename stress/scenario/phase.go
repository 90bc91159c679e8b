package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hipstress/stress/plan"
)

// phase is a phase as the file has it, before it inherits. With phases of its own it is a group of them.
type phase struct {
	layer[plan.Phase]
	name   string
	idle   time.Duration
	repeat int
	phases []phase
	at     Value
}

// groupShape is an item of the file's phases, which may be a group. Groups do not nest.
func (p *phase) groupShape() Shape {
	members := Key("phases", "The phases of a group, which inherit its settings and repeat together.",
		List(&p.phases, func(member *phase) Shape { return Object(member.fields()...).Then(member.check) }))
	return Object(append(p.fields(), members)...).Then(p.check)
}

func (p *phase) fields() []Field {
	return append([]Field{
		Key("name", "The name that reports show. Default: phase-1, phase-2 and so on.", Text(&p.name)),
		Key("idle", "Put no load on the devices for this long, and go on watching them.", Duration(&p.idle)),
		p.repeatKey(),
	}, phaseSettings.keys(&p.layer)...)
}

func (p *phase) repeatKey() Field {
	return Key("repeat", "How many times to go through this. Reports add #1, #2 and so on to the phases' names.",
		Int(&p.repeat, 1, MaxPhases))
}

func (p *phase) check(v Value) error {
	p.at = v
	if at, ok := v.lookup("threads-per-device"); ok && p.values.Threads > 0 {
		return at.Errorf("threads is set too; keep one of the two")
	}
	if at, ok := v.lookup("idle"); ok && (p.given != nil || p.phases != nil) {
		return at.Errorf("an idle phase does nothing else; give the load a phase of its own")
	}
	if at, ok := v.lookup("name"); ok && p.phases != nil {
		return at.Errorf("reports name only the phases of a group; name those instead")
	}
	return nil
}

// addPhases puts the file's phases into its plan. A file that lists none has one, made of its top level.
func (f *file) addPhases(root Value) error {
	if err := f.common.check(root); err != nil {
		return err
	}
	f.common.phases = f.phases
	if f.phases == nil {
		f.common.phases = []phase{{name: "main", at: root}}
	}
	defaults := plan.Phase{Streams: plan.DefaultStreams, Elements: plan.DefaultElements, Iterations: 1}
	u := unroller{hasMixAxis: f.mixAxis() != nil}
	phases, err := u.unroll(&f.common, defaults)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(phases, func(p placedPhase) bool { return !p.Idle }) {
		return phases[0].at.Errorf("every phase is idle, which tests nothing; add one with workloads")
	}
	return f.namePhases(phases)
}

// placedPhase is a phase of the plan, which still knows where the file has it.
type placedPhase struct {
	plan.Phase
	at Value
	// round is "#2" for the second time through a repeat, and "#2#1" inside another. It is empty without any.
	round string
}

// An unroller turns groups and repeats into a plain list of phases.
type unroller struct {
	hasMixAxis bool
	// written counts the phases that it has met, which numbers those without a name.
	written int
}

func (u *unroller) unroll(p *phase, inherited plan.Phase) ([]placedPhase, error) {
	phaseSettings.overlay(&inherited, &p.layer)
	var once []placedPhase
	var err error
	if p.phases == nil {
		once, err = u.single(p, inherited)
	} else {
		err = each(p.phases, func(member phase) error {
			if len(once) > MaxPhases {
				return nil // The limit is reported below, once.
			}
			more, err := u.unroll(&member, inherited)
			once = append(once, more...)
			return err
		})
	}
	if err == nil && len(once)*max(p.repeat, 1) > MaxPhases {
		err = p.at.Errorf("with their repeats, there are more than the limit of %d phases", MaxPhases)
	}
	if err != nil || p.repeat < 2 {
		return once, err
	}
	var all []placedPhase
	for round := range p.repeat {
		for _, placed := range once {
			placed.round = fmt.Sprintf("#%d%s", round+1, placed.round)
			all = append(all, placed)
		}
	}
	return all, nil
}

func (u *unroller) single(written *phase, p plan.Phase) ([]placedPhase, error) {
	u.written++
	switch {
	case written.idle > 0:
		p = plan.Phase{Idle: true, Duration: written.idle}
	case p.Pulse > p.Duration && p.Duration > 0:
		const format = "a pulse of %v is longer than the duration of %v, which could then pass with no load; shorten it"
		return nil, written.at.Errorf(format, p.Pulse, p.Duration)
	case p.Workloads == nil && !u.hasMixAxis:
		return nil, written.at.Errorf("there is nothing to run; add a line such as `workloads: [vector-ops]`")
	}
	p.Name = cmp.Or(written.name, fmt.Sprintf("phase-%d", u.written))
	return []placedPhase{{Phase: p, at: written.at}}, nil
}

func (f *file) namePhases(phases []placedPhase) error {
	taken := map[string]bool{}
	for _, p := range phases {
		p.Name += p.round
		if taken[p.Name] {
			return p.at.Errorf("two are named %s; reports tell them apart by name, so rename one", quote(p.Name))
		}
		taken[p.Name] = true
		f.base.Phases = append(f.base.Phases, p.Phase)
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
