package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"hipstress/stress/output"
	"hipstress/stress/render"
	"hipstress/stress/report"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "render a saved run again", ArgsUsage: "RUN.json",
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
		return errors.New(
			"report takes one file that a run saved with --json, or - for standard input; compare takes several",
		)
	}
	path := c.Args().First()
	r, err := readSaved(path)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	set := output.Set{Inputs: []string{path}}
	outputs, err := openFormats(c, &set, reportFormats)
	if err != nil {
		return err
	}
	if err := errors.Join(
		saveFormats(outputs, r),
		render.WriteText(set.Text(), r),
	); err != nil ||
		!c.Bool("exit-code") {
		return cannotTest(err)
	}
	return exit(r.Verdict)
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
