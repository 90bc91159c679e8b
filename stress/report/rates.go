package report

import (
	"strings"

	"hipstress/stress/internal/display"
)

// CaseRate is the rate of one case of a workload, such as one data type.
type CaseRate struct {
	Case string
	Metric
}

// MetricRanks names the number of ranks that a collective ran on.
const MetricRanks = "ranks"

// CaseRates returns the work's metrics that are rates of single cases. Such a metric is named for its case, as
// "bf16 rate" and "pinned, both ways" are.
func (w *Work) CaseRates() []CaseRate {
	var rates []CaseRate
	for _, m := range w.Metrics {
		name, isRate := strings.CutSuffix(m.Name, " rate")
		name, _, qualified := strings.Cut(name, ",")
		if (isRate || qualified) && display.IsRate(m.Unit) {
			rates = append(rates, CaseRate{Case: name, Metric: m})
		}
	}
	return rates
}

// SameRateUnit reports whether two rates can be held against each other. A FLOP counts as an operation.
func SameRateUnit(a, b string) bool {
	return strings.EqualFold(strings.Replace(a, "FLOP", "OP", 1), strings.Replace(b, "FLOP", "OP", 1))
}
