package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/display"
	"hipstress/stress/job/fuzz"
	"hipstress/stress/plan"
	"hipstress/stress/program/edit"
	"hipstress/stress/render/output"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
	"hipstress/stress/supervise"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name:      "shrink",
		Usage:     "make a failing program as small as it can be, and run it under the usual controls",
		ArgsUsage: "SCENARIO",
		Description: "Exit codes: 0 shrunk, 2 bad flags or a bad file, " +
			"3 the program does not fail or the device is wedged, 130 interrupted.",
		Flags: append([]cli.Flag{
			textFlag(
				"out",
				"save the result as `FILE`, or in it if it is a folder; - is standard output "+
					"(default: NAME.min.yaml beside the scenario)",
			),
			textFlag("timeout", "a call that takes `TIME` is a hang (default: the scenario's)"),
			listFlag("control", "also run the result with the variable `NAME=VALUE` set; may be repeated"),
			cellFlag(),
		}, labFlags()...),
		Action: runShrink,
	}
})

func runShrink(c *cli.Context) error {
	_, cells, err := loadProgram(c)
	if err != nil {
		return err
	}
	if len(cells) > 1 {
		return errSeveralCells(cells, "; a run says which cell fails")
	}
	p := cells[0].Plan
	ownControls := c.StringSlice("control")
	for _, setting := range ownControls {
		if name, _, found := strings.Cut(setting, "="); !found || name == "" {
			return fmt.Errorf("--control %q: write NAME=VALUE", setting)
		}
	}
	source, err := scenario.Source(c.Args().First())
	if err != nil {
		return err
	}
	if err := readWorkerFlags(c, &p); err != nil {
		return err
	}
	effort, err := readEffort(c)
	if err != nil {
		return err
	}
	set := newOutputSet(c, c.Args().First())
	path := shrunkPath(c.Args().First(), c.String("out"))
	target, err := set.Add("out", path, output.Finding)
	if err != nil {
		return err
	}
	ctx, options := supervised()
	options.Stderr = nil // What a runtime prints would come again for each of hundreds of trials.
	lab := &fuzz.Lab{
		Plan:    p,
		Version: version,
		Comment: fuzz.CommentsOf(source),
		Say:     progressLines(c),
		Trial: func(ctx context.Context, p *plan.Plan, job supervise.Job) (*report.Report, error) {
			return supervise.Trial(ctx, p, job, options)
		},
	}
	f := &fuzz.Finding{Program: p.Program.Program}
	lab.Say("shrinking %s with seed %d", display.Plural(f.Program.Len(), "operation"), lab.Plan.Seed)
	err = lab.Shrink(ctx, f, effort)
	if _, usage := errors.AsType[supervise.UsageError](err); usage {
		return err
	}
	if f.Fault.Title != "" {
		// The result is saved first, since a control run may be what wedges the device.
		data, saveErr := lab.Scenario(f, path)
		saveErr = cmp.Or(saveErr, target.Write(data))
		var controls display.Table
		if err == nil && ctx.Err() == nil {
			controls, err = lab.Controls(ctx, *f, ownControls)
		}
		printer := display.NewPrinter(cmp.Or(set.Text(), os.Stderr))
		err = errors.Join(err, saveErr, printShrunk(printer, f, lab.Replay(path), controls))
	}
	if ctx.Err() != nil {
		return exit(report.Interrupted)
	}
	return cannotTest(err)
}

func shrunkPath(scenario, out string) string {
	name := strings.TrimSuffix(scenario, filepath.Ext(scenario)) + ".min.yaml"
	if info, err := os.Stat(out); err == nil && info.IsDir() {
		return filepath.Join(out, filepath.Base(name))
	}
	if _, err := os.Stat(scenario); err != nil {
		name = filepath.Base(name) // The scenario is built in.
	}
	return cmp.Or(out, name)
}

func printShrunk(p *display.Printer, f *fuzz.Finding, replay string, controls display.Table) error {
	p.Linef(display.Bad, "%s", f.Fault.Heading())
	p.Fields("  ", []display.Field{
		{Label: "shows as", Value: f.Fault.Message},
		{Label: "shape", Value: edit.ShapeOf(f.Program).String()},
		{Label: "shrunk to", Value: f.Size()},
		{Label: "reproduces", Value: f.Reproduction()},
		{Label: "replay", Value: replay},
		{Label: "program", Value: f.Program.String()},
	})
	for _, detail := range f.Fault.Details {
		p.Linef(display.Plain, "  %s", detail)
	}
	p.Table(controls)
	return p.Flush()
}
