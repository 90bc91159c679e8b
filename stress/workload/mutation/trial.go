package main

import (
	"errors"
	"fmt"
	"slices"

	"hipstress/hipc"
	"hipstress/kernels/mutate"
	"hipstress/stress/workload"
	"hipstress/stress/workload/workloadtest"
)

// iterations is how long a workload has to find a fault.
const iterations = 2

// An outcome is what became of a mutant.
type outcome string

const (
	// caught means that one of the workload's checks reported a fault.
	caught outcome = "caught"
	// stopped means that the launch failed or never ended, which the runner reports without any check.
	stopped outcome = "stopped"
	// unchanged means that the fault struck, and every launch still left the same bytes as it does without it. Or
	// it damaged a copy whose bytes were replaced before anything read them.
	unchanged outcome = "unchanged"
	// excused means that the fault changed only what the table of excuses says is no result.
	excused outcome = "excused"
	// survived means that the fault changed something, and the workload passed.
	survived outcome = "SURVIVED"
	// idle means that the fault never made a difference where it struck: a stuck bit that had that value anyway, say.
	idle outcome = "idle"
)

// A verdict is an outcome with its reason.
type verdict struct {
	outcome outcome
	reason  string
}

// A subject is a workload whose sound run is known.
type subject struct {
	library  *mutate.Library
	workload *workload.Workload
	// modules is the folder of its kernels' sources, if that is not the library's.
	modules string
	seed    uint64

	sites  []*mutate.Site
	copies []hipc.Call
	steps  map[string]uint64
}

// errNotEmulated is the result of profiling a workload that needs a real GPU.
var errNotEmulated = errors.New("it checks nothing on the emulator")

// profile runs the workload with no fault, and notes what it executes.
func (s *subject) profile() error {
	d, result := s.run(&mutant{}, false)
	switch {
	case len(result.Faults) > 0:
		return fmt.Errorf("with no fault planted, it reports: %s", result.Faults[0].Message)
	case d.stoppedBy != nil:
		return fmt.Errorf("with no fault planted, %w", d.stoppedBy)
	case d.buildErr != nil:
		return d.buildErr
	case result.Tally.BytesVerified == 0 && len(d.steps) == 0:
		return errNotEmulated
	}
	s.sites = s.library.Sites()
	s.copies = d.copies
	s.steps = d.steps
	return result.Err
}

func (s *subject) run(m *mutant, compare bool) (*device, workloadtest.Result) {
	s.library.Arm(m.kernelFault)
	d := &device{
		library: s.library, modules: s.modules, soundSteps: s.steps, bypass: s.bypassed(m), compare: compare,
		steps: map[string]uint64{},
	}
	if m.copyFault != nil {
		d.copyFault = new(*m.copyFault)
	}
	trial := workloadtest.Trial{
		Workload: s.workload, Options: s.workload.Tiny, Seed: s.seed, Iterations: iterations, StopAtFault: true,
		Tamper: d.do, Image: d.image,
	}
	return d, trial.Run()
}

// bypassed names the long kernels in which the fault cannot strike. They run much faster without hooks. The others keep
// theirs, which stop a launch that damaged data leads astray.
func (s *subject) bypassed(m *mutant) map[string]bool {
	const longSteps = 10_000
	if s.modules != "" {
		return nil // Only the program's own kernels have a form without hooks.
	}
	bypass := map[string]bool{}
	for name, steps := range s.steps {
		bypass[name] = steps > longSteps
	}
	for _, site := range m.kernelFault.Sites {
		outermost := site.Source[len(site.Source)-1].Function
		if _, isKernel := s.steps[outermost]; !isKernel {
			return nil // Any kernel may call this function.
		}
		bypass[outermost] = false
	}
	return bypass
}

// judge runs a mutant. If the workload passes, it runs the mutant again to see what the fault changed.
func (s *subject) judge(m *mutant) verdict {
	d, result := s.run(m, false)
	struck := slices.DeleteFunc(slices.Clone(m.kernelFault.Sites),
		func(site *mutate.Site) bool { return !site.Struck() })
	if len(struck) > 0 && len(result.Faults) == 0 && result.Err == nil {
		d, result = s.run(m, true)
	}
	switch {
	case len(result.Faults) > 0:
		return verdict{caught, result.Faults[0].Title}
	case d.stoppedBy != nil:
		return verdict{stopped, d.stoppedBy.Error()}
	case result.Err != nil:
		return verdict{survived, "it gave an error and no fault: " + result.Err.Error()}
	case len(d.changes) > 0:
		return excuse(s.workload.Name, m.kernelFault.Reach, struck, d.changes)
	case d.overwritten:
		return verdict{unchanged, "a later copy replaced the damaged bytes before anything read them"}
	case len(struck) > 0:
		return verdict{unchanged, "every launch left the same bytes as it does without the fault"}
	default:
		return verdict{idle, "the fault changed no value"}
	}
}
