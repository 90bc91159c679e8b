package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/display"
	"hipstress/stress/job"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "devices", Usage: "list the visible devices",
		Flags: workerFlags("backend", "devices", "timeout"), Action: listDevices,
	}
})

func listDevices(c *cli.Context) error {
	p := plan.Plan{Job: plan.JobDevices}
	if err := errors.Join(noArguments(c), readWorkerFlags(c, &p)); err != nil {
		return err
	}
	work, err := job.New(&p)
	if err != nil {
		return err
	}
	ctx, options := supervised()
	r, err := supervise.Run(ctx, &p, work, options)
	if err != nil {
		return err
	}
	if lines := r.Errors(); len(lines) > 0 {
		return &exitError{r.Verdict, errors.New(lines[0])}
	}
	if r.Verdict != report.Pass {
		return &exitError{r.Verdict, errors.New(r.Summary())}
	}
	t := display.NewTable("", "index", "name", "arch", "units", "wave", "memory", "clusters", "PCI address", "UUID")
	for _, d := range r.Devices {
		clusters := "yes"
		if d.NoClusters != "" {
			clusters = "no"
		}
		t.Add(
			fmt.Sprint(d.Index),
			d.Name,
			d.Arch,
			fmt.Sprint(d.Units),
			fmt.Sprint(d.WarpSize),
			display.Bytes(d.MemoryBytes),
			clusters,
			d.PCI,
			d.UUID,
		)
	}
	out := display.NewPrinter(os.Stdout)
	out.Fields("", []display.Field{
		{Label: "backend", Value: r.Backend}, {Label: "library", Value: r.Library},
		{Label: "runtime", Value: r.RuntimeVersion}, {Label: "driver", Value: r.DriverVersion},
	})
	out.Blank()
	out.Rows("", t)
	for _, note := range r.Notes() {
		out.Blank()
		out.Linef(display.Plain, "%s", note)
	}
	return cannotTest(out.Flush())
}
