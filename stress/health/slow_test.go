package health

import (
	"slices"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
)

func boundWork(name string, rate float64) report.Work {
	return report.Work{Phase: "load", Workload: name, Seconds: 10, Amount: 10 * rate, Unit: "FLOP", DeviceBound: true}
}

func TestFindSlow(t *testing.T) {
	last := func(change func(d *report.Device)) func(*report.Report) {
		return func(r *report.Report) { change(&r.Devices[len(r.Devices)-1]) }
	}
	alongside := func(rates ...float64) func(*report.Report) {
		return func(r *report.Report) {
			for i, rate := range rates {
				r.Devices[i].Work = slices.Insert(r.Devices[i].Work, i%2, boundWork("memory", rate))
			}
		}
	}
	for _, c := range []struct {
		name   string
		rates  []float64
		change func(*report.Report)
		want   []int
	}{
		{name: "alone", rates: []float64{1}},
		{name: "the usual spread", rates: []float64{100, 104, 96, 99, 91, 102, 100, 101}},
		{name: "one of eight", rates: []float64{100, 104, 96, 99, 88, 102, 100, 101}, want: []int{4}},
		{name: "one of two", rates: []float64{100, 85}, want: []int{1}},
		{name: "half of them", rates: []float64{85, 100, 85, 100}, want: []int{0, 2}},
		{name: "one fast", rates: []float64{100, 100, 100, 140}},
		{name: "another model", rates: []float64{100, 50}, change: last(func(d *report.Device) { d.Name = "A100" })},
		{
			name: "another power limit", rates: []float64{100, 70},
			change: last(func(d *report.Device) { d.Health.PowerLimitWatts = 400 }),
		},
		{
			name: "another partition", rates: []float64{100, 70},
			change: last(func(d *report.Device) { d.Health.Partition = "CPX" }),
		},
		{name: "too short", rates: []float64{100, 70}, change: last(func(d *report.Device) {
			d.Work[0].Seconds = 1
			d.Work[0].Amount = 70
		})},
		{
			name: "bound by the host", rates: []float64{100, 70},
			change: last(func(d *report.Device) { d.Work[0].DeviceBound = false }),
		},
		{name: "fewer streams", rates: []float64{100, 70}, change: func(r *report.Report) { r.Threads[1].Streams = 1 }},
		{name: "shared", rates: []float64{100, 70}, change: last(func(d *report.Device) { d.Health.Shared = true })},
		{name: "already failed", rates: []float64{100, 70}, change: func(r *report.Report) {
			r.Faults = []report.Fault{{Kind: report.KindHang, Device: 1}}
		}},
		{name: "another balance of a mix", rates: []float64{100, 80}, change: alongside(50, 60)},
		{name: "slow in all of a mix", rates: []float64{100, 80}, change: alongside(50, 40), want: []int{1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := &report.Report{}
			for i, rate := range c.rates {
				r.Devices = append(r.Devices, report.Device{
					Device: hipc.Device{Index: i, Name: "H100"},
					Health: &report.Health{PowerLimitWatts: 700},
					Work:   []report.Work{boundWork("compute", rate)},
				})
				r.Threads = append(r.Threads, report.Thread{Phase: "load", Device: i, Streams: 4})
			}
			if c.change != nil {
				c.change(r)
			}
			findSlow(r, 10)
			var got []int
			for _, f := range r.Faults {
				if f.Kind == report.KindSlow {
					got = append(got, f.Device)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("blamed %v, want %v: %+v", got, c.want, r.Faults)
			}
		})
	}
}
