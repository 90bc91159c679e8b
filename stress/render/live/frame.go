package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

const barWidth = 12

// drawFrame returns lines that fit the terminal without wrapping or scrolling.
func drawFrame(r *report.Report, width, height int) []string {
	if width < 20 || height < 4 {
		return nil
	}
	lines := []string{status(r)}
	room := height - 2
	for i := range r.Devices {
		if len(lines) == room-1 && len(r.Devices)+1 > room {
			lines = append(lines, "and "+display.Plural(len(r.Devices)-i, "more device"))
			break
		}
		lines = append(lines, deviceLine(r, &r.Devices[i]))
	}
	for i, line := range lines {
		lines[i] = display.Clip(display.Line(line), width-1)
	}
	return lines
}

// status tells of the run as a whole.
func status(r *report.Report) string {
	name := cmp.Or(r.Scenario, "hipstress")
	if r.Emulated() {
		name += " (emulator, not a GPU)"
	}
	parts := []string{display.Clock(r.WallSeconds) + " elapsed"}
	cells := map[report.Verdict]int{}
	for _, c := range r.Matrix {
		cells[c.Verdict]++
	}
	if n := len(r.Matrix); n > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d cells done", n-cells[report.Incomplete], n))
	} else if len(r.Devices) == 0 {
		parts = append(parts, "starting")
	}
	if n := cells[report.Fail]; n > 0 {
		parts = append(parts, fmt.Sprint(n, " failed"))
	}
	if n := r.FaultCount(); n > 0 {
		parts = append(parts, display.Plural(n, "fault"))
	} else if cells[report.Fail] == 0 {
		parts = append(parts, "no faults")
	}
	if n := r.Total().BytesVerified; n > 0 {
		parts = append(parts, display.Bytes(n)+" verified")
	}
	return name + ": " + strings.Join(parts, ", ")
}

func deviceLine(r *report.Report, d *report.Device) string {
	filled := int(progress(d) * barWidth)
	bar := strings.Repeat("#", filled) + strings.Repeat(".", barWidth-filled)
	parts := []string{fmt.Sprintf("%2d [%s] %3d%%", d.Index, bar, percent(d))}
	if len(r.DeviceFaults(d.Index)) > 0 {
		parts = append(parts, "FAULT")
	}
	parts = append(parts, timeLeft(r, d), d.Phase, latest(d, report.SeriesTemperature), latest(d, report.SeriesPower))
	if d.Health != nil {
		parts = append(parts, d.Health.State)
	}
	return display.Join("  ", append(parts, throughput(d))...)
}

// logLine tells of the device that is furthest behind, and of the hottest.
func logLine(r *report.Report) string {
	parts := []string{status(r)}
	var behind *report.Device
	var hottest *report.Series
	for i := range r.Devices {
		d := &r.Devices[i]
		// A device that has failed may never move again.
		if len(r.DeviceFaults(d.Index)) == 0 && (behind == nil || d.Progress < behind.Progress) {
			behind = d
		}
		if s := d.FindSeries(report.SeriesTemperature); s != nil && (hottest == nil || s.Last > hottest.Last) {
			hottest = s
		}
	}
	if behind != nil {
		parts = append(parts, fmt.Sprintf("%d%% done", percent(behind)), timeLeft(r, behind))
		if behind.Phase != "" {
			parts = append(parts, "phase "+behind.Phase)
		}
	}
	if hottest != nil {
		parts = append(parts, "hottest "+display.Quantity(hottest.Last, hottest.Unit))
	}
	return display.Join(", ", parts...)
}

func progress(d *report.Device) float64 {
	if d.Progress > 0 {
		return min(d.Progress, 1)
	}
	return 0
}

func percent(d *report.Device) int { return int(100 * progress(d)) }

// timeLeft goes by the plan's duration, or else by the pace so far. It is empty while there is nothing to go by.
func timeLeft(r *report.Report, d *report.Device) string {
	done := progress(d)
	var left []float64
	if r.PlannedSeconds > 0 {
		left = append(left, r.PlannedSeconds*(1-done))
	}
	if done >= 0.01 {
		left = append(left, r.WallSeconds*(1-done)/done) // The sooner, where iterations end a timed run early.
	}
	if len(left) == 0 || done == 1 {
		return ""
	}
	return display.Clock(slices.Min(left)) + " left"
}

func latest(d *report.Device, name string) string {
	if s := d.FindSeries(name); s != nil {
		return display.Quantity(s.Last, s.Unit)
	}
	return ""
}

// throughput gives the rates of the current phase, by name if there are several.
func throughput(d *report.Device) string {
	var rates, named []string
	for _, w := range d.Work {
		if rate := latest(d, w.Workload); w.Phase == d.Phase && rate != "" {
			rates = append(rates, rate)
			named = append(named, w.Workload+" "+rate)
		}
	}
	if len(rates) == 1 {
		return rates[0]
	}
	return strings.Join(named, ", ")
}
