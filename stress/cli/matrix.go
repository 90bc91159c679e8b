package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"hipstress/stress/matrix"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
	"hipstress/stress/supervise"
)

var _ = registerFeature(feature{
	flags: []cli.Flag{textFlag("cell", "run only cell `N` of the scenario's matrix")},
	start: startMatrix,
})

func startMatrix(s *session) error {
	cells, err := s.scenario.Cells(s.overrides)
	switch {
	case err != nil:
		return err
	case cells == nil && s.IsSet("cell"):
		return fmt.Errorf("--cell: %s has no matrix", s.scenario.Name)
	case s.IsSet("cell"):
		var number int
		if err := scenario.Int(&number, 1, len(cells)).ReadFlag("cell", s.String("cell")); err != nil {
			return err
		}
		s.plan = cellPlan(s.plan, &cells[number-1])
		return nil
	case len(cells) < 2:
		return nil // The plan is that of the only cell.
	case s.IsSet("ledger"):
		return errors.New("--ledger records one run, and a matrix has many; choose one with --cell N")
	case s.plan.SingleProcess:
		return errors.New(
			"each cell of a matrix needs a fresh process, which --single-process or a tracer rules out; choose one with --cell N",
		)
	}
	// The features that start after this one present the run, and so are to see all of it.
	runCell := s.execute
	perCell := len(s.options.Observers)
	s.execute = func(ctx context.Context, p plan.Plan, options supervise.Options) (*report.Report, error) {
		runs := make([]matrix.Cell, len(cells))
		for i := range cells {
			runs[i] = matrixCell(p, &cells[i], fmt.Sprint(options.Replay, " --cell ", i+1))
		}
		onlookers := options.Observers[perCell:]
		options.Observers = options.Observers[:perCell]
		return matrix.Run(ctx, runs, options, runCell, onlookers...)
	}
	return nil
}

// cellPlan takes from the cell what a matrix can vary, and from p what the other flags have set.
func cellPlan(p plan.Plan, c *scenario.Cell) plan.Plan {
	p.Phases = c.Plan.Phases
	p.Env = c.Plan.Env
	p.Deadline = c.Plan.Deadline
	return p
}

func matrixCell(p plan.Plan, c *scenario.Cell, replay string) matrix.Cell {
	cell := matrix.Cell{Settings: map[string]string{}, Replay: replay, Plan: cellPlan(p, c)}
	var words []string
	for _, setting := range c.Settings {
		cell.Settings[setting.Name] = setting.Value
		words = append(words, setting.Name+"="+setting.Value)
	}
	cell.Name = strings.Join(words, " ")
	return cell
}
