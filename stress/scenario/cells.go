package scenario

import (
	"slices"
	"strings"

	"hipstress/stress/plan"
)

// Cell is one combination of a matrix's values.
type Cell struct {
	// Settings name the combination, in the file's order.
	Settings []Setting
	Plan     plan.Plan
}

// Setting is the value that a cell has for one of the matrix's keys.
type Setting struct{ Name, Value string }

// SettingsText names a cell by its settings.
func SettingsText(settings []Setting) string {
	var words []string
	for _, setting := range settings {
		words = append(words, setting.Name+"="+setting.Value)
	}
	return strings.Join(words, " ")
}

// HasMatrix reports whether the file has a matrix, even one of a single cell.
func (s *Scenario) HasMatrix() bool { return len(s.axes) > 0 }

// Cells returns every combination of the matrix's values, with the last key changing fastest. A scenario without a
// matrix has one cell. A key that a flag overrides drops out, and so does an option from the cells that do not run
// its workload.
func (s *Scenario) Cells(o Overrides) ([]Cell, error) {
	flags, err := o.changes()
	if err != nil {
		return nil, err
	}
	base := s.base
	if err := Override(&base, o.Flags); err != nil {
		return nil, err
	}
	var cells []Cell
	for _, c := range s.combinations(&flags) {
		p, err := s.baseOf(&c, base)
		if err == nil {
			p, err = c.apply(p)
		}
		if err != nil {
			return nil, err
		}
		cells = append(cells, Cell{Settings: c.settings, Plan: p})
	}
	return cells, dealRates(cells)
}

// A combination is a cell before it has a plan.
type combination struct {
	changes
	settings []Setting
}

func (s *Scenario) combinations(flags *changes) []combination {
	all := []combination{{changes: *flags}}
	for _, a := range s.freeAxes(flags) {
		var longer []combination
		for _, c := range all {
			if a.workload != "" && !s.runs(a.workload, &c.changes) {
				longer = append(longer, c)
				continue
			}
			for _, chosen := range a.choices {
				longer = append(longer, combination{
					changes:  c.with(&chosen.changes),
					settings: append(slices.Clip(c.settings), Setting{Name: a.name, Value: clip(chosen.label, 100)}),
				})
			}
		}
		all = longer
	}
	return all
}

// freeAxes returns the axes that no flag overrides. Options go last, as they depend on the mix.
func (s *Scenario) freeAxes(flags *changes) []axis {
	var others, options []axis
	for _, a := range s.axes {
		switch {
		case a.fixedBy(flags):
		case a.workload != "":
			options = append(options, a)
		default:
			others = append(others, a)
		}
	}
	return append(others, options...)
}
