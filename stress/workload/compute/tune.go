package compute

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"hipstress/stress/internal/suggest"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// Values of the options "ballast" and "lead".
const (
	automaticBallast = -1
	automaticLead    = "auto"
	noLead           = "none"
)

func checkLead(value string) error {
	allowed := []string{automaticLead, noLead}
	for _, k := range kinds {
		if k.format != nil {
			allowed = append(allowed, k.name)
		}
	}
	if !slices.Contains(allowed, strings.ToLower(value)) {
		return suggest.Unknown("lead", value, allowed)
	}
	return nil
}

// startSearch sets the first mix, and plans a search for what the options leave open.
func (c *compute) startSearch(matrixRounds []*round) {
	open := choices{occupancies: occupancies, leads: []string{noLead}, ballasts: []int{0}}
	if occupancy := c.Int("occupancy"); occupancy > 0 {
		open.occupancies = []int{occupancy}
	} else if c.Emulated() || c.Int("blocks") > 0 {
		open.occupancies = []int{1}
	} else if len(c.Mix) > 1 {
		// The search sees only compute's own rate, and a full unit would starve the other workloads.
		open.occupancies = []int{2}
	}
	// Only a power reading can show that a slower mix is worth it.
	if _, readable := c.power(); readable && len(matrixRounds) > 0 {
		open.leads = possibleLeads(matrixRounds)
		open.ballasts = append(open.ballasts, ballasts...)
	}
	if lead := strings.ToLower(c.Option("lead")); lead != automaticLead {
		open.leads = []string{lead}
	}
	if ballast := c.Int("ballast"); ballast != automaticBallast {
		open.ballasts = []int{ballast}
	}
	c.mix = open.first()
	c.mostOccupancy = slices.Max(open.occupancies)
	c.search = newSearch(open)
}

// possibleLeads names the cases of some rounds, unless there is only one. The search starts with a lead, because a
// regulator holds the hottest format at the limit and lets the others fall short. The first is fp16, whose multipliers
// are the widest.
func possibleLeads(rounds []*round) (names []string) {
	for _, r := range rounds {
		if name := kinds[r.index].name; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 1 {
		return []string{noLead}
	}
	return names
}

func (c *compute) power() (workload.Power, bool) {
	if meter, ok := c.Host.(workload.PowerMeter); ok {
		return meter.Power()
	}
	return workload.Power{}, false
}

// advanceSearch counts an iteration that kept the device busy for so long, and changes the mix when a trial is over.
func (c *compute) advanceSearch(operations float64, busy time.Duration) {
	power, _ := c.power()
	next := c.search.add(operations, busy, power)
	// The rounds keep the iteration at its length from the start.
	q := c.queues[0]
	for _, r := range q.rounds {
		if r.long && next != c.mix {
			r.slices *= float64(c.mix.occupancy) / float64(next.occupancy) * q.shareOf(r, next) / q.shareOf(r, c.mix)
		}
	}
	c.mix = next
	if c.search.done() {
		c.reportSearch()
		c.search = nil
	}
}

func (c *compute) reportSearch() {
	if speed := c.search.speed(); math.Abs(1-speed) > 1-asFast {
		c.SetMetric(report.MetricMixSpeed, 100*speed, "%")
	}
	choice := "the hottest"
	if c.search.chosen.joules == 0 {
		choice = "for want of a power reading the fastest"
	}
	c.Note(fmt.Sprintf("on device %d, compute chose %s of the loads that it tried; to fix that choice, add %v",
		c.Device.Index, choice, c.mix))
}

// shareOf returns a round's part of the queue's time.
func (q *queue) shareOf(r *round, m mix) float64 {
	weight := func(r *round) float64 {
		const leadWeight = 8
		switch {
		case !r.long:
			return 0
		case kinds[r.index].name == m.lead:
			return leadWeight
		default:
			return 1
		}
	}
	total := 0.0
	for _, other := range q.rounds {
		total += weight(other)
	}
	return weight(r) / max(total, 1)
}

// period is how long an iteration is to last. The device stands idle for a moment after each, so a steady load has
// long ones.
func (c *compute) period() time.Duration {
	switch {
	case c.Emulated():
		return 6 * time.Millisecond
	case c.search != nil || c.Pulsed:
		return 40 * time.Millisecond
	default:
		return 80 * time.Millisecond
	}
}

// stretch lengthens a period for a slow or busy host, so that the next problems are still ready in time.
func stretch(period, making time.Duration) time.Duration { return min(max(period, 2*making), 8*period) }

// tune sets the round's length from the time that so many slices took. It grows in bounded steps, and not
// at all once the host's own clock says that the iteration was late, whatever the device's says.
func (r *round) tune(done float64, took, wanted time.Duration, late bool) {
	ratio := min(float64(wanted)/float64(max(took, 1)), 16)
	if late {
		ratio = min(ratio, 1)
	}
	if ratio > 0.5 && ratio < 2 {
		r.slices = (r.slices + done*ratio) / 2
	} else {
		r.slices = done * ratio
	}
}
