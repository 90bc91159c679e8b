package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/render/output"
	"hipstress/stress/report"
	"hipstress/stress/trace/ledger"
	"hipstress/stress/trace/marker"
)

// This file is what the run command does for tracers.

// Nsight Compute replays each kernel for up to seconds, and lets one thread launch dozens while another waits.
const ncuTimeout = 10 * time.Minute

// suitTracer changes a plan to suit an attached tracer, and returns a note on each change.
func suitTracer(c *cli.Context, p *plan.Plan) []report.Finding {
	tracer := marker.Detect().Name
	var notes []report.Finding
	if tracer == marker.Ncu && !c.IsSet("timeout") {
		p.Timeout = max(p.Timeout, ncuTimeout)
		notes = append(notes, report.Note("took --timeout to be %v, because %s is attached", p.Timeout, tracer))
	}
	// A tracer would follow the workers too, and several processes would write to its one file.
	if tracer != "" && !c.IsSet("single-process") {
		p.SingleProcess = true
		notes = append(notes, report.Note("ran as a single process, because %s is attached", tracer))
	}
	return notes
}

func ledgerFlag() cli.Flag {
	return &cli.StringFlag{
		Name:      "ledger",
		Usage:     "record every runtime call in `FILE`, for check-trace",
		TakesFile: true,
	}
}

// ledgerOutput is the place where a run's ledger goes.
type ledgerOutput struct {
	target *output.Target
	// path is the file that the workers write.
	path string
	// spool holds the ledger for a pipe until the run has ended, since workers map the ledger into memory.
	spool *os.File
}

// openLedgerOutput adds the ledger to a run's outputs. It changes no file of the user's.
func openLedgerOutput(set *output.Set, name string) (*ledgerOutput, error) {
	target, err := set.Add("ledger", name, output.Ledger)
	if err != nil {
		return nil, err
	}
	if target.IsFile() {
		return &ledgerOutput{target: target, path: target.Path()}, nil
	}
	if display.IsTerminal(target.Stream()) {
		return nil, errors.New("--ledger: a ledger is binary; " +
			"give a file or a pipe, and read it with `hipstress ledger FILE`")
	}
	spool, err := os.CreateTemp("", "hipstress-*.ledger")
	if err != nil {
		return nil, fmt.Errorf("--ledger: %w", err)
	}
	_ = os.Remove(spool.Name()) // A file without a name is never left behind.
	return &ledgerOutput{
		target: target,
		path:   fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), spool.Fd()),
		spool:  spool,
	}, nil
}

// begin starts an empty ledger. An earlier one is replaced and not truncated, which would crash a run that has
// it mapped.
func (l *ledgerOutput) begin() error {
	if l.spool == nil {
		return l.target.Write(ledger.Empty())
	}
	_, err := l.spool.WriteAt(ledger.Empty(), 0)
	return err
}

// deliver sends a spooled ledger to its pipe. Only the first call has an effect.
func (l *ledgerOutput) deliver() error {
	spool := l.spool
	if spool == nil {
		return nil
	}
	l.spool = nil
	_, err := io.Copy(l.target.Stream(), spool)
	if err := errors.Join(err, spool.Close()); err != nil {
		return fmt.Errorf("--ledger: %w", err)
	}
	return nil
}
