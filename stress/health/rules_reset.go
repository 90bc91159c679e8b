package health

import (
	"regexp"
	"slices"
	"strconv"

	"hipstress/hipc/sysfs"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// When amdgpu resets a GPU it resets its whole xGMI hive, and tells every process that has any of them open, which
// the runtime then aborts. So one sick GPU ends every worker. This file finds that GPU, and clears the others.

// resetSeen is the first sign of a GPU's reset.
type resetSeen struct {
	seconds float64
	reason  string
}

func (c *record) noteReset(reason string, seconds float64) {
	if c.reset == nil {
		c.reset = &resetSeen{seconds: seconds, reason: reason}
	}
}

// hardwareException is what ROCr prints before it aborts.
var hardwareException = regexp.MustCompile(`HW Exception by GPU node-(\d+)(?:.*reason :(.*))?`)

// resetCards returns the cards that the driver says were reset, or else those that an aborted runtime has named.
func (m *Monitor) resetCards(r *report.Report) map[*card]resetSeen {
	cards := map[*card]resetSeen{}
	for _, w := range m.watches {
		if w.record != nil && w.record.reset != nil {
			cards[w.card] = *w.record.reset
		}
	}
	if len(cards) > 0 || m.source == nil {
		return cards
	}
	for _, f := range r.Faults {
		for _, line := range f.Log {
			if match := hardwareException.FindStringSubmatch(line); match != nil && f.Kind == report.KindCrash {
				cards[m.cardOfNode(match[1])] = resetSeen{seconds: f.Seconds, reason: match[2]}
			}
		}
	}
	return cards
}

// cardOfNode returns nil for a node that is none of the run's.
func (m *Monitor) cardOfNode(number string) *card {
	for _, node := range sysfs.KFDNodes(m.source.sys) {
		if strconv.Itoa(node.Number) == number {
			return m.cardAt(sysfs.Card(node.Address))
		}
	}
	return nil
}

// blameReset flags a reset on the GPU that brought it on, or on the node where that is not known. The faults that the
// reset caused on other devices become reasons why those could not be tested.
func (m *Monitor) blameReset(r *report.Report) {
	wasReset := m.resetCards(r)
	if len(wasReset) == 0 {
		return
	}
	first := resetSeen{seconds: r.WallSeconds}
	for _, seen := range wasReset {
		if seen.seconds <= first.seconds {
			first = seen
		}
	}
	guilty := m.guiltyOfReset(wasReset)

	// The readings that show a reset come up to a period after it, and the supervisor takes them in a little later.
	const lag = 2
	var log []string
	var stopped []int
	r.Faults = slices.DeleteFunc(r.Faults, func(f report.Fault) bool {
		interruption := f.Kind == report.KindCrash || f.Kind == report.KindAPIError || f.Kind == report.KindHang
		if !interruption || f.Seconds < first.seconds-lag {
			return false
		}
		log = f.Log
		stopped = append(stopped, f.Device)
		return true
	})
	culprit := "another GPU"
	blamed := []int{report.Nowhere}
	message := "GPUs were reset during the run, and nothing shows which one brought that on"
	if guilty != nil {
		culprit = nameDevices(guilty)
		blamed = guilty
		message = "the driver reset the GPU during the run"
	}
	for _, device := range blamed {
		f := report.RuleGPUReset.Breach(device, "%s", display.Join(": ", message, first.reason))
		f.Seconds = first.seconds
		f.Log = log
		r.Flag(f)
	}
	for _, device := range stopped {
		if !slices.Contains(guilty, device) {
			r.Add(report.Untested(device, report.CauseBystander, "its test was cut short by the reset of %s", culprit))
		}
	}
}

// guiltyOfReset returns the devices with trouble of their own, or else those of the only card that was reset.
func (m *Monitor) guiltyOfReset(wasReset map[*card]resetSeen) []int {
	var guilty []int
	for _, c := range m.cards {
		read := m.watches[c.devices[0]].record
		_, uncorrectable := read.errorSums()
		if uncorrectable.rise > 0 || read.tallies[pcieFatal].rise > 0 || read.stalled || read.lost {
			guilty = append(guilty, c.devices...)
		}
	}
	for c := range wasReset {
		// A hive is reset as one, so a sign on only one of its GPUs means that the others' were not seen.
		if guilty == nil && len(wasReset) == 1 && c != nil && !m.watches[c.devices[0]].record.profile.inHive {
			return c.devices
		}
	}
	return guilty
}
