package plan

import (
	"time"

	"hipstress/stress/program"
)

// Job names a kind of run. Package job has the code for each.
type Job string

// The jobs.
const (
	// JobPhases runs workloads in [Plan.Phases].
	JobPhases Job = ""
	// JobProgram runs the stream program in [Plan.Program].
	JobProgram Job = "program"
	// JobMatrix runs each of [Plan.Cells] as a step.
	JobMatrix Job = "matrix"
	// JobFuzz searches for failing programs as [Plan.Fuzz] says. Its steps are [JobSearch] and [JobProgram].
	JobFuzz Job = "fuzz"
	// JobSearch runs the generated programs of [Plan.Search] in one process, up to the first that fails.
	JobSearch Job = "search"
	// JobBench times the cases in [Plan.Bench].
	JobBench Job = "bench"
	// JobSelftest checks hipstress itself. Its steps are [JobConformance] and [JobPhases].
	JobSelftest Job = "selftest"
	// JobConformance checks the promises of the runtime that hipstress relies on.
	JobConformance Job = "conformance"
	// JobDevices only lists the devices.
	JobDevices Job = "devices"
	// JobInspect judges the devices by [Plan.Health], and does not load them.
	JobInspect Job = "inspect"
)

// Jobs lists the jobs.
func Jobs() []Job {
	return []Job{
		JobPhases, JobProgram, JobMatrix, JobFuzz, JobSearch, JobBench, JobSelftest, JobConformance, JobDevices,
		JobInspect,
	}
}

// Inspection returns the plan that holds the devices to the limits of this one, without its work.
func (p *Plan) Inspection() Plan {
	inspection := *p
	inspection.Scenario = "inspect"
	inspection.Job = JobInspect
	inspection.BurnIn = false
	inspection.Settings = nil
	inspection.Phases = nil
	inspection.Program = nil
	inspection.Health = new(*p.Health)
	inspection.Health.MaxSlowdown = DefaultSlowdown // It is a limit on a load.
	return inspection
}

// Processes is the number of worker processes that all run the plan's job on the same devices.
func (p *Plan) Processes() int {
	if p.Job == JobProgram {
		return p.Program.Program.ProcessCount()
	}
	if p.Job == JobSearch {
		return max(p.Search.Roles, 1)
	}
	return 1
}

// HasWorkerForEachDevice reports whether each device gets a worker process of its own, so that a hang or a crash
// takes only one device's work with it. A program names its devices itself, and so is never split.
func (p *Plan) HasWorkerForEachDevice() bool {
	return p.BurnIn && !p.SingleProcess && p.Job == JobPhases
}

// NeedsProbe reports whether a worker that only lists the devices runs before the others. A burn-in has to know
// the devices to deal them out, and a program's own calls must be the first that its process makes.
func (p *Plan) NeedsProbe() bool { return p.BurnIn || p.Job == JobProgram || p.Processes() > 1 }

// Program is the input of [JobProgram].
type Program struct {
	Program *program.Program
	// Duration, if set, ends the rounds early.
	Duration time.Duration
	// Shift, if set, is the position among the selected devices that the program's device 0 takes.
	// Otherwise the program runs once for each position.
	Shift *int
	// Variants each run for one round after the program's own rounds. The shrinker tries other delays with them.
	Variants []*program.Program
}

// Cell is one combination of a matrix's values.
type Cell struct {
	// Name tells the cell's work and faults from those of the others.
	Name string
	// Settings holds the value that the cell has for each key of the matrix.
	Settings map[string]string
	// Replay is the shell command that runs the cell alone.
	Replay string
	Plan   Plan
}

// Fuzz is the input of [JobFuzz].
type Fuzz struct {
	// Programs and Duration bound the search, and the first that is reached ends it. Zero is no bound.
	Programs uint64
	Duration time.Duration
	Generator
	// Out is the folder for findings.
	Out    string
	Effort Effort
}

// Generator holds the user's choices about generated programs.
type Generator struct {
	// Ops, if set, is about how many operations a program has.
	Ops int
	// MaxLatency, if set, is the longest that an asynchronous call may take.
	MaxLatency time.Duration
	// KnownBugs lets programs do what a healthy device is known, or is allowed, to get wrong.
	KnownBugs bool
	// Near, if set, is a program of which the search runs mutations, in place of programs of its own.
	Near *program.Program
	// Avoid holds the traits that programs are to do without: at first those that the user names, and then also those
	// of the findings.
	Avoid []string
}

// Effort bounds the work of shrinking a program.
type Effort struct {
	// Tries is the number of fresh processes that measure a hit rate.
	Tries int
	// Patience is how long each of them repeats a program while it does not fail.
	Patience time.Duration
	// Time bounds the search for smaller programs.
	Time time.Duration
}

// Search is the input of [JobSearch].
type Search struct {
	// The search runs the programs whose numbers are at least First and less than End.
	First, End uint64
	// Duration, if set, ends the search once each device has had a program.
	Duration time.Duration
	Generator
	// Roles, if above 1, is the number of processes that run each program together.
	Roles int
	// FirstLine is the line at which a program starts in a saved finding. Faults cite lines as they will stand there.
	FirstLine int
}

// Bench is the input of [JobBench].
type Bench struct {
	Series []BenchSeries
	// Size, if set, replaces each workload's own number of elements.
	Size   uint64
	Trials int
}

// BenchSeries is one workload, set up once and timed over all the trials.
type BenchSeries struct {
	Workload, Variant string
	// Cases holds the indexes of the cases that were asked for. Others may run beside them.
	Cases   []int
	Options map[string]string
}
