package compare

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"hipstress/stress/interconnect"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// Run is one saved report.
type Run struct {
	*report.Report
	File string
	// faults holds the faults by device. Those of no listed device are under [report.Nowhere].
	faults map[int][]*report.Fault
	// elsewhere holds the faults that point to another node instead.
	elsewhere []*report.Fault
	// slowestRoutes holds, by device, the only routes that the report keeps.
	slowestRoutes map[int][]*report.Route
}

func newRun(file string, r *report.Report) Run {
	r.Host = cmp.Or(r.Host, reportName.ReplaceAllString(filepath.Base(file), ""))
	// A fleet's reports are all held at once, so each keeps only what is compared.
	r.Latency = nil
	r.Tables = nil
	r.Environment = nil
	listed := map[int]bool{}
	for i := range r.Devices {
		r.Devices[i].Series = nil
		listed[r.Devices[i].Index] = true
	}
	for i := range r.Workloads {
		r.Workloads[i].Cases = nil
	}
	run := Run{Report: r, File: file, faults: map[int][]*report.Fault{}}
	run.slowestRoutes = interconnect.SlowestByDevice(r)
	r.Routes = nil
	for i := range r.Devices {
		for _, route := range run.slowestRoutes[r.Devices[i].Index] {
			r.Routes = append(r.Routes, *route)
		}
	}
	for i := range r.Faults {
		if host := r.Faults[i].Host; host != "" && host != r.Host {
			run.elsewhere = append(run.elsewhere, &r.Faults[i])
			continue
		}
		device := r.Faults[i].Device
		if !listed[device] {
			device = report.Nowhere
		}
		run.faults[device] = append(run.faults[device], &r.Faults[i])
	}
	return run
}

func (r Run) finished() bool {
	return r.Verdict != report.Incomplete && r.Verdict != report.Interrupted
}

func (r Run) ended() time.Time {
	return r.Started.Add(time.Duration(r.WallSeconds * float64(time.Second)))
}

// identity tells a device from the others on its node.
func identity(d *report.Device) string { return cmp.Or(d.UUID, strconv.Itoa(d.Index)) + " " + d.PCI }

// finding returns a finding about one of the run's devices, or with nil about its node.
func (r Run) finding(kind Kind, severity Severity, d *report.Device, message string) Finding {
	f := Finding{Kind: kind, Severity: severity, Host: r.Host, Device: report.Nowhere, File: r.File, Message: message}
	if d != nil {
		f.Device = d.Index
		f.PCI = d.PCI
		f.UUID = d.UUID
		f.Serial = d.KnownHealth().Inventory.Serial
	}
	return f
}

// outcome turns what the run itself concluded into findings.
func (r Run) outcome() []Finding {
	findings := r.failures()
	switch {
	case !r.finished():
		message := "its last report is from " + display.Seconds(r.WallSeconds) + " into the run"
		if r.Verdict == report.Interrupted {
			message = "a signal stopped it after " + display.Seconds(r.WallSeconds)
		}
		findings = append(findings, r.finding(Unfinished, Gap, nil, message))
	case r.Verdict == report.Error:
		message := "could not test: " + cmp.Or(r.Reason(), "no reason was recorded")
		findings = append(findings, r.finding(Untested, Gap, nil, message))
	case r.Verdict == report.Pass && len(r.Devices) == 0:
		findings = append(findings, r.finding(Untested, Gap, nil, "its report has no device"))
	default:
		for i := range r.Devices {
			if d := &r.Devices[i]; d.Verdict != report.Pass && !r.failed(d) {
				message := "its verdict is " + string(cmp.Or(d.Verdict, report.Incomplete))
				findings = append(findings, r.finding(Unfinished, Gap, d, message))
			}
		}
	}
	if n := len(r.Warnings()); n > 0 {
		findings = append(findings, r.finding(Warned, Warning, nil, andMore(r.Warnings()[0], uint64(n-1), "warning")))
	}
	return findings
}

func (r Run) failed(d *report.Device) bool {
	return d.Verdict == report.Fail || len(r.faults[d.Index]) > 0
}

// failures has a finding for each failed device, and one for faults that belong to none.
func (r Run) failures() []Finding {
	var findings []Finding
	reason := cmp.Or(r.Reason(), "the verdict is fail")
	add := func(d *report.Device, faults []*report.Fault) {
		message := reason
		if len(faults) > 0 {
			message = andMore(faults[0].Brief(), report.Occurrences(faults)-1, "fault")
		}
		if r.Injection != nil {
			message += " (with --inject " + r.Injection.Kind + ")"
		}
		finding := r.finding(Failed, Fault, d, message)
		if len(faults) > 0 {
			finding.Action = faults[0].Action
			finding.Retest = faults[0].Retest
		}
		findings = append(findings, finding)
	}
	for i := range r.Devices {
		if d := &r.Devices[i]; r.failed(d) {
			add(d, r.faults[d.Index])
		}
	}
	findings = append(findings, r.collectiveFindings()...)
	others := r.faults[report.Nowhere]
	// In mid-run, a matrix's report has only the outcome of its earlier cells.
	failed := r.Verdict == report.Fail ||
		slices.ContainsFunc(r.Matrix, func(c report.Cell) bool { return c.Verdict == report.Fail })
	if len(others) > 0 || failed && len(findings) == 0 {
		add(nil, others)
	}
	return findings
}

func andMore(first string, more uint64, noun string) string {
	if more == 0 {
		return first
	}
	return first + ", and " + display.Plural(more, "more "+noun)
}
