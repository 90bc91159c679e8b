package scenario

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hipstress/stress/internal/quantity"
	"hipstress/stress/plan"
)

// runSettings stand at the top of a file, and hold for the whole run.
var runSettings = settings[plan.Plan]{
	{
		name:  "expect-devices",
		help:  "fewer than `N` visible devices is a fault",
		value: bind(func(p *plan.Plan) *int { return &p.ExpectDevices }, between(1, plan.MaxDevices)),
	},
	{
		name:  "timeout",
		help:  "no progress for `TIME` is a hang (default: 60s)",
		value: bind(func(p *plan.Plan) *time.Duration { return &p.Timeout }, Duration),
	},
	{
		name:     "deadline",
		help:     "end the whole run by force after `TIME`; it then cannot pass",
		value:    bind(func(p *plan.Plan) *time.Duration { return &p.Deadline }, Duration),
		fileOnly: true,
	},
	{
		name:  "fail-fast",
		help:  "stop at the first fault",
		value: bind(func(p *plan.Plan) *bool { return &p.FailFast }, Bool),
	},
	{
		name:     "burn-in",
		help:     "give each device its own process, and use the emulator only with --backend cpu",
		value:    bind(func(p *plan.Plan) *bool { return &p.BurnIn }, Bool),
		fileOnly: true,
	},
	{
		name:     "env",
		help:     "environment variables for the processes that use the GPU",
		value:    bind(func(p *plan.Plan) *map[string]string { return &p.Env }, envShape),
		fileOnly: true,
	},
}

// The groups of phase settings.
const (
	threadCount = "thread count"
	// A phase's length is the only thing about it that flags may change in a program too.
	phaseLength = "length"
)

// phaseSettings stand in a phase, or at the top of a file for every phase to inherit.
var phaseSettings = settings[plan.Phase]{
	{
		name:     "workloads",
		help:     "the mix: names, each alone or followed by its options",
		value:    bind(func(p *plan.Phase) *[]plan.Use { return &p.Workloads }, mixShape),
		fileOnly: true, // --workload chooses from the mix, and does not simply replace it.
	},
	{
		name:  "threads",
		help:  "start `N` threads over all devices (default: 4, or one for each device if that is more)",
		value: bind(func(p *plan.Phase) *int { return &p.Threads }, between(1, plan.MaxThreads)),
		group: threadCount, axis: true, saved: true,
	},
	{
		name:  "threads-per-device",
		help:  "start `N` threads for each device, in place of threads",
		value: bind(func(p *plan.Phase) *int { return &p.ThreadsPerDevice }, between(1, plan.MaxThreads)),
		group: threadCount, fileOnly: true, saved: true,
	},
	{
		name:  "streams",
		help:  "give each thread `N` streams (default: 4)",
		value: bind(func(p *plan.Phase) *int { return &p.Streams }, between(1, plan.MaxStreams)),
		axis:  true, saved: true,
	},
	{
		name:  "priorities",
		help:  "priorities, dealt to each thread's streams in turn; smaller is more urgent",
		value: bind(func(p *plan.Phase) *[]int { return &p.Priorities }, prioritiesShape),
		axis:  true, fileOnly: true, saved: true,
	},
	{
		name:  "iterations",
		help:  "run each workload `N` times on each stream (default: 1, unless there is a duration)",
		value: bind(func(p *plan.Phase) *uint64 { return &p.Iterations }, between[uint64](1, MaxIterations)),
		group: phaseLength, axis: true, saved: true,
	},
	{
		name:  "duration",
		help:  "run for `TIME`, such as 90s; with iterations too, the first that is reached ends it",
		value: bind(func(p *plan.Phase) *time.Duration { return &p.Duration }, Duration),
		group: phaseLength, axis: true, saved: true,
	},
	{
		name:  "elements",
		help:  "use vectors of `N` elements, such as 1000, 5e9 or 64Mi (default: 8Mi)",
		value: bind(func(p *plan.Phase) *uint64 { return &p.Elements }, between[uint64](1, plan.MaxElements)),
		axis:  true, saved: true,
	},
	{
		name:  "pulse",
		help:  "switch the load on and off with a period of `TIME`; this stresses the power supply",
		value: bind(func(p *plan.Phase) *time.Duration { return &p.Pulse }, Duration),
		axis:  true, saved: true,
	},
	{
		name:     "spare-devices",
		help:     "let devices go unused when there are fewer threads than devices, unless --devices names them",
		value:    bind(func(p *plan.Phase) *bool { return &p.SpareDevices }, Bool),
		fileOnly: true,
	},
}

// optionFlags are short for an option of a workload.
var optionFlags = []struct {
	Flag
	option string
}{{
	Flag: Flag{
		Name:  "memory",
		Usage: "test `SIZE` of each device's memory, such as 90% or 40GiB (default: nearly all that is free)",
	},
	option: "memory.size",
}}

// RunFlags returns the flags of all settings, which [Overrides.Flags] takes.
func RunFlags() []Flag {
	flags := slices.Concat(phaseSettings.flags(), runSettings.flags())
	for _, f := range optionFlags {
		flags = append(flags, f.Flag)
	}
	return append(flags, HealthFlags()...)
}

// between is the shape of a whole number in a range.
func between[T quantity.Integer](low, high T) func(*T) Shape {
	return func(dst *T) Shape { return Int(dst, low, high) }
}

// measured is the shape of a number with a unit, in a range.
func measured(unit quantity.Unit, low, high float64) func(*float64) Shape {
	return func(dst *float64) Shape { return Number(dst, unit, low, high) }
}

func prioritiesShape(dst *[]int) Shape {
	const maxPriority = 100
	return List(dst, between(-maxPriority, maxPriority)).Then(func(Value) error {
		if len(*dst) > plan.MaxStreams {
			return fmt.Errorf("there are more than a thread's limit of %d streams", plan.MaxStreams)
		}
		return nil
	})
}

// savedSettings returns [plan.Plan.Settings] for some phases.
func savedSettings(phases []plan.Phase) map[string]string {
	saved := map[string]string{}
	for i := range phases {
		prefix := phases[i].Name + "."
		if phases[i].Idle {
			saved[prefix+"idle"] = phases[i].Duration.String()
			continue
		}
		phaseSettings.save(saved, prefix, &phases[i])
		var names []string
		for _, use := range phases[i].Workloads {
			names = append(names, use.Name)
			for option, value := range use.Options {
				saved[prefix+use.Name+"."+option] = value
			}
		}
		saved[prefix+"workloads"] = strings.Join(names, ",")
	}
	return saved
}
