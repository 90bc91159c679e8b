package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/display"
	"hipstress/stress/program/export"
	"hipstress/stress/program/oracle"
	"hipstress/stress/render/output"
	"hipstress/stress/scenario"
)

func cellFlag() cli.Flag {
	return textFlag("cell", "take only cell `N` of the scenario's matrix, counting from 1")
}

// loadProgram reads the scenario that is a command's one argument, which has to hold a program. It returns the
// cell that --cell names, or else all.
func loadProgram(c *cli.Context) (*scenario.Scenario, []scenario.Cell, error) {
	name := c.Args().First()
	if c.NArg() != 1 {
		const format = "%s takes one scenario that has a program: a YAML file, or a pattern's name"
		return nil, nil, fmt.Errorf(format, c.Command.Name)
	}
	s, err := scenario.Load(name)
	if err != nil {
		return nil, nil, err
	}
	cells, err := s.Cells(scenario.Overrides{})
	if err != nil {
		return nil, nil, err
	}
	if cells[0].Plan.Program == nil {
		const format = "%s runs workloads, and %s needs a scenario with a `program:` section"
		return nil, nil, fmt.Errorf(format, name, c.Command.Name)
	}
	chosen := 0
	err = readFlags(c, map[string]scenario.Shape{"cell": scenario.Int(&chosen, 1, len(cells))})
	if chosen > 0 {
		cells = cells[chosen-1 : chosen]
	}
	return s, cells, err
}

// errSeveralCells is for a command that cannot take more than one cell as it was called.
func errSeveralCells(cells []scenario.Cell, otherwise string) error {
	const format = "the scenario has %d cells, from %s to %s: choose one with --cell%s"
	first := scenario.SettingsText(cells[0].Settings)
	last := scenario.SettingsText(cells[len(cells)-1].Settings)
	return fmt.Errorf(format, len(cells), first, last, otherwise)
}

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "export", Usage: "write a scenario's program as one standalone C++ file", ArgsUsage: "SCENARIO",
		Flags: []cli.Flag{
			textFlag("lang", "write for the runtime `NAME`: hip (the default) or cuda"),
			textFlag("out", "save it as `FILE`; with a matrix, as FILE-1, FILE-2 and so on (default: standard output)"),
			cellFlag(),
		},
		Action: exportProgram,
	}
})

func exportProgram(c *cli.Context) error {
	language := export.HIP
	s, cells, err := loadProgram(c)
	languageErr := readFlags(c, map[string]scenario.Shape{"lang": scenario.Choice(&language, export.HIP, export.CUDA)})
	if err := errors.Join(err, languageErr); err != nil {
		return err
	}
	if runtime := cells[0].Plan.Program.Program.Runtime; runtime != "" && string(runtime) != string(language) {
		return fmt.Errorf("the program says `runtime %s`, so it takes --lang %[1]s", runtime)
	}
	out := c.String("out")
	if len(cells) > 1 && (out == "" || out == "-") {
		return errSeveralCells(cells, ", or give --out for a file for each")
	}
	set := newOutputSet(c, c.Args().First())
	var targets []*output.Target
	for i := range cells {
		target, err := set.Add("out", exportPath(out, s.Name, i, len(cells)), output.Export)
		if err != nil {
			return err
		}
		targets = append(targets, target)
	}
	for i, cell := range cells {
		schedule, err := oracle.Predict(cell.Plan.Program.Program)
		if err != nil {
			return err
		}
		source := export.Source(schedule, export.Options{
			Language: language,
			Title:    display.Join(": ", s.Name, s.Description, scenario.SettingsText(cell.Settings)),
			Timeout:  cell.Plan.Timeout,
			Env:      cell.Plan.Env,
		})
		if err := targets[i].Write([]byte(source)); err != nil {
			return cannotTest(err)
		}
	}
	return nil
}

// exportPath is where one of so many cells goes. In a folder, the file is named after the scenario.
func exportPath(out, name string, cell, cells int) string {
	if out == "" {
		return "-"
	}
	if info, err := os.Stat(out); err == nil && info.IsDir() {
		out = filepath.Join(out, filepath.Base(name)+".cpp")
	}
	if cells == 1 {
		return out
	}
	extension := filepath.Ext(out)
	return fmt.Sprint(strings.TrimSuffix(out, extension), "-", cell+1, extension)
}
