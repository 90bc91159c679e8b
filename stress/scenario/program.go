package scenario

import (
	"errors"
	"fmt"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

// programShape reads a stream program, and refuses one whose results cannot be predicted.
func programShape(p *plan.Plan) Shape {
	var lines []Line
	return Lines(&lines).Then(func(v Value) error {
		texts := make([]string, len(lines))
		for i, l := range lines {
			texts[i] = l.Text
		}
		locate := func(number int, message string) error {
			for _, l := range lines {
				if l.Number == number {
					return l.Errorf("%s", message)
				}
			}
			return v.Errorf("%s", message)
		}
		parsed, err := program.ParseLines(texts, func(i int) int { return lines[i].Number })
		if e, ok := errors.AsType[*program.Error](err); ok {
			return locate(e.Line, e.Message)
		}
		_, err = oracle.Predict(parsed)
		if r, ok := errors.AsType[*oracle.Refusal](err); ok && r.Op != nil {
			return locate(r.Op.Line, r.Message)
		} else if err != nil {
			return err
		}
		p.Job = plan.JobProgram
		p.Program = &plan.Program{Program: parsed}
		return nil
	})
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
