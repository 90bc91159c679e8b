// Package expect holds a node to a site's acceptance sheet, which is a scenario's expect block, and writes such a
// sheet from good runs. It reads only reports.
//
// A limit that is passed is a fault. One that could not be read takes the pass away, and blames nobody.
package expect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// judge holds one device to its sheet.
type judge struct {
	report *report.Report
	device *report.Device
	sheet  *plan.Sheet
	// inspecting is set if no runtime has been started, and so there has been no load either.
	inspecting bool
	// retest, if set, is the command for faults that only the run's own load can show. An inspection finds the others.
	retest string
	// unread names the keys whose values the device did not give.
	unread []string
}

// CheckSetup holds each device of a run to what its sheet says it must be. It needs only the first health readings.
// Visible lists the node's devices, whether the run has selected them or not.
func CheckSetup(e *plan.Expect, r *report.Report, visible []hipc.Device) {
	check(e, r, visible, false, setupItems)
}

// Inspect holds each device of an inspection to all of its sheet that needs no load.
func Inspect(e *plan.Expect, r *report.Report, visible []hipc.Device) {
	check(e, r, visible, true, slices.Concat(setupItems, readingItems))
	if slices.ContainsFunc(e.Sheets, func(s plan.Sheet) bool { return s.MinPowerWatts > 0 || s.Rates != nil }) {
		r.Add(report.Note("The rates and min-power under expect need a load, and were not checked."))
	}
}

func check(e *plan.Expect, r *report.Report, visible []hipc.Device, inspecting bool, items []item) {
	counts := map[*plan.Sheet]int{}
	byName := map[string]*plan.Sheet{}
	for i := range r.Devices {
		j := judge{report: r, device: &r.Devices[i], inspecting: inspecting}
		j.findSheet(e)
		if j.sheet != nil {
			counts[j.sheet]++
			byName[j.device.Name] = j.sheet
			j.checkItems(items)
			j.finish()
		}
	}
	// The count is the node's, so it includes the devices that were not selected.
	for _, d := range visible {
		if r.Device(d.Index) == nil {
			counts[cmp.Or(byName[d.Name], sheetFor(e, d.Name))]++
		}
	}
	// Too few is found by the plan's ExpectDevices.
	for i := range e.Sheets {
		if sheet := &e.Sheets[i]; sheet.Count > 0 && counts[sheet] > sheet.Count {
			found := display.Join(" x ", display.Count(counts[sheet]), sheet.Model)
			message := fmt.Sprintf("the count is %s, and expect has %d; look at the partition mode", found, sheet.Count)
			r.AddFault(newFault(r, "count", report.ActionFixSetup, message))
		}
	}
}

// findSheet says what is wrong if the device has no sheet.
func (j *judge) findSheet(e *plan.Expect) {
	j.sheet = sheetFor(e, j.device.Name)
	if j.sheet != nil {
		return
	}
	// Only HIP knows the name by which an AMD GPU is sold. The driver has the board's, or none.
	if j.inspecting && j.report.Backend == "hip" {
		id := j.device.KnownHealth().Inventory.PCIID
		for i := range e.Sheets {
			if slices.ContainsFunc(e.Sheets[i].PCIID, func(want string) bool { return hasWords(id, want) }) {
				j.sheet = &e.Sheets[i]
				return
			}
		}
		if id == "" || slices.ContainsFunc(e.Sheets, func(s plan.Sheet) bool { return s.PCIID == nil }) {
			j.untested("the driver calls it %q, and expect has %s; give its pci-id too", j.device.Name, models(e))
			return
		}
	}
	j.fail("model", report.ActionReplace, "it is %q, and expect has %s", j.device.Name, models(e))
}

// CheckRun holds each device to what its sheet says it must do. Worked reports whether a device did all of its work,
// since the rates and the power of one that was cut short say nothing.
func CheckRun(e *plan.Expect, r *report.Report, worked func(device int) bool) {
	for i := range r.Devices {
		d := &r.Devices[i]
		j := judge{report: r, device: d, sheet: sheetFor(e, d.Name), retest: r.CommandOn(e.Rerun, d)}
		if j.sheet == nil {
			continue
		}
		// One GPU alone could never pass such a sheet, however well it had been repaired.
		if slices.ContainsFunc(j.sheet.Rates, needsPeers) {
			j.retest = r.Replay
		}
		j.checkItems(readingItems)
		j.recheckPowerCap()
		if worked(d.Index) {
			j.checkPower()
			j.checkRates()
			j.finish()
		}
	}
	checkRoutes(e, r, worked)
}

// recheckPowerCap finds a cap that was right at the start, and was lowered under load.
func (j *judge) recheckPowerCap() {
	isOfCap := func(f report.Fault) bool { return f.Device == j.device.Index && f.Title == faultTitle(powerCap.key) }
	if powerCap.read(j.gpu()) != "" && !slices.ContainsFunc(j.report.Faults, isOfCap) {
		powerCap.check(j)
	}
}

func faultTitle(key string) string { return key + " is not as expected" }

func (j *judge) checkItems(items []item) {
	for _, it := range items {
		it.check(j)
	}
}

func newFault(r *report.Report, key string, action report.Action, message string) report.Fault {
	f := report.NewFault(report.KindHealth, faultTitle(key), message)
	f.Cause = report.CauseExpect
	f.Action = action
	f.Seconds = r.WallSeconds
	return f
}

func (j *judge) fail(key string, action report.Action, format string, args ...any) {
	f := newFault(j.report, key, action, fmt.Sprintf(format, args...))
	f.Device = j.device.Index
	f.Retest = j.retest
	j.report.AddFault(f)
}

func (j *judge) untested(format string, args ...any) {
	j.report.Add(report.Untested(j.device.Index, report.CauseExpect, format, args...))
}

func (j *judge) finish() {
	if j.unread == nil {
		return
	}
	keys := strings.Join(j.unread, ", ")
	finding := report.Untested(j.device.Index, report.CauseExpect, "expect has %s, which could not be read", keys)
	finding.Action = report.ActionFixSetup
	j.report.Add(finding)
}

// sheetFor returns the sheet that names a model most exactly, or nil.
func sheetFor(e *plan.Expect, name string) *plan.Sheet {
	var best *plan.Sheet
	for i := range e.Sheets {
		sheet := &e.Sheets[i]
		if hasWords(name, sheet.Model) && (best == nil || len(sheet.Model) > len(best.Model)) {
			best = sheet
		}
	}
	return best
}

func models(e *plan.Expect) string {
	var names []string
	for i := range e.Sheets {
		names = append(names, fmt.Sprintf("%q", e.Sheets[i].Model))
	}
	return strings.Join(names, " or ")
}

// words splits a name or a version at everything but letters and digits, and ignores letter case.
func words(text string) []string {
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.FieldsFunc(strings.ToLower(text), separates)
}

// hasWords reports whether the words of part follow each other in name. So A10 is no part of A100.
func hasWords(name, part string) bool {
	all := words(name)
	wanted := words(part)
	for start := 0; start+len(wanted) <= len(all); start++ {
		if slices.Equal(all[start:start+len(wanted)], wanted) {
			return true
		}
	}
	return false
}
