package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"hipstress/stress/render"
	"hipstress/stress/render/live"
	"hipstress/stress/render/output"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
)

// format is one form in which a result of type T can be saved.
type format[T any] struct {
	flag  string
	what  string
	kind  output.Kind
	write func(io.Writer, T) error
}

var reportFormats = []format[*report.Report]{
	{"json", "the report as JSON", output.RunJSON, report.WriteJSON},
	{"html", "the report as one HTML page", output.HTML, render.WriteHTML},
	{"junit", "the report as JUnit XML", output.JUnit, render.WriteJUnit},
	{"prometheus", "metrics for node_exporter", output.Prometheus, render.WritePrometheus},
	{"summary", "the verdict and its reason, on one line,", output.Summary, render.WriteSummary},
}

// formatFlags returns a flag for each format.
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

// outputFlags are the flags that [openRunOutputs] reads.
func outputFlags(formats []format[*report.Report]) []cli.Flag {
	return append(formatFlags(formats), boolFlag("quiet", "show no progress"))
}

// newOutputSet returns an empty set of outputs for a command that reads the given files and folders.
func newOutputSet(c *cli.Context, inputs ...string) *output.Set {
	return &output.Set{Inputs: inputs, IsArgument: func(word string) bool {
		return scenario.IsBuiltin(word) || c.App.Command(word) != nil
	}}
}

// outputs is where a command's result goes: the places that its flags name, and the text for people.
type outputs[T any] struct {
	*output.Set
	// writeText writes the text for people.
	writeText func(io.Writer, T) error

	recorder  output.Recorder[T]
	textShown bool
}

// openOutputs adds to a set the path of each format whose flag was given. It changes no file. An error is bad usage.
func openOutputs[T any](
	c *cli.Context, set *output.Set, formats []format[T], writeText func(io.Writer, T) error,
) (*outputs[T], error) {
	out := &outputs[T]{Set: set, writeText: writeText}
	for _, f := range formats {
		if !c.IsSet(f.flag) {
			continue
		}
		target, err := set.Add(f.flag, c.String(f.flag), f.kind)
		if err != nil {
			return nil, err
		}
		out.recorder.Add(target, f.write)
	}
	return out, nil
}

// Deliver writes a finished result, which it never changes: to the files, then the streams, then as text. It returns
// at the first output that is lost. The caller then records the loss in a new result and delivers that, until there is
// no error. Each output is lost at most once, so this ends.
func (out *outputs[T]) Deliver(result T) error {
	lost := out.recorder.Deliver(result)
	if lost == nil && !out.textShown {
		out.textShown = true
		lost = out.writeText(out.Text(), result)
	}
	if lost != nil {
		fmt.Fprintln(os.Stderr, "hipstress:", lost) // The text may be lost too, or go to a file that nobody reads.
	}
	return lost
}

// Abandon ends a command that has begun, and has no result but the reason why. Only the files get that.
func (out *outputs[T]) Abandon(reason T) {
	_ = out.recorder.SaveFiles(reason) // A file that is lost keeps no verdict, and the command fails in any case.
}

// runOutputs is the outputs of a command that runs a plan. They follow the run as it goes on.
type runOutputs struct {
	*outputs[*report.Report]
	// quiet turns the live view off. It starts as --quiet says.
	quiet bool
	// ledger is nil unless the run records one.
	ledger *ledgerOutput

	view  *live.View
	began time.Time
	// known counts the devices and faults at the last call of Progress.
	known int
}

// openRunOutputs checks the paths of a run's outputs against each other and the run's input files.
func openRunOutputs(c *cli.Context, formats []format[*report.Report], inputs ...string) (*runOutputs, error) {
	out, err := openOutputs(c, newOutputSet(c, inputs...), formats, render.WriteText)
	if err != nil {
		return nil, err
	}
	return &runOutputs{outputs: out, quiet: c.Bool("quiet")}, nil
}

// Begin replaces any earlier verdict in the files with r, as incomplete. Nothing may run after an error.
func (out *runOutputs) Begin(r *report.Report) error {
	if err := out.recorder.Begin(r.Unfinished()); err != nil {
		return err
	}
	if out.ledger != nil {
		if err := out.ledger.begin(); err != nil {
			return err
		}
	}
	out.began = time.Now()
	out.view = live.New(os.Stderr, out.quiet)
	return nil
}

// Progress shows a run that has begun, and saves it as incomplete in the files that are due. It never waits.
func (out *runOutputs) Progress(r *report.Report) {
	// A new device or fault is saved at once, since the machine may be about to stop.
	if known := len(r.Devices) + len(r.Faults); known != out.known {
		out.known = known
		out.recorder.Hurry()
	}
	now := time.Since(out.began).Seconds()
	if err := out.recorder.Refresh(r.Unfinished, now); err != nil {
		out.view.Say("warning: " + err.Error())
	}
	out.view.Update(r, now)
}

// Deliver takes the progress off the screen, sends the ledger, and then is [outputs.Deliver].
func (out *runOutputs) Deliver(r *report.Report) error {
	out.closeView()
	if out.ledger != nil {
		if err := out.ledger.deliver(); err != nil {
			return err
		}
	}
	return out.outputs.Deliver(r)
}

// Abandon takes the progress off the screen, and then is [outputs.Abandon].
func (out *runOutputs) Abandon(r *report.Report) {
	out.closeView()
	out.outputs.Abandon(r)
}

func (out *runOutputs) closeView() {
	if out.view != nil {
		out.view.Close()
		out.view = nil
	}
}
