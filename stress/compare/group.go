package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"hipstress/stress/internal/robust"
	"hipstress/stress/report"
)

// Group is the GPUs that are each other's peers: those of one model that passed the same work.
type Group struct {
	Scenario string `json:"scenario"`
	// Model is the name, size, power limit and partition mode.
	Model string `json:"model"`
	// Version and Settings are those of the runs.
	Version  string            `json:"version"`
	Settings map[string]string `json:"settings,omitempty"`
	// Size counts the GPUs.
	Size     int        `json:"size"`
	Measures []*Measure `json:"measures"`

	members []*member
	byKey   map[MeasureKey]*Measure
	// oddity says how the group differs from the largest one of its scenario and product.
	oddity string
}

// Quantity is what a measure is of.
type Quantity string

// The quantities.
const (
	Throughput  Quantity = "throughput"
	Temperature Quantity = "temperature"
	PowerDraw   Quantity = "power"
)

// MeasureKey is equal for figures that can be held against each other.
type MeasureKey struct {
	Quantity Quantity `json:"quantity"`
	Name     string   `json:"name"`
	Unit     string   `json:"unit"`
	// Load is what the GPU ran meanwhile. It varies in a group where threads do not divide among the devices.
	Load string `json:"load,omitempty"`
}

// Measure is how one figure is spread over a group.
type Measure struct {
	MeasureKey
	// Count is the number of values that Median and Spread come from.
	Count  int     `json:"count"`
	Min    float64 `json:"min"`
	Median float64 `json:"median"`
	Max    float64 `json:"max"`
	// Spread estimates the standard deviation among healthy GPUs.
	Spread float64 `json:"spread"`
	// Baseline is the baseline's median, if it has this measure.
	Baseline float64 `json:"baseline,omitempty"`
	Outliers int     `json:"outliers"`

	samples []sample
	// votes has a value for each GPU, so that one with many reports cannot set its own standard.
	votes []float64
}

// member is one GPU in one run.
type member struct {
	run    Run
	device *report.Device
	// id is the same in all of a GPU's runs.
	id string
	// deviations has what stands out, and inBaseline whether the baseline has any of the GPU's rates.
	deviations map[Quantity][]Deviation
	inBaseline bool
}

type sample struct {
	*member
	value float64
	// mix is the work that a rate was part of. It is nil for a reading.
	mix report.Mix
	// vote is the index of the GPU's vote.
	vote     int
	outlying bool
}

// firm reports whether the sample is a rate that can fail a GPU.
func (s *sample) firm() bool { return s.mix != nil && s.mix.Firm() }

// groupRuns gathers the figures of GPUs that passed a finished run. Any other has done only part of the work.
// Within a scenario, the groups are in order of size.
func groupRuns(runs []Run) []*Group {
	groups := []*Group{}
	byName := map[[4]string]*Group{}
	for _, run := range runs {
		settings := fmt.Sprintf("%q", run.Settings)
		for i := range run.Devices {
			d := &run.Devices[i]
			if !run.finished() || d.Verdict != report.Pass || run.failed(d) {
				continue
			}
			name := [4]string{run.Scenario, d.PeerKey(), run.Version, settings}
			if byName[name] == nil {
				byName[name] = &Group{
					Scenario: run.Scenario,
					Model:    d.PeerKey(),
					Version:  run.Version,
					Settings: run.Settings,
					Measures: []*Measure{},
					byKey:    map[MeasureKey]*Measure{},
				}
				groups = append(groups, byName[name])
			}
			byName[name].add(&member{run: run, device: d, id: gpuID(run, d)})
		}
	}
	for _, g := range groups {
		gpus := map[string]bool{}
		for _, gpu := range g.members {
			gpus[gpu.id] = true
		}
		g.Size = len(gpus)
		for _, m := range g.Measures {
			m.summarise()
		}
	}
	slices.SortStableFunc(groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(a.Scenario, b.Scenario), b.Size-a.Size)
	})
	return groups
}

func (g *Group) add(gpu *member) {
	g.members = append(g.members, gpu)
	if gpu.device.Shared() {
		return
	}
	record := func(key MeasureKey, value float64, mix report.Mix) {
		if math.IsInf(value, 0) {
			return
		}
		m := g.byKey[key]
		if m == nil {
			m = &Measure{MeasureKey: key}
			g.byKey[key] = m
			g.Measures = append(g.Measures, m)
		}
		m.samples = append(m.samples, sample{member: gpu, value: value, mix: mix})
	}
	for _, mix := range gpu.device.Mixes() {
		load := gpu.run.Load(gpu.device.Index, mix)
		for _, w := range mix {
			name := w.Workload
			if w.Phase != "" && w.Phase != w.Workload {
				name += " in " + w.Phase
			}
			if w.Seconds > 0 && w.Unit != "" {
				record(MeasureKey{Throughput, name, w.Unit + "/s", load}, w.PeerRate(), mix)
			}
			// The cases of a workload take turns on the GPU, so a low rate of one is only ever a warning. Under
			// a load that the GPU chose for itself, they cannot be compared at all.
			for _, c := range w.CaseRates() {
				if len(mix) == 1 && mix.Firm() && w.PeerRate() == w.Rate() {
					record(MeasureKey{Throughput, name + ": " + c.Name, c.Unit, load}, c.Value, nil)
				}
			}
		}
	}
	recordRoutes(gpu, record)
	if m, ok := gpu.device.Reading(report.ReadingLoadedTemperature); ok {
		record(MeasureKey{Quantity: Temperature, Name: m.Name, Unit: m.Unit}, m.Value, nil)
	}
	if m, ok := gpu.device.Reading(report.ReadingLoadedPower); ok {
		record(MeasureKey{Quantity: PowerDraw, Name: m.Name, Unit: m.Unit}, m.Value, nil)
	}
}

// values returns the values of all samples, and of those that stand out.
func (m *Measure) values() (all, outlying []float64) {
	for _, s := range m.samples {
		all = append(all, s.value)
		if s.outlying {
			outlying = append(outlying, s.value)
		}
	}
	return all, outlying
}

func (m *Measure) summarise() {
	all, _ := m.values()
	m.castVotes()
	sorted := slices.Sorted(slices.Values(m.votes))
	m.Count = len(sorted)
	m.Min = slices.Min(all)
	m.Max = slices.Max(all)
	m.Median = robust.Median(sorted)
	if m.Quantity != Throughput {
		m.Spread = robust.Spread(sorted)
		return
	}
	// A fault makes a GPU slower, never faster, so the faster half shows the healthy spread even where
	// a whole node of two is slow.
	const halfNormalSpread = 0.5917 // robust.Spread of the upper half of a standard normal distribution
	m.Spread = robust.Spread(sorted[len(sorted)/2:]) / halfNormalSpread
}

// castVotes gives each GPU the median of its runs. The runs of a lone GPU are each other's peers.
func (m *Measure) castVotes() {
	lone := !slices.ContainsFunc(m.samples, func(s sample) bool { return s.id != m.samples[0].id })
	var runs [][]float64
	voteOf := map[string]int{}
	for i := range m.samples {
		s := &m.samples[i]
		if _, seen := voteOf[s.id]; !seen || lone {
			voteOf[s.id] = len(runs)
			runs = append(runs, nil)
		}
		s.vote = voteOf[s.id]
		runs[s.vote] = append(runs[s.vote], s.value)
	}
	for _, values := range runs {
		m.votes = append(m.votes, robust.Median(values))
	}
}

// sameWork reports whether two groups ran the same plan on GPUs that are set up alike.
func (g *Group) sameWork(o *Group) bool {
	return g.Scenario == o.Scenario && g.Model == o.Model && maps.Equal(g.Settings, o.Settings)
}
