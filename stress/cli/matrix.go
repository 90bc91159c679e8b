package cli

import (
	"context"
	"errors"

	"hipstress/stress/matrix"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

var _ = registerFeature(feature{
	start: startMatrix,
})

func startMatrix(s *session) error {
	switch {
	case s.plan.Job != plan.JobMatrix:
		return nil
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
		onlookers := options.Observers[perCell:]
		options.Observers = options.Observers[:perCell]
		return matrix.Run(ctx, p.Cells, options, runCell, onlookers...)
	}
	return nil
}
