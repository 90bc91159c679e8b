package scenario

import (
	"fmt"
	"slices"

	"hipstress/stress/plan"
)

// This file brings an expect block into a plan.

var expectFlag = Flag{
	Name:  "expect",
	Usage: "hold the node to the expect block in `FILE`, in place of the scenario's own; none drops the block",
}

// loadExpect reads the expect block of a file. The file is either a whole scenario, or has only that block.
func loadExpect(path string) (*plan.Expect, error) {
	name, data, err := read(path)
	if err != nil {
		return nil, err
	}
	root, err := (&source{name: name, data: data}).parse()
	if err != nil {
		return nil, err
	}
	if _, ok := root.lookup("expect"); !ok {
		return nil, fmt.Errorf("%s has no `expect:` block; `hipstress expect RUN.json` writes one", path)
	}
	if _, versioned := root.lookup("version"); versioned && !isSheetAlone(root) {
		s, err := Parse(name, data)
		if err != nil {
			return nil, err
		}
		return s.base.Expect, nil
	}
	var e *plan.Expect
	err = Object(Key("version", "", versionShape()), Key("expect", "", expectShape(&e))).read(root)
	return e, err
}

// isSheetAlone reports whether a file has an expect block, and beside it at most a version.
func isSheetAlone(root Value) bool {
	entries, _ := root.entries(canonical) // Reading the file reports what is wrong with it.
	_, hasBlock := root.lookup("expect")
	_, hasVersion := root.lookup("version")
	return hasBlock && (len(entries) == 1 || hasVersion && len(entries) == 2)
}

// overrideExpect applies --expect, and makes the plan expect as many devices as its sheets count.
func overrideExpect(p *plan.Plan, flags Flags) error {
	switch path, given := flags[expectFlag.Name]; {
	case path == "none":
		p.Expect = nil
	case given:
		e, err := loadExpect(path)
		if err != nil {
			return fmt.Errorf("--expect: %w", err)
		}
		p.Expect = e
	}
	if p.Expect == nil {
		return nil
	}
	counted := 0
	for i := range p.Expect.Sheets {
		counted += p.Expect.Sheets[i].Count
	}
	p.ExpectDevices = max(p.ExpectDevices, counted)
	return nil
}

// dealRates leaves each cell with the rates of the workloads that it runs. It refuses a rate that no cell would
// measure, since the run would then pass a sheet that it had not checked.
func dealRates(cells []Cell) error {
	whole := cells[0].Plan.Expect
	if whole == nil {
		return nil
	}
	measured := map[string]bool{}
	for i := range cells {
		p := &cells[i].Plan
		p.Expect = new(*whole)
		p.Expect.Sheets = slices.Clone(whole.Sheets)
		for j := range p.Expect.Sheets {
			sheet := &p.Expect.Sheets[j]
			sheet.Rates = nil
			for _, rate := range whole.Sheets[j].Rates {
				if anyPhaseRuns(p.Phases, rate.Workload) {
					sheet.Rates = append(sheet.Rates, rate)
					measured[rate.Workload] = true
				}
			}
		}
	}
	for i := range whole.Sheets {
		for _, rate := range whole.Sheets[i].Rates {
			if !measured[rate.Workload] {
				const format = "expect has a rate for %[1]s, and this run has no %[1]s; " +
					"run it too, remove the rate, or give --expect none"
				return fmt.Errorf(format, rate.Workload)
			}
		}
	}
	return nil
}

func anyPhaseRuns(phases []plan.Phase, workload string) bool {
	return slices.ContainsFunc(phases, func(p plan.Phase) bool { return uses(p.Workloads, workload) })
}
