package render

import (
	"io"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// WritePrometheus writes the report in Prometheus's text format, for node_exporter's textfile collector.
// Every sample has a scenario label, so that the files of several scenarios can share a folder.
func WritePrometheus(w io.Writer, saved *report.Report) error {
	r := newView(saved)
	e := NewExposition()
	run := Labels{"scenario", r.Scenario}
	e.Add("run_info", "The run's setting; always 1. The backend cpu is the emulator, not a GPU.", 1,
		run.With("version", r.Version, "backend", r.Backend, "runtime", r.RuntimeVersion, "driver", r.DriverVersion))
	if n := r.Node; n != (report.Node{}) {
		e.Add("node_info", "The machine; always 1.", 1,
			run.With("product", n.Product, "serial", n.Serial, "bios", n.BIOS, "kernel", n.Kernel))
	}
	e.Verdict("verdict", "1 for the run's verdict, which is incomplete until the run ends.", r.Verdict, run)
	e.Switch("emulated", "1 if the run is on the CPU emulator, and so says nothing of any GPU.", r.Emulated(), run)
	e.Switch("injected", "1 if a fault was planted with --inject.", r.Injection != nil, run)
	if !r.Started.IsZero() {
		started := float64(r.Started.UnixMilli()) / 1e3
		e.Add("start_timestamp_seconds", "When the run began.", started, run)
		e.Add("update_timestamp_seconds", "When these figures were taken.", started+r.WallSeconds, run)
	}
	e.Add("elapsed_seconds", "How long the run has gone on.", r.WallSeconds, run)
	e.Add("errors", "Reasons why the run could not test all that was asked.", float64(len(r.Errors())), run)
	e.Add("warnings", "Findings that deserve a look but leave the verdict alone.", float64(len(r.Warnings())), run)
	faults := map[report.Kind]uint64{}
	for i := range r.Faults {
		faults[r.Faults[i].Kind] += r.Faults[i].Occurrences()
	}
	for _, kind := range report.Kinds() {
		e.Add("faults_total", "Faults found.", float64(faults[kind]), run.With("kind", string(kind)))
	}
	for _, wl := range r.Workloads {
		of := run.With("workload", wl.Name)
		e.Add("launches_total", "Kernels launched.", float64(wl.Launches), of)
		e.Add("copied_bytes_total", "Bytes copied.", float64(wl.BytesCopied), of)
		e.Add("verified_bytes_total", "Bytes whose value was checked.", float64(wl.BytesVerified), of)
	}
	for _, c := range r.Matrix {
		e.Verdict("cell_verdict", "1 for the verdict of a matrix cell.", c.Verdict, run.With("cell", c.Name))
	}
	for i := range r.Devices {
		d := &r.Devices[i]
		r.addDevice(e, d, run.With("device", index(d.Index), "uuid", d.UUID))
	}
	r.addFindings(e, run)
	r.addRoutes(e, run)
	for _, l := range r.Latency {
		const help = "Host time in a runtime call."
		of := run.With("call", l.Call)
		e.Add("call_latency_seconds", help, l.P50Seconds, of.With("statistic", "p50"))
		e.Add("call_latency_seconds", help, l.P99Seconds, of.With("statistic", "p99"))
		e.Add("call_latency_seconds", help, l.MaxSeconds, of.With("statistic", "max"))
	}
	return e.Write(w)
}

func (r *view) addDevice(e *Exposition, d *report.Device, of Labels) {
	e.Add("device_info", "A selected device; always 1.", 1, of.With("model", d.Name, "arch", d.Arch, "pci", d.PCI))
	e.Verdict("device_verdict", "1 for the device's verdict.", d.Verdict, of)
	e.Add("device_progress_ratio", "The share of the plan that the device has done.", d.Progress, of)
	faults := report.Occurrences(r.faults[d.Index])
	e.Add("device_faults_total", "Faults found on the device.", float64(faults), of)
	for _, w := range d.Work {
		if w.Seconds > 0 {
			e.Add("device_throughput", "Mean rate of checked work in a phase, in the unit of the label.", w.Rate(),
				of.With("phase", w.Phase, "workload", w.Workload, "unit", w.Unit+"/s"))
		}
		for _, c := range w.CaseRates() {
			e.Add("device_case_throughput", "Mean rate of one case of a workload, such as one data type.", c.Value,
				of.With("phase", w.Phase, "workload", w.Workload, "case", c.Case, "unit", c.Unit))
		}
	}
	for _, s := range d.Series {
		sensor := of.With("sensor", s.Name)
		switch {
		case display.IsRate(s.Unit):
		case s.Unit == "C":
			e.Add("device_temperature_celsius", "The latest temperature.", s.Last, sensor)
		case s.Unit == "W":
			e.Add("device_power_watts", "The latest power draw.", s.Last, sensor)
		case s.Unit == "MHz":
			e.Add("device_clock_hertz", "The latest clock rate.", s.Last*1e6, sensor)
		default:
			const help = "The latest value of another sensor or counter, in the unit of the label."
			e.Add("device_sensor", help, s.Last, sensor.With("unit", s.Unit))
		}
	}
	for _, m := range d.KnownHealth().Readings {
		const help = "A health reading that sums up the run, in the unit of the label."
		e.Add("device_health", help, m.Value, of.With("reading", m.Name, "unit", m.Unit))
	}
	addEvidence(e, d, of)
}
