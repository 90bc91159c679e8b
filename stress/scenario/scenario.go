// Package scenario reads scenario files, and turns a scenario and the flags that override it into a plan.
package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"hipstress/stress/plan"
)

// Version is the version of the file format.
const Version = 1

// Limits on what a scenario asks for.
const (
	MaxPhases     = 256
	MaxIterations = 1_000_000_000_000_000
	maxPriority   = 100
)

// Scenario is a scenario file that has been read and checked.
type Scenario struct {
	// Name is the file's own choice, or else its base name.
	Name        string
	Description string

	// base is the plan when no flag is given.
	base plan.Plan
	axes []axis
}

// Parse reads a scenario. Errors name the file as name, and are one or more of [Error].
func Parse(name string, data []byte) (*Scenario, error) {
	root, err := (&source{name: name, data: data}).parse()
	if err != nil {
		return nil, err
	}
	// A later version may have keys that this one lacks, and to report those would mislead.
	if version, ok := root.lookup("version"); ok {
		if err := versionShape().read(version); err != nil {
			return nil, err
		}
	}
	f := new(file)
	f.Name = stem(name)
	if err := f.shape().read(root); err != nil {
		return nil, err
	}
	return &f.Scenario, nil
}

// file is a scenario while it is being read.
type file struct {
	Scenario
	// common holds the phase settings that stand at the top level.
	common phase
	phases []phase
}

// phase is a phase as the file has it, before it inherits.
type phase struct {
	plan.Phase
	at Value
}

func (f *file) shape() Shape {
	p := &f.base
	fields := []Field{
		Key(
			"version",
			fmt.Sprintf("The version of the file format. Write `version: %d`.", Version),
			versionShape(),
		).Required(),
		Key("name", "The name that reports show. Default: the file's name.", Text(&f.Name)),
		Key("description", "One line that says what the scenario is for.", orNothing(Text(&f.Description))),
		Key("expect-devices", "Fewer visible devices than this is a fault.", Int(&p.ExpectDevices, 1, plan.MaxDevices)),
		Key("timeout", "No progress for this long is a hang. Default: 60s.", Duration(&p.Timeout)),
		Key("deadline", "End the whole run by force after this long. It then cannot pass.", Duration(&p.Deadline)),
		Key("fail-fast", "Stop at the first fault.", Bool(&p.FailFast)),
		Key(
			"burn-in",
			"Give each device its own process, and use the emulator only with --backend cpu.",
			Bool(&p.BurnIn),
		),
		Key("env", "Environment variables for the processes that use the GPU.", envShape(&p.Env)),
	}
	fields = append(fields, f.common.fields()...)
	fields = append(
		fields,
		Key(
			"phases",
			"Stretches of the run, in order. Each inherits the settings at the top level.",
			List(&f.phases, (*phase).shape),
		),
		Key("matrix", "Lists of values. Every combination runs, each in a fresh process.", matrixShape(&f.axes)),
	)
	p.Health = plan.DefaultHealth()
	fields = append(fields,
		Key("health", "Limits on the sensors and counters of each GPU. Flags of the same names override them.",
			healthShape(p.Health)),
		Key("program", "A stream program after `|`, with one operation to a line. It runs in place of workloads.",
			programShape(p)),
	)
	return Object(fields...).Then(f.finish)
}

func versionShape() Shape {
	return scalar(new(float64), strconv.Itoa(Version), func(s string) (float64, error) {
		n, err := parseNumber(s)
		if err == nil && n != Version {
			err = fmt.Errorf(
				"this hipstress reads version %d, not %s; a later version needs a newer hipstress",
				Version,
				clip(s, 20),
			)
		}
		return n, err
	}, func() object { return object{"const": Version} })
}

// fields are the settings that may stand in a phase or at the top level.
func (p *phase) fields() []Field {
	return []Field{
		Key("workloads", "The mix: names, each alone or followed by its options.", mixShape(&p.Workloads)),
		Key(
			"threads",
			"Threads over all devices. Default: 4, or one for each device if that is more.",
			Int(&p.Threads, 1, plan.MaxThreads),
		),
		Key(
			"threads-per-device",
			"Threads for each device, in place of threads.",
			Int(&p.ThreadsPerDevice, 1, plan.MaxThreads),
		),
		Key("streams", "Streams for each thread. Default: 4.", Int(&p.Streams, 1, plan.MaxStreams)),
		Key(
			"priorities",
			"Priorities, dealt to each thread's streams in turn. Smaller is more urgent.",
			prioritiesShape(&p.Priorities),
		),
		Key(
			"iterations",
			"How often each stream runs each workload. Default: 1, unless there is a duration.",
			Int(&p.Iterations, 1, MaxIterations),
		),
		Key(
			"duration",
			"How long each phase runs. With iterations too, the first reached ends it.",
			Duration(&p.Duration),
		),
		Key("elements", "The vector length. Default: 8388608.", Int(&p.Elements, 1, plan.MaxElements)),
		Key(
			"pulse",
			"Alternate between load and idleness with this period. This stresses the power supply.",
			Duration(&p.Pulse),
		),
		Key("spare-devices", "Let devices go unused when there are fewer threads than devices.", Bool(&p.SpareDevices)),
	}
}

func prioritiesShape(dst *[]int) Shape {
	return List(dst, func(n *int) Shape { return Int(n, -maxPriority, maxPriority) }).Then(func(Value) error {
		if len(*dst) > plan.MaxStreams {
			return fmt.Errorf("there are more than a thread's limit of %d streams", plan.MaxStreams)
		}
		return nil
	})
}

func (p *phase) shape() Shape {
	name := Key("name", "The name that reports show. Default: phase-1, phase-2 and so on.", Text(&p.Name))
	return Object(append([]Field{name}, p.fields()...)...).Then(p.check)
}

func (p *phase) check(v Value) error {
	p.at = v
	if at, ok := v.lookup("threads-per-device"); ok && p.Threads > 0 {
		return at.Errorf("threads is set too; keep one of the two")
	}
	return nil
}

// inherit fills in what the phase leaves out. Settings that stand in for each other are inherited as one.
func (p *phase) inherit(common *plan.Phase) {
	if p.Workloads == nil {
		p.Workloads = common.Workloads
	}
	if p.Priorities == nil {
		p.Priorities = common.Priorities
	}
	if p.Threads == 0 && p.ThreadsPerDevice == 0 {
		p.Threads = common.Threads
		p.ThreadsPerDevice = common.ThreadsPerDevice
	}
	if p.Iterations == 0 && p.Duration == 0 {
		p.Iterations = common.Iterations
		p.Duration = common.Duration
	}
	if p.Duration == 0 {
		p.Iterations = cmp.Or(p.Iterations, 1)
	}
	if _, set := p.at.lookup("spare-devices"); !set {
		p.SpareDevices = common.SpareDevices
	}
	p.Streams = cmp.Or(p.Streams, common.Streams, plan.DefaultStreams)
	p.Elements = cmp.Or(p.Elements, common.Elements, plan.DefaultElements)
	p.Pulse = cmp.Or(p.Pulse, common.Pulse)
}

// finish checks what involves several keys, and completes the plan.
func (f *file) finish(root Value) error {
	f.base.Scenario = f.Name
	f.base.Timeout = cmp.Or(f.base.Timeout, plan.DefaultTimeout)
	if f.base.Program != nil {
		return f.checkJob(root)
	}
	if err := f.common.check(root); err != nil {
		return err
	}
	if f.phases == nil {
		f.phases = []phase{f.common}
		f.phases[0].Name = "main"
	}
	if len(f.phases) > MaxPhases {
		return f.phases[MaxPhases].at.Errorf("there are more than the limit of %d", MaxPhases)
	}
	if err := each(f.phases, f.addPhase); err != nil {
		return err
	}
	if at, ok := root.lookup("deadline"); ok && f.base.Deadline <= totalDuration(f.base.Phases) {
		return at.Errorf("the phases alone take %v; allow longer than that", totalDuration(f.base.Phases))
	}
	return f.checkMatrix()
}

func (f *file) addPhase(p phase) error {
	p.inherit(&f.common.Phase)
	p.Name = cmp.Or(p.Name, fmt.Sprintf("phase-%d", len(f.base.Phases)+1))
	taken := slices.ContainsFunc(f.base.Phases, func(other plan.Phase) bool { return other.Name == p.Name })
	f.base.Phases = append(f.base.Phases, p.Phase)
	switch {
	case taken:
		return p.at.Errorf("two are named %s; reports tell them apart by name, so rename one", quote(p.Name))
	case p.Pulse > p.Duration && p.Duration > 0:
		return p.at.Errorf(
			"a pulse of %v is longer than the duration of %v, which could then pass with no load; shorten it",
			p.Pulse,
			p.Duration,
		)
	case p.Workloads == nil && !f.varies("workloads"):
		return p.at.Errorf("there is nothing to run; add a line such as `workloads: [vector-ops]`")
	}
	return nil
}

// checkJob refuses the keys that a job would ignore.
func (f *file) checkJob(root Value) error {
	refuse := func(at Value) error {
		return at.Errorf("a scenario with a program runs only that; remove this key")
	}
	return errors.Join(
		each(append(f.common.fields(), Field{name: "phases"}), func(field Field) error {
			if at, ok := root.lookup(field.name); ok {
				return refuse(at)
			}
			return nil
		}),
		each(f.axes, func(a axis) error {
			if !a.env {
				return refuse(a.at)
			}
			return nil
		}),
		f.checkMatrix(),
	)
}
