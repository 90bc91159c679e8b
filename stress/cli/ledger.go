package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"hipstress/stress/render/output"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
	"hipstress/stress/trace/timeline"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name:      "ledger",
		Usage:     "print a ledger as JSON Lines, or draw it as a timeline",
		ArgsUsage: "FILE",
		Flags: []cli.Flag{&cli.StringFlag{
			Name:      "timeline",
			Usage:     "write Chrome trace JSON, which Perfetto opens, to `FILE`; - is standard output",
			TakesFile: true,
		}},
		Action: showLedger,
	}
})

func showLedger(c *cli.Context) error {
	if c.NArg() != 1 {
		return errors.New("ledger takes one file, which a run wrote with --ledger")
	}
	processes, err := readLedger(c.Args().First())
	if err != nil {
		return err
	}
	if !c.IsSet("timeline") {
		return cannotTest(ledger.Print(os.Stdout, processes))
	}
	target, err := newOutputSet(c, c.Args().First()).Add("timeline", c.String("timeline"), output.Timeline)
	if err != nil {
		return err
	}
	var drawn bytes.Buffer
	if err := timeline.Write(&drawn, processes); err != nil {
		return cannotTest(err)
	}
	return cannotTest(target.Write(drawn.Bytes()))
}

func readLedger(path string) ([]*ledger.Process, error) {
	if path == "-" {
		path = "/dev/stdin"
	}
	f, err := trace.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	processes, err := ledger.Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return processes, nil
}
