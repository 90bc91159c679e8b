package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/plan"
)

// Limits on a matrix. The one on cells does not bound the keys, as a key may have one value.
const (
	MaxCells = 1024
	maxAxes  = 64
)

var errTooManyCells = fmt.Errorf("this takes the matrix past the limit of %d cells", MaxCells)

// NotSet is the [Setting.Value] of a variable that a cell leaves as it would be without the matrix.
const NotSet = "(not set)"

// An axis is one key of a matrix.
type axis struct {
	name string
	// env is set if the name is that of an environment variable.
	env bool
	// workload is set if the axis is one of that workload's options.
	workload string
	choices  []choice
	// fixedBy reports whether a flag overrides the axis, which then drops out of the matrix.
	fixedBy func(flags *changes) bool
	at      Value
	// param is set if the key is one of a program's params.
	param bool
}

// A choice is one value of an axis. It acts as the flag of the same meaning would.
type choice struct {
	label string
	changes
}

// axisShape reads the list of an axis, each of whose values has the shape of item, and adds the axis to a matrix.
func axisShape(matrix *[]axis, a axis, item func(*choice) Shape) Shape {
	return List(&a.choices, item).Then(func(v Value) error {
		if len(a.choices) > MaxCells {
			return errTooManyCells
		}
		a.at = v
		*matrix = append(*matrix, a)
		return nil
	})
}

func matrixShape(matrix *[]axis) Shape {
	var fields []Field
	for _, s := range phaseSettings {
		if s.axis {
			fields = append(fields, Key(s.name, "Values for "+s.name+".", settingAxis(matrix, s)))
		}
	}
	fields = append(fields,
		Key("workloads", "Mixes: each a name, or a list of names.", workloadsAxis(matrix)),
		Key("options", "Values for options, each under WORKLOAD.NAME.",
			Map(func(key Value) Shape { return optionAxis(matrix, key) })),
		Key("env", "Values for environment variables. With null, the matrix does not set the variable.",
			Map(func(name Value) Shape { return envAxis(matrix, name) })),
	)
	return Object(fields...)
}

func settingAxis(matrix *[]axis, s *setting[plan.Phase]) Shape {
	a := axis{name: s.name, fixedBy: func(flags *changes) bool { return flags.phase.replaces(s) }}
	return axisShape(matrix, a, func(c *choice) Shape {
		return c.phase.shape(s).Then(func(Value) error {
			// A list such as [-1 0] is labelled -1,0.
			printed := fmt.Sprint(s.value.get(&c.phase.values))
			c.label = strings.ReplaceAll(strings.Trim(printed, "[]"), " ", ",")
			return nil
		})
	})
}

func workloadsAxis(matrix *[]axis) Shape {
	a := axis{name: "workloads", fixedBy: func(flags *changes) bool { return flags.workloads != nil }}
	return axisShape(matrix, a, func(c *choice) Shape {
		var written []string
		shape := List(&written, Text).Then(func(Value) (err error) {
			c.workloads, err = workloadNames(written)
			c.label = strings.Join(c.workloads, ",")
			return err
		})
		shape.schema = func() object { return oneOrMore(namesSchema()) }
		return shape
	})
}

func optionAxis(matrix *[]axis, key Value) Shape {
	name := canonical(key.Text())
	workload, option, qualified := strings.Cut(name, ".")
	setsOption := func(o optionChange) bool { return o.key == name || o.key == option }
	a := axis{name: name, workload: workload}
	a.fixedBy = func(flags *changes) bool { return slices.ContainsFunc(flags.options, setsOption) }
	list := axisShape(matrix, a, func(c *choice) Shape {
		return optionShape(workload, option, &c.label).Then(func(Value) error {
			c.options = []optionChange{{key: name, value: c.label, flag: "the matrix's " + name}}
			return nil
		})
	})
	return Shape{schema: list.schema, read: func(v Value) error {
		if !qualified {
			return key.Errorf("write %s as WORKLOAD.NAME", quote(key.Text()))
		}
		if err := checkOptionName(workload, option); err != nil {
			return key.locate(err)
		}
		if slices.ContainsFunc(*matrix, func(other axis) bool { return other.name == name }) {
			return key.Errorf("%s is in the matrix twice; remove one", name)
		}
		return list.read(v)
	}}
}

func envAxis(matrix *[]axis, name Value) Shape {
	a := axis{name: name.Text(), env: true, fixedBy: func(*changes) bool { return false }}
	return axisShape(matrix, a, func(c *choice) Shape {
		c.label = NotSet
		var value string
		return orNothing(envValueShape(name, &value).Then(func(Value) error {
			c.label = cmp.Or(value, `""`)
			c.env = map[string]string{name.Text(): value}
			return nil
		}))
	})
}

// mixAxis returns the axis that varies the workloads, if there is one.
func (s *Scenario) mixAxis() *axis {
	for i, a := range s.axes {
		if a.name == "workloads" && !a.env {
			return &s.axes[i]
		}
	}
	return nil
}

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
		if a.workload != "" && !s.anyCellRuns(a.workload) {
			return a.at.Errorf("no cell runs %s; add it to the workloads", a.workload)
		}
		return nil
	})
}

// runs reports whether a workload is in the mix after the changes.
func (s *Scenario) runs(workload string, c *changes) bool {
	if c.workloads != nil {
		return slices.Contains(c.workloads, workload)
	}
	return anyPhaseRuns(s.base.Phases, workload)
}

func (s *Scenario) anyCellRuns(workload string) bool {
	mixes := s.mixAxis()
	if mixes == nil {
		return s.runs(workload, &changes{})
	}
	return slices.ContainsFunc(mixes.choices, func(c choice) bool { return s.runs(workload, &c.changes) })
}
