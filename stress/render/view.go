// Package render writes a report for people and for other programs: as text, HTML, JUnit XML and Prometheus metrics.
package render

import "hipstress/stress/report"

// view is a report with an index of its devices and faults, so that rendering takes time in proportion to its size.
type view struct {
	*report.Report
	devices map[int]*report.Device
	faults  map[int][]*report.Fault
}

func newView(r *report.Report) *view {
	v := &view{Report: r, devices: map[int]*report.Device{}, faults: map[int][]*report.Fault{}}
	for i := range r.Devices {
		v.devices[r.Devices[i].Index] = &r.Devices[i]
	}
	for i := range r.Faults {
		fault := &r.Faults[i]
		v.faults[fault.Device] = append(v.faults[fault.Device], fault)
	}
	return v
}
