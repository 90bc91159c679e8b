package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hipstress/stress/plan"
)

// Overrides holds the flags that override a scenario. A zero value is a flag that was not given.
type Overrides struct {
	Threads, Streams int
	// Iterations and Duration replace both of the scenario's own limits, even if only one is given.
	// Iterations applies to each phase, and the phases share Duration. A Duration that is longer than the
	// scenario's moves its deadline by as much.
	Iterations uint64
	Duration   time.Duration
	Elements   uint64
	// Workloads chooses the mix. If the scenario has all of them, each phase keeps those that it has, and
	// a phase left with none is dropped. Otherwise every phase runs exactly these. Either way a workload
	// keeps the options that the scenario gives it.
	Workloads []string
	// Options are written WORKLOAD.NAME=VALUE, or NAME=VALUE for each workload in the mix that takes it.
	Options       []string
	Priorities    []int
	Pulse         time.Duration
	Timeout       time.Duration
	ExpectDevices int
	// Env is added to the scenario's variables.
	Env map[string]string
}

// OptionError is one of [Overrides.Options] that cannot be applied.
type OptionError struct {
	Option string
	Err    error
}

func (e *OptionError) Error() string { return fmt.Sprintf("--option %s: %v", quote(e.Option), e.Err) }

// Plan returns the scenario's plan with the flags applied. It leaves the back end, devices, seed and
// injection to the caller. For a scenario with a matrix, it is the plan of the first of [Scenario.Cells].
func (s *Scenario) Plan(o Overrides) (plan.Plan, error) {
	if len(s.axes) == 0 {
		return s.apply(o)
	}
	cells, err := s.Cells(o)
	if err != nil {
		return plan.Plan{}, err
	}
	return cells[0].Plan, nil
}

func (s *Scenario) apply(o Overrides) (plan.Plan, error) {
	p := s.base
	p.Timeout = cmp.Or(o.Timeout, p.Timeout)
	p.ExpectDevices = cmp.Or(o.ExpectDevices, p.ExpectDevices)
	p.Health = new(*p.Health)
	p.Env = merged(p.Env, o.Env)
	if p.Program != nil {
		return p, s.overrideJob(&p, o)
	}

	p.Phases = slices.Clone(p.Phases)
	if o.Workloads != nil {
		names, err := workloadNames(o.Workloads)
		if err != nil {
			return plan.Plan{}, fmt.Errorf("--workload: %w", err)
		}
		p.Phases = chooseMix(p.Phases, names)
	}
	for i := range p.Phases {
		o.applyTo(&p.Phases[i])
	}
	for _, option := range o.Options {
		if err := applyOption(p.Phases, option); err != nil {
			return plan.Plan{}, &OptionError{option, err}
		}
	}
	if o.Iterations > 0 || o.Duration > 0 {
		for i, share := range shares(p.Phases, o.Duration) {
			p.Phases[i].Iterations, p.Phases[i].Duration = o.Iterations, share
		}
	}
	// The wave follows the wall clock, so such a run could fall wholly into its idle half.
	if total := totalDuration(p.Phases); o.Pulse > total && total > 0 {
		return plan.Plan{}, fmt.Errorf(
			"--pulse: a period of %v is longer than the run's %v; shorten it, or raise --duration",
			o.Pulse,
			total,
		)
	}
	if p.Deadline > 0 {
		p.Deadline += max(o.Duration-totalDuration(s.base.Phases), 0)
	}
	return p, nil
}

// totalDuration stops counting beyond any deadline, and so cannot overflow.
func totalDuration(phases []plan.Phase) (total time.Duration) {
	for _, p := range phases {
		total = min(total+p.Duration, 2*MaxDuration)
	}
	return total
}

// merged returns a new map in which b wins over a, or nil if both are empty.
func merged(a, b map[string]string) map[string]string {
	if len(a) == 0 {
		return maps.Clone(b)
	}
	m := maps.Clone(a)
	maps.Copy(m, b)
	return m
}

// applyTo also gives the phase a mix of its own, so that setting an option there changes no other.
func (o *Overrides) applyTo(p *plan.Phase) {
	if o.Threads > 0 {
		p.Threads = o.Threads
		p.ThreadsPerDevice = 0
	}
	if o.Priorities != nil {
		p.Priorities = o.Priorities
	}
	p.Streams = cmp.Or(o.Streams, p.Streams)
	p.Elements = cmp.Or(o.Elements, p.Elements)
	p.Pulse = cmp.Or(o.Pulse, p.Pulse)
	p.Workloads = slices.Clone(p.Workloads)
	for i := range p.Workloads {
		p.Workloads[i].Options = maps.Clone(p.Workloads[i].Options)
	}
}

func (s *Scenario) overrideJob(p *plan.Plan, o Overrides) error {
	for _, flag := range []struct {
		name    string
		refused bool
	}{
		{"threads", o.Threads > 0}, {"streams", o.Streams > 0}, {"elements", o.Elements > 0},
		{"workload", o.Workloads != nil}, {"option", o.Options != nil},
		{"pulse", o.Pulse > 0},
	} {
		if flag.refused {
			return fmt.Errorf(
				"--%s does not apply to %s, which runs its program exactly as written",
				flag.name,
				s.Name,
			)
		}
	}
	if o.Iterations > 0 || o.Duration > 0 {
		return repeatProgram(p, o.Iterations, o.Duration)
	}
	return nil
}

// chooseMix carries out [Overrides.Workloads].
func chooseMix(phases []plan.Phase, names []string) []plan.Phase {
	// A workload that is new to a phase takes its options from the first phase that has it.
	first := map[string]plan.Use{}
	for _, p := range slices.Backward(phases) {
		for _, use := range p.Workloads {
			first[use.Name] = use
		}
	}
	replace := slices.ContainsFunc(names, func(name string) bool { return first[name].Name == "" })

	var chosen []plan.Phase
	for _, p := range phases {
		var mix []plan.Use
		for _, name := range names {
			if i := slices.IndexFunc(p.Workloads, func(u plan.Use) bool { return u.Name == name }); i >= 0 {
				mix = append(mix, p.Workloads[i])
			} else if replace {
				mix = append(mix, plan.Use{Name: name, Options: first[name].Options})
			}
		}
		p.Workloads = mix
		if mix != nil {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

// applyOption carries out one of [Overrides.Options].
func applyOption(phases []plan.Phase, text string) error {
	key, value, ok := strings.Cut(text, "=")
	if !ok {
		return fmt.Errorf("write WORKLOAD.NAME=VALUE; `hipstress list` shows the options")
	}
	only, option, qualified := strings.Cut(canonical(key), ".")
	if !qualified {
		only, option = "", only
	} else if err := checkOptionName(only, option); err != nil {
		return err
	}
	applied := false
	for _, p := range phases {
		for i := range p.Workloads {
			use := &p.Workloads[i]
			if qualified && use.Name != only || !hasOption(use.Name, option) {
				continue
			}
			checked, err := checkOption(use.Name, option, value)
			if err != nil {
				return err
			}
			setOption(use, option, checked)
			applied = true
		}
	}
	switch {
	case applied:
		return nil
	case qualified:
		return fmt.Errorf("%s is not in the mix; add it with --workload", only)
	default:
		return fmt.Errorf("no workload in the mix takes %s; `hipstress list` shows the options", quote(option))
	}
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
