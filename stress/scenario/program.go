package scenario

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// programShape reads a stream program, and refuses one whose results cannot be predicted.
func programShape(s *Scenario) Shape {
	var lines []Line
	return Lines(&lines).Then(func(v Value) error {
		texts := make([]string, len(lines))
		for i, l := range lines {
			texts[i] = l.Text
		}
		s.programWith = func(params map[string]string) (*program.Program, error) {
			parsed, mistakes := checkedProgram(texts, func(i int) int { return lines[i].Number }, params)
			return parsed, locateMistakes(v, lines, mistakes)
		}
		parsed, err := s.programWith(nil)
		if err != nil {
			return err
		}
		s.base.Job = plan.JobProgram
		s.base.Program = &plan.Program{Program: parsed}
		s.sweep(v, parsed.Params)
		return nil
	})
}

// sweep makes each param that has several values a key of the matrix.
func (s *Scenario) sweep(at Value, params []program.Param) {
	for _, param := range params {
		a := axis{name: "$" + param.Name, at: at, param: true, fixedBy: func(*changes) bool { return false }}
		for _, value := range param.Values {
			set := changes{params: map[string]string{param.Name: value}}
			a.choices = append(a.choices, choice{label: value, changes: set})
		}
		if len(a.choices) > 1 {
			s.axes = append(s.axes, a)
		}
	}
}

// baseOf returns the plan that a cell starts from, which has the program with the cell's params.
func (s *Scenario) baseOf(c *combination, base plan.Plan) (plan.Plan, error) {
	if c.params == nil {
		return base, nil
	}
	parsed, err := s.programWith(c.params)
	if err != nil {
		return base, fmt.Errorf("%w\n(with %s)", err, SettingsText(c.settings))
	}
	base.Program = &plan.Program{Program: parsed}
	return base, nil
}

// checkedProgram parses a program and has the oracle check it. A mistake of the whole program has no line.
func checkedProgram(
	texts []string,
	number func(int) int,
	params map[string]string,
) (*program.Program, program.Mistakes) {
	parsed, err := program.ParseLines(texts, number, params)
	if mistakes, ok := errors.AsType[program.Mistakes](err); ok {
		return nil, mistakes
	}
	_, err = oracle.Predict(parsed)
	refusals, _ := errors.AsType[oracle.Refusals](err)
	var mistakes program.Mistakes
	for _, r := range refusals.Shown() {
		mistake := program.Mistake{Message: r.Message}
		if r.Op != nil {
			mistake.Line = r.Op.Line
		}
		mistakes = append(mistakes, mistake)
	}
	return parsed, mistakes
}

func locateMistakes(v Value, lines []Line, mistakes program.Mistakes) error {
	var located []error
	for _, m := range mistakes {
		if i := slices.IndexFunc(lines, func(l Line) bool { return l.Number == m.Line }); i >= 0 {
			located = append(located, lines[i].Errorf("%s", m.Message))
		} else {
			located = append(located, v.Errorf("%s", m.Message))
		}
	}
	return errors.Join(located...)
}

// repeatProgram applies --iterations and --duration to a program. It leaves the scenario's own as it is.
func repeatProgram(p *plan.Plan, iterations uint64, duration time.Duration) error {
	repeated := *p.Program.Program
	switch {
	case iterations > program.MaxRounds:
		return fmt.Errorf("--iterations: a program runs at most %d rounds", program.MaxRounds)
	case iterations > 0:
		repeated.Rounds = int(iterations)
	case duration > 0:
		repeated.Rounds = program.MaxRounds
	}
	p.Program = &plan.Program{Program: &repeated, Duration: duration}
	return nil
}
