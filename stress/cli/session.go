package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"hipstress/stress/output"
	"hipstress/stress/plan"
	"hipstress/stress/render"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// session is one use of a command that runs a plan and shows its report.
type session struct {
	*cli.Context
	// draining is cancelled by the first signal.
	draining context.Context
	plan     plan.Plan
	options  supervise.Options
	outputs  *output.Set
	// execute runs the plan.
	execute supervise.Runner
	// after is called in order with the finished report, and then show. Each may still change its verdict.
	after []func(*report.Report)
	show  func(*report.Report) error
}

func newSession(c *cli.Context, execute supervise.Runner) *session {
	s := &session{Context: c, execute: execute, outputs: newOutputSet(c)}
	s.draining, s.options = supervised()
	s.show = func(r *report.Report) error { return render.WriteText(s.text(), r) }
	s.options.Print = func(line string) { _, _ = fmt.Fprintln(s.text(), line) }
	return s
}

// text is where lines for people go.
func (s *session) text() io.Writer {
	if f := s.outputs.Text(); f != nil {
		return f
	}
	return os.Stderr
}

// finish runs the plan, shows the report, and returns what the command's action is to return.
func (s *session) finish() error {
	s.options.Replay = replayCommand(s.Context, s.plan.Seed)
	r, err := s.execute(s.draining, s.plan, s.options)
	if err != nil {
		return err
	}
	for _, f := range s.after {
		f(r)
	}
	if err := s.show(r); err != nil && r.Verdict == report.Pass {
		return cannotTest(err)
	}
	if s.plan.SingleProcess &&
		slices.ContainsFunc(r.Faults, func(f report.Fault) bool { return f.Kind == report.KindHang }) {
		// The thread that is stuck in the runtime may hold a lock that the runtime's exit handler wants.
		exitAfter(s.plan.Timeout, r.Verdict)
	}
	return exit(r.Verdict)
}
