package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"hipstress/stress/compare"
	"hipstress/stress/expect"
	"hipstress/stress/internal/display"
	"hipstress/stress/internal/quantity"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
)

var _ = registerCommand(func() *cli.Command {
	const margin = "put the rates and the power `PERCENT` below those of the good GPUs (default: %d%%)"
	return &cli.Command{
		Name:        "expect",
		Usage:       "print an acceptance sheet that the GPUs of good runs meet",
		ArgsUsage:   "RUN.json|FOLDER...",
		Description: "The sheet is an expect block. Add it to a scenario, or save it and give it with --expect.",
		Flags:       []cli.Flag{textFlag("margin", fmt.Sprintf(margin, expect.DefaultMarginPercent))},
		Action:      draftSheet,
	}
})

func draftSheet(c *cli.Context) error {
	percent := float64(expect.DefaultMarginPercent)
	err := readFlags(c, map[string]scenario.Shape{"margin": scenario.Number(&percent, quantity.Percent, 0, 90)})
	if err != nil {
		return err
	}
	inputs := compare.Load(c.Args().Slice())
	if len(inputs.Unreadable) > 0 {
		return fmt.Errorf("%s: %s", inputs.Unreadable[0].File, inputs.Unreadable[0].Message)
	}
	if len(inputs.Runs) == 0 {
		return errors.New("expect takes files that runs saved with --json, or folders of them")
	}
	var runs []*report.Report
	for _, run := range inputs.Runs {
		runs = append(runs, run.Report)
		if run.Verdict != report.Pass {
			fmt.Fprintf(os.Stderr, "hipstress: left out %s: %s\n", display.Line(run.File), run.Summary())
		}
	}
	sheet, err := expect.Draft(runs, percent/100)
	if err != nil {
		return err
	}
	_, err = os.Stdout.WriteString(sheet)
	return cannotTest(err)
}
