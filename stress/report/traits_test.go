package report_test

import (
	"fmt"
	"testing"

	"hipstress/stress/report"
)

func TestOnlyTheOddTwinIsBlamed(t *testing.T) {
	whole := report.Setup{
		Model: "MI300X", Partition: "SPX/NPS1", Units: 304, ECC: "on", MemoryBytes: 192 << 30, PowerLimitWatts: 750,
		Firmware: "113-B",
	}
	// Each case has so many whole GPUs, and one more that is changed and has so many partitions.
	for name, c := range map[string]struct {
		whole, partitions int
		change            func(*report.Setup)
		want              string
	}{
		"a low cap":      {7, 1, func(s *report.Setup) { s.PowerLimitWatts = 300 }, "[{power-cap 300 W 750 W}]"},
		"a high cap":     {7, 1, func(s *report.Setup) { s.PowerLimitWatts = 800 }, "[{power-cap 800 W 750 W}]"},
		"divided memory": {1, 1, func(s *report.Setup) { s.Partition = "SPX/NPS4" }, "[{partition SPX/NPS4 SPX/NPS1}]"},
		"one of two":     {1, 1, func(s *report.Setup) { s.Units = 228 }, "[{units 228 304}]"},
		"older firmware": {1, 1, func(s *report.Setup) { s.Firmware = "113-A" }, "[{firmware 113-A 113-B}]"},
		"a stack missing": {
			3, 1, func(s *report.Setup) { s.MemoryBytes = 168 << 30 }, "[{memory 172,032 MiB 196,608 MiB}]",
		},
		"a little less": {3, 1, func(s *report.Setup) { s.MemoryBytes -= 64 << 20 }, "[]"},
		"an unread cap": {3, 1, func(s *report.Setup) { s.PowerLimitWatts = 0 }, "[]"},
		"another model": {3, 1, func(s *report.Setup) { *s = report.Setup{Model: "W7900", Units: 48} }, "[]"},
		"ECC off, so more": {1, 1, func(s *report.Setup) {
			s.ECC = "off"
			s.MemoryBytes = 204 << 30
		}, "[{ecc off on}]"},
		"eight partitions": {
			2, 8, func(s *report.Setup) {
				s.Partition = "CPX/NPS1"
				s.Units = 38
			}, "[{partition CPX/NPS1 SPX/NPS1}]",
		},
	} {
		odd := whole
		c.change(&odd)
		var twins []report.Twin
		for i := range c.whole {
			twins = append(twins, report.Twin{Card: fmt.Sprint(i), Setup: whole})
		}
		for range c.partitions {
			twins = append(twins, report.Twin{Card: "odd", Setup: odd})
		}
		for i, differences := range report.OddTwins(twins) {
			want := "[]"
			if i >= c.whole {
				want = c.want
			}
			if got := fmt.Sprint(differences); got != want {
				t.Errorf("%s: device %d has %s, want %s", name, i, got, want)
			}
		}
		if got := fmt.Sprint(odd.Differences(&whole)); odd.SameProduct(&whole) && got != c.want {
			t.Errorf("%s: against a baseline, got %s, want %s", name, got, c.want)
		}
	}
}
