package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"hipstress/stress/display"
	"hipstress/stress/fuzz"
	"hipstress/stress/plan"
	"hipstress/stress/program"
	"hipstress/stress/scenario"
	"hipstress/stress/supervise"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name: "fuzz", Usage: "look for runtime bugs with random stream programs, and shrink what fails",
		Flags: slices.Concat([]cli.Flag{
			textFlag("out", "save findings as scenario files in `DIR` (default: findings)"),
			textFlag("duration", "search for `TIME` (default: 60s, unless --iterations is given)"),
			textFlag("iterations", "run `N` programs"),
			textFlag("ops", "give a program about `N` operations (default: 400, or 60 on the emulator)"),
			textFlag("max-latency", "an asynchronous call that takes over `TIME` is a fault (default: no bound)"),
			boolFlag("known-bugs", "also make the calls that healthy drivers are known, or allowed, to get wrong"),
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

func openLab(c *cli.Context, p plan.Plan) (context.Context, *fuzz.Lab, fuzz.Effort, error) {
	effort := fuzz.Effort{Tries: 10, Patience: 2 * time.Second, Time: 10 * time.Minute}
	err := cmp.Or(readWorkerFlags(c, &p), readFlags(c, map[string]scenario.Shape{
		"tries":       scenario.Int(&effort.Tries, 1, 100_000),
		"patience":    scenario.Duration(&effort.Patience),
		"shrink-time": scenario.Duration(&effort.Time),
	}))
	ctx, options := supervised()
	return ctx, &fuzz.Lab{Plan: p, Options: options, Run: supervise.Run, Say: func(format string, args ...any) {
		if !c.Bool("quiet") {
			fmt.Fprintln(os.Stderr, display.Line(fmt.Sprintf(format, args...)))
		}
	}}, effort, err
}

func runFuzz(c *cli.Context) error {
	const mostOps = 10_000
	ctx, lab, effort, err := openLab(
		c,
		plan.Plan{Scenario: "fuzz", Timeout: 5 * time.Second, FailFast: c.Bool("fail-fast")},
	)
	campaign := fuzz.Campaign{
		Out:       cmp.Or(c.String("out"), "findings"),
		Generator: plan.Generator{KnownBugs: c.Bool("known-bugs")},
		Effort:    effort,
	}
	err = cmp.Or(noArguments(c), err, readFlags(c, map[string]scenario.Shape{
		"duration":    scenario.Duration(&campaign.Duration),
		"iterations":  scenario.Int(&campaign.Programs, 1, math.MaxUint32),
		"ops":         scenario.Int(&campaign.Ops, 1, mostOps),
		"max-latency": scenario.Duration(&campaign.MaxLatency),
	}))
	if err != nil {
		return err
	}
	if campaign.MaxLatency > program.MaxDelay {
		return fmt.Errorf("--max-latency: the most is %v", program.MaxDelay)
	}
	if campaign.Programs == 0 {
		campaign.Duration = cmp.Or(campaign.Duration, time.Minute)
	}
	if lab.Plan.Backend == "cpu" && !c.IsSet("timeout") {
		lab.Plan.Timeout = 2 * time.Second
	}
	if err := checkFolder(campaign.Out, c.IsSet("out")); err != nil {
		return fmt.Errorf("findings cannot be saved in %s: %w; name another folder with --out", campaign.Out, err)
	}
	out, err := openRunOutputs(c, reportFormats)
	if err != nil {
		return err
	}
	out.quiet = true
	lab.Options.Observers = []supervise.Observer{{Tick: func(s *supervise.Supervisor) { out.Progress(s.Report) }}}
	lab.Options.Replay = replayCommand(c, lab.Plan.Seed)
	lab.Say("fuzzing with seed %d", lab.Plan.Seed)
	opening := openingReport(&lab.Plan, &lab.Options)
	if err := out.Begin(opening); err != nil {
		return err
	}
	r, err := lab.Fuzz(ctx, campaign)
	if err != nil {
		out.Abandon(reportWithError(opening, err))
		return err
	}
	deliverRun(out, r)
	return exit(r.Verdict)
}

// checkFolder finds now, and not after the search, that a folder cannot be written. Unless create is set,
// it leaves a missing one to be made when there is something to save.
func checkFolder(path string, create bool) error {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) && !create {
		path = filepath.Dir(path)
	}
	return cmp.Or(os.MkdirAll(path, 0o777), unix.Access(path, unix.W_OK))
}
