package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// This file keeps an older or a lighter test from standing in for the one that a node was to run.

const (
	// longestRound is how far apart the runs of one round can be.
	longestRound = 24 * time.Hour
	// shortestPhase is the least time that puts any load on a GPU.
	shortestPhase = 100 * time.Millisecond
)

// findStaleRuns keeps an old pass from standing in for a node that is down.
func (f *Fleet) findStaleRuns(tested []*nodeScenario, opts Options) {
	var newest []Run
	for _, node := range tested {
		run := node.newest()
		// Such a report would never go stale, and would make all the others seem so.
		if !opts.Now.IsZero() && run.Started.After(opts.Now.Add(longestRound)) {
			message := fmt.Sprintf("its run of %s is dated %s, in the future; set the node's clock, and test it again",
				run.Scenario, display.Time(run.Started))
			f.add(run.finding(Stale, Gap, nil, message))
			continue
		}
		newest = append(newest, run)
	}
	if len(newest) == 0 {
		return
	}
	since := opts.Since
	why := "longer ago than --max-age"
	if since.IsZero() {
		latest := slices.MaxFunc(newest, func(a, b Run) int { return a.Started.Compare(b.Started) })
		since = latest.Started.Add(-longestRound)
		why = "over a day before " + latest.Host + " began; if that is right, give --max-age"
		// If no node answers a roll call, all the reports are equally old.
		if opts.ExpectsNodes() && opts.Now.After(latest.Started) {
			since = opts.Now.Add(-longestRound)
			why = "over a day ago; if that is right, give --max-age"
		}
	}
	for _, run := range newest {
		if run.ended().Before(since) {
			message := fmt.Sprintf("its newest run of %s ended at %s, %s", run.Scenario, display.Time(run.ended()), why)
			f.add(run.finding(Stale, Gap, nil, message))
		}
	}
}

// findMissingScenarios finds the nodes that did not run a scenario that most nodes ran.
func (f *Fleet) findMissingScenarios(tested []*nodeScenario) {
	ranBy := map[string]map[string]bool{}
	hosts := map[string]Run{}
	for _, node := range tested {
		run := node.runs[0]
		if ranBy[run.Scenario] == nil {
			ranBy[run.Scenario] = map[string]bool{}
		}
		ranBy[run.Scenario][run.Host] = true
		hosts[run.Host] = run
	}
	for _, scenario := range slices.Sorted(maps.Keys(ranBy)) {
		if 2*len(ranBy[scenario]) <= len(hosts) {
			continue
		}
		for host, run := range hosts {
			if !ranBy[scenario][host] {
				f.add(run.finding(Missing, Gap, nil, "it ran "+run.Scenario+", but not "+scenario+" as most nodes did"))
			}
		}
	}
}

// findBriefRuns finds the runs that flags cut down to nothing, or to far less than most nodes ran. They keep their
// scenario's name.
func (f *Fleet) findBriefRuns(tested []*nodeScenario) {
	byScenario := map[string][]Run{}
	for _, node := range tested {
		if run := node.newest(); run.Verdict == report.Pass {
			byScenario[run.Scenario] = append(byScenario[run.Scenario], run)
		}
	}
	for _, runs := range byScenario {
		slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.WallSeconds, b.WallSeconds) })
		usual := runs[len(runs)/2]
		for _, run := range runs {
			phase, length := run.shortestPhase()
			switch {
			case phase != "" && length < shortestPhase:
				message := fmt.Sprintf("its phase %s was set to last %v, which tests next to nothing", phase, length)
				f.add(run.finding(Untested, Gap, nil, message))
			case 2*run.WallSeconds < usual.WallSeconds && !maps.Equal(run.Settings, usual.Settings):
				message := fmt.Sprintf("it ran %s with other settings for %s, and most nodes for %s",
					run.Scenario, display.Seconds(run.WallSeconds), display.Seconds(usual.WallSeconds))
				f.add(run.finding(Untested, Gap, nil, message))
			}
		}
	}
}

// shortestPhase returns the phase that was set the shortest duration. Its name is empty if no phase has one.
func (r Run) shortestPhase() (name string, length time.Duration) {
	for _, setting := range slices.Sorted(maps.Keys(r.Settings)) {
		phase, isDuration := strings.CutSuffix(setting, ".duration")
		duration, err := time.ParseDuration(r.Settings[setting])
		if isDuration && err == nil && (name == "" || duration < length) {
			name = phase
			length = duration
		}
	}
	return name, length
}

// newest returns the run that ended last.
func (node *nodeScenario) newest() Run {
	return slices.MaxFunc(node.runs, func(a, b Run) int { return a.ended().Compare(b.ended()) })
}
