package report

import (
	"fmt"
	"slices"
)

// Finding is something that a run has learnt and that is no [Fault]: a reason why it could not test, a
// warning or a note. Code goes by its severity, cause and subject. Only people read its message.
type Finding struct {
	Severity Severity `json:"severity"`
	Cause    Cause    `json:"cause"`
	Subject
	// Step is the name of the matrix cell that the finding comes from, if there is one.
	Step    string `json:"step,omitempty"`
	Message string `json:"message"`
	// Action is what to do next. It is absent where nothing need be done.
	Action Action `json:"action,omitempty"`
}

// Subject is what a finding is about: the node, a device, a pair of devices or one link of a device.
type Subject struct {
	// Device is -1 for the node or the run as a whole.
	Device int `json:"device"`
	// Peer is the other device of a pair.
	Peer *int `json:"peer,omitempty"`
	// Link names one link of the device.
	Link string `json:"link,omitempty"`
}

// Is reports whether two subjects are the same.
func (s Subject) Is(other Subject) bool {
	samePeer := s.Peer == other.Peer || s.Peer != nil && other.Peer != nil && *s.Peer == *other.Peer
	return s.Device == other.Device && s.Link == other.Link && samePeer
}

// Severity says what a finding does to the verdict. What fails a run is a [Fault].
type Severity string

// The severities.
const (
	// SeverityUntested takes the pass from the run, and from the finding's device if it has one.
	SeverityUntested Severity = "untested"
	// SeverityWarning deserves a look, and leaves the verdict alone.
	SeverityWarning Severity = "warning"
	// SeverityNote is only for information.
	SeverityNote Severity = "note"
)

// Severities lists the severities.
func Severities() []Severity { return []Severity{SeverityUntested, SeverityWarning, SeverityNote} }

// Cause is a stable word for the reason behind a finding. Each health rule adds one of its own.
type Cause string

// The causes that any job can have.
const (
	// CauseNoDevice is a run that found no runtime with a device.
	CauseNoDevice Cause = "no-device"
	// CauseUsage is a flag that turned out to be wrong once the devices were known.
	CauseUsage Cause = "usage"
	// CauseSetup is work that this machine cannot run as it is set up, such as for lack of memory.
	CauseSetup Cause = "setup"
	// CauseHost is trouble of the host's: a limit on threads or memory, a signal from outside, or overload.
	CauseHost Cause = "host"
	// CauseInternal is a bug in hipstress.
	CauseInternal Cause = "internal"
	// CauseWorkMissing is work that was asked for, and is not proved to have been done.
	CauseWorkMissing Cause = "work-missing"
	// CauseCoverage is work that tested less of a device than it could have.
	CauseCoverage Cause = "coverage"
	// CauseUnloaded is a device whose load was taken off, or never started.
	CauseUnloaded Cause = "unloaded"
	// CauseExpect is a limit of the acceptance sheet. It is also the cause of the faults that come from the sheet.
	CauseExpect Cause = "expect"
	// CauseBusy is a device that was left alone because something else was using it.
	CauseBusy Cause = "busy"
	// CauseNotReady is a driver that is still waiting for its fabric, as after every boot.
	CauseNotReady Cause = "not-ready"
	// CauseBystander is a device whose test was ended by the reset of another.
	CauseBystander Cause = "bystander"
	// CauseDeadline is a run that was ended by force at its deadline.
	CauseDeadline Cause = "deadline"
	// CauseStuck is a worker or a device that stopped answering, where that is not shown to be a hang.
	CauseStuck Cause = "stuck"
	// CauseCollective is trouble in a collective, which is put down to a device only if the ranks agree on one.
	CauseCollective Cause = "collective"
	// CauseInjection is a planted fault that never struck, or that no check noticed.
	CauseInjection Cause = "injection"
	// CauseNotReproduced is a failure that fresh processes do not show.
	CauseNotReproduced Cause = "not-reproduced"
	// CauseOutput is a result that could not be saved or shown.
	CauseOutput Cause = "output"
	// CauseMethod says how the run was made, or how its figures are to be read.
	CauseMethod Cause = "method"
	// CauseUnrecorded is a line of a report that was saved without its findings.
	CauseUnrecorded Cause = "unrecorded"
)

// Action is what a user should do about a finding.
type Action string

// The actions.
const (
	ActionRetest Action = "retest"
	// ActionFixSetup is a change to the host, the driver's installation or the command, and then a retest.
	ActionFixSetup Action = "fix-setup"
	// ActionSuspectRuntime is for a stream program's fault, which says little about the GPU.
	ActionSuspectRuntime Action = "suspect-runtime"
	// ActionReportBug is a report to the makers of hipstress.
	ActionReportBug    Action = "report-bug"
	ActionReset        Action = "reset"
	ActionReboot       Action = "reboot"
	ActionCheckCooling Action = "check-cooling"
	ActionCheckPower   Action = "check-power"
	ActionReseat       Action = "reseat"
	ActionReplace      Action = "replace"
)

// usualActions has the action that a finding of each cause starts with.
var usualActions = map[Cause]Action{
	CauseExpect:        ActionRetest,
	CauseNoDevice:      ActionFixSetup,
	CauseUsage:         ActionFixSetup,
	CauseSetup:         ActionFixSetup,
	CauseHost:          ActionFixSetup,
	CauseInternal:      ActionReportBug,
	CauseWorkMissing:   ActionRetest,
	CauseCoverage:      ActionRetest,
	CauseUnloaded:      ActionRetest,
	CauseBusy:          ActionRetest,
	CauseNotReady:      ActionRetest,
	CauseBystander:     ActionRetest,
	CauseDeadline:      ActionRetest,
	CauseStuck:         ActionReset,
	CauseCollective:    ActionRetest,
	CauseInjection:     ActionRetest,
	CauseNotReproduced: ActionRetest,
	CauseOutput:        ActionFixSetup,
	CauseMethod:        "",
	CauseUnrecorded:    "",
}

func newFinding(severity Severity, device int, cause Cause, message string) Finding {
	return Finding{
		Severity: severity,
		Cause:    cause,
		Subject:  Subject{Device: device},
		Message:  message,
		Action:   usualActions[cause],
	}
}

// Untested returns a reason why a device, or with [Nowhere] the run, could not be tested.
func Untested(device int, cause Cause, format string, args ...any) Finding {
	return newFinding(SeverityUntested, device, cause, fmt.Sprintf(format, args...))
}

// Warning returns a warning about a device, or with [Nowhere] about the run.
func Warning(device int, cause Cause, format string, args ...any) Finding {
	return newFinding(SeverityWarning, device, cause, fmt.Sprintf(format, args...))
}

// Note returns a note on how the run was made.
func Note(format string, args ...any) Finding {
	return newFinding(SeverityNote, Nowhere, CauseMethod, fmt.Sprintf(format, args...))
}

// maxFindings bounds the findings of one severity on one device. Since it holds for each apart, a flood
// cannot crowd out the finding that decides a verdict.
const maxFindings = 100

// Add records findings, except for those that the report has already. A warning gets the level that the run has for it.
func (r *Report) Add(findings ...Finding) {
	for _, f := range findings {
		if r.regrade(&f) && r.hasRoomFor(&f) {
			r.Findings = append(r.Findings, f)
		}
	}
}

func (r *Report) hasRoomFor(f *Finding) bool {
	alike := 0
	for i := range r.Findings {
		known := &r.Findings[i]
		if known.Severity != f.Severity || known.Device != f.Device {
			continue
		}
		if known.sameMatter(f) && known.Message == f.Message {
			return false
		}
		alike++
	}
	return alike < maxFindings
}

// Update records a finding in place of the one with the same severity, cause and subject. It is for a
// message whose figures grow as the run goes on.
func (r *Report) Update(f Finding) {
	if !r.regrade(&f) {
		return
	}
	i := slices.IndexFunc(r.Findings, func(known Finding) bool { return known.sameMatter(&f) })
	if i < 0 {
		r.Add(f)
		return
	}
	r.Findings[i] = f
}

func (f *Finding) sameMatter(other *Finding) bool {
	return f.Severity == other.Severity && f.Cause == other.Cause && f.Step == other.Step && f.Is(other.Subject)
}

// Has reports whether the report has a finding of a severity.
func (r *Report) Has(severity Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == severity })
}

// Line words a finding for people, with its step and its device.
func (r *Report) Line(f *Finding) string {
	line := r.DeviceLabel(f.Device, ": ") + f.Message
	if f.Step != "" {
		return f.Step + ": " + line
	}
	return line
}

func (r *Report) lines(severity Severity) []string {
	var lines []string
	for i := range r.Findings {
		if f := &r.Findings[i]; f.Severity == severity {
			lines = append(lines, r.Line(f))
		}
	}
	return lines
}

// Errors words the reasons why the run could not test all that it was asked to.
func (r *Report) Errors() []string { return r.lines(SeverityUntested) }

// Warnings words the findings that deserve a look.
func (r *Report) Warnings() []string { return r.lines(SeverityWarning) }

// Notes words the findings that are only for information.
func (r *Report) Notes() []string { return r.lines(SeverityNote) }
