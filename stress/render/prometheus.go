package render

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// WritePrometheus writes the report in Prometheus's text format, for node_exporter's textfile collector.
// Every sample has a scenario label, so that the files of several scenarios can share a folder.
func WritePrometheus(w io.Writer, saved *report.Report) error {
	r := newView(saved)
	e := &exposition{seen: map[string]bool{}}
	run := labels{"scenario", r.Scenario}
	e.add("run_info", "The run's setting; always 1. The backend cpu is the emulator, not a GPU.", 1,
		run.with("version", r.Version, "backend", r.Backend, "runtime", r.RuntimeVersion, "driver", r.DriverVersion))
	e.verdict("verdict", "1 for the run's verdict, which is incomplete until the run ends.", r.Verdict, run)
	e.add("emulated", "1 if the run is on the CPU emulator, and so says nothing of any GPU.", oneIf(r.Emulated()), run)
	e.add("injected", "1 if a fault was planted with --inject.", oneIf(r.Injection != nil), run)
	if !r.Started.IsZero() {
		started := float64(r.Started.UnixMilli()) / 1e3
		e.add("start_timestamp_seconds", "When the run began.", started, run)
		e.add("update_timestamp_seconds", "When these figures were taken.", started+r.WallSeconds, run)
	}
	e.add("elapsed_seconds", "How long the run has gone on.", r.WallSeconds, run)
	e.add("errors", "Reasons why the run could not test all that was asked.", float64(len(r.Errors())), run)
	e.add("warnings", "Findings that deserve a look but leave the verdict alone.", float64(len(r.Warnings())), run)
	faults := map[report.Kind]uint64{}
	for i := range r.Faults {
		faults[r.Faults[i].Kind] += r.Faults[i].Occurrences()
	}
	for _, kind := range report.Kinds() {
		e.add("faults_total", "Faults found.", float64(faults[kind]), run.with("kind", string(kind)))
	}
	for _, wl := range r.Workloads {
		of := run.with("workload", wl.Name)
		e.add("launches_total", "Kernels launched.", float64(wl.Launches), of)
		e.add("copied_bytes_total", "Bytes copied.", float64(wl.BytesCopied), of)
		e.add("verified_bytes_total", "Bytes whose value was checked.", float64(wl.BytesVerified), of)
	}
	for _, c := range r.Matrix {
		e.verdict("cell_verdict", "1 for the verdict of a matrix cell.", c.Verdict, run.with("cell", c.Name))
	}
	for i := range r.Devices {
		d := &r.Devices[i]
		e.device(r, d, run.with("device", index(d.Index), "uuid", d.UUID))
	}
	for _, l := range r.Latency {
		const help = "Host time in a runtime call."
		of := run.with("call", l.Call)
		e.add("call_latency_seconds", help, l.P50Seconds, of.with("statistic", "p50"))
		e.add("call_latency_seconds", help, l.P99Seconds, of.with("statistic", "p99"))
		e.add("call_latency_seconds", help, l.MaxSeconds, of.with("statistic", "max"))
	}
	return e.write(w)
}

func (e *exposition) device(r *view, d *report.Device, of labels) {
	e.add("device_info", "A selected device; always 1.", 1, of.with("model", d.Name, "arch", d.Arch, "pci", d.PCI))
	e.verdict("device_verdict", "1 for the device's verdict.", d.Verdict, of)
	e.add("device_progress_ratio", "The share of the plan that the device has done.", d.Progress, of)
	faults := report.Occurrences(r.faults[d.Index])
	e.add("device_faults_total", "Faults found on the device.", float64(faults), of)
	for _, w := range d.Work {
		if w.Seconds > 0 {
			e.add("device_throughput", "Mean rate of checked work in a phase, in the unit of the label.", w.Rate(),
				of.with("phase", w.Phase, "workload", w.Workload, "unit", w.Unit+"/s"))
		}
	}
	for _, s := range d.Series {
		sensor := of.with("sensor", s.Name)
		switch {
		case display.IsRate(s.Unit):
		case s.Unit == "C":
			e.add("device_temperature_celsius", "The latest temperature.", s.Last, sensor)
		case s.Unit == "W":
			e.add("device_power_watts", "The latest power draw.", s.Last, sensor)
		case s.Unit == "MHz":
			e.add("device_clock_hertz", "The latest clock rate.", s.Last*1e6, sensor)
		default:
			const help = "The latest value of another sensor or counter, in the unit of the label."
			e.add("device_sensor", help, s.Last, sensor.with("unit", s.Unit))
		}
	}
	for _, m := range d.KnownHealth().Readings {
		const help = "A health reading that sums up the run, in the unit of the label."
		e.add("device_health", help, m.Value, of.with("reading", m.Name, "unit", m.Unit))
	}
}

// labels holds names and values by turns.
type labels []string

func (l labels) with(more ...string) labels { return slices.Concat(l, more) }

func (l labels) String() string {
	var pairs []string
	for pair := range slices.Chunk(l, 2) {
		// Line leaves valid UTF-8 with no line break, so these are all the escapes that the format has left.
		value := strings.ReplaceAll(strings.ReplaceAll(display.Line(pair[1]), `\`, `\\`), `"`, `\"`)
		pairs = append(pairs, pair[0]+`="`+value+`"`)
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

// exposition gathers samples into families, which the format wants in one piece each.
type exposition struct {
	families []*family
	seen     map[string]bool
}

type family struct {
	name, help string
	samples    []string
}

// add drops a sample whose labels repeat another's, since the collector would refuse the whole file.
func (e *exposition) add(name, help string, value float64, of labels) {
	name = "hipstress_" + name
	series := name + of.String()
	if e.seen[series] || math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	e.seen[series] = true
	i := slices.IndexFunc(e.families, func(f *family) bool { return f.name == name })
	if i < 0 {
		i = len(e.families)
		e.families = append(e.families, &family{name: name, help: help})
	}
	e.families[i].samples = append(e.families[i].samples, series+" "+strconv.FormatFloat(value, 'f', -1, 64))
}

func (e *exposition) verdict(name, help string, v report.Verdict, of labels) {
	for _, each := range report.Verdicts() {
		e.add(name, help, oneIf(each == cmp.Or(v, report.Incomplete)), of.with("verdict", string(each)))
	}
}

func (e *exposition) write(w io.Writer) error {
	for _, f := range e.families {
		kind := "gauge"
		if strings.HasSuffix(f.name, "_total") {
			kind = "counter"
		}
		samples := strings.Join(f.samples, "\n")
		if _, err := fmt.Fprintf(
			w,
			"# HELP %s %s\n# TYPE %[1]s %[3]s\n%s\n",
			f.name,
			f.help,
			kind,
			samples,
		); err != nil {
			return err
		}
	}
	return nil
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
