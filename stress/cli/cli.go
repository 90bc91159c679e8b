// Package cli is the command line. Each command has a file here, which registers it.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"hipstress/stress/job"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// version is set by the release build. Other builds take what Go knows of the module.
var version string

var commands []func() *cli.Command

// registerCommand adds a command. Its action returns nil for exit code 0, exit(verdict) or
// cannotTest(err). Any other error is bad usage.
func registerCommand(
	build func() *cli.Command,
) struct{} { //nolint:unparam // The result lets a declaration make the call.
	commands = append(commands, build)
	return struct{}{}
}

// exitError ends the program with a verdict's exit code.
type exitError struct {
	verdict report.Verdict
	// cause, if set, is still to be printed.
	cause error
}

func (e *exitError) Error() string { return fmt.Sprint(e.verdict, ": ", e.cause) }

func exit(v report.Verdict) error { return &exitError{verdict: v} }

func cannotTest(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{verdict: report.Error, cause: err}
}

// Main runs the program and returns its exit code. In a worker process it does not return.
func Main(args []string) int {
	supervise.BeWorker(job.Work)
	// Go's own exit code for a crash is 2, which here means bad flags. This way the process dies of a signal.
	debug.SetTraceback("crash")
	return execute(args)
}

// execute runs the command that the arguments name, and returns its exit code.
func execute(args []string) (code int) {
	defer func() {
		if p := recover(); p != nil {
			fmt.Fprintf(os.Stderr, "hipstress panicked, which is its own bug: %v\n%s", p, debug.Stack())
			code = report.Error.ExitCode()
		}
	}()
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = strings.Replace(info.Main.Version, "(devel)", "dev", 1)
	}
	app := newApp()
	args, err := arrange(app, args)
	if err == nil {
		err = app.Run(args)
	}
	if e, ok := errors.AsType[*exitError](err); ok {
		code = e.verdict.ExitCode()
		err = e.cause
	} else if err != nil {
		code = report.ExitUsage
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "hipstress:", err)
	}
	return code
}

const exitCodes = "Exit codes: 0 pass, 1 a fault was found, 2 bad flags or a bad file, " +
	"3 could not test, 130 interrupted."

func init() {
	// The library spells out a flag that can be repeated twice, which pushes all the help off the screen.
	describe := cli.FlagStringer
	cli.FlagStringer = func(f cli.Flag) string {
		term, meaning, _ := strings.Cut(describe(f), "\t")
		term, _, _ = strings.Cut(term, " [")
		return term + "\t" + meaning
	}
}

func newApp() *cli.App {
	app := &cli.App{
		Name: "hipstress", HelpName: "hipstress", Version: version,
		Usage:     "stress GPUs from many threads and streams, and check every result",
		UsageText: "hipstress [run] [SCENARIO] [flags]\nhipstress COMMAND [arguments] [flags]",
		Description: "With no command, hipstress runs a scenario; `hipstress run --help` shows its flags.\n" +
			exitCodes,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {}, // Main reports errors.
	}
	for _, build := range commands {
		c := build()
		c.HideHelpCommand = true
		c.UsageText = strings.TrimSpace("hipstress " + c.Name + " " + c.ArgsUsage)
		if len(c.Flags) > 0 {
			c.UsageText += " [flags]"
		}
		app.Commands = append(app.Commands, c)
	}
	slices.SortFunc(app.Commands, func(a, b *cli.Command) int {
		return strings.Compare(strings.TrimPrefix(a.Name, "run"), strings.TrimPrefix(b.Name, "run")) // Run comes first.
	})
	return app
}
