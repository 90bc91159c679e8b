// Package scenario reads scenario files, and turns a scenario and the flags that override it into a plan. Every key
// of the format is declared here. A setting is a row of a table in settings.go or health.go.
package scenario

import (
	"errors"
	"fmt"
	"strconv"

	"hipstress/stress/internal/quantity"
	"hipstress/stress/plan"
	"hipstress/stress/program"
)

// Version is the version of the file format.
const Version = 1

// Limits on what a scenario asks for.
const (
	MaxPhases     = 1024
	MaxIterations = 1_000_000_000_000_000
)

// Scenario is a scenario file that has been read and checked.
type Scenario struct {
	// Name is the file's own choice, or else its base name.
	Name        string
	Description string

	// base is the plan when no flag is given.
	base plan.Plan
	axes []axis
	// programWith parses the program again, with other values for its params.
	programWith func(params map[string]string) (*program.Program, error)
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
	if isSheetAlone(root) {
		return nil, root.src.errorf(0, "the file has only an expect block, and nothing to run; give it with --expect")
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
	run    layer[plan.Plan]
	health layer[plan.Health]
	// common holds the phase settings that stand at the top level.
	common phase
	phases []phase
}

func (f *file) shape() Shape {
	versionDoc := fmt.Sprintf("The version of the file format. Write `version: %d`.", Version)
	fields := []Field{
		Key("version", versionDoc, versionShape()).Required(),
		Key("name", "The name that reports show. Default: the file's name.", Text(&f.Name)),
		Key("description", "One line that says what the scenario is for.", orNothing(Text(&f.Description))),
	}
	fields = append(fields, runSettings.keys(&f.run)...)
	fields = append(fields, phaseSettings.keys(&f.common.layer)...)
	fields = append(fields,
		Key("phases", "Stretches of the run, in order. Each inherits the settings at the top level.",
			List(&f.phases, (*phase).groupShape)),
		f.common.repeatKey(),
		Key("matrix", "Lists of values. Every combination runs, each in a fresh process.",
			matrixShape(&f.axes)),
		Key("health", "Limits on the sensors and counters of each GPU. Flags of the same names override them.",
			Object(healthSettings.keys(&f.health)...)),
		Key("expect", "The site's acceptance sheet: what the GPUs must be and do.",
			expectShape(&f.base.Expect)),
		Key("program", "A stream program after `|`, with one operation to a line. It runs in place of workloads.",
			programShape(&f.Scenario)),
	)
	return Object(fields...).Then(f.finish)
}

func versionShape() Shape {
	parse := func(text string) (int, error) {
		if _, err := quantity.Number(text, quantity.Unit{}, Version, Version); err != nil {
			const format = "this hipstress reads version %d, not %s; a later version needs a newer hipstress"
			return 0, fmt.Errorf(format, Version, quote(text))
		}
		return Version, nil
	}
	return scalar(new(int), strconv.Itoa(Version), parse, func() object { return object{"const": Version} })
}

// finish completes the plan, and checks what involves several keys.
func (f *file) finish(root Value) error {
	f.base.Scenario = f.Name
	f.base.Timeout = plan.DefaultTimeout
	f.base.Health = plan.DefaultHealth()
	runSettings.overlay(&f.base, &f.run)
	healthSettings.overlay(f.base.Health, &f.health)
	if f.base.Program != nil {
		return errors.Join(f.refuseBesideProgram(root), f.checkMatrix())
	}
	if err := f.addPhases(root); err != nil {
		return err
	}
	total := totalDuration(f.base.Phases)
	if at, ok := root.lookup("deadline"); ok && f.base.Deadline <= total {
		return at.Errorf("the phases alone take %v; allow longer than that", total)
	}
	return f.checkMatrix()
}

// refuseBesideProgram refuses the keys that a program would ignore.
func (f *file) refuseBesideProgram(root Value) error {
	var ignored []Value
	for _, s := range f.common.given {
		at, _ := root.lookup(s.name)
		ignored = append(ignored, at)
	}
	for _, key := range []string{"phases", "repeat"} {
		if at, ok := root.lookup(key); ok {
			ignored = append(ignored, at)
		}
	}
	for _, a := range f.axes {
		if !a.env && !a.param {
			ignored = append(ignored, a.at)
		}
	}
	return each(ignored, func(at Value) error {
		return at.Errorf("a scenario with a program runs only that; remove this key")
	})
}
