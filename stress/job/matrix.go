package job

import (
	"context"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/supervise"
)

// matrix is the job that runs each cell of a scenario's matrix as a step, in fresh processes.
type matrix struct {
	plan *plan.Plan
	// jobs has the job of each cell.
	jobs []supervise.Job
	// done counts the cells that have been folded.
	done     int
	unpassed []unpassedDevice
	// unstarted names a cell that ended before it knew its devices, which may have been any.
	unstarted string
}

// unpassedDevice is a device that a cell selected, and that did not pass there.
type unpassedDevice struct {
	device hipc.Device
	cell   string
}

func newMatrix(p *plan.Plan) (*matrix, error) {
	m := &matrix{plan: p}
	for i := range p.Cells {
		job, err := New(&p.Cells[i].Plan)
		if err != nil {
			return nil, err
		}
		m.jobs = append(m.jobs, job)
	}
	return m, nil
}

// Run goes on after a cell that fails, unless the plan is FailFast.
func (m *matrix) Run(ctx context.Context, series *supervise.Series) error {
	for i := range m.plan.Cells {
		cell := &m.plan.Cells[i]
		finished, err := series.Step(ctx, supervise.Step{
			Plan:       &cell.Plan,
			Job:        m.jobs[i],
			Replay:     cell.Replay,
			Done:       i,
			Total:      len(m.plan.Cells),
			NeedsCatch: true,
		})
		if err != nil && i == 0 {
			return err
		}
		if err != nil {
			// The flags suited the first cell, so it is this cell that cannot run. Its report says why.
			m.Fold(series.Record, finished)
		}
		if ctx.Err() != nil || m.plan.FailFast && finished.Verdict == report.Fail {
			break
		}
	}
	for i := m.done; i < len(series.Matrix); i++ {
		series.Matrix[i].Reason = "not run"
	}
	return nil
}

func (m *matrix) Fold(record *supervise.Record, step *report.Report) {
	row := &record.Matrix[m.done]
	row.Verdict = step.Verdict
	row.WallSeconds = step.WallSeconds
	row.Reason = step.Reason()
	report.Merge(record.Report, step, row.Name)
	for _, d := range step.Devices {
		if d.Verdict != report.Pass {
			m.unpassed = append(m.unpassed, unpassedDevice{device: d.Device, cell: row.Name})
		}
	}
	if len(step.Devices) == 0 {
		m.unstarted = row.Name
	}
	m.done++
}

func (m *matrix) Missing(record *supervise.Record, device int) string {
	if m.done < len(m.plan.Cells) {
		return "the cell " + m.plan.Cells[m.done].Name + " did not run"
	}
	if m.unstarted != "" {
		return "the cell " + m.unstarted + " could not start"
	}
	asked := &record.Device(device).Device
	i := slices.IndexFunc(m.unpassed, func(u unpassedDevice) bool { return report.SameDevice(&u.device, asked) })
	if i >= 0 {
		return "it did not pass in the cell " + m.unpassed[i].cell
	}
	return ""
}
