package expect

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// An item is one key of a sheet.
type item interface {
	// check holds a device to the key, if its sheet has it.
	check(j *judge)
	// draft returns the key and the value that good GPUs suggest. The value is empty if they do not say.
	draft(good []gpu, margin float64) (key, value string)
}

// setupItems say what a GPU must be.
var setupItems = []item{
	choice{
		key: "pci-id", meets: hasWords,
		allowed: func(s *plan.Sheet) []string { return s.PCIID },
		read:    func(g gpu) string { return g.KnownHealth().Inventory.PCIID },
	},
	limit{
		key: "memory", unit: "B", slack: 0.02, action: report.ActionReplace,
		bound: func(s *plan.Sheet) float64 { return float64(s.MemoryBytes) },
		read:  func(g gpu) float64 { return float64(g.MemoryBytes) },
		write: func(good []float64, _ float64) string {
			return fmt.Sprintf("%gGiB", math.Floor(10*usual(good)/(1<<30))/10)
		},
	},
	limit{
		key: "units", unit: "compute units", action: report.ActionReplace,
		bound: func(s *plan.Sheet) float64 { return float64(s.Units) },
		read:  func(g gpu) float64 { return float64(g.Units) },
		write: writeUsual("%g"),
	},
	powerCap,
	choice{
		key: "partition", meets: hasWords,
		allowed: func(s *plan.Sheet) []string { return s.Partition },
		read:    func(g gpu) string { return g.run.SetupOf(g.Device).Partition },
	},
	choice{
		key: "ecc", meets: strings.EqualFold,
		allowed: func(s *plan.Sheet) []string { return strings.Fields(s.ECC) },
		read:    func(g gpu) string { return g.KnownHealth().ECC },
	},
	choice{
		key: "driver", meets: meetsVersion, ofNode: true,
		allowed: func(s *plan.Sheet) []string { return s.Driver },
		read:    func(g gpu) string { return g.run.DriverVersion },
	},
	choice{
		key: "runtime", meets: meetsVersion, ofNode: true, needsRuntime: true,
		allowed: func(s *plan.Sheet) []string { return s.Runtime },
		read:    func(g gpu) string { return g.run.RuntimeVersion },
	},
	choice{
		key: "vbios", meets: meetsVersion,
		allowed: func(s *plan.Sheet) []string { return s.VBIOS },
		read:    func(g gpu) string { return g.KnownHealth().Inventory.VBIOS },
	},
	choice{
		key: "firmware", meets: meetsVersion,
		allowed: func(s *plan.Sheet) []string { return s.Firmware },
		read:    func(g gpu) string { return g.KnownHealth().Inventory.Firmware },
	},
}

// readingItems bound what is read over a whole run, or once in an inspection.
var readingItems = []item{
	newLinkLimit(
		limit{
			key: "link-width", unit: "lanes", write: writeUsual("x%g"),
			bound: func(s *plan.Sheet) float64 { return s.LinkWidth },
		},
		func(l *report.PCIeLink) (worst, best, most float64) { return l.Width, l.BestWidth, l.MaxWidth },
	),
	newLinkLimit(
		limit{
			key: "link-speed", unit: "GT/s", write: writeUsual("%gGT/s"),
			bound: func(s *plan.Sheet) float64 { return s.LinkSpeed },
		},
		func(l *report.PCIeLink) (worst, best, most float64) { return l.Speed, l.BestSpeed, l.MaxSpeed },
	),
	fabricLinks{},
	limit{
		key: "max-temp", unit: "C", most: true, action: report.ActionCheckCooling,
		bound: func(s *plan.Sheet) float64 { return s.MaxTempCelsius },
		read:  reading("peak " + report.SeriesTemperature),
		write: writeTemperature, needsLoad: true,
	},
	limit{
		key: "max-memory-temp", unit: "C", most: true, action: report.ActionCheckCooling,
		bound: func(s *plan.Sheet) float64 { return s.MaxMemoryTempCelsius },
		read:  reading("peak memory temperature"),
		write: writeTemperature, needsLoad: true,
	},
}

var powerCap = choice{
	key: "power-cap", meets: strings.EqualFold,
	allowed: func(s *plan.Sheet) []string {
		var caps []string
		for _, w := range s.PowerCapWatts {
			caps = append(caps, watts(w))
		}
		return caps
	},
	read: func(g gpu) string { return watts(g.KnownHealth().PowerLimitWatts) },
}

var minPower = limit{
	key: "min-power", unit: "W", action: report.ActionCheckPower,
	bound: func(s *plan.Sheet) float64 { return s.MinPowerWatts },
	read:  reading(report.ReadingPhasePower),
	write: func(good []float64, margin float64) string {
		return watts(math.Floor(floorOf(good, margin)))
	},
	needsLoad: true,
}

// gpu is one device in one report.
type gpu struct {
	*report.Device
	run *report.Report
}

func (j *judge) gpu() gpu { return gpu{Device: j.device, run: j.report} }

func reading(name string) func(gpu) float64 {
	return func(g gpu) float64 {
		m, _ := g.Reading(name)
		return m.Value
	}
}

func watts(w float64) string {
	if w <= 0 {
		return ""
	}
	return fmt.Sprintf("%.0fW", w)
}

// A limit is a number that a GPU must reach, or with most must not pass.
type limit struct {
	key, unit string
	most      bool
	// slack is the share by which a GPU may fall short.
	slack  float64
	action report.Action
	// Both return 0 where there is nothing to say.
	bound func(*plan.Sheet) float64
	read  func(gpu) float64
	// write words the limit for the sorted values of good GPUs. With needsLoad, those are the ones that had a
	// sustained load.
	write     func(good []float64, margin float64) string
	needsLoad bool
}

func (l limit) check(j *judge) {
	bound := l.bound(j.sheet)
	value := l.read(j.gpu())
	found := l.word(value)
	switch {
	case bound == 0:
	case value == 0:
		j.unread = append(j.unread, l.key)
	case l.most && value > bound:
		j.fail(l.key, l.action, "it reached %s, and expect has at most %s", found, l.word(bound))
	case !l.most && value < bound*(1-l.slack):
		j.fail(l.key, l.action, "it has %s, and expect has at least %s", found, l.word(bound))
	}
}

// word gives memory in MiB, as the vendors' tools do, so that a shortfall of a few percent shows.
func (l limit) word(value float64) string {
	if l.unit == "B" {
		return display.Count(uint64(value)>>20) + " MiB"
	}
	return display.Quantity(value, l.unit)
}

func (l limit) draft(good []gpu, margin float64) (key, value string) {
	var values []float64
	for _, g := range good {
		if v := l.read(g); v > 0 && (!l.needsLoad || g.hadSustainedLoad()) {
			values = append(values, v)
		}
	}
	if values == nil {
		return l.key, ""
	}
	slices.Sort(values)
	return l.key, l.write(values, margin)
}

// A choice is a word that must meet one of those that the sheet allows.
type choice struct {
	key     string
	allowed func(*plan.Sheet) []string
	// read returns "" for what is not known.
	read  func(gpu) string
	meets func(own, allowed string) bool
	// ofNode is set for what is the same for all GPUs, and no fault of any. With needsRuntime, inspect cannot read it.
	ofNode, needsRuntime bool
}

func (c choice) check(j *judge) {
	allowed := c.allowed(j.sheet)
	own := c.read(j.gpu())
	switch {
	case len(allowed) == 0:
	case c.needsRuntime && j.inspecting:
		j.report.Add(report.Note("No runtime was started, so %s under expect was not checked.", c.key))
	case own == "":
		j.unread = append(j.unread, c.key)
	case slices.ContainsFunc(allowed, func(a string) bool { return c.meets(own, a) }):
	case c.ofNode:
		c.failNode(j, fmt.Sprintf("the node has %s, and expect has %s", own, strings.Join(allowed, " or ")))
	default:
		j.fail(c.key, report.ActionFixSetup, "it has %s, and expect has %s", own, strings.Join(allowed, " or "))
	}
}

// failNode records one fault however many devices show it.
func (c choice) failNode(j *judge, message string) {
	f := newFault(j.report, c.key, report.ActionFixSetup, message)
	if c.needsRuntime {
		f.Retest = j.report.Replay // An inspection would not see it.
	}
	if !slices.ContainsFunc(j.report.Faults, func(known report.Fault) bool { return known.Title == f.Title }) {
		j.report.AddFault(f)
	}
}

func (c choice) draft(good []gpu, _ float64) (key, value string) {
	var commonest string
	counts := map[string]int{}
	for _, g := range good {
		if own := c.read(g); own != "" {
			counts[own]++
			if cmp.Or(counts[own]-counts[commonest], strings.Compare(own, commonest)) > 0 {
				commonest = own
			}
		}
	}
	return c.key, yamlText(commonest)
}

// meetsVersion reports whether a version is the wanted one or continues it, as 580.65.06 continues 580. With a + at
// its end, the wanted version is also met by any later one.
func meetsVersion(own, wanted string) bool {
	ownParts := words(own)
	wantedParts := words(wanted)
	order := slices.CompareFunc(ownParts[:min(len(ownParts), len(wantedParts))], wantedParts, comparePart)
	return order == 0 || order > 0 && strings.HasSuffix(wanted, "+")
}

// comparePart orders decimal and hexadecimal numbers by value, so that 9 comes before 10, and 06 equals 6.
func comparePart(a, b string) int {
	a = strings.TrimLeft(a, "0")
	b = strings.TrimLeft(b, "0")
	return cmp.Or(len(a)-len(b), strings.Compare(a, b))
}
