package expect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// DefaultMarginPercent is how far below good GPUs a drafted sheet puts its rates and its power.
const DefaultMarginPercent = 10

// Draft returns an expect block, as YAML, that the good GPUs of some runs meet. Runs that did not pass are left out.
// The margin is a share.
func Draft(runs []*report.Report, margin float64) (string, error) {
	good := slices.DeleteFunc(slices.Clone(runs), func(r *report.Report) bool {
		return r.Verdict != report.Pass || len(r.Devices) == 0
	})
	if len(good) == 0 {
		return "", errors.New("none of the runs passed, and a sheet needs a good one")
	}
	byModel := map[string][]gpu{}
	for _, r := range good {
		if r.Scenario != good[0].Scenario {
			const format = "the runs are of both %s and %s, whose rates differ; name the reports of one scenario"
			return "", fmt.Errorf(format, good[0].Scenario, r.Scenario)
		}
		for i := range r.Devices {
			byModel[r.Devices[i].Name] = append(byModel[r.Devices[i].Name], gpu{Device: &r.Devices[i], run: r})
		}
	}
	counts, nodes, err := countByModel(byModel)
	if err != nil {
		return "", err
	}
	source := fmt.Sprintf("# From %s of %s on %s, with a margin of %.4g%%.",
		display.Plural(len(good), "good run"), good[0].Scenario, display.Plural(nodes, "node"), 100*margin)
	lines := []string{display.Line(source), "expect:"}
	if len(byModel) > 1 {
		lines = append(lines, "  models:")
	}
	for _, model := range slices.Sorted(maps.Keys(byModel)) {
		sheet := draftSheet(model, counts[model], byModel[model], margin)
		for i, line := range sheet {
			switch {
			case len(byModel) == 1:
				lines = append(lines, "  "+line)
			case i == 0:
				lines = append(lines, "    - "+line)
			default:
				lines = append(lines, "      "+line)
			}
		}
	}
	return strings.Join(lines, "\n") + "\n", nil
}

// countByModel returns how many GPUs of each model most nodes have, and the number of nodes.
func countByModel(byModel map[string][]gpu) (counts map[string]int, nodes int, err error) {
	allHosts := map[string]bool{}
	for _, gpus := range byModel {
		for _, g := range gpus {
			allHosts[g.run.Host] = true
		}
	}
	counts = map[string]int{}
	for _, model := range slices.Sorted(maps.Keys(byModel)) {
		// A node may have left several reports, as when each GPU was a task.
		seen := map[[3]string]bool{}
		onHost := map[string]float64{}
		for _, g := range byModel[model] {
			if id := [3]string{g.run.Host, g.PCI, g.UUID}; !seen[id] {
				seen[id] = true
				onHost[g.run.Host]++
			}
		}
		for _, host := range slices.Sorted(maps.Keys(allHosts)) {
			if onHost[host] == 0 {
				const format = "%s has a %s and %s has none, but a sheet is for one kind of node"
				return nil, 0, fmt.Errorf(format, byModel[model][0].run.Host, model, host)
			}
		}
		counts[model] = int(usual(slices.Sorted(maps.Values(onHost))))
	}
	return counts, len(allHosts), nil
}

func draftSheet(model string, count int, good []gpu, margin float64) []string {
	lines := []string{"model: " + yamlText(model), "count: " + strconv.Itoa(count)}
	for _, it := range slices.Concat(setupItems, readingItems, []item{minPower}) {
		if key, value := it.draft(good, margin); value != "" {
			lines = append(lines, key+": "+value)
		}
	}
	if rates := append(draftRates(good, margin), draftRoutes(good, margin)...); rates != nil {
		lines = append(lines, "rates:")
		lines = append(lines, rates...)
	}
	return lines
}

// draftRates has a line for each rate that depends on the GPU alone.
func draftRates(good []gpu, margin float64) []string {
	var order []measurement
	values := map[string][]float64{}
	for _, g := range good {
		// A rate must hold in every phase, so each GPU counts with its lowest.
		lowest := map[string]float64{}
		for _, m := range g.measurements() {
			// The rate of a whole workload is a blend of its cases' rates, in shares that a run may choose for itself.
			isBlend := m.Case == "" && m.work.CaseRates() != nil
			if isBlend || !m.work.DeviceBound || g.doubt(m.work) != "" || m.value <= 0 {
				continue
			}
			if values[m.Name()] == nil && lowest[m.Name()] == 0 {
				order = append(order, m)
			}
			lowest[m.Name()] = min(cmp.Or(lowest[m.Name()], m.value), m.value)
		}
		for name, value := range lowest {
			values[name] = append(values[name], value)
		}
	}
	var lines []string
	for _, m := range order {
		slices.Sort(values[m.Name()])
		least := roundDown(floorOf(values[m.Name()], margin))
		lines = append(lines, "  "+yamlText(m.Name())+": "+yamlText(display.Quantity(least, m.Unit)))
	}
	return lines
}

// roundDown keeps three significant digits.
func roundDown(v float64) float64 {
	step := math.Pow10(int(math.Floor(math.Log10(v))) - 2)
	return math.Floor(v/step) * step
}

// usual is the upper median of sorted values.
func usual(sorted []float64) float64 { return sorted[len(sorted)/2] }

func writeUsual(format string) func([]float64, float64) string {
	return func(good []float64, _ float64) string { return fmt.Sprintf(format, usual(good)) }
}

// floorOf puts the margin below the slowest GPU that is not an outlier. The slowest tenth of a fleet does not count,
// and nor does anything further below the median than a run allows between peers.
func floorOf(sorted []float64, margin float64) float64 {
	return max(sorted[len(sorted)/10], 0.9*usual(sorted)) * (1 - margin)
}

// writeTemperature allows for a warmer place in the room. As for rates, the hottest tenth of a fleet does not count.
func writeTemperature(sorted []float64, _ float64) string {
	const headroom, widestSpread = 10, 15
	hottest := min(sorted[len(sorted)-1-len(sorted)/10], usual(sorted)+widestSpread)
	return fmt.Sprintf("%.0fC", math.Ceil(hottest+headroom))
}

var plainText = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9 ./()_-]*[A-Za-z0-9)])?$`)

// yamlText quotes text that YAML could take for something else. Empty text stays empty.
func yamlText(text string) string {
	if text == "" || plainText.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(display.Line(text))
}
