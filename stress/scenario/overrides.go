package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hipstress/stress/plan"
)

// Flags holds the text of each flag that was given, under its name in [RunFlags].
type Flags map[string]string

// Overrides holds the flags that override a scenario.
type Overrides struct {
	// Flags replace the setting of the same name, in every phase. The phases share a duration, and one that is longer
	// than the scenario's moves its deadline by as much.
	Flags Flags
	// Workloads chooses the mix. If the scenario has all of them, each phase keeps those that it has, and
	// a phase left with none is dropped. Otherwise every phase runs exactly these. Either way a workload
	// keeps the options that the scenario gives it.
	Workloads []string
	// Options are written WORKLOAD.NAME=VALUE, or NAME=VALUE for each workload in the mix that takes it.
	Options []string
}

// changes is what the flags and a cell of the matrix do to a scenario's phases and variables.
type changes struct {
	phase layer[plan.Phase]
	// workloads holds checked names.
	workloads []string
	options   []optionChange
	env       map[string]string
	// params holds values for a program's params.
	params map[string]string
}

// An optionChange is one of [Overrides.Options].
type optionChange struct {
	key, value string
	// flag is how errors name the change.
	flag string
}

// with returns the changes with more added. It leaves both as they are.
func (c changes) with(more *changes) changes {
	c.phase = c.phase.with(&more.phase)
	if more.workloads != nil {
		c.workloads = more.workloads
	}
	c.options = slices.Concat(c.options, more.options)
	c.env = merged(c.env, more.env)
	c.params = merged(c.params, more.params)
	return c
}

func (o *Overrides) changes() (changes, error) {
	phase, err := phaseSettings.readFlags(o.Flags)
	if err != nil {
		return changes{}, err
	}
	c := changes{phase: phase}
	if o.Workloads != nil {
		c.workloads, err = workloadNames(o.Workloads)
		if err != nil {
			return c, fmt.Errorf("--workload: %w", err)
		}
	}
	for _, text := range o.Options {
		flag := "--option " + quote(text)
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return c, errors.New(flag + ": write WORKLOAD.NAME=VALUE; `hipstress list` shows the options")
		}
		c.options = append(c.options, optionChange{key: canonical(key), value: value, flag: flag})
	}
	for _, f := range optionFlags {
		if value, given := o.Flags[f.Name]; given {
			c.options = append(c.options, optionChange{key: f.option, value: value, flag: "--" + f.Name})
		}
	}
	return c, nil
}

// Override puts into a plan the flags that hold for a whole run, such as the timeout and the health limits.
func Override(p *plan.Plan, flags Flags) error {
	if err := runSettings.override(p, flags); err != nil || p.Health == nil {
		return err
	}
	p.Health = new(*p.Health) // Other plans may share the limits.
	if err := healthSettings.override(p.Health, flags); err != nil {
		return err
	}
	if err := overrideExpect(p, flags); err != nil {
		return err
	}
	return checkHealth(p)
}

// Plan returns the scenario's plan with the flags applied. It leaves the back end, devices, seed and
// injection to the caller. For a scenario with a matrix, it is the plan of the first of [Scenario.Cells].
func (s *Scenario) Plan(o Overrides) (plan.Plan, error) {
	cells, err := s.Cells(o)
	if err != nil {
		return plan.Plan{}, err
	}
	return cells[0].Plan, nil
}

// Inspection returns the plan that holds a node to the scenario's limits and expectations, without its work.
func (s *Scenario) Inspection(flags Flags) (plan.Plan, error) {
	p := s.base
	if err := Override(&p, flags); err != nil {
		return p, err
	}
	return p.Inspection(), nil
}

// apply returns a copy of a plan with the changes made.
func (c *changes) apply(p plan.Plan) (plan.Plan, error) {
	p.Env = merged(p.Env, c.env)
	if p.Program != nil {
		err := c.applyToProgram(&p)
		return p, err
	}
	written := totalDuration(p.Phases)
	flags := &c.phase.values
	p.Phases = clonePhases(chooseMix(p.Phases, c.workloads))
	if flags.Iterations > 0 && flags.Duration == 0 {
		// The file's times no longer apply, and an idle phase is nothing but a time.
		p.Phases = slices.DeleteFunc(p.Phases, func(phase plan.Phase) bool { return phase.Idle })
	}
	durations := shares(p.Phases, flags.Duration)
	for i := range p.Phases {
		if !p.Phases[i].Idle {
			phaseSettings.overlay(&p.Phases[i], &c.phase)
		}
		if flags.Duration > 0 {
			p.Phases[i].Duration = durations[i]
		}
	}
	for _, option := range c.options {
		if err := option.apply(p.Phases); err != nil {
			return p, fmt.Errorf("%s: %w", option.flag, err)
		}
	}
	// The wave follows the wall clock, so such a run could fall wholly into its idle half.
	if total := totalDuration(p.Phases); flags.Pulse > total && total > 0 {
		const format = "--pulse: a period of %v is longer than the run's %v; shorten it, or raise --duration"
		return p, fmt.Errorf(format, flags.Pulse, total)
	}
	if p.Deadline > 0 {
		p.Deadline += max(flags.Duration-written, 0)
	}
	p.Settings = savedSettings(p.Phases)
	return p, nil
}

func (c *changes) applyToProgram(p *plan.Plan) error {
	refuse := func(flag string) error {
		return fmt.Errorf("%s does not apply to %s, which runs its program exactly as written", flag, p.Scenario)
	}
	for _, s := range c.phase.given {
		if s.group != phaseLength {
			return refuse("--" + s.name)
		}
	}
	switch {
	case c.workloads != nil:
		return refuse("--workload")
	case c.options != nil:
		return refuse(c.options[0].flag)
	case c.phase.given != nil:
		return repeatProgram(p, c.phase.values.Iterations, c.phase.values.Duration)
	}
	return nil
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

// clonePhases gives each phase a mix of its own, so that setting an option there changes no other.
func clonePhases(phases []plan.Phase) []plan.Phase {
	phases = slices.Clone(phases)
	for i := range phases {
		mix := slices.Clone(phases[i].Workloads)
		for j := range mix {
			mix[j].Options = maps.Clone(mix[j].Options)
		}
		phases[i].Workloads = mix
	}
	return phases
}

// chooseMix carries out [Overrides.Workloads].
func chooseMix(phases []plan.Phase, names []string) []plan.Phase {
	if names == nil {
		return phases
	}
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
		if p.Idle {
			chosen = append(chosen, p)
			continue
		}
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

// apply sets the option wherever a workload that takes it runs.
func (o *optionChange) apply(phases []plan.Phase) error {
	only, option, qualified := strings.Cut(o.key, ".")
	if !qualified {
		option = o.key
	} else if err := checkOptionName(only, option); err != nil {
		return err
	}
	applied := false
	for _, p := range phases {
		for i := range p.Workloads {
			use := &p.Workloads[i]
			if (qualified && use.Name != only) || !hasOption(use.Name, option) {
				continue
			}
			checked, err := checkOption(use.Name, option, o.value)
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
