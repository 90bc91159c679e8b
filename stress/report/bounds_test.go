package report_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
)

func TestFloodIsBoundedAndCounted(t *testing.T) {
	r := frozen(t)
	r.Faults = nil
	const flood = 50_000
	for i := range flood {
		f := reporttest.Mismatch(0)
		f.Title = fmt.Sprint("title ", i/500)
		f.Thread = i % 64
		f.Stream = i % 15
		f.Message = fmt.Sprint("element ", i)
		r.AddFault(f)
	}
	r.AddFault(reporttest.Hang(0))
	r.AddFault(reporttest.Mismatch(1))
	if len(r.Faults) > 66 || r.FaultCount() != flood+2 {
		t.Errorf("%d entries count %d faults", len(r.Faults), r.FaultCount())
	}
}

func TestRepeatsAreGrouped(t *testing.T) {
	var r report.Report
	for i := range 100 {
		f := reporttest.Mismatch(0)
		f.Seconds = float64(i)
		f.Message = fmt.Sprint("element ", i/10)
		f.Stream = i % 2
		r.AddFault(f)
	}
	if len(r.Faults) != 2 {
		t.Fatalf("%d entries for two streams", len(r.Faults))
	}
	want := []string{"element 1", "element 2", "element 3", "element 4"}
	if f := r.Faults[1]; f.Count != 50 || f.Seconds != 1 || f.LastSeconds != 99 || !slices.Equal(f.Repeats, want) {
		t.Errorf("got %+v", f)
	}
}

func TestSeriesKeepsItsExtremes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(report.MaxPoints, 8*report.MaxPoints).Draw(t, "samples")
		step := rapid.SampledFrom([]float64{0, 0.001, 0.5, 60, -1}).Draw(t, "step")
		peak := rapid.IntRange(0, n-1).Draw(t, "peak")
		dip := (peak + rapid.IntRange(1, n-1).Draw(t, "dip")) % n
		var d report.Device
		sum := 0.0
		last := 0.0
		for i := range n {
			last = float64(50 + i*7919%20)
			switch i {
			case peak:
				last = 105
			case dip:
				last = 3
			}
			d.Sample("temperature", "C", float64(i)*step, last)
			sum += last
		}
		s := d.Series[0]
		switch {
		case len(s.Values) > report.MaxPoints || len(s.Values) != len(s.Seconds) || !slices.IsSorted(s.Seconds):
			t.Fatalf("%d values at %d times", len(s.Values), len(s.Seconds))
		case slices.Max(s.Values) != 105 || slices.Min(s.Values) != 3:
			t.Fatal("the peak or the dip is gone")
		case step > 0 && math.Abs(s.Seconds[slices.Index(s.Values, 105)]-float64(peak)*step) > 1e-6:
			t.Fatal("the peak has moved")
		case s.Samples != uint64(n) || s.Min != 3 || s.Max != 105 || s.Last != last ||
			math.Abs(s.Mean-sum/float64(n)) > 1e-6:
			t.Fatalf("wrong summary: %d %v %v %v %v", s.Samples, s.Min, s.Mean, s.Max, s.Last)
		}
	})
}

func TestAFloodIsCountedUnderItsOwnCaseUpToItsEnd(t *testing.T) {
	const cases, streams, rounds = 12, 20, 5
	var r report.Report
	for i := range cases * streams * rounds {
		f := reporttest.Mismatch(0)
		f.Case = fmt.Sprint("case ", i%cases)
		f.Stream = i / cases % streams
		f.Seconds = float64(i / cases)
		r.AddFault(f)
	}
	counts := map[string]uint64{}
	last := map[string]float64{}
	for _, f := range r.Faults {
		counts[f.Case] += f.Occurrences()
		last[f.Case] = max(last[f.Case], f.LastSeconds)
	}
	for i := range cases {
		name := fmt.Sprint("case ", i)
		if counts[name] != streams*rounds || last[name] != streams*rounds-1 {
			t.Errorf("%s has %d faults, the last at %v", name, counts[name], last[name])
		}
	}
}

func TestAFloodIsCountedUnderItsOwnPhase(t *testing.T) {
	const cases, rounds = 11, 5
	phases := []string{"cold", "hot", "mixed"}
	var cell report.Report
	for _, phase := range phases {
		for i := range cases * rounds {
			f := reporttest.Mismatch(0)
			f.Phase = phase
			f.Case = fmt.Sprint("case ", i%cases)
			cell.AddFault(f)
		}
	}
	var whole report.Report
	report.Merge(&whole, &cell, "")
	report.Merge(&whole, &cell, "")
	for copies, r := range map[uint64]*report.Report{1: &cell, 2: &whole} {
		counts := map[string]uint64{}
		for _, f := range r.Faults {
			counts[f.Phase] += f.Occurrences()
			for _, other := range f.OtherPhases {
				counts[f.Phase] -= other.Count
				counts[other.Phase] += other.Count
			}
		}
		for _, phase := range phases {
			if counts[phase] != copies*cases*rounds {
				t.Errorf("%d copies have %d faults in %s", copies, counts[phase], phase)
			}
		}
	}
}

func TestAFloodOfFindingsHidesNoneOnAnotherDevice(t *testing.T) {
	var r report.Report
	for i := range 1000 {
		r.Add(report.Warning(0, report.CauseCoverage, "warning %d", i))
		r.Add(report.Untested(0, report.CauseSetup, "error %d", i))
	}
	r.Add(report.Untested(1, report.CauseSetup, "the last"))
	if last := r.Findings[len(r.Findings)-1]; len(r.Findings) > 300 || last.Device != 1 {
		t.Errorf("there are %d findings, and the last is %+v", len(r.Findings), last)
	}
}
