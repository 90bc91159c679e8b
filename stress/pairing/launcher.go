package pairing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// RoundVariable names the folder of the current round, for the launcher's command.
const RoundVariable = "HIPSTRESS_ROUND"

// A Launcher runs each round by a command of the user's. The round's folder has the file "pairs", with two hosts on
// each line, and the command has to leave a report HOST.json there for each.
type Launcher struct {
	Folder  string
	Command []string
	// Log receives a line for each round, and what the command prints.
	Log io.Writer
	// Emulated is set once a node has run on the CPU emulator.
	Emulated bool
}

// Round returns the function that runs a round.
func (l *Launcher) Round(ctx context.Context) Round {
	return func(number int, pairs []Pair) ([]Outcome, error) {
		folder, err := l.prepare(number, pairs)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(l.Log, "hipstress: round %d, of %s\n", number, display.Plural(len(pairs), "pair"))
		command := exec.CommandContext(ctx, l.Command[0], l.Command[1:]...)
		command.Env = append(os.Environ(), RoundVariable+"="+folder)
		command.Stdout = l.Log
		command.Stderr = l.Log
		command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
		command.WaitDelay = 30 * time.Second
		// The reports say how each pair went, so the exit code does not matter.
		err = command.Run()
		if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		outcomes := make([]Outcome, len(pairs))
		var reader report.BriefReader
		anyReport := false
		for i, pair := range pairs {
			reports := [2]*report.Report{readReport(&reader, folder, pair[0]), readReport(&reader, folder, pair[1])}
			anyReport = anyReport || reports != [2]*report.Report{}
			outcomes[i] = l.outcomeOf(pair, reports)
		}
		if !anyReport {
			return nil, fmt.Errorf("no node left a report in %s", folder)
		}
		return outcomes, nil
	}
}

// prepare refuses a folder that is there already, since its reports would stand in for nodes that write none.
func (l *Launcher) prepare(number int, pairs []Pair) (string, error) {
	folder, err := filepath.Abs(filepath.Join(l.Folder, fmt.Sprint("round-", number)))
	if err = errors.Join(err, os.MkdirAll(l.Folder, 0o777)); err != nil {
		return "", err
	}
	if err := os.Mkdir(folder, 0o777); err != nil {
		return "", fmt.Errorf("%w; give --out a new folder", err)
	}
	var lines strings.Builder
	for _, pair := range pairs {
		fmt.Fprintln(&lines, pair[0], pair[1])
	}
	return folder, os.WriteFile(filepath.Join(folder, "pairs"), []byte(lines.String()), 0o666)
}

// readReport returns nil for a node that left none that can be read.
func readReport(reader *report.BriefReader, folder, host string) *report.Report {
	file, err := os.Open(filepath.Join(folder, host+".json"))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	r, _ := reader.Read(file)
	return r
}

func (l *Launcher) outcomeOf(pair Pair, reports [2]*report.Report) Outcome {
	var untested string
	var rates []float64
	devices := 0
	for _, r := range reports {
		if r != nil {
			devices += len(r.Devices)
			l.Emulated = l.Emulated || r.Emulated()
		}
	}
	for side, r := range reports {
		switch {
		case r == nil:
			return Outcome{Trouble: pair[side] + " left no report"}
		case len(r.Faults) > 0 || r.Verdict == report.Incomplete:
			return Outcome{Trouble: pair[side] + " says " + r.Summary()}
		case r.Verdict != report.Pass:
			untested = pair[side] + " says " + r.Summary()
		default:
			rate, ranks := collectiveOf(r)
			rates = append(rates, rate)
			if ranks != devices && untested == "" {
				untested = fmt.Sprintf("the collective of %s had %s, and not the %d of both nodes",
					pair[side], display.Plural(ranks, "rank"), devices)
			}
		}
	}
	if untested != "" {
		return Outcome{Trouble: untested, Untested: true}
	}
	if l.Emulated {
		return Outcome{}
	}
	return Outcome{Rate: slices.Min(rates)}
}

// collectiveOf returns the bus bandwidth of a report's first collective at its largest size, and its number of ranks.
func collectiveOf(r *report.Report) (rate float64, ranks int) {
	for _, d := range r.Devices {
		for i := range d.Work {
			work := &d.Work[i]
			at := slices.IndexFunc(work.Metrics, func(m report.Metric) bool { return m.Name == report.MetricRanks })
			if rates := work.CaseRates(); at >= 0 && len(rates) > 0 {
				return rates[0].Value, int(work.Metrics[at].Value)
			}
		}
	}
	return 0, 0
}
