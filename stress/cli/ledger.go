package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "ledger", Usage: "print a ledger as JSON Lines", ArgsUsage: "FILE",
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return errors.New("ledger takes one file, which a run wrote with --ledger")
			}
			processes, err := readLedger(c.Args().First())
			if err != nil {
				return err
			}
			return cannotTest(ledger.Print(os.Stdout, processes))
		},
	}
})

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
