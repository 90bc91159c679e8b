package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"hipstress/stress/live"
	"hipstress/stress/output"
	"hipstress/stress/plan"
	"hipstress/stress/render"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// format is one form in which a result of type T can be saved.
type format[T any] struct {
	flag, what string
	write      func(io.Writer, T) error
}

var reportFormats = []format[*report.Report]{
	{"json", "the report as JSON", report.WriteJSON},
	{"html", "the report as one HTML page", render.WriteHTML},
	{"junit", "the report as JUnit XML", render.WriteJUnit},
	{"prometheus", "metrics for node_exporter", render.WritePrometheus},
	{"summary", "the verdict and its reason, on one line,", render.WriteSummary},
}

func formatFlags[T any](formats []format[T]) []cli.Flag {
	var flags []cli.Flag
	for i, f := range formats {
		usage := "write " + f.what + " to `FILE`"
		if i == 0 {
			usage += "; in every output, - is standard output, and {host}, {job} and {time} are filled in"
		}
		flags = append(flags, &cli.StringFlag{Name: f.flag, Usage: usage, TakesFile: true})
	}
	return flags
}

// outputFlags are the flags that [startFormats] reads.
func outputFlags(formats []format[*report.Report]) []cli.Flag {
	return append(formatFlags(formats), boolFlag("quiet", "show no progress"))
}

// chosen is a format with the place that its flag names.
type chosen[T any] struct {
	format[T]
	target *output.Target
}

// openFormats checks the path of each format whose flag was given. An error is bad usage.
func openFormats[T any](c *cli.Context, set *output.Set, formats []format[T]) ([]chosen[T], error) {
	var all []chosen[T]
	for _, f := range formats {
		if c.IsSet(f.flag) {
			target, err := set.Add(f.flag, c.String(f.flag))
			if err != nil {
				return nil, err
			}
			all = append(all, chosen[T]{f, target})
		}
	}
	return all, nil
}

// saveFormats writes a finished result to every output that it can.
func saveFormats[T any](outputs []chosen[T], result T) error {
	var errs []error
	for _, o := range outputs {
		var buf bytes.Buffer
		err := o.write(&buf, result)
		if err == nil {
			err = o.target.Write(buf.Bytes())
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

var _ = registerFeature(feature{
	flags:  outputFlags(reportFormats),
	output: true,
	start:  startOutputs,
})

func startOutputs(s *session) error { return startFormats(s, reportFormats) }

// startFormats makes a session show its progress, and keep the chosen formats current until it ends.
func startFormats(s *session, formats []format[*report.Report]) error {
	outputs, err := openFormats(s.Context, &s.outputs, formats)
	if err != nil {
		return err
	}
	var recorder output.Recorder
	for _, o := range outputs {
		recorder.Add(o.target, o.write)
	}
	view := live.New(os.Stderr, s.Bool("quiet"))
	began := time.Now()
	s.options.Observers = append(s.options.Observers, supervise.Observer{Tick: func(sv *supervise.Supervisor) {
		now := time.Since(began).Seconds()
		if err := recorder.Refresh(sv.Report, now); err != nil {
			view.Say("warning: " + err.Error())
		}
		view.Update(sv.Report, now)
	}})
	execute := s.execute
	show := s.show
	s.execute = func(ctx context.Context, p plan.Plan, options supervise.Options) (*report.Report, error) {
		defer view.Close()
		opening := openingReport(&p, &options)
		if err := recorder.Begin(opening); err != nil {
			return nil, err
		}
		r, err := execute(ctx, p, options)
		if err != nil {
			recorder.Abandon(opening, err)
			return nil, err
		}
		r.Settings = opening.Settings
		return r, nil
	}
	s.show = func(r *report.Report) error {
		if err := recorder.Finish(r, func() error { return show(r) }); err != nil {
			fmt.Fprintln(os.Stderr, "hipstress:", err)
		}
		return nil // Finish has put any error in the verdict.
	}
	return nil
}

// openingReport is what is known of a run before any worker has started.
func openingReport(p *plan.Plan, options *supervise.Options) *report.Report {
	return &report.Report{
		Version: options.Version, Host: report.HostName(), Scenario: p.Scenario, Settings: report.SettingsOf(p),
		Seed: p.Seed, Replay: options.Replay, Started: time.Now(),
	}
}
