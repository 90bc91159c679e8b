package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hipstress/stress/internal/display"
)

// EmulatorLabel goes wherever an emulated run could be taken for a real one.
const EmulatorLabel = "the CPU emulator, not a GPU"

// EmulatedCase is why every case on the emulator is [Portable].
const EmulatedCase = "emulated on the CPU"

// maxReason keeps a summary fit for a scheduler's one-line reason.
const maxReason = 160

// Summary is one line that starts with the verdict in capitals and a colon.
func (r *Report) Summary() string {
	return cmp.Or(r.Verdict, Incomplete).Summary(r.Headline())
}

// Headline is the summary without its verdict.
func (r *Report) Headline() string {
	var line string
	reason := r.Reason()
	switch cmp.Or(r.Verdict, Incomplete) {
	case Pass:
		line = r.achievement()
	case Fail:
		line = cmp.Or(reason, "a fault was found")
	case Error:
		line = "could not test: " + cmp.Or(reason, "no reason was recorded")
	case Interrupted, Incomplete:
		line = "the run had not finished after "
		if r.Verdict == Interrupted {
			line = "a signal stopped the run after "
		}
		line += display.Seconds(r.WallSeconds) + "; " + cmp.Or(reason, "no fault up to then")
	}
	if n := len(r.Warnings()); n > 0 {
		line += "; " + display.Plural(n, "warning")
	}
	if caveats := r.caveats(); caveats != nil {
		line += " (" + strings.Join(caveats, ", ") + ")"
	}
	if missing := r.Unavailable(); len(missing) > 0 && r.Verdict == Pass {
		line += "; not available: " + display.Clip(strings.Join(missing, "; "), maxReason)
	}
	if r.Injection != nil {
		line += " (with --inject " + r.Injection.Kind + ")"
	}
	if r.Emulated() {
		line += " (on " + EmulatorLabel + ")"
	}
	return display.Line(line)
}

func (r *Report) achievement() string {
	line := "no fault"
	if len(r.Devices) > 0 {
		line += " on " + display.Plural(len(r.Devices), r.DeviceNoun())
	}
	line += " in " + display.Seconds(r.WallSeconds)
	if n := len(r.Matrix); n > 0 {
		line += ", " + display.Plural(n, "cell")
	}
	if total := r.Total(); total.BytesVerified > 0 {
		line += ", " + display.Bytes(total.BytesVerified) + " verified"
	}
	return line
}

// Reason gives the faults, or else the first error, on one short line. It is empty if there is neither.
func (r *Report) Reason() string {
	if len(r.Faults) > 0 {
		return r.faultsReason()
	}
	if lines := r.Errors(); len(lines) > 0 {
		return short(lines[0])
	}
	for _, c := range r.Matrix {
		if c.Reason != "" {
			return short("cell " + c.Name + ": " + c.Reason)
		}
	}
	return ""
}

// short fits text to a reason, if it can by leaving out whole sentences or clauses.
func short(text string) string {
	text = display.Line(text)
	clipped := display.Clip(text, maxReason)
	if end := max(strings.LastIndex(clipped, ". "), strings.LastIndex(clipped, "; ")); clipped != text && end > 0 {
		return text[:end]
	}
	return clipped
}

// faultsReason names the first fault of each device, once for all devices on which that is the same.
func (r *Report) faultsReason() string {
	const mostHeadings = 4
	type group struct {
		first   *Fault
		devices []int
	}
	var groups []*group
	byHeading := map[string]*group{}
	seen := map[int]bool{}
	for i := range r.Faults {
		f := &r.Faults[i]
		if seen[f.Device] {
			continue
		}
		seen[f.Device] = true
		g := byHeading[f.Heading()]
		if g == nil || f.Device == Nowhere || g.first.Device == Nowhere {
			g = &group{first: f}
			byHeading[f.Heading()] = g
			groups = append(groups, g)
		}
		g.devices = append(g.devices, f.Device)
	}
	var parts []string
	for _, g := range groups[:min(len(groups), mostHeadings)] {
		parts = append(parts, short(r.devicesLabel(g.devices)+g.first.Brief()))
	}
	if len(groups) > mostHeadings {
		var others []int
		for _, g := range groups[mostHeadings:] {
			others = append(others, g.devices...)
		}
		parts = append(parts, r.devicesLabel(others)+"other faults")
	}
	if n := r.FaultCount(); n > 1 {
		parts = append(parts, display.Plural(n, "fault")+" in all")
	}
	return strings.Join(parts, "; ")
}

// devicesLabel names one device as [Report.DeviceLabel] does, and several as "GPUs 1,2,5: ".
func (r *Report) devicesLabel(devices []int) string {
	const mostNamed = 16
	devices = slices.DeleteFunc(slices.Sorted(slices.Values(devices)), func(d int) bool { return d == Nowhere })
	switch len(devices) {
	case 0:
		return ""
	case 1:
		return r.DeviceLabel(devices[0], ": ")
	}
	var indexes []string
	for _, device := range devices[:min(len(devices), mostNamed)] {
		indexes = append(indexes, strconv.Itoa(device))
	}
	label := r.DeviceNoun() + "s " + strings.Join(indexes, ",")
	if more := len(devices) - mostNamed; more > 0 {
		label += " and " + display.Count(more) + " more"
	}
	return label + ": "
}

// DeviceLabel names a device as "GPU 3 (0000:1b:00.0)", followed by suffix. It is empty for [Nowhere].
func (r *Report) DeviceLabel(index int, suffix string) string {
	if index == Nowhere {
		return ""
	}
	label := r.DeviceNoun() + " " + strconv.Itoa(index)
	if d := r.Device(index); d != nil && d.PCI != "" {
		label += " (" + d.PCI + ")"
	}
	return label + suffix
}

// DeviceNoun is "GPU", or "device" on the emulator.
func (r *Report) DeviceNoun() string {
	if r.Emulated() {
		return "device"
	}
	return "GPU"
}

// Heading is the fault's kind and title.
func (f *Fault) Heading() string {
	title := cmp.Or(f.Title, f.Message)
	if strings.HasPrefix(title, string(f.Kind)) {
		return title
	}
	return string(f.Kind) + ": " + title
}

// Brief is the heading. A fault of no device has only its message to say where to look, so that follows.
func (f *Fault) Brief() string {
	heading := f.Heading()
	if f.Device != Nowhere || strings.Contains(heading, f.Message) {
		return heading
	}
	return heading + " (" + display.Clip(f.Message, maxReason/2) + ")"
}

// Unavailable names the missing readings, once for all devices that lack the same ones.
func (r *Report) Unavailable() []string {
	var lines []string
	devices := map[string][]string{}
	for _, d := range r.Devices {
		if names := strings.Join(d.KnownHealth().Unavailable, ", "); names != "" {
			devices[names] = append(devices[names], strconv.Itoa(d.Index))
			if len(devices[names]) == 1 {
				lines = append(lines, names)
			}
		}
	}
	for i, names := range lines {
		if len(devices[names]) < len(r.Devices) {
			lines[i] = fmt.Sprintf("%s (%s %s)", names, r.DeviceNoun(), strings.Join(devices[names], ","))
		}
	}
	return lines
}
