package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/suggest"
	"hipstress/stress/plan"
	"hipstress/stress/scenario"
)

// planFlags returns the flags that [planOfRun] reads.
func planFlags() []cli.Flag {
	mix := []cli.Flag{
		listFlag("workload", "run the workloads in `LIST`, such as vector-ops,cluster"),
		listFlag("option", "set a workload's option: `WORKLOAD.NAME=VALUE`"),
	}
	cell := textFlag("cell", "run only cell `N` of the scenario's matrix")
	return slices.Concat(mix, settingFlags(scenario.RunFlags()), deviceFlags(), []cli.Flag{cell})
}

// planOfRun makes the plan of the run command from its scenario and its flags. An error is bad usage.
func planOfRun(c *cli.Context) (plan.Plan, error) {
	s, err := scenarioOfRun(c)
	if err != nil {
		return plan.Plan{}, err
	}
	cells, err := s.Cells(scenario.Overrides{
		Flags:     givenFlags(c, scenario.RunFlags()),
		Workloads: commaList(c, "workload"),
		Options:   c.StringSlice("option"),
	})
	if err != nil {
		return plan.Plan{}, err
	}
	if c.IsSet("cell") {
		if !s.HasMatrix() {
			return plan.Plan{}, fmt.Errorf("--cell: %s has no matrix", s.Name)
		}
		var number int
		if err := scenario.Int(&number, 1, len(cells)).ReadFlag("cell", c.String("cell")); err != nil {
			return plan.Plan{}, err
		}
		cells = cells[number-1 : number]
	}
	seed := randomSeed() // All cells have the same.
	for i := range cells {
		p := &cells[i].Plan
		if err := readDeviceFlags(c, p, seed); err != nil {
			return plan.Plan{}, err
		}
		if p.Expect != nil {
			p.Expect.Rerun = commandWords(c, "seed", "devices")
		}
		if err := checkNamedDevices(p); err != nil {
			return plan.Plan{}, err
		}
	}
	if len(cells) == 1 {
		return cells[0].Plan, nil
	}
	return matrixPlan(c, cells), nil
}

// scenarioOfRun loads the scenario that the command line names, or else the default one.
func scenarioOfRun(c *cli.Context) (*scenario.Scenario, error) {
	name := c.Args().First()
	switch {
	case c.NArg() == 0:
		return scenario.Load("default")
	case c.NArg() > 1:
		return nil, fmt.Errorf("%s takes one scenario, but got %q and %q", c.Command.Name, name, c.Args().Get(1))
	}
	s, err := scenario.Load(name)
	if err == nil {
		return s, nil
	}
	command := suggest.Closest(name, commandNames(c.App))
	if _, notAFile := os.Stat(name); notAFile != nil && command != "" {
		const format = "%q is no command, built-in scenario or file; did you mean `hipstress %s`?"
		return nil, fmt.Errorf(format, name, command)
	}
	return nil, err
}

// inputsOfRun lists the files that a run reads, which no output may replace.
func inputsOfRun(c *cli.Context) []string {
	// A built-in name wins over a file or a folder of the same name, which is then no input.
	inputs := slices.DeleteFunc(c.Args().Slice(), scenario.IsBuiltin)
	if c.IsSet("expect") {
		inputs = append(inputs, c.String("expect"))
	}
	return inputs
}

// checkNamedDevices refuses a plan that would leave out, as a spare, a device which the user named.
func checkNamedDevices(p *plan.Plan) error {
	named := len(p.Devices)
	threads := 0
	for i := range p.Phases {
		if p.Phases[i].Idle {
			continue
		}
		if !p.Phases[i].SpareDevices {
			return nil // This phase either uses every device, or says that it left one idle.
		}
		threads = max(threads, p.Phases[i].ThreadCount(named))
	}
	if len(p.Phases) > 0 && threads < named {
		const format = "--devices names %[1]d devices, but there are threads for only %[2]d; " +
			"use --threads %[1]d, or name fewer"
		return fmt.Errorf(format, named, threads)
	}
	return nil
}

// matrixPlan returns the plan that runs several cells. Of the first cell's plan, it keeps what no matrix can vary.
func matrixPlan(c *cli.Context, cells []scenario.Cell) plan.Plan {
	whole := cells[0].Plan
	whole.Job = plan.JobMatrix
	whole.Phases = nil
	whole.Settings = nil
	whole.Program = nil
	whole.Env = nil
	whole.Deadline = 0
	replay := replayCommand(c, whole.Seed)
	for i := range cells {
		cell := plan.Cell{
			Settings: map[string]string{},
			Replay:   fmt.Sprint(replay, " --cell ", i+1),
			Plan:     cells[i].Plan,
		}
		for _, setting := range cells[i].Settings {
			cell.Settings[setting.Name] = setting.Value
		}
		cell.Name = scenario.SettingsText(cells[i].Settings)
		whole.Cells = append(whole.Cells, cell)
	}
	return whole
}
