package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"hipstress/stress/render"
	"hipstress/stress/report"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name:      "report",
		Usage:     "render a saved run again",
		ArgsUsage: "RUN.json",
		Flags: append(formatFlags(reportFormats),
			boolFlag("exit-code", "exit with the saved run's code, in place of 0"),
			boolFlag("schema", "print the JSON Schema of reports")),
		Action: renderSaved,
	}
})

func renderSaved(c *cli.Context) error {
	if c.Bool("schema") {
		if err := noArguments(c); err != nil {
			return err
		}
		_, err := io.WriteString(os.Stdout, report.Schema)
		return cannotTest(err)
	}
	if c.NArg() != 1 {
		return errors.New("report takes one file that a run saved with --json, or - for standard input; " +
			"compare takes several")
	}
	path := c.Args().First()
	input := path
	if path == "-" {
		input = "/dev/stdin"
	}
	out, err := openOutputs(c, newOutputSet(c, input), reportFormats, render.WriteText)
	if err != nil {
		return err
	}
	// The report is read before any file changes, since a pipe may be bringing it from one of them.
	saved, readErr := readSaved(path)
	if named, ok := errors.AsType[*fs.PathError](readErr); ok {
		readErr = named.Err
	}
	delivered, err := judge(out, reportWithError, func() (*report.Report, error) {
		if readErr != nil {
			return nil, fmt.Errorf("%s: %w", path, readErr)
		}
		return saved, nil
	})
	switch {
	case err != nil:
		return err
	case c.Bool("exit-code"):
		return exit(delivered.Verdict)
	case delivered != saved:
		return exit(report.Error) // An output was lost.
	}
	return nil
}

func reportWithError(r *report.Report, err error) *report.Report {
	cause := report.CauseOutput
	if r == nil {
		cause = report.CauseUsage
	}
	amended := *cmp.Or(r, &report.Report{Version: version})
	amended.Verdict = notPassed(amended.Verdict)
	amended.Findings = slices.Clone(amended.Findings)
	amended.Add(report.Untested(report.Nowhere, cause, "%v", err))
	return &amended
}

func readSaved(path string) (*report.Report, error) {
	if path == "-" {
		return report.Read(os.Stdin)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return report.Read(f)
}
