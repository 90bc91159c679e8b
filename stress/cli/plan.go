package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"hipstress/stress/plan"
	"hipstress/stress/scenario"
	"hipstress/stress/suggest"
)

// planFlags returns the flags that [planOfRun] reads.
func planFlags() []cli.Flag {
	flags := slices.Concat([]cli.Flag{
		listFlag("workload", "run the workloads in `LIST`, such as vector-ops,cluster"),
		textFlag("threads", "start `N` threads over all devices (default: 4, or one for each device if that is more)"),
		textFlag("streams", "give each thread `N` streams (default: 4)"),
		textFlag("iterations", "run each workload `N` times on each stream"),
		textFlag("duration", "run for `TIME`, such as 90s; with --iterations, the first reached ends the run"),
		textFlag("elements", "use vectors of `N` elements, such as 1000, 5e9 or 64Mi (default: 8Mi)"),
		listFlag("option", "set a workload's option: `WORKLOAD.NAME=VALUE`"),
		textFlag("pulse", "switch the load on and off with a period of `TIME`; this stresses the power supply"),
		textFlag("expect-devices", "fewer than `N` visible devices is a fault"),
		boolFlag("fail-fast", "stop at the first fault"),
	}, workerFlags())
	flags = append(flags, textFlag("memory",
		"test `SIZE` of each device's memory, such as 90% or 40GiB (default: nearly all that is free)"))
	for _, o := range scenario.HealthOptions(plan.DefaultHealth()) {
		if o.Switch {
			flags = append(flags, boolFlag(o.Name, o.Usage))
		} else {
			flags = append(flags, textFlag(o.Name, o.Usage))
		}
	}
	return append(flags, textFlag("cell", "run only cell `N` of the scenario's matrix"))
}

// planOfRun makes the plan of the run command from its scenario and its flags. An error is bad usage.
func planOfRun(c *cli.Context) (plan.Plan, error) {
	if c.NArg() > 1 {
		return plan.Plan{}, fmt.Errorf("run takes one scenario, but got %q and %q", c.Args().Get(0), c.Args().Get(1))
	}
	overrides, err := readOverrides(c)
	if err != nil {
		return plan.Plan{}, err
	}
	s, err := loadScenario(c, cmp.Or(c.Args().First(), "default"))
	if err != nil {
		return plan.Plan{}, err
	}
	p, err := s.Plan(overrides)
	// A flag that stands for a workload's option has that workload's name.
	if e, ok := errors.AsType[*scenario.OptionError](err); ok && !slices.Contains(c.StringSlice("option"), e.Option) {
		flag, _, _ := strings.Cut(e.Option, ".")
		return p, fmt.Errorf("--%s: %w", flag, e.Err)
	}
	if err != nil {
		return p, err
	}
	if err := readWorkerFlags(c, &p); err != nil {
		return p, err
	}
	if c.IsSet("fail-fast") {
		p.FailFast = c.Bool("fail-fast")
	}
	if err := readHealthFlags(c, &p); err != nil {
		return p, err
	}
	cells, err := s.Cells(overrides)
	if err != nil {
		return p, err
	}
	return withCells(c, p, cells)
}

func readOverrides(c *cli.Context) (scenario.Overrides, error) {
	o := scenario.Overrides{Workloads: commaList(c, "workload"), Options: c.StringSlice("option")}
	if c.IsSet("memory") {
		o.Options = append(o.Options, "memory.size="+c.String("memory"))
	}
	err := readFlags(c, map[string]scenario.Shape{
		"threads":        scenario.Int(&o.Threads, 1, plan.MaxThreads),
		"streams":        scenario.Int(&o.Streams, 1, plan.MaxStreams),
		"iterations":     scenario.Int(&o.Iterations, 1, scenario.MaxIterations),
		"duration":       scenario.Duration(&o.Duration),
		"elements":       scenario.Int(&o.Elements, 1, plan.MaxElements),
		"pulse":          scenario.Duration(&o.Pulse),
		"timeout":        scenario.Duration(&o.Timeout),
		"expect-devices": scenario.Int(&o.ExpectDevices, 1, plan.MaxDevices),
	})
	return o, err
}

func loadScenario(c *cli.Context, name string) (*scenario.Scenario, error) {
	s, err := scenario.Load(name)
	if _, notAFile := os.Stat(name); err == nil || notAFile == nil {
		return s, err
	}
	if closest := suggest.Closest(name, commandNames(c.App)); closest != "" {
		return nil, fmt.Errorf(
			"%q is no command, built-in scenario or file; did you mean `hipstress %s`?",
			name,
			closest,
		)
	}
	return nil, err
}

func readHealthFlags(c *cli.Context, p *plan.Plan) error {
	shapes := map[string]scenario.Shape{}
	for _, o := range scenario.HealthOptions(p.Health) {
		shapes[o.Name] = o.Shape
	}
	switch err := readFlags(c, shapes); {
	case err != nil:
		return err
	case p.Health.LeaveBusy && !p.BurnIn:
		return errors.New(
			"leave-busy needs a scenario with `burn-in: true`, since others start their load without waiting",
		)
	case p.Health.Off && p.Health.LeaveBusy:
		return errors.New("no-health cannot see which GPUs are busy; add --leave-busy=false to test them regardless")
	case p.Health.Off && p.Health.MaxTemp > 0:
		return errors.New("no-health cannot enforce max-temp; give only one of them")
	}
	return nil
}

// withCells returns the plan of the cell that --cell chooses, or else of the whole matrix.
func withCells(c *cli.Context, p plan.Plan, cells []scenario.Cell) (plan.Plan, error) {
	switch {
	case cells == nil && c.IsSet("cell"):
		return p, fmt.Errorf("--cell: %s has no matrix", p.Scenario)
	case c.IsSet("cell"):
		var number int
		if err := scenario.Int(&number, 1, len(cells)).ReadFlag("cell", c.String("cell")); err != nil {
			return p, err
		}
		return cellPlan(p, &cells[number-1]), nil
	case len(cells) < 2:
		return p, nil // The plan is that of the only cell.
	}
	whole := p
	whole.Job = plan.JobMatrix
	whole.Phases = nil
	whole.Program = nil
	whole.Env = nil
	whole.Deadline = 0
	for i := range cells {
		cell := plan.Cell{
			Settings: map[string]string{},
			Replay:   fmt.Sprint(replayCommand(c, p.Seed), " --cell ", i+1),
			Plan:     cellPlan(p, &cells[i]),
		}
		var words []string
		for _, setting := range cells[i].Settings {
			cell.Settings[setting.Name] = setting.Value
			words = append(words, setting.Name+"="+setting.Value)
		}
		cell.Name = strings.Join(words, " ")
		whole.Cells = append(whole.Cells, cell)
	}
	return whole, nil
}

// cellPlan takes from the cell what a matrix can vary, and from p what the other flags have set.
func cellPlan(p plan.Plan, c *scenario.Cell) plan.Plan {
	p.Phases = c.Plan.Phases
	p.Env = c.Plan.Env
	p.Deadline = c.Plan.Deadline
	return p
}
