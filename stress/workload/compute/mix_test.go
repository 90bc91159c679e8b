package compute

import (
	"math"
	"testing"
	"time"

	"hipstress/stress/workload"
)

// A chip says how much power a mix draws and how fast it runs, when nothing limits it.
type chip func(m mix) (watts, rate float64)

// searchOn runs a search on a chip whose sensor is 100 ms behind, and returns it with the time that it took.
func searchOn(c chip, limit float64) (*search, time.Duration) {
	const iteration, lag = 40 * time.Millisecond, 3
	open := choices{occupancies, []string{"fp16", "bf16", "int8", "fp8"}, append([]int{0}, ballasts...)}
	s := newSearch(open)
	readings := make([]float64, lag)
	for running := open.first(); !s.done(); {
		watts, rate := c(running)
		readings = append(readings, watts)
		power := workload.Power{Watts: readings[len(readings)-1-lag], Limit: limit}
		running = s.add(rate*iteration.Seconds(), iteration, power)
	}
	return s, time.Duration(len(readings)-lag) * iteration
}

func TestTheSearchKeepsTheHottestMix(t *testing.T) {
	byOccupancy := map[int]float64{3: 0.9, 4: 0.8, 12: 1}
	for name, c := range map[string]struct {
		chip  chip
		want  mix
		speed float64
	}{
		"at the limit it takes the fastest, and looks no further": {
			func(m mix) (float64, float64) { return 700 + float64(m.ballast), byOccupancy[m.occupancy] },
			mix{12, "fp16", 0}, 1,
		},
		"with no reading it takes the fastest": {
			func(m mix) (float64, float64) { return 0, byOccupancy[m.occupancy] },
			mix{12, "fp16", 0}, 1,
		},
		"a hotter mix wins though it is slower": {
			func(m mix) (float64, float64) { return 900 - 300*byOccupancy[m.occupancy], byOccupancy[m.occupancy] },
			mix{4, "fp16", 0}, 0.8,
		},
		"one format is hotter, and so is some ballast": {
			func(m mix) (float64, float64) {
				return 500 + map[string]float64{"bf16": 50}[m.lead] + map[int]float64{2: 30, 8: 10}[m.ballast],
					1 / float64(1+m.ballast)
			},
			mix{3, "bf16", 2}, 1.0 / 3,
		},
		"noise changes nothing": {
			func(m mix) (float64, float64) {
				return 600 + float64(m.ballast+len(m.lead))/4, 100 + float64(m.occupancy)/10
			},
			mix{3, "fp16", 0}, 100.3 / 101.2,
		},
	} {
		s, took := searchOn(c.chip, 700)
		if s.chosen.mix != c.want || math.Abs(s.speed()-c.speed) > 1e-9 || took > 3*time.Second {
			t.Errorf("%s: chose %v at %.2f of the plain rate, in %v", name, s.chosen.mix, s.speed(), took)
		}
	}
}

func TestOptionsFixTheMix(t *testing.T) {
	if newSearch(choices{[]int{3}, []string{"fp8"}, []int{2}}) != nil {
		t.Error("there is a search for the one mix that the options allow")
	}
	fp16 := &round{index: 0, long: true}
	q := &queue{rounds: []*round{{index: 0}, fp16, {index: 1, long: true}}}
	even := q.shareOf(fp16, mix{lead: noLead})
	leading := q.shareOf(fp16, mix{lead: "fp16"})
	if even != 0.5 || leading < 0.8 {
		t.Errorf("fp16 has %.2f of the time, and %.2f as the lead", even, leading)
	}
}
