package check

import (
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/stress/report"
	"hipstress/stress/trace"
)

// checkChanged checks a changed copy of a fixture's trace.
func (f *fixture) checkChanged(t *testing.T, change func(*trace.Trace)) *Result {
	t.Helper()
	changed := clone(f.trace)
	change(changed)
	r, err := Run(f.processes, []*trace.Trace{changed}, DefaultTolerances)
	must(t, err)
	return r
}

// wantCauses demands exactly those groups of findings, in any order.
func wantCauses(t *testing.T, what string, r *Result, want ...Cause) {
	t.Helper()
	var got []Cause
	for _, o := range r.Traces {
		for _, g := range o.Groups {
			got = append(got, g.Cause)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(slices.Compact(got), want) || (r.Verdict == report.Pass) != (len(want) == 0) {
		t.Errorf("%s: %s with the causes %v, want %v:\n%s", what, r.Verdict, got, want, findings(r))
	}
}

// named returns the records of the kernels or markers that have a name.
func named(t *trace.Trace, name string) (records []*trace.Record) {
	for i := range t.Records {
		if t.Shapes[t.Records[i].Shape].Name == name {
			records = append(records, &t.Records[i])
		}
	}
	return records
}

func TestWorkWithTheIDOfAnotherThreadsRange(t *testing.T) {
	r := load(t, "nsys-tracer-nodes").asRocprof(t, "ranges-without-calls").checkChanged(t, func(t *trace.Trace) {
		burst := named(t, "tracer_burst")
		other := slices.IndexFunc(burst, func(r *trace.Record) bool { return r.Thread != burst[0].Thread })
		burst[0].Correlation = burst[other].Correlation
	})
	wantCauses(t, "one kernel", r, WrongCorrelation)
}

func TestAFolderMayKeepEarlierRuns(t *testing.T) {
	f := load(t, "nsys-tracer-nodes").asRocprof(t, "json")
	for inFolder, want := range map[bool]report.Verdict{true: report.Pass, false: report.Fail} {
		earlier := load(t, "nsys-default").asRocprof(t, "json").trace
		earlier.InFolder = inFolder
		r, err := Run(f.processes, []*trace.Trace{earlier, clone(f.trace)}, DefaultTolerances)
		must(t, err)
		if r.Verdict != want || inFolder && len(r.Warnings) != 1 {
			t.Errorf("found in a folder: %v; want %s:\n%s", inFolder, want, text(r))
		}
		r, err = Run(f.processes, []*trace.Trace{earlier}, DefaultTolerances)
		must(t, err)
		wantCauses(t, "the earlier run alone", r, AnotherRun)
	}
}

func TestMarkersThatHaveLostTheirNames(t *testing.T) {
	f := load(t, "nsys-tracer-nodes").asRocprof(t, "csv")
	convert := func(t *trace.Trace) {
		t.UnnamedMarkers = true
		for i := range t.Records {
			if kindOf(t, &t.Records[i]) == trace.Marker {
				t.Records[i].Shape = t.Intern(trace.Shape{Kind: trace.Marker, Name: "roctxThreadRangeA"})
			}
		}
	}
	wantCauses(t, "all there", f.checkChanged(t, convert))
	wantCauses(t, "one lost", f.checkChanged(t, func(t *trace.Trace) {
		convert(t)
		t.Records = t.Records[:len(t.Records)-1]
	}), NoRecord)
}

func TestTheRuntimesKernelsDoubled(t *testing.T) {
	for _, style := range []string{"json", "csv-without-calls"} {
		f := load(t, "nsys-tracer-nodes").asRocprof(t, style)
		for _, name := range []string{"__amd_rocclr_copyBuffer", "__amd_rocclr_fillBufferAligned"} {
			wantCauses(t, style+" "+name, f.checkChanged(t, func(t *trace.Trace) {
				for _, r := range named(t, name) {
					twin := *r
					twin.Start = r.End
					twin.End = r.End + 100
					t.Records = append(t.Records, twin)
				}
			}), RepeatedRecord)
		}
	}
}

func TestAClusterLaunchOnStreamZeroIsExplained(t *testing.T) {
	r := load(t, "nsys-tracer-nodes").asRocprof(t, "json").checkChanged(t, func(t *trace.Trace) {
		for _, r := range named(t, "tracer_cluster") {
			r.Stream = 0
		}
	})
	wantCauses(t, "all of them", r, ClusterOnNullStream)
	if !strings.Contains(text(r), "hipDrvLaunchKernelEx") {
		t.Error(text(r))
	}
}

func TestSteadyErrorsInDurations(t *testing.T) {
	for _, c := range []struct {
		what, fixture string
		add           time.Duration
		rate          float64
	}{
		{"2 us too long", "nsys-tracer", 2 * time.Microsecond, 0},
		{"2 us too short", "nsys-tracer", -2 * time.Microsecond, 0},
		{"0.8% too short", "nsys-tracer", 0, -0.008},
		{"2 us too long", "kineto-tracer", 2 * time.Microsecond, 0},
		{"2 us too short", "kineto-tracer", -2 * time.Microsecond, 0},
		{"2 us too long", "ncu-timed", 2 * time.Microsecond, 0},
	} {
		r := load(t, c.fixture).checkChanged(t, func(t *trace.Trace) {
			for _, r := range named(t, "tracer_timed") {
				r.Start -= int64(c.add) + int64(float64(r.End-r.Start)*c.rate)
			}
		})
		wantCauses(t, c.fixture+", "+c.what, r, SteadyDurationError)
	}

	// The bound for a device that has not been measured is wider.
	f := load(t, "nsys-tracer-nodes").asRocprof(t, "json")
	f.processes[0].System.Devices[0].Arch = "gfx942"
	for add, found := range map[int64]bool{5_000: false, 24_000: true} {
		r := f.checkChanged(t, func(t *trace.Trace) {
			for _, r := range named(t, "tracer_timed") {
				r.End += add
			}
		})
		isSteady := func(g *Group) bool { return g.Cause == SteadyDurationError }
		if slices.ContainsFunc(r.Traces[0].Groups, isSteady) != found {
			t.Errorf("%d ns added:\n%s", add, text(r))
		}
	}
}

func TestOneMistakeMakesOneGroup(t *testing.T) {
	f := load(t, "nsys-default")
	r := f.checkChanged(t, func(t *trace.Trace) { without(trace.Kernel, t) })
	groups := r.Traces[0].Groups
	if len(groups) != 1 || groups[0].Count != r.Findings() || r.Findings() <= MaxFindings {
		t.Fatal(text(r))
	}
	if lines := strings.Count(text(r), "no record of"); lines != maxExamples {
		t.Errorf("the text has %d findings:\n%s", lines, text(r))
	}

	r = load(t, "nsys-tracer-nodes").checkChanged(t, func(t *trace.Trace) {
		drop(t, func(r *trace.Record) bool { return t.Shapes[r.Shape].Name == "tracer_graph_node" })
	})
	if !slices.Contains(r.Traces[0].Groups[0].InCommon, "all are nodes of graphs") {
		t.Error(text(r))
	}
}

func TestKernelNames(t *testing.T) {
	const symbol = "_ZN12_GLOBAL__N_115addition_kernelIfEEvPT_PKS1_S4_ii"
	p := &process{
		kernels: map[string]bool{"addition_kernel": true, "plain": true},
		mangled: map[string]string{"addition_kernel": symbol},
	}
	for name, same := range map[string]bool{
		symbol: true,
		"void (anonymous namespace)::addition_kernel<float>(float*, float const*, float const*, int, int)": true,
		"void <unnamed>::addition_kernel<float>(T1 *, const T1 *, const T1 *, int, int)":                   true,
		"addition_kernel<float>":                                     true,
		"void (anonymous namespace)::subtract_kernel<float>(float*)": false,
		"other::addition_kernel":                                     false,
		"plain(int)":                                                 false,
	} {
		if got := p.ledgerName(name); p.kernels[got] != same {
			t.Errorf("%s is taken for %s", name, got)
		}
	}
}
