package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"hipstress/stress/internal/suggest"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/program/edit"
	"hipstress/stress/program/oracle"
	"hipstress/stress/scenario"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "fuzz", Usage: "look for runtime bugs with random stream programs, and shrink what fails",
		ArgsUsage:   "[SCENARIO]",
		Description: "With a scenario that has a program, it searches among mutations of that program.",
		Flags: slices.Concat([]cli.Flag{
			textFlag("out", "save findings as scenario files in `DIR` (default: findings)"),
			textFlag("duration", "search for `TIME` (default: 60s, unless --iterations is given)"),
			textFlag("iterations", "run `N` programs"),
			textFlag("ops", "give a program about `N` operations (default: 400, or 60 on the emulator)"),
			textFlag("max-latency", "an asynchronous call that takes over `TIME` is a fault (default: no bound)"),
			boolFlag("known-bugs", "also make the calls that healthy drivers are known, or allowed, to get wrong"),
			listFlag("without", "leave `TRAIT` out of the programs, such as wait or null-stream; may be repeated"),
			cellFlag(),
			boolFlag("fail-fast", "stop once the first finding is shrunk"),
			textFlag("timeout", "a call that takes `TIME` is a hang (default: 5s, or 2s with --backend cpu)"),
		}, labFlags(), formatFlags(reportFormats)),
		Action: runFuzz,
	}
})

// labFlags are those that fuzz and shrink share.
func labFlags() []cli.Flag {
	return append(workerFlags("backend", "devices", "seed", "inject"),
		textFlag("tries", "measure how often a program fails in `N` fresh processes (default: 10)"),
		textFlag("patience", "let each of those repeat the program for `TIME` while it does not fail (default: 2s)"),
		textFlag("shrink-time", "look for smaller programs for at most `TIME` (default: 10m)"),
		boolFlag("quiet", "show no progress"),
	)
}

// readEffort reads those of [labFlags] that bound the work of shrinking.
func readEffort(c *cli.Context) (plan.Effort, error) {
	const mostTries = 100_000
	effort := plan.Effort{Tries: 10, Patience: 2 * time.Second, Time: 10 * time.Minute}
	err := readFlags(c, map[string]scenario.Shape{
		"tries":       scenario.Int(&effort.Tries, 1, mostTries),
		"patience":    scenario.Duration(&effort.Patience),
		"shrink-time": scenario.Duration(&effort.Time),
	})
	return effort, err
}

func runFuzz(c *cli.Context) error {
	settings, err := readFuzzFlags(c)
	if err != nil {
		return err
	}
	p := plan.Plan{
		Scenario: "fuzz",
		Job:      plan.JobFuzz,
		Fuzz:     settings,
		Timeout:  5 * time.Second,
		FailFast: c.Bool("fail-fast"),
	}
	if c.NArg() > 0 {
		if err := searchNear(c, &p); err != nil {
			return err
		}
	}
	if err := readWorkerFlags(c, &p); err != nil {
		return err
	}
	if p.Backend == "cpu" && !c.IsSet("timeout") && c.NArg() == 0 {
		p.Timeout = 2 * time.Second
	}
	if err := checkFolder(settings.Out, c.IsSet("out")); err != nil {
		return fmt.Errorf("findings cannot be saved in %s: %w; name another folder with --out", settings.Out, err)
	}
	out, err := openRunOutputs(c, reportFormats, c.Args().Slice()...)
	if err != nil {
		return err
	}
	out.quiet = true // The campaign prints its own progress.
	return carryOut(c, &p, out)
}

// searchNear makes a plan mutate the program of the command's argument, under that scenario's settings.
func searchNear(c *cli.Context, p *plan.Plan) error {
	_, cells, err := loadProgram(c)
	if err != nil {
		return err
	}
	if len(cells) > 1 {
		return errSeveralCells(cells, "")
	}
	near := cells[0].Plan
	if near.Program.Program.Processes > 1 {
		return errors.New("fuzz mutates a program of one process, or one with `process` lines: remove `processes`")
	}
	schedule, err := oracle.Predict(near.Program.Program)
	if err != nil {
		return err
	}
	p.Fuzz.Near = near.Program.Program
	p.Env = near.Env
	p.Timeout = schedule.Patience(near.Timeout)
	return nil
}

func readFuzzFlags(c *cli.Context) (*plan.Fuzz, error) {
	const mostOps = 10_000
	without := strings.FieldsFunc(strings.Join(c.StringSlice("without"), ","), func(r rune) bool { return r == ',' })
	for _, trait := range without {
		if !slices.Contains(edit.Traits(), trait) {
			return nil, fmt.Errorf("--without: %w", suggest.Unknown("trait", trait, edit.Traits()))
		}
	}
	effort, err := readEffort(c)
	if err != nil {
		return nil, err
	}
	settings := &plan.Fuzz{
		Out:       cmp.Or(c.String("out"), "findings"),
		Generator: plan.Generator{KnownBugs: c.Bool("known-bugs"), Avoid: without},
		Effort:    effort,
	}
	err = readFlags(c, map[string]scenario.Shape{
		"duration":    scenario.Duration(&settings.Duration),
		"iterations":  scenario.Int(&settings.Programs, 1, math.MaxUint32),
		"ops":         scenario.Int(&settings.Ops, 1, mostOps),
		"max-latency": scenario.Duration(&settings.MaxLatency),
	})
	if err != nil {
		return nil, err
	}
	if settings.MaxLatency > program.MaxDelay {
		return nil, fmt.Errorf("--max-latency: the most is %v", program.MaxDelay)
	}
	if settings.Programs == 0 && settings.Duration == 0 {
		settings.Duration = time.Minute
	}
	return settings, nil
}

// checkFolder finds now, and not after the search, that a folder cannot be written. Unless create is set,
// it leaves a missing one to be made when there is something to save.
func checkFolder(path string, create bool) error {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) && !create {
		path = filepath.Dir(path)
	}
	return cmp.Or(os.MkdirAll(path, 0o777), unix.Access(path, unix.W_OK))
}
