// Package compare finds the failed, missing and slow GPUs in the saved reports of many nodes.
package compare

import (
	"cmp"
	"slices"
	"time"

	"hipstress/stress/report"
)

// SchemaVersion is the version of the JSON form of [Fleet].
const SchemaVersion = 1

// Fleet is the result of a comparison. Saved as JSON, it is also a baseline for a later one.
type Fleet struct {
	SchemaVersion int            `json:"fleet_schema_version"`
	Verdict       report.Verdict `json:"verdict"`
	// Errors says why the comparison itself could not be made or delivered.
	Errors []string `json:"errors,omitempty"`
	// Emulated is set if every run was on the CPU emulator.
	Emulated bool `json:"emulated"`
	// Reports counts the reports that could be read, and GPUs the distinct devices in them.
	Reports int `json:"reports"`
	GPUs    int `json:"gpus"`
	// From is when the first run began, and To when the last one ended.
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	Findings []Finding `json:"findings"`
	Nodes    []Node    `json:"nodes"`
	Groups   []*Group  `json:"groups"`

	// setApart holds the GPUs that already have a finding for lacking a standard, or for the set-up that is the cause.
	setApart map[string]bool
}

// Node is a host that left a report, or should have.
type Node struct {
	Host    string         `json:"host"`
	Verdict report.Verdict `json:"verdict"`
	GPUs    int            `json:"gpus"`
	Devices []GPU          `json:"devices,omitempty"`
}

// Kind is the class of a finding.
type Kind string

// The kinds.
const (
	// Failed is a fault that the run itself found.
	Failed Kind = "failed"
	Slow   Kind = "slow"
	// Different is a GPU that is not built or set up as its twins are, or as the baseline's were.
	Different Kind = "different"
	// Missing is a node that left no report, or a GPU that its node's report lacks.
	Missing Kind = "missing"
	// Unfinished is a run that was interrupted, or whose last report is from mid-run.
	Unfinished Kind = "unfinished"
	// Untested is a run that could not test, or ran on the emulator.
	Untested   Kind = "untested"
	Unreadable Kind = "unreadable"
	// Stale is a node whose newest report is old, and may be left over from an earlier round.
	Stale Kind = "stale"
	// Uncompared is a GPU that lacks the peers or the baseline to be held against.
	Uncompared Kind = "uncompared"
	Hot        Kind = "hot"
	Power      Kind = "power"
	// Warned is a warning that the run itself gave.
	Warned Kind = "warned"
)

// kinds is the order in which findings of one severity are shown.
var kinds = []Kind{
	Failed, Slow, Different, Missing, Unfinished, Untested, Unreadable, Stale, Uncompared, Hot, Power, Warned,
}

// Severity is what a finding does to the verdict.
type Severity string

// The severities, worst first.
const (
	// Fault makes the verdict fail.
	Fault Severity = "fail"
	// Gap means that something went untested, and makes the verdict error.
	Gap Severity = "error"
	// Warning leaves the verdict alone.
	Warning Severity = "warning"
)

var severities = []Severity{Fault, Gap, Warning}

// Finding is something wrong with a node, a GPU or a file.
type Finding struct {
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	Host     string   `json:"host"`
	// Device is the GPU's index on its node, or -1.
	Device  int    `json:"device"`
	PCI     string `json:"pci,omitempty"`
	UUID    string `json:"uuid,omitempty"`
	Serial  string `json:"serial,omitempty"`
	File    string `json:"file,omitempty"`
	Message string `json:"message"`
	// Action and Retest are those of the run's first fault on the GPU.
	Action report.Action `json:"action,omitempty"`
	Retest string        `json:"retest,omitempty"`
	// Differences has each trait in which a different GPU differs.
	Differences []report.Difference `json:"differences,omitempty"`
	// Deviations has each figure in which an outlier stands out, the worst first.
	Deviations []Deviation `json:"deviations,omitempty"`
}

// nodeFinding returns a gap that no run can be named for. The host is empty if it concerns the whole fleet.
func nodeFinding(kind Kind, host, message string) Finding {
	return Finding{Kind: kind, Severity: Gap, Host: host, Device: report.Nowhere, Message: message}
}

// Options says what to expect of a fleet.
type Options struct {
	// Hosts names nodes that must have left a report, and Nodes is how many must have.
	Hosts []string
	Nodes int
	// Devices is how many GPUs each node must have. Zero goes by the baseline and by the other nodes.
	Devices int
	// Since is when this round began. A node whose reports all ended before it is untested. Zero stands
	// for a day before the latest run began, or a day before Now if nodes are expected.
	Since time.Time
	Now   time.Time
	// Baseline is an earlier, good result, or nil.
	Baseline *Fleet
	Limits   Limits
	// MayDiffer adds to the traits in which each run lets GPUs differ.
	MayDiffer []report.Trait
	// Strict lets no warning pass.
	Strict bool
	// AllowEmulated lets a fleet pass in which every run was on the emulator.
	AllowEmulated bool
}

// ExpectsNodes reports whether nodes are named or counted, which makes the comparison a roll call of one round.
func (o *Options) ExpectsNodes() bool { return len(o.Hosts) > 0 || o.Nodes > 0 }

// Compare judges the runs. Every report counts, so a later pass does not clear an earlier failure.
func Compare(in Inputs, opts Options) *Fleet {
	f := &Fleet{SchemaVersion: SchemaVersion, Reports: len(in.Runs), Findings: slices.Clone(in.Unreadable)}
	f.setApart = map[string]bool{}
	onGPU := func(r Run) bool { return r.Backend != "" && !r.Emulated() }
	f.Emulated = slices.ContainsFunc(in.Runs, Run.Emulated) && !slices.ContainsFunc(in.Runs, onGPU)
	unifyHosts(in.Runs)
	var counted []Run
	for i, run := range in.Runs {
		if i == 0 || run.Started.Before(f.From) {
			f.From = run.Started
		}
		if run.ended().After(f.To) {
			f.To = run.ended()
		}
		if run.Emulated() && (!f.Emulated || !opts.AllowEmulated) {
			f.add(run.finding(Untested, Gap, nil, "it ran on the CPU emulator, not on a GPU"))
		}
		if run.Emulated() == f.Emulated || run.Backend == "" {
			f.add(run.outcome()...)
			counted = append(counted, run)
		}
	}
	f.takeRoll(in.Runs, counted, opts)
	f.findDifferent(counted, opts)
	f.findOutliers(counted, opts)
	if opts.Strict {
		f.raiseWarnings()
	}
	f.conclude()
	return f
}

func (f *Fleet) add(findings ...Finding) { f.Findings = append(f.Findings, findings...) }

// raiseWarnings makes every warning a fault, except that a GPU which could not be compared is not to blame.
func (f *Fleet) raiseWarnings() {
	for i := range f.Findings {
		switch finding := &f.Findings[i]; {
		case finding.Severity != Warning:
		case finding.Kind == Uncompared:
			finding.Severity = Gap
		default:
			finding.Severity = Fault
		}
	}
}

// conclude sorts the findings, and draws the verdicts from them.
func (f *Fleet) conclude() {
	slices.SortStableFunc(f.Findings, func(a, b Finding) int {
		return cmp.Or(
			slices.Index(severities, a.Severity)-slices.Index(severities, b.Severity),
			slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind),
			cmp.Compare(a.Host, b.Host),
			a.Device-b.Device,
		)
	})
	f.Verdict = report.Pass
	if len(f.Findings) > 0 {
		f.Verdict = verdictOf([]*Finding{&f.Findings[0]})
	}
	if f.Reports == 0 {
		f.Verdict = report.Error
	}
	findings := f.byHost()
	for i := range f.Nodes {
		node := &f.Nodes[i]
		node.Verdict = verdictOf(findings[node.Host])
		ofGPU, _ := node.split(findings[node.Host])
		for j := range node.Devices {
			if verdict := verdictOf(ofGPU[j]); verdict != report.Pass {
				node.Devices[j].Verdict = verdict
			}
		}
	}
}

// verdictOf returns the verdict that follows from findings, which are sorted with the worst first.
func verdictOf(findings []*Finding) report.Verdict {
	if len(findings) == 0 || findings[0].Severity == Warning {
		return report.Pass
	}
	return report.Verdict(findings[0].Severity)
}
