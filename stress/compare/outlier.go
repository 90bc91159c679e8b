package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/internal/robust"
	"hipstress/stress/report"
)

// Limits say how far from its peers or its baseline a GPU may be.
type Limits struct {
	// SlowPercent is below the usual throughput, HotDegrees above the usual temperature, and
	// PowerPercent to either side of the usual power.
	SlowPercent, HotDegrees, PowerPercent float64
}

// DefaultLimits returns the limits that hold unless flags change them.
func DefaultLimits() Limits { return Limits{SlowPercent: 10, HotDegrees: 10, PowerPercent: 10} }

const (
	// sigmas is how many spreads an outlier is from the usual, at the least. Where a figure scatters, this
	// widens the limit, so that the tail of a large fleet is not accused.
	sigmas = 5
	// For a rate that can fail a GPU, scatter widens the limit at most widest times, and not at all among fewer
	// than fewestForSpread GPUs: their spread is mostly chance, and would excuse a slow one.
	widest          = 3
	fewestForSpread = 24
)

// What a GPU can be held against.
const (
	againstPeers    = "peers"
	againstBaseline = "baseline"
)

// Deviation is one figure in which a GPU stands out.
type Deviation struct {
	Measure string  `json:"measure"`
	Unit    string  `json:"unit"`
	Value   float64 `json:"value"`
	// Usual is the median of what the GPU was held Against: "peers" or "baseline".
	Usual   float64 `json:"usual"`
	Against string  `json:"against"`
	// Firm is set for a rate that can fail a GPU: its phase was sustained, bound by the GPU, and slow
	// in every workload.
	Firm bool `json:"firm"`

	mix report.Mix
}

func (d Deviation) share() float64 { return math.Abs(d.Value-d.Usual) / d.Usual }

func (d Deviation) String() string {
	by := fmt.Sprintf("%.0f%%", 100*d.share())
	side := "below"
	if d.Unit == "C" {
		by = display.Quantity(math.Round(math.Abs(d.Value-d.Usual)), d.Unit)
	}
	if d.Value > d.Usual {
		side = "above"
	}
	value := display.Quantity(d.Value, d.Unit)
	usual := display.Quantity(d.Usual, d.Unit)
	return fmt.Sprintf("%s is %s, %s %s its %s (%s)", d.Measure, value, by, side, d.Against, usual)
}

// exceeded reports whether a sample is too far from the usual, on a side that is bad. Standard is the
// measure whose spread counts.
func (l Limits) exceeded(s *sample, usual float64, standard *Measure) bool {
	var excess, limit float64
	switch standard.Quantity {
	case Throughput:
		excess = usual - s.value
		limit = usual * l.SlowPercent / 100
	case Temperature:
		excess = s.value - usual
		limit = l.HotDegrees
	case PowerDraw:
		excess = math.Abs(s.value - usual)
		limit = usual * l.PowerPercent / 100
	}
	scatter := sigmas * standard.Spread
	if s.firm() {
		scatter = min(scatter, widest*limit)
		if standard.Count < fewestForSpread {
			scatter = 0
		}
	}
	return usual > 0 && excess > max(limit, scatter)
}

func (f *Fleet) findOutliers(runs []Run, opts Options) {
	f.Groups = groupRuns(runs)
	for _, g := range f.Groups {
		baseline := opts.Baseline.match(g)
		for _, m := range g.Measures {
			m.judge(baseline.measure(m.MeasureKey), opts.Limits)
		}
		for _, gpu := range g.members {
			f.addOutliers(gpu, baseline, opts.Strict)
		}
		if opts.Baseline != nil {
			f.findUnmatched(g, opts.Baseline)
		}
		if !f.Emulated {
			f.findSlowMajority(g, opts.Limits)
		}
	}
	f.findOddGroups()
}

// match returns the group of a baseline that did the same work as g, if possible with the same version.
// The baseline and the result may be nil.
func (f *Fleet) match(g *Group) (best *Group) {
	if f == nil {
		return nil
	}
	for _, candidate := range f.Groups {
		if candidate.sameWork(g) && (best == nil || candidate.Version == g.Version) {
			best = candidate
		}
	}
	return best
}

// measure returns nil if the group is nil, or lacks the measure.
func (g *Group) measure(key MeasureKey) *Measure {
	if g == nil {
		return nil
	}
	for _, m := range g.Measures {
		if m.MeasureKey == key {
			return m
		}
	}
	return nil
}

// judge holds each sample against its peers, and against the baseline's measure if there is one.
func (m *Measure) judge(baseline *Measure, limits Limits) {
	// A slow GPU must not lower the rate that it is held to. Where both sides are suspect, though,
	// leaving a GPU out of a handful would let one outlier accuse the others.
	usual := slices.Repeat([]float64{m.Median}, m.Count)
	if m.Quantity == Throughput {
		usual = robust.PeerMedians(m.votes)
	}
	// A baseline of one good node gives a median, but the fleet may know the spread better.
	scatter := m
	if baseline != nil {
		m.Baseline = baseline.Median
		if baseline.Count >= min(m.Count, fewestForSpread) {
			scatter = baseline
		}
	}
	outliers := map[int]bool{}
	for i := range m.samples {
		s := &m.samples[i]
		d := Deviation{
			Measure: m.Name,
			Unit:    m.Unit,
			Value:   s.value,
			Usual:   usual[s.vote],
			Against: againstPeers,
			Firm:    s.firm(),
			mix:     s.mix,
		}
		s.inBaseline = s.inBaseline || m.Quantity == Throughput && m.Baseline > 0
		if !limits.exceeded(s, d.Usual, m) {
			if baseline == nil || !limits.exceeded(s, baseline.Median, scatter) {
				continue
			}
			d.Usual = baseline.Median
			d.Against = againstBaseline
		}
		d.Measure = s.nameOf(m)
		if s.deviations == nil {
			s.deviations = map[Quantity][]Deviation{}
		}
		s.deviations[m.Quantity] = append(s.deviations[m.Quantity], d)
		s.outlying = true
		outliers[s.vote] = true
	}
	m.Outliers = len(outliers)
}

// addOutliers adds one finding for each quantity in which the GPU stands out.
func (f *Fleet) addOutliers(gpu *member, baseline *Group, strict bool) {
	for quantity, deviations := range gpu.deviations {
		rank(deviations)
		worst := deviations[0]
		kind := map[Quantity]Kind{Throughput: Slow, Temperature: Hot, PowerDraw: Power}[quantity]
		message := andMore(worst.String(), uint64(len(deviations)-1), "rate")
		finding := gpu.run.finding(kind, Warning, gpu.device, message)
		finding.Deviations = deviations
		byPeers := slices.ContainsFunc(
			deviations,
			func(d Deviation) bool { return d.Firm && d.Against == againstPeers },
		)
		firm := worst.Firm && !f.Emulated
		switch {
		case strict || firm && (byPeers || baseline.Version == gpu.run.Version):
			finding.Severity = Fault
		case firm:
			finding.Severity = Gap
			finding.Message += "; the baseline is from hipstress " + baseline.Version + ", whose kernels may differ"
		case kind == Slow:
			finding.Message += "; that need not be the GPU's doing"
		}
		f.add(finding)
	}
}

// rank leaves only those deviations firm whose whole mix is slow, and puts the worst first.
func rank(deviations []Deviation) {
	slowIn := map[string]int{}
	for _, d := range deviations {
		if d.Firm {
			slowIn[d.mix[0].Phase]++
		}
	}
	for i, d := range deviations {
		deviations[i].Firm = d.Firm && slowIn[d.mix[0].Phase] == len(d.mix)
	}
	slices.SortStableFunc(deviations, func(a, b Deviation) int {
		switch {
		case a.Firm && !b.Firm:
			return -1
		case b.Firm && !a.Firm:
			return 1
		}
		return cmp.Compare(b.share(), a.share())
	})
}
