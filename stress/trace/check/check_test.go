package check

import (
	"bytes"
	"encoding/xml"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/stress/report"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
	"hipstress/stress/trace/marker"
)

func kindOf(t *trace.Trace, r *trace.Record) trace.Kind { return t.Shapes[r.Shape].Kind }

func each(change func(t *trace.Trace, r *trace.Record)) func(*trace.Trace, *ledger.Process) {
	return func(t *trace.Trace, _ *ledger.Process) {
		for i := range t.Records {
			change(t, &t.Records[i])
		}
	}
}

func drop(t *trace.Trace, lost func(*trace.Record) bool) {
	t.Records = slices.DeleteFunc(t.Records, func(r trace.Record) bool { return lost(&r) })
	t.Counters = nil
}

func without(kind trace.Kind, t *trace.Trace) {
	drop(t, func(r *trace.Record) bool { return kindOf(t, r) == kind })
	t.Covers[kind] = false
}

// TestWholeTraces changes many records at once, as the bugs and the habits of real tracers do.
func TestWholeTraces(t *testing.T) {
	all := fixtures(t)
	for _, c := range []struct {
		name string
		// in is a pattern for the names of fixtures.
		in     string
		change func(*trace.Trace, *ledger.Process)
		// fails is a pattern for the list of the checks that fail. The text must contain says.
		fails, says string
	}{
		{"sound", "*", func(*trace.Trace, *ledger.Process) {}, "", "PASS"},
		{"ids of its own", "*", each(func(t *trace.Trace, r *trace.Record) {
			if t.Has(r, trace.HasStream) {
				r.Stream = 5000 - r.Stream
			}
			// Kineto's ids for threads are reused, so no other numbers can stand for them one to one.
			if t.Has(r, trace.HasThread) && t.Covers[trace.Call] && t.OnlyCalls == nil {
				r.Thread = 1 + r.Thread*7919%1009
			}
		}), "", ""},
		{"rows in another order", "nsys*", func(t *trace.Trace, _ *ledger.Process) {
			slices.Reverse(t.Records)
			t.Counters = nil
		}, "", ""},
		{"a clock that drifts by 900 ppm", "nsys*nodes", each(func(_ *trace.Trace, r *trace.Record) {
			r.Start = r.Start + r.Start/1111
			r.End = r.End + r.End/1111
		}), "", ""},
		{"kernels that seem to overlap by 568 ns", "*json", each(func(t *trace.Trace, r *trace.Record) {
			if kindOf(t, r) == trace.Kernel {
				r.Start -= 568
			}
		}), "", ""},
		{"copies in two pieces", "*json", func(t *trace.Trace, _ *ledger.Process) {
			for i, r := range t.Records {
				if s := t.Shapes[r.Shape]; s.Kind == trace.Copy && s.Bytes > 1<<20 {
					s.Bytes /= 2
					r.Shape = t.Intern(s)
					r.Start = (r.Start + r.End) / 2
					t.Records[i].Shape = r.Shape
					t.Records[i].End = r.Start
					t.Records = append(t.Records, r)
				}
			}
		}, "", ""},
		{"the runtime's own kernels", "*json", func(t *trace.Trace, _ *ledger.Process) {
			first := slices.IndexFunc(t.Records, func(r trace.Record) bool { return kindOf(t, &r) == trace.Kernel })
			for i, name := range []string{"initHeap", "copyBuffer", "fillBufferAligned"} {
				r := t.Records[first]
				r.Shape = t.Intern(trace.Shape{Name: "__amd_rocclr_" + name})
				r.Stream = 0
				r.Correlation = int64(1 + i)
				t.Records = append(t.Records, r)
			}
		}, "", ""},
		{"no kernel trace", "*as-csv", func(t *trace.Trace, _ *ledger.Process) {
			without(trace.Kernel, t)
		}, "", "need --kernel-trace as well"},
		{"only kernels", "*csv-without-calls", func(t *trace.Trace, _ *ledger.Process) {
			without(trace.Copy, t)
		}, "", "copies: their file was not given"},

		{"copies asked for and left out", "*json", func(t *trace.Trace, p *ledger.Process) {
			without(trace.Copy, t)
			t.Whole = true
			p.Requested = []string{marker.Copies}
		}, "missing", "no record of call"},
		{"no kernels at all", "nsys-default", func(t *trace.Trace, _ *ledger.Process) {
			without(trace.Kernel, t)
		}, "missing", "1,824 findings"},
		{"no markers at all", "nsys-tracer", func(t *trace.Trace, _ *ledger.Process) {
			without(trace.Marker, t)
		}, "markers", `marker "tracer"`},
		{"the first kernels after a gap lost", "nsys-tracer*", func(t *trace.Trace, _ *ledger.Process) {
			drop(t, func(r *trace.Record) bool { return t.Shapes[r.Shape].Name == "tracer_after_idle" })
		}, "missing", "12 findings"},
		{"the last buffer lost", "nsys-default*", func(t *trace.Trace, _ *ledger.Process) {
			var ids []int64
			for _, r := range t.Records {
				ids = append(ids, r.Correlation)
			}
			last := slices.Max(ids) - 600
			drop(t, func(r *trace.Record) bool {
				return kindOf(t, r) == trace.Kernel && !isRuntimeKernel(t.Shapes[r.Shape]) && r.Correlation > last
			})
		}, "missing", ""},
		{"the queue given as the stream", "*json", each(func(t *trace.Trace, r *trace.Record) {
			if t.Has(r, trace.HasStream) {
				r.Stream = 1 + r.Stream%4
			}
		}), "stream", "as do those of the ledger's stream"},
		{"one thread for all", "*csv-without-calls", func(t *trace.Trace, p *ledger.Process) {
			each(func(_ *trace.Trace, r *trace.Record) { r.Thread = int64(p.Threads[0].TID) })(t, p)
		}, "thread", ""},
		{"one correlation id for all kernels", "nsys-default", each(func(t *trace.Trace, r *trace.Record) {
			if kindOf(t, r) == trace.Kernel {
				r.Correlation = 7
			}
		}), "correlation", "1,824 findings"},
		{"another GPU", "nsys-tracer", func(t *trace.Trace, _ *ledger.Process) {
			t.Addresses = map[int32]string{0: "0000:99:00"}
		}, "device", "0000:99:00"},
		{"a GPU that is not listed", "nsys-tracer", each(func(_ *trace.Trace, r *trace.Record) {
			if r.Device == 0 {
				r.Device = 5
			}
		}), "device", "does not list as a GPU"},
		{"a thread under a number of the tracer's own", "nsys-tracer", func(t *trace.Trace, p *ledger.Process) {
			each(func(_ *trace.Trace, r *trace.Record) {
				if r.Thread == int64(p.Threads[len(p.Threads)-1].TID) && kindOf(t, r) == trace.Call {
					r.Thread = 1
				}
			})(t, p)
		}, "thread", "the record has thread 1;"},
		{"a clock that gains 2%", "nsys-tracer", each(func(_ *trace.Trace, r *trace.Record) {
			r.Start = r.Start + r.Start/50
			r.End = r.End + r.End/50
		}), ".*timestamps.*", "the trace's clock has counted"},

		{"empty", "*", func(t *trace.Trace, _ *ledger.Process) { t.Records = nil }, "same-run", "the trace is empty"},
		{"another process", "ncu*", func(t *trace.Trace, _ *ledger.Process) {
			t.PID++
		}, "same-run", "from another run: it is of process"},
		{"a later run with the same ids", "nsys-default*", func(_ *trace.Trace, p *ledger.Process) {
			p.ID = 1
			p.BootNanos += 60 * second
			p.Started = p.Started.Add(time.Minute)
		}, "same-run", "before the ledger's first call"},
		{"a run at the same time with the same ids", "nsys-tracer", func(_ *trace.Trace, p *ledger.Process) {
			p.ID = 1
		}, "same-run", "it has the marker"},
	} {
		for _, f := range all {
			if fits, _ := path.Match(c.in, f.name); !fits {
				continue
			}
			changed := clone(f.trace)
			p := *f.processes[0]
			c.change(changed, &p)
			r, err := Run([]*ledger.Process{&p}, []*trace.Trace{changed}, DefaultTolerances)
			must(t, err)
			var failed []string
			for _, check := range r.Traces[0].Checks {
				if check.Status == Failed {
					failed = append(failed, check.Name)
				}
			}
			got := strings.Join(failed, " ")
			if !regexp.MustCompile("^"+c.fails+"$").MatchString(got) || !strings.Contains(text(r), c.says) {
				t.Errorf("%s, in %s: %q failed; want %q and the words %q:\n%s",
					c.name, f.name, got, c.fails, c.says, findings(r))
			}
		}
	}
}

// TestWhatCannotBeJudged has traces that agree with the ledger as far as they go, or that differ through no fault
// of the tracer's.
func TestWhatCannotBeJudged(t *testing.T) {
	f := load(t, "nsys-tracer-nodes").asRocprof(t, "csv-without-calls")
	for _, c := range []struct {
		name   string
		change func(*trace.Trace, *ledger.Process)
		says   string
	}{
		{"a crash", func(_ *trace.Trace, p *ledger.Process) { p.Closed = false }, "did not close the ledger"},
		{"a crash that lost the copies", func(t *trace.Trace, p *ledger.Process) {
			p.Closed = false
			drop(t, func(r *trace.Record) bool { return kindOf(t, r) == trace.Copy })
		}, "no record of call"},
		{"a ledger that lost a thread", func(_ *trace.Trace, p *ledger.Process) {
			p.Closed = false
			p.Threads = p.Threads[:len(p.Threads)-1]
		}, "stands for nothing in the ledger"},
		{"a file that was asked for and not given", func(t *trace.Trace, p *ledger.Process) {
			without(trace.Copy, t)
			p.Tracer = marker.Rocprofv3
			p.Requested = []string{marker.Kernels, marker.Copies}
			p.Markers = ""
		}, "no file given holds (copy)"},
		{"only copies, any of which HIP may have done with a kernel", func(t *trace.Trace, _ *ledger.Process) {
			without(trace.Kernel, t)
		}, "shows nothing that the ledger can vouch for"},
	} {
		changed := clone(f.trace)
		p := *f.processes[0]
		c.change(changed, &p)
		r, err := Run([]*ledger.Process{&p}, []*trace.Trace{changed}, DefaultTolerances)
		must(t, err)
		if r.Verdict != report.Error || !strings.Contains(text(r), c.says) {
			t.Errorf("%s: want an error and the words %q:\n%s", c.name, c.says, text(r))
		}
	}
}

func TestAnEmptyTraceBesideASoundOneFails(t *testing.T) {
	f := load(t, "nsys-tracer")
	empty := &trace.Trace{Traits: f.trace.Traits, Files: []string{"empty"}}
	r, err := Run(f.processes, []*trace.Trace{f.trace, empty}, DefaultTolerances)
	must(t, err)
	if r.Verdict != report.Fail || !strings.Contains(text(r), "the trace is empty") {
		t.Error(text(r))
	}
}

func TestAProcessWithoutATraceFails(t *testing.T) {
	traced := load(t, "nsys-tracer")
	other := load(t, "ncu-tracer")
	r, err := Run(append(other.processes, traced.processes...), []*trace.Trace{traced.trace}, DefaultTolerances)
	must(t, err)
	if r.Findings() != 1 || !strings.Contains(text(r), "no trace is of that process") {
		t.Error(text(r))
	}
}

func TestWhatIsNotCheckableIsNeverPassed(t *testing.T) {
	f := load(t, "ncu-default")
	r, err := Run(f.processes, []*trace.Trace{f.trace}, DefaultTolerances)
	must(t, err)
	var junit bytes.Buffer
	must(t, WriteJUnit(&junit, r))
	var file struct {
		Tests []struct {
			Name    string    `xml:"name,attr"`
			Skipped *struct{} `xml:"skipped"`
		} `xml:"testsuite>testcase"`
	}
	must(t, xml.Unmarshal(junit.Bytes(), &file))
	var passed []string
	for _, test := range file.Tests {
		if test.Skipped == nil {
			passed = append(passed, test.Name)
		}
	}
	const want = "verdict same-run missing doubled invented name geometry stream device stream-order durations"
	if got := strings.Join(passed, " "); got != want {
		t.Error("passed:", got)
	}
}

func TestATolerancePastTheEndOfTheRunPassesNothing(t *testing.T) {
	f := load(t, "nsys-tracer")
	r, err := Run(f.processes, []*trace.Trace{f.trace}, Tolerances{Order: time.Hour, Clock: time.Hour})
	must(t, err)
	checks := r.Traces[0].Checks
	if checks[checkStreamOrder].Status != NotCheckable || checks[checkEventOrder].Status != NotCheckable ||
		checks[checkTimestamps].NotCheckable == nil {
		t.Error(text(r))
	}
}

func TestAReaderMustDeclareItsTraits(t *testing.T) {
	f := load(t, "nsys-tracer")
	f.trace.Traits = trace.Traits{Format: "new"}
	if _, err := Run(f.processes, []*trace.Trace{f.trace}, DefaultTolerances); err == nil {
		t.Error("a trace with no clock was checked")
	}
}
