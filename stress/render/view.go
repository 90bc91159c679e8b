// Package render writes a report for people and for other programs: as text, HTML, JUnit XML and Prometheus metrics.
package render

import "hipstress/stress/report"

// view is a report with an index of its devices and faults, so that rendering takes time in proportion to its size.
type view struct {
	*report.Report
	devices map[int]*report.Device
	faults  map[int][]*report.Fault
	// findings holds, for each device, the findings about it or about a pair that it is in.
	findings map[int][]*report.Finding
	// firstOfCase holds the first fault of each workload and case.
	firstOfCase map[[2]string]*report.Fault
}

func newView(r *report.Report) *view {
	v := &view{
		Report:      r,
		devices:     map[int]*report.Device{},
		faults:      map[int][]*report.Fault{},
		findings:    map[int][]*report.Finding{},
		firstOfCase: map[[2]string]*report.Fault{},
	}
	for i := range r.Devices {
		v.devices[r.Devices[i].Index] = &r.Devices[i]
	}
	for i := range r.Faults {
		fault := &r.Faults[i]
		v.faults[fault.Device] = append(v.faults[fault.Device], fault)
		if key := [2]string{fault.Workload, fault.Case}; v.firstOfCase[key] == nil {
			v.firstOfCase[key] = fault
		}
	}
	for i := range r.Findings {
		finding := &r.Findings[i]
		v.findings[finding.Device] = append(v.findings[finding.Device], finding)
		if finding.Peer != nil {
			v.findings[*finding.Peer] = append(v.findings[*finding.Peer], finding)
		}
	}
	return v
}

// deviceName is "GPU 3".
func (r *view) deviceName(device int) string { return r.DeviceNoun() + " " + index(device) }

// deviceLabel is [report.Report.DeviceLabel], without a search through all devices.
func (r *view) deviceLabel(d *report.Device) string {
	alone := report.Report{Backend: r.Backend, Devices: []report.Device{*d}}
	return alone.DeviceLabel(d.Index, "")
}
