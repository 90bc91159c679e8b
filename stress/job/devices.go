package job

import (
	"hipstress/stress/supervise"
	"hipstress/stress/worker"
)

// listDevices is the job that only opens the runtime. The supervisor puts the devices into the report.
type listDevices struct {
	listed int
}

func (*listDevices) Run(w *worker.Worker) error {
	if err := w.Open(); err != nil {
		return err
	}
	w.Emit(len(w.Selected))
	return nil
}

func (j *listDevices) Fold(_ *supervise.Record, result supervise.Result) { result.Decode(&j.listed) }

func (j *listDevices) Missing(record *supervise.Record, _ int) string {
	if j.listed != len(record.Devices) {
		return "the worker did not finish listing the devices"
	}
	return ""
}
