package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// This file words the run and its faults as labelled fields, once for every format.

func (r *view) title() string {
	return display.Join(" ", "hipstress", r.Version, display.Labelled("on", r.Host))
}

// facts describes the run's setting.
func (r *view) facts() []display.Field {
	facts := []display.Field{
		{Label: "scenario", Value: r.Scenario},
		{Label: "node", Value: r.nodeLine()},
		{Label: "backend", Value: r.backendLine()},
		{Label: "devices", Value: strings.Join(r.deviceModels(), "\n")},
		{Label: "environment", Value: strings.Join(assignments(r.Environment), "\n")},
	}
	if !r.Started.IsZero() {
		facts = append(facts, display.Field{Label: "started", Value: display.Time(r.Started)})
	}
	return append(facts,
		display.Field{Label: "seed", Value: strconv.FormatUint(r.Seed, 10)},
		display.Field{Label: "injected", Value: describeInjection(r.Injection)},
		display.Field{Label: "replay", Value: r.Replay})
}

func (r *view) backendLine() string {
	switch {
	case r.Backend == "":
		return "none"
	case r.Emulated():
		return "cpu (" + report.EmulatorLabel + ")"
	}
	runtime := display.Labelled("runtime", r.RuntimeVersion)
	driver := display.Labelled("driver", r.DriverVersion)
	return display.Join(", ", r.Backend, runtime, driver, r.Library)
}

// deviceModels counts the devices of each model.
func (r *view) deviceModels() []string {
	var models []string
	counts := map[string]int{}
	for _, d := range r.Devices {
		units := display.Plural(d.Units, "compute unit")
		model := fmt.Sprintf("%s (%s, %s, %s)", d.Name, d.Arch, units, display.Bytes(d.MemoryBytes))
		counts[model]++
		if counts[model] == 1 {
			models = append(models, model)
		}
	}
	for i, model := range models {
		models[i] = fmt.Sprintf("%d x %s", counts[model], model)
	}
	return models
}

func describeInjection(in *report.Injection) string {
	switch {
	case in == nil:
		return ""
	case in.Fired:
		return display.Join(": ", in.Kind+", fired", in.Detail)
	}
	return display.Join(": ", in.Kind+", never fired", in.Detail)
}

// faultFields gives all that is known of a fault but its heading, message and threads.
func (r *view) faultFields(f *report.Fault) []display.Field {
	fields := []display.Field{{Label: "where", Value: r.place(f)}, {Label: "when", Value: faultTimes(f)}}
	if m := f.Mismatch; m != nil {
		fields = append(fields, []display.Field{
			{Label: "kernel", Value: display.Join(", ", m.Kernel, fmt.Sprint("iteration ", m.Iteration))},
			{Label: "element", Value: mismatchExtent(m)},
			{Label: "expected", Value: m.Expected},
			{Label: "got", Value: m.Got},
			{Label: "xor", Value: m.XOR},
			{Label: "looks like", Value: m.Looks},
			{Label: "second read", Value: m.SecondRead},
		}...)
	}
	fields = append(fields, hangFields(f)...)
	replay := f.Replay
	if replay == f.Retest {
		replay = ""
	}
	return append(fields, []display.Field{
		{Label: "details", Value: strings.Join(f.Details, "\n")},
		{Label: "repeats", Value: strings.Join(f.Repeats, "\n")},
		{Label: "next", Value: advice(f)},
		{Label: "retest", Value: f.Retest},
		{Label: "replay", Value: replay},
	}...)
}

func mismatchExtent(m *report.Mismatch) string {
	if m.Wrong == 0 {
		return fmt.Sprintf("%d (of %s)", m.Element, display.Plural(m.Elements, "element"))
	}
	return fmt.Sprintf("%d (%s of %s wrong)", m.Element, display.Count(m.Wrong), display.Plural(m.Elements, "element"))
}

func (r *view) place(f *report.Fault) string {
	device := display.Labelled("device", index(f.Device))
	if d := r.devices[f.Device]; d != nil && d.PCI != "" {
		part := d.KnownHealth().Inventory
		device += " (" + display.Join(", ", d.PCI, part.Place(), display.Labelled("serial", part.Serial)) + ")"
	}
	if f.Peer != nil {
		device += " with device " + index(*f.Peer)
	}
	return display.Join(
		", ",
		device,
		display.Labelled("thread", index(f.Thread)),
		display.Labelled("stream", index(f.Stream)),
		display.Labelled("phase", f.Phase),
		display.Labelled("workload", f.Workload),
		display.Labelled("case", f.Case),
	)
}

func faultTimes(f *report.Fault) string {
	line := display.Seconds(f.Seconds) + " into the run"
	if f.Count > 1 {
		line += "; " + display.Count(f.Count) + " times"
	}
	if f.Unlisted > 0 {
		line += "; " + display.Count(f.Unlisted) + " more like it on this device are not listed" + otherPhases(f)
	}
	if f.Occurrences() > 1 && f.LastSeconds > f.Seconds {
		line += ", the last at " + display.Seconds(f.LastSeconds)
	}
	return line
}

// otherPhases is such as " (3 in phase memory, 5 in phase mixed)", or empty.
func otherPhases(f *report.Fault) string {
	const mostNamed = 4
	if len(f.OtherPhases) == 0 {
		return ""
	}
	var parts []string
	for _, other := range f.OtherPhases[:min(len(f.OtherPhases), mostNamed)] {
		parts = append(parts, display.Count(other.Count)+" in phase "+other.Phase)
	}
	if more := len(f.OtherPhases) - mostNamed; more > 0 {
		parts = append(parts, "some in "+display.Plural(more, "more phase"))
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// remarks gives what stands beside the verdict.
func (r *view) remarks() []display.Field {
	var remarks []display.Field
	add := func(label string, lines []string) {
		for _, line := range lines {
			remarks = append(remarks, display.Field{Label: label, Value: line})
		}
	}
	add("note:", r.Notes())
	add("not available:", r.Unavailable())
	add("warning:", r.Warnings())
	add("error:", r.Errors())
	return remarks
}

// assignments writes a map as NAME=VALUE, in order.
func assignments(m map[string]string) []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		lines = append(lines, name+"="+m[name])
	}
	return lines
}

// index is empty for [report.Nowhere].
func index(i int) string {
	if i == report.Nowhere {
		return ""
	}
	return strconv.Itoa(i)
}
