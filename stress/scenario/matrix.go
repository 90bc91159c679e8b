package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hipstress/stress/plan"
)

// MaxCells is the most combinations that a matrix may have.
const MaxCells = 1024

// Cell is one combination of a matrix's values.
type Cell struct {
	// Settings name the combination, in the file's order.
	Settings []Setting
	Plan     plan.Plan
}

// Setting is the value that a cell has for one of the matrix's keys.
type Setting struct{ Name, Value string }

// NotSet is the [Setting.Value] of a variable that a cell leaves as it would be without the matrix.
const NotSet = "(not set)"

// An axis is one key of a matrix.
type axis struct {
	name string
	env  bool
	// workload is set if the axis is one of that workload's options.
	workload string
	choices  []choice
	// fixedBy reports whether a flag overrides the axis, which then drops out of the matrix. It is nil
	// where there is no such flag.
	fixedBy func(*Overrides) bool
	at      Value
}

// A choice is one value of an axis. It acts as the flag of the same meaning would.
type choice struct {
	label string
	apply func(*Overrides)
}

// values reads the list of an axis, and adds the axis to a matrix.
func values[T any](dst *[]axis, a axis, item func(*T) Shape, choose func(T) choice) Shape {
	var list []T
	return List(&list, item).Then(func(v Value) error {
		if len(list) > MaxCells {
			return errTooManyCells
		}
		for _, value := range list {
			a.choices = append(a.choices, choose(value))
		}
		a.at = v
		*dst = append(*dst, a)
		return nil
	})
}

var errTooManyCells = fmt.Errorf("this takes the matrix past the limit of %d cells", MaxCells)

// setting is an axis over one field of [Overrides].
func setting[T comparable](dst *[]axis, name string, field func(*Overrides) *T, item func(*T) Shape) Field {
	var unset T
	a := axis{name: name, fixedBy: func(o *Overrides) bool { return *field(o) != unset }}
	if name == "iterations" || name == "duration" {
		a.fixedBy = func(o *Overrides) bool { return o.Iterations > 0 || o.Duration > 0 }
	}
	return Key(name, "Values for "+name+".", values(dst, a, item, func(value T) choice {
		return choice{fmt.Sprint(value), func(o *Overrides) { *field(o) = value }}
	}))
}

func matrixShape(dst *[]axis) Shape {
	return Object(
		setting(
			dst,
			"threads",
			func(o *Overrides) *int { return &o.Threads },
			func(n *int) Shape { return Int(n, 1, plan.MaxThreads) },
		),
		setting(
			dst,
			"streams",
			func(o *Overrides) *int { return &o.Streams },
			func(n *int) Shape { return Int(n, 1, plan.MaxStreams) },
		),
		setting(
			dst,
			"elements",
			func(o *Overrides) *uint64 { return &o.Elements },
			func(n *uint64) Shape { return Int(n, 1, plan.MaxElements) },
		),
		setting(
			dst,
			"iterations",
			func(o *Overrides) *uint64 { return &o.Iterations },
			func(n *uint64) Shape { return Int(n, 1, MaxIterations) },
		),
		setting(dst, "duration", func(o *Overrides) *time.Duration { return &o.Duration }, Duration),
		setting(dst, "pulse", func(o *Overrides) *time.Duration { return &o.Pulse }, Duration),
		Key("workloads", "Mixes: each a name, or a list of names.", mixAxis(dst)),
		Key("priorities", "Each a priority, or a list of them to deal to the streams.", prioritiesAxis(dst)),
		Key(
			"options",
			"Values for options, each under WORKLOAD.NAME.",
			Map(func(key Value) Shape { return optionAxis(dst, key) }),
		),
		Key("env", "Values for environment variables. With null, the matrix does not set the variable.",
			Map(func(name Value) Shape { return envAxis(dst, name) })),
	)
}

func mixAxis(dst *[]axis) Shape {
	a := axis{name: "workloads", fixedBy: func(o *Overrides) bool { return o.Workloads != nil }}
	item := func(names *[]string) Shape {
		list := List(names, Text).Then(func(Value) (err error) {
			*names, err = workloadNames(*names)
			return err
		})
		return Shape{read: list.read, schema: func() object { return oneOrMore(namesSchema()) }}
	}
	return values(dst, a, item, func(names []string) choice {
		return choice{strings.Join(names, ","), func(o *Overrides) { o.Workloads = names }}
	})
}

func prioritiesAxis(dst *[]axis) Shape {
	a := axis{name: "priorities"}
	return values(dst, a, prioritiesShape, func(list []int) choice {
		label := strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ",")
		return choice{label, func(o *Overrides) { o.Priorities = list }}
	})
}

func optionAxis(dst *[]axis, key Value) Shape {
	name := canonical(key.Text())
	workload, option, qualified := strings.Cut(name, ".")
	a := axis{name: name, workload: workload, fixedBy: func(o *Overrides) bool {
		return slices.ContainsFunc(o.Options, func(flag string) bool {
			given, _, _ := strings.Cut(flag, "=")
			return canonical(given) == name || canonical(given) == option
		})
	}}
	list := values(
		dst,
		a,
		func(value *string) Shape { return optionShape(workload, option, value) },
		func(value string) choice {
			return choice{value, func(o *Overrides) { o.Options = append(slices.Clip(o.Options), name+"="+value) }}
		},
	)
	return Shape{schema: list.schema, read: func(v Value) error {
		if !qualified {
			return key.Errorf("write %s as WORKLOAD.NAME", quote(key.Text()))
		}
		if err := checkOptionName(workload, option); err != nil {
			return key.locate(err)
		}
		if slices.ContainsFunc(*dst, func(other axis) bool { return other.name == name }) {
			return key.Errorf("%s is in the matrix twice; remove one", name)
		}
		return list.read(v)
	}}
}

func envAxis(dst *[]axis, name Value) Shape {
	a := axis{name: name.Text(), env: true}
	item := func(value **string) Shape {
		var text string
		return orNothing(envValueShape(name, &text).Then(func(Value) error {
			*value = &text
			return nil
		}))
	}
	return values(dst, a, item, func(value *string) choice {
		if value == nil {
			return choice{NotSet, func(*Overrides) {}}
		}
		return choice{
			cmp.Or(*value, `""`),
			func(o *Overrides) { o.Env = merged(o.Env, map[string]string{name.Text(): *value}) },
		}
	})
}

func (s *Scenario) varies(name string) bool {
	return slices.ContainsFunc(s.axes, func(a axis) bool { return a.name == name && !a.env })
}

// maxAxes bounds the keys of a matrix, which the limit on cells does not, as a key may have one value.
const maxAxes = 64

func (s *Scenario) checkMatrix() error {
	cells := 1
	for i, a := range s.axes {
		if i == maxAxes {
			return a.at.Errorf("this takes the matrix past the limit of %d keys", maxAxes)
		}
		cells *= len(a.choices)
		if cells > MaxCells {
			return a.at.locate(errTooManyCells)
		}
		if _, set := s.base.Env[a.name]; set && a.env {
			return a.at.Errorf("the variable is also set under env; keep one of the two")
		}
	}
	return each(s.axes, func(a axis) error {
		if a.workload != "" && !s.everRuns(a.workload) {
			return a.at.Errorf("no cell runs %s; add it to the workloads", a.workload)
		}
		return nil
	})
}

// runs reports whether a workload is in the mix, given the overrides.
func (s *Scenario) runs(workload string, o *Overrides) bool {
	if o.Workloads != nil {
		names, _ := workloadNames(o.Workloads) // Making the plan reports a bad name.
		return slices.Contains(names, workload)
	}
	return slices.ContainsFunc(s.base.Phases, func(p plan.Phase) bool { return uses(p.Workloads, workload) })
}

func (s *Scenario) everRuns(workload string) bool {
	for _, a := range s.axes {
		if a.name == "workloads" && !a.env {
			return slices.ContainsFunc(a.choices, func(c choice) bool {
				var o Overrides
				c.apply(&o)
				return s.runs(workload, &o)
			})
		}
	}
	return s.runs(workload, &Overrides{})
}

// Cells returns every combination of the matrix's values, with the last key changing fastest. It returns
// none if the scenario has no matrix. A key that a flag overrides drops out, and so does an option from the
// cells that do not run its workload.
func (s *Scenario) Cells(o Overrides) ([]Cell, error) {
	if len(s.axes) == 0 {
		return nil, nil
	}
	// Options go last, as they depend on the mix.
	axes := slices.DeleteFunc(slices.Clone(s.axes), func(a axis) bool { return a.fixedBy != nil && a.fixedBy(&o) })
	slices.SortStableFunc(axes, func(a, b axis) int { return min(len(a.workload), 1) - min(len(b.workload), 1) })

	var cells []Cell
	var expand func(axes []axis, o Overrides, settings []Setting) error
	expand = func(axes []axis, o Overrides, settings []Setting) error {
		if len(axes) == 0 {
			p, err := s.apply(o)
			cells = append(cells, Cell{settings, p})
			return err
		}
		a := axes[0]
		if a.workload != "" && !s.runs(a.workload, &o) {
			return expand(axes[1:], o, settings)
		}
		for _, c := range a.choices {
			chosen := o
			c.apply(&chosen)
			if err := expand(
				axes[1:],
				chosen,
				append(slices.Clip(settings), Setting{a.name, clip(c.label, 100)}),
			); err != nil {
				return err
			}
		}
		return nil
	}
	if err := expand(axes, o, nil); err != nil {
		return nil, err
	}
	return cells, nil
}
