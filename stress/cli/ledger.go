package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"hipstress/stress/display"
	"hipstress/stress/ledger"
	"hipstress/stress/marker"
	"hipstress/stress/output"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/trace"
)

// Nsight Compute replays each kernel for up to seconds, and lets one thread launch dozens while another waits.
const ncuTimeout = 10 * time.Minute

var _ = registerFeature(feature{
	flags:  []cli.Flag{textFlag("ledger", "record every runtime call in `FILE`, for check-trace")},
	output: true,
	start: func(s *session) error {
		tracer := marker.Detect().Name
		note := func(what string) {
			s.after = append(
				s.after,
				func(r *report.Report) { r.Notes = append(r.Notes, what+", because "+tracer+" is attached") },
			)
		}
		if tracer == marker.Ncu && !s.IsSet("timeout") {
			s.plan.Timeout = max(s.plan.Timeout, ncuTimeout)
			note("took --timeout to be " + s.plan.Timeout.String())
		}
		// A tracer would follow the workers too, and several processes would write to its one file.
		if tracer != "" && !s.IsSet("single-process") {
			s.plan.SingleProcess = true
			note("ran as a single process")
		}
		if !s.IsSet("ledger") {
			return nil
		}
		return s.startLedger()
	},
})

func (s *session) startLedger() error {
	target, err := s.outputs.Add("ledger", s.String("ledger"), output.Ledger)
	if err != nil {
		return err
	}
	// The file is replaced and not truncated, which would crash a run that has it mapped.
	path := target.Path()
	begin := func() error { return target.Write(ledger.Empty()) }
	if stream := target.Stream(); stream != nil {
		if display.IsTerminal(stream) {
			return errors.New(
				"--ledger: a ledger is binary; give a file or a pipe, and read it with `hipstress ledger FILE`",
			)
		}
		// Workers map the ledger into memory, so a pipe gets it from a file. That has no name, so none is left behind.
		spool, err := os.CreateTemp("", "hipstress-*.ledger")
		if err != nil {
			return fmt.Errorf("--ledger: %w", err)
		}
		_ = os.Remove(spool.Name())
		path = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), spool.Fd())
		begin = func() error {
			_, err := spool.WriteAt(ledger.Empty(), 0)
			return err
		}
		s.after = append(s.after, func(r *report.Report) {
			_, err := io.Copy(stream, spool)
			if err = errors.Join(err, spool.Close()); err != nil {
				r.AddError(fmt.Errorf("--ledger: %w", err))
			}
		})
	}
	// An earlier ledger stays until every flag has been accepted.
	execute := s.execute
	s.execute = func(ctx context.Context, p plan.Plan, options supervise.Options) (*report.Report, error) {
		if err := begin(); err != nil {
			return nil, err
		}
		return execute(ctx, p, options)
	}
	s.plan.Ledger = path
	return nil
}

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "ledger", Usage: "print a ledger as JSON Lines", ArgsUsage: "FILE",
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return errors.New("ledger takes one file, which a run wrote with --ledger")
			}
			processes, err := readLedger(c.Args().First())
			if err != nil {
				return err
			}
			return cannotTest(ledger.Print(os.Stdout, processes))
		},
	}
})

func readLedger(path string) ([]*ledger.Process, error) {
	if path == "-" {
		path = "/dev/stdin"
	}
	f, err := trace.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	processes, err := ledger.Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return processes, nil
}
