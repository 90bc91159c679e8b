package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/hostlist"
	"hipstress/stress/pairing"
	"hipstress/stress/render/output"
	"hipstress/stress/report"
)

var pairsFormats = []format[*pairing.Result]{
	{"json", "the result as JSON", output.PairsJSON, pairing.WriteJSON},
	{"summary", "the verdict and its reason, on one line,", output.Summary, pairing.WriteSummary},
}

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name:      "pairs",
		Usage:     "find the bad nodes among many, by rounds of collectives between pairs",
		ArgsUsage: "-- COMMAND...",
		Description: "COMMAND runs one round. $" + pairing.RoundVariable + " names a folder with the file `pairs`, " +
			"which has two hosts on each line.\nEach pair has to run the collective workload, and each host to leave " +
			"HOST.json in that folder.\n" + exitCodes,
		Flags: append([]cli.Flag{
			textFlag("hosts", "test the nodes in `LIST`, such as gpu[01-16]"),
			textFlag("out", "keep each round's reports in `DIR`"),
			boolFlag("allow-emulated", "let the result be a pass when the nodes ran on the emulator"),
		}, formatFlags(pairsFormats)...),
		Action: searchPairs,
	}
})

func searchPairs(c *cli.Context) error {
	if c.NArg() == 0 || !c.IsSet("hosts") || c.String("out") == "" {
		return errors.New(
			"pairs needs nodes, a folder and a command: hipstress pairs --hosts LIST --out DIR -- COMMAND",
		)
	}
	hosts, err := hostlist.Parse(c.String("hosts"))
	if err != nil {
		return fmt.Errorf("--hosts: %w", err)
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(hosts))); len(distinct) < max(len(hosts), 2) {
		return errors.New("--hosts: expected two or more nodes, each named once")
	}
	out, err := openOutputs(c, newOutputSet(c), pairsFormats, pairing.WriteText)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	launcher := &pairing.Launcher{Folder: c.String("out"), Command: c.Args().Slice(), Log: os.Stderr}
	result, err := judge(out, pairsWithError, func() (*pairing.Result, error) {
		result, err := pairing.Search(hosts, launcher.Round(ctx))
		switch {
		case ctx.Err() != nil:
			return nil, &exitError{verdict: report.Interrupted, cause: errors.New("a signal stopped the search")}
		case err != nil:
			return nil, cannotTest(err)
		case launcher.Emulated && !c.Bool("allow-emulated"):
			return pairsWithError(result, errors.New("the nodes ran on "+report.EmulatorLabel)), nil
		}
		return result, nil
	})
	if err != nil {
		return err
	}
	return exit(result.Verdict)
}

func pairsWithError(result *pairing.Result, err error) *pairing.Result {
	amended := *cmp.Or(result, &pairing.Result{SchemaVersion: pairing.SchemaVersion, Findings: []pairing.Finding{}})
	amended.Verdict = notPassed(amended.Verdict)
	amended.Errors = append(slices.Clip(amended.Errors), err.Error())
	return &amended
}
