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
	"hipstress/stress/supervise"
)

var _ = registerCommand(func() *cli.Command {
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
	for _, f := range features {
		flags = append(flags, f.flags...)
	}
	return &cli.Command{
		Name:      "run",
		Usage:     "run a scenario: a built-in name or a YAML file",
		ArgsUsage: "[SCENARIO]",
		Description: "Flags override the scenario, and the defaults below hold where it sets nothing. `hipstress list` shows the\n" +
			"scenarios and workloads. With none named, the scenario is `default`, which takes a few seconds.\n" + exitCodes,
		Flags:  flags,
		Action: run,
	}
})

// A feature is a part of the run command that lives in a file of its own. Features change the session as
// they start, in the order of their files' names.
type feature struct {
	flags []cli.Flag
	// output is set if the flags only say where results go, so that a replay leaves them out.
	output bool
	// override, if set, adds to the session's overrides before the plan is made.
	override func(*session) error
	// start, if set, is called once there is a plan, before anything runs. An error is bad usage.
	start func(*session) error
}

var features []feature

func registerFeature(f feature) struct{} { //nolint:unparam // The result lets a declaration make the call.
	features = append(features, f)
	return struct{}{}
}

func run(c *cli.Context) error {
	s := newSession(c, supervise.Run)
	if err := s.makePlan(); err != nil {
		return err
	}
	for _, f := range features {
		if f.start != nil {
			if err := f.start(s); err != nil {
				return err
			}
		}
	}
	return s.finish()
}

func (s *session) makePlan() (err error) {
	if s.NArg() > 1 {
		return fmt.Errorf("run takes one scenario, but got %q and %q", s.Args().Get(0), s.Args().Get(1))
	}
	o := &s.overrides
	o.Workloads = commaList(s.Context, "workload")
	o.Options = s.StringSlice("option")
	err = readFlags(s.Context, map[string]scenario.Shape{
		"threads":        scenario.Int(&o.Threads, 1, plan.MaxThreads),
		"streams":        scenario.Int(&o.Streams, 1, plan.MaxStreams),
		"iterations":     scenario.Int(&o.Iterations, 1, scenario.MaxIterations),
		"duration":       scenario.Duration(&o.Duration),
		"elements":       scenario.Int(&o.Elements, 1, plan.MaxElements),
		"pulse":          scenario.Duration(&o.Pulse),
		"timeout":        scenario.Duration(&o.Timeout),
		"expect-devices": scenario.Int(&o.ExpectDevices, 1, plan.MaxDevices),
	})
	for _, f := range features {
		if f.override != nil && err == nil {
			err = f.override(s)
		}
	}
	if err == nil {
		err = s.loadScenario(cmp.Or(s.Args().First(), "default"))
	}
	if err == nil {
		s.plan, err = s.scenario.Plan(*o)
	}
	if err == nil {
		err = readWorkerFlags(s.Context, &s.plan)
	}
	if s.IsSet("fail-fast") {
		s.plan.FailFast = s.Bool("fail-fast")
	}
	// A flag that stands for a workload's option has that workload's name.
	if e, ok := errors.AsType[*scenario.OptionError](err); ok && !slices.Contains(s.StringSlice("option"), e.Option) {
		flag, _, _ := strings.Cut(e.Option, ".")
		return fmt.Errorf("--%s: %w", flag, e.Err)
	}
	return err
}

func (s *session) loadScenario(name string) (err error) {
	_, notAFile := os.Stat(name)
	if notAFile == nil {
		s.outputs.Inputs = append(s.outputs.Inputs, name)
	}
	if s.scenario, err = scenario.Load(name); err == nil || notAFile == nil {
		return err
	}
	if closest := suggest.Closest(name, commandNames(s.App)); closest != "" {
		return fmt.Errorf("%q is no command, built-in scenario or file; did you mean `hipstress %s`?", name, closest)
	}
	return err
}
