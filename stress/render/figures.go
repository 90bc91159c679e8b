package render

import (
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
)

// This file lays out the figures that each device has a value of.

// figure is one quantity as each device gave it.
type figure struct {
	labels  []string
	unit    string
	devices []int
	values  []float64
}

// figures gathers quantities in the order in which they first come.
type figures struct {
	list  []*figure
	byKey map[string]*figure
}

func (fs *figures) add(device int, value float64, unit string, labels ...string) {
	key := strings.Join(labels, "\x00") + "\x00" + unit
	f := fs.byKey[key]
	if f == nil {
		if fs.byKey == nil {
			fs.byKey = map[string]*figure{}
		}
		f = &figure{labels: labels, unit: unit}
		fs.byKey[key] = f
		fs.list = append(fs.list, f)
	}
	f.devices = append(f.devices, device)
	f.values = append(f.values, value)
}

// maxDeviceColumns is the most devices that get a column each in text.
const maxDeviceColumns = 4

// figureTable has a row for each figure. It has a column for each device if there are at most
// deviceColumns of them, and otherwise the range and the devices at its ends.
func (r *view) figureTable(title string, fs figures, deviceColumns int, labels ...string) display.Table {
	t := display.NewTable(title, labels...)
	if len(r.Devices) > deviceColumns {
		t.Columns = append(t.Columns, "lowest", "on", "highest", "on")
		for _, f := range fs.list {
			low := slices.Min(f.values)
			high := slices.Max(f.values)
			end := func(v float64) []string {
				if low == high && len(f.values) == len(r.Devices) {
					return []string{display.Quantity(v, f.unit), "all"}
				}
				device := f.devices[max(slices.Index(f.values, v), 0)]
				return []string{display.Quantity(v, f.unit), r.deviceName(device)}
			}
			t.Add(slices.Concat(f.labels, end(low), end(high))...)
		}
		return t
	}
	for _, d := range r.Devices {
		t.Columns = append(t.Columns, r.deviceName(d.Index))
	}
	for _, f := range fs.list {
		row := slices.Clone(f.labels)
		for _, d := range r.Devices {
			cell := "-"
			if i := slices.Index(f.devices, d.Index); i >= 0 {
				cell = display.Quantity(f.values[i], f.unit)
			}
			row = append(row, cell)
		}
		t.Add(row...)
	}
	return t
}

// workTable gives each workload's rate and findings in each phase.
func (r *view) workTable(deviceColumns int) display.Table {
	var fs figures
	phases := map[string]bool{}
	for _, d := range r.Devices {
		for _, w := range d.Work {
			phases[w.Phase] = true
			if w.Rate() > 0 {
				fs.add(d.Index, w.Rate(), w.Unit+"/s", w.Phase, w.Workload, "")
			}
			for _, m := range w.Metrics {
				fs.add(d.Index, m.Value, m.Unit, w.Phase, w.Workload, m.Name)
			}
		}
	}
	// A finding that every phase repeats, such as the memory tested, is shown once.
	told := map[string]bool{}
	fs.list = slices.DeleteFunc(fs.list, func(f *figure) bool {
		shown := make([]string, len(f.values))
		for i, value := range f.values {
			shown[i] = display.Quantity(value, f.unit)
		}
		key := fmt.Sprint(f.labels[1:], f.devices, shown)
		repeated := told[key] && f.labels[2] != ""
		told[key] = true
		return repeated
	})
	if len(phases) == 1 {
		for _, f := range fs.list {
			f.labels[0] = ""
		}
	}
	return r.figureTable("Throughput", fs, deviceColumns, "phase", "workload", "figure")
}

func (r *view) healthTable(deviceColumns int) display.Table {
	var fs figures
	for _, d := range r.Devices {
		h := d.KnownHealth()
		for _, m := range h.Readings {
			fs.add(d.Index, m.Value, m.Unit, m.Name)
		}
		if h.PowerLimitWatts > 0 {
			fs.add(d.Index, h.PowerLimitWatts, "W", "power limit")
		}
		if h.MaxTempCelsius > 0 {
			fs.add(d.Index, h.MaxTempCelsius, "C", "temperature limit")
		}
	}
	return r.figureTable("Health", fs, deviceColumns, "reading")
}
