// Package bench is the job that times the workloads' cases with device events, beside the device's own ceilings.
// It runs their ordinary iterations, so everything that it times is also checked.
package bench

import (
	"fmt"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

// Job is one run of benchmarks.
type Job struct {
	input *plan.Bench
	sums  workload.Sums
	// seriesDone counts, for each device by index, the plan's series that have ended there.
	seriesDone map[int]int
	// ceilingsDone holds the devices on which a series of ceilings has ended.
	ceilingsDone map[int]bool
}

// New returns the job of a plan from [Plan].
func New(p *plan.Plan) *Job {
	return &Job{input: p.Bench, seriesDone: map[int]int{}, ceilingsDone: map[int]bool{}}
}

// Run takes one device at a time, since devices share the host's cores, memory and links.
func (j *Job) Run(w *worker.Worker) error {
	if err := w.Open(); err != nil {
		return err
	}
	for _, device := range w.Selected {
		if err := j.runOn(w, device); err != nil {
			return err
		}
	}
	return nil
}

// runOn times the plan's series on one device, and then the ceilings that bound them.
func (j *Job) runOn(w *worker.Worker, device hipc.Device) error {
	needed := []workload.Ceiling{workload.WriteCeiling, workload.ReadCeiling, workload.CopyCeiling}
	for _, series := range j.input.Series {
		timed, err := catalog.Find(series.Workload)
		if err != nil {
			return err
		}
		for _, b := range measure(w, device, timed, series) {
			needed = append(needed, workload.Ceiling(b.Ceiling))
		}
	}
	ceilings := plan.BenchSeries{Workload: catalog.Ceilings.Name}
	for i, name := range catalog.Ceilings.Cases {
		if slices.Contains(needed, workload.Ceiling(name)) {
			ceilings.Cases = append(ceilings.Cases, i)
		}
	}
	for _, series := range splitByCase(ceilings, catalog.Ceilings) {
		measure(w, device, catalog.Ceilings, series)
	}
	return nil
}

// Fold adds the outcome of a series to the report, as counts, figures and tables.
func (j *Job) Fold(record *supervise.Record, result supervise.Result) {
	var ended outcome
	if !result.Decode(&ended) {
		return
	}
	if ended.Workload == catalog.Ceilings.Name {
		j.ceilingsDone[ended.Device] = true
	} else {
		j.seriesDone[ended.Device]++
		j.sums.Add(ended.Workload, ended.Tally)
		record.Workloads = j.sums.Report()
	}
	for _, b := range ended.Benchmarks {
		summarise(&b)
		record.Benchmarks = append(record.Benchmarks, b)
	}
	for i := range record.Benchmarks {
		if b := &record.Benchmarks[i]; b.Device == ended.Device {
			relate(b, record.Benchmarks)
		}
	}
	record.Tables = nil
	for _, d := range record.Devices {
		record.Tables = append(record.Tables, tables(record.Report, d.Index)...)
	}
	j.showProgress(record.Device(ended.Device))
}

// showProgress names the workload that a device times next. The ceilings count as one more series.
func (j *Job) showProgress(d *report.Device) {
	done := j.seriesDone[d.Index]
	d.Progress = float64(done) / float64(len(j.input.Series)+1)
	d.Phase = ""
	if done < len(j.input.Series) {
		d.Phase = j.input.Series[done].Workload
	}
}

// Missing demands of each device every series, the ceilings, and at least one case that was timed.
func (j *Job) Missing(record *supervise.Record, device int) string {
	if done := j.seriesDone[device]; done < len(j.input.Series) {
		return fmt.Sprintf("only %d of %d series of trials ran", done, len(j.input.Series))
	}
	if !j.ceilingsDone[device] {
		return "the ceilings were not measured"
	}
	nothingTimed := "no case was timed"
	for i := range record.Benchmarks {
		switch b := &record.Benchmarks[i]; {
		case b.Device != device:
		case b.Status == report.CaseNotRun:
			return fullName(b) + " was not timed and checked"
		case b.Status == report.CaseSkipped && nothingTimed != "":
			nothingTimed = fmt.Sprintf("every chosen case was skipped; %s: %s", fullName(b), b.Reason)
		case b.Status != report.CaseSkipped && b.Workload != catalog.Ceilings.Name:
			nothingTimed = ""
		}
	}
	return nothingTimed
}

func fullName(b *report.Benchmark) string { return name(b.Workload, b.Case, b.Variant) }
