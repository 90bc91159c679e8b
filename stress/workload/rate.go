package workload

import "time"

// A Rate is the arithmetic that one case has done, and the device's time for it.
type Rate struct {
	operations float64
	elapsed    time.Duration
}

// AddToRate counts some timed work, and records the case's mean rate as a metric, which expectations can name.
func (l *Lane) AddToRate(r *Rate, w Work, elapsed time.Duration) {
	r.operations += float64(w.FLOP + w.Operations)
	r.elapsed += elapsed
	unit := "OP/s"
	if w.FLOP > 0 {
		unit = "FLOP/s"
	}
	if r.elapsed > 0 {
		l.SetMetric(l.Workload.Cases[w.Case]+" rate", r.operations/r.elapsed.Seconds(), unit)
	}
}
