package check

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"hipstress/stress/report"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
)

var sample = flag.Int("sample", 1, "how many records of each kind TestDamage changes in each way")

// A damage changes one record of a copy of a sound trace.
type damage struct {
	name string
	// tests holds those of which one must name the record. All that is wrong with a marker goes under markers.
	tests []checkID
	// apply returns the record to be named, or nil if the damage cannot be done to this one.
	apply func(v *victim) *trace.Record
}

// victim is the record that a damage strikes.
type victim struct {
	*trace.Record
	t *trace.Trace
	// sound is the check of the undamaged trace, and op what the record stands for there.
	sound *checker
	op    *expected
}

func (v *victim) has(f trace.Fields) bool { return v.t.Has(v.Record, f) }

func (v *victim) when(possible bool, change func()) *trace.Record {
	if !possible {
		return nil
	}
	change()
	return v.Record
}

func (v *victim) reshape(possible bool, change func(*trace.Shape)) *trace.Record {
	s := v.t.Shapes[v.Shape]
	return v.when(possible && !isRuntimeKernel(s), func() { change(&s); v.Shape = v.t.Intern(s) })
}

// add appends a changed copy of the record.
func (v *victim) add(change func() *trace.Record) *trace.Record {
	v.t.Records = append(v.t.Records, *v.Record)
	v.Record = &v.t.Records[len(v.t.Records)-1]
	v.Row += 1_000_000
	return change()
}

// other returns the nearest record of the same kind that differs in the given way.
func (v *victim) other(differs func(o *expected, r *trace.Record) bool) *trace.Record {
	var nearest *trace.Record
	distance := func(r *trace.Record) int64 { return max(r.Row-v.Row, v.Row-r.Row) }
	for o, r := range v.sound.paired {
		if o != v.op && o.kind == v.op.kind && differs(o, r) && (nearest == nil || distance(r) < distance(nearest)) {
			nearest = r
		}
	}
	return nearest
}

// before returns a record that the victim has to follow, on its stream or on another.
func (v *victim) before(o *expected, sameStream bool) *trace.Record {
	for _, i := range []int32{o.after[1], o.after[0]} {
		if i == none {
			continue
		}
		if e := &v.sound.expected[i]; e.kind == join && o == v.op {
			if r := v.before(e, sameStream); r != nil {
				return r
			}
		} else if e.record != none && (e.stream == v.op.stream) == sameStream && (e.flags|v.op.flags)&ambiguous == 0 {
			return &v.t.Records[e.record]
		}
	}
	return nil
}

func (v *victim) overtake(sameStream bool) *trace.Record {
	r := v.before(v.op, sameStream)
	if v.t.Clock == trace.LaunchOrder {
		// Kernels that look alike can change places unnoticed.
		return v.when(
			r != nil && r.Shape != v.Shape,
			func() { r.Correlation, v.Correlation = v.Correlation, r.Correlation },
		)
	}
	if r == nil || !v.has(trace.HasTime) {
		return nil
	}
	// Records that look alike can change places unnoticed, if no id keeps them in order.
	byRuntime := isRuntimeKernel(v.t.Shapes[r.Shape]) && isRuntimeKernel(v.t.Shapes[v.Shape])
	withoutID := !v.sound.trace.Has(v.Record, trace.HasCorrelation) && (r.Shape == v.Shape || v.op.kind == trace.Copy)
	return v.when(!withoutID && (!byRuntime || !v.op.is(anyStream)), func() {
		v.move(r.End - 3*int64(DefaultTolerances.Order) - v.Start)
	})
}

func (v *victim) move(by int64) {
	v.Start += by
	v.End += by
}

// told is the victim's known duration, unless that is so short that it only serves the fit.
func (v *victim) told() int64 {
	for i, t := range v.sound.timed {
		if &v.sound.expected[i] == v.op && t.told >= 100_000 {
			return t.told
		}
	}
	return 0
}

func (v *victim) facts() *ledger.KernelFacts {
	if v.op.kind != trace.Kernel {
		return &ledger.KernelFacts{}
	}
	return v.sound.launches[v.op.launch].facts
}

// isBare reports whether the tool gives the victim no geometry or size.
func (v *victim) isBare() bool { return v.t.BareNodes && v.op.is(anyStream) }

const second = 1_000_000_000

var damages = []damage{
	{"dropped", []checkID{checkMissing}, func(v *victim) *trace.Record {
		r := *v.Record
		at := v.op.record
		v.t.Records = slices.Delete(v.t.Records, int(at), int(at)+1)
		v.t.Counters = slices.DeleteFunc(v.t.Counters, func(c trace.Counter) bool { return c.Record == at })
		for i := range v.t.Counters {
			if v.t.Counters[i].Record > at {
				v.t.Counters[i].Record--
			}
		}
		return &r
	}},
	{
		"doubled",
		[]checkID{checkDoubled},
		func(v *victim) *trace.Record { return v.add(func() *trace.Record { return v.Record }) },
	},
	{"doubled later", []checkID{checkDoubled, checkInvented}, func(v *victim) *trace.Record {
		return v.add(func() *trace.Record {
			return v.when(v.has(trace.HasTime), func() { v.move(300) })
		})
	}},
	{"invented", []checkID{checkInvented}, func(v *victim) *trace.Record {
		return v.add(func() *trace.Record {
			v.Correlation += 1_000_000
			return v.reshape(true, func(s *trace.Shape) {
				if s.Kind == trace.Kernel || s.Kind == trace.Marker {
					s.Name = "ghost"
				} else if v.has(trace.HasSize) {
					s.Bytes += 1_000_003
				} else if v.sound.process.InHost {
					v.move((v.sound.clock.at(v.sound.process.first, 0) - v.Start) / 2) // It stays within the run.
				} else {
					v.move(second / 100)
				}
			})
		})
	}},
	{"unknown name", []checkID{checkName}, func(v *victim) *trace.Record {
		return v.reshape(
			v.op.kind == trace.Kernel || v.op.kind == trace.Marker,
			func(s *trace.Shape) { s.Name = "ghost" },
		)
	}},
	{"another's name", []checkID{checkName}, func(v *victim) *trace.Record {
		name := func(r *trace.Record) string { return v.sound.trace.Shapes[r.Shape].Name }
		r := v.other(func(o *expected, r *trace.Record) bool {
			return v.sound.trace.Shapes[o.shape].Name != v.sound.trace.Shapes[v.op.shape].Name &&
				!isRuntimeKernel(v.sound.trace.Shapes[r.Shape])
		})
		return v.reshape(r != nil, func(s *trace.Shape) { s.Name = name(r) })
	}},
	{"grid", []checkID{checkGeometry}, func(v *victim) *trace.Record {
		return v.reshape(v.has(trace.HasGeometry) && !v.isBare(), func(s *trace.Shape) { s.Grid[0]++ })
	}},
	{"block", []checkID{checkGeometry}, func(v *victim) *trace.Record {
		return v.reshape(v.has(trace.HasAxes) && !v.isBare(), func(s *trace.Shape) { s.Block[2]++ })
	}},
	{"size", []checkID{checkSize}, func(v *victim) *trace.Record {
		return v.reshape(v.has(trace.HasSize) && !v.isBare(), func(s *trace.Shape) { s.Bytes++ })
	}},
	{"unknown stream", []checkID{checkStream}, func(v *victim) *trace.Record {
		return v.when(v.has(trace.HasStream) && !v.op.is(anyStream|mergedStream), func() { v.Stream = 999_999 })
	}},
	{"another's stream", []checkID{checkStream}, func(v *victim) *trace.Record {
		r := v.other(
			func(o *expected, r *trace.Record) bool {
				return r.Stream != v.Stream && o.flags&(anyStream|mergedStream) == 0
			},
		)
		return v.when(r != nil && v.op.flags&anyStream == 0, func() { v.Stream = r.Stream })
	}},
	{"thread", []checkID{checkThread}, func(v *victim) *trace.Record {
		r := v.other(func(_ *expected, r *trace.Record) bool { return r.Thread != v.Thread })
		return v.when(r != nil && v.has(trace.HasThread), func() { v.Thread = r.Thread })
	}},
	{"device", []checkID{checkDevice}, func(v *victim) *trace.Record {
		return v.when(v.Device != trace.NoDevice && v.op.flags&ambiguous == 0, func() { v.Device++ })
	}},
	{"no correlation", []checkID{checkCorrelation}, func(v *victim) *trace.Record {
		return v.when(v.has(trace.HasCorrelation) && v.op.kind != trace.Marker, func() { v.Correlation = 0 })
	}},
	{"another's correlation", []checkID{checkCorrelation}, func(v *victim) *trace.Record {
		r := v.other(func(_ *expected, r *trace.Record) bool { return r.Correlation != v.Correlation })
		return v.when(
			r != nil && v.has(trace.HasCorrelation) && v.op.kind != trace.Marker && v.sound.rangeIDs == nil,
			func() { v.Correlation = r.Correlation },
		)
	}},
	{"overtakes in its stream", []checkID{checkStreamOrder}, func(v *victim) *trace.Record { return v.overtake(true) }},
	{"overtakes an event", []checkID{checkEventOrder}, func(v *victim) *trace.Record { return v.overtake(false) }},
	{"ends before it starts", []checkID{checkTimestamps}, func(v *victim) *trace.Record {
		return v.when(v.has(trace.HasTime), func() { v.Start, v.End = v.End, v.Start })
	}},
	{"no times", []checkID{checkTimestamps}, func(v *victim) *trace.Record {
		return v.when(v.has(trace.HasTime), func() {
			v.Start = 0
			v.End = 0
		})
	}},
	{"before its call", []checkID{checkTimestamps}, func(v *victim) *trace.Record {
		return v.when(v.has(trace.HasTime), func() { v.move(v.sound.clock.at(v.op.start, -second/1000) - v.Start) })
	}},
	{"after the run", []checkID{checkTimestamps}, func(v *victim) *trace.Record {
		return v.when(v.has(trace.HasTime), func() { v.move(60 * second) })
	}},
	{"no duration", []checkID{checkDurations}, func(v *victim) *trace.Record {
		return v.when(v.op.kind.OnDevice() && v.End > 0 && v.t.TimeStep == 0, func() { v.End = v.Start })
	}},
	{"a tenth too short", []checkID{checkDurations}, func(v *victim) *trace.Record {
		return v.when(v.told() > 0, func() { v.End = v.Start + v.told()*9/10 })
	}},
	{"half too long", []checkID{checkDurations}, func(v *victim) *trace.Record {
		return v.when(v.told() > 0, func() { v.End += v.told() / 2 })
	}},
	{"counter", []checkID{checkCounters}, func(v *victim) *trace.Record {
		if v.op.kind != trace.Kernel {
			return nil
		}
		i := slices.IndexFunc(v.t.Counters, func(c trace.Counter) bool {
			_, known := v.sound.trueValueOf(v.op, c.Quantity)
			return known && c.Record == v.op.record
		})
		return v.when(i >= 0, func() { v.t.Counters[i].Value = 1 + v.t.Counters[i].Value*2 })
	}},
	{"shared memory", []checkID{checkResources}, func(v *victim) *trace.Record {
		return v.when(v.has(trace.HasShared) && v.facts().SharedBytes != nil, func() { v.SharedBytes += 512 })
	}},
	{"scratch memory", []checkID{checkResources}, func(v *victim) *trace.Record {
		return v.when(v.has(trace.HasScratch) && v.facts().ScratchBytes != nil, func() { v.ScratchBytes += 4 })
	}},
	{"no dispatch id", []checkID{checkDispatch}, func(v *victim) *trace.Record {
		return v.when(v.has(trace.HasDispatch), func() { v.Dispatch = 0 })
	}},
	{"another's dispatch id", []checkID{checkDispatch}, func(v *victim) *trace.Record {
		return v.when(v.has(trace.HasDispatch) && v.op.kind == trace.Kernel, func() {
			v.Dispatch = v.other(func(*expected, *trace.Record) bool { return true }).Dispatch
		})
	}},
}

// TestDamage changes real traces in each way, one record at a time.
func TestDamage(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for _, f := range fixtures(t) {
		t.Run(f.name, func(t *testing.T) {
			sound := f.checker(t)
			var ops []*expected
			for o := range sound.paired {
				if !o.is(onlyCounted) && sound.isOfItsCall(o) {
					ops = append(ops, o)
				}
			}
			random := rand.New(rand.NewPCG(1, 2))
			done := 0
			classed := 0
			unnamed := 0
			var fresh *trace.Trace
			for _, d := range damages {
				random.Shuffle(len(ops), func(i, j int) { ops[i], ops[j] = ops[j], ops[i] })
				var tried [trace.NumKinds]int
				for _, o := range ops {
					if tried[o.kind] == *sample {
						continue
					}
					if fresh == nil {
						fresh = clone(f.trace)
					}
					fresh.Records = fresh.Records[:len(f.trace.Records)]
					v := &victim{t: fresh, sound: sound, op: o}
					v.Record = &v.t.Records[o.record]
					r := d.apply(v)
					if r == nil {
						continue
					}
					fresh = nil
					tried[o.kind]++
					done++
					where := v.t.Locate(r)
					result, err := Run(f.processes, []*trace.Trace{v.t}, DefaultTolerances)
					must(t, err)
					exact := names(result, v, where, d.tests)
					if sound.process.InHost && d.tests[0] == checkTimestamps {
						// A record from outside the run is taken for the host's, so its work is missing.
						exact = exact || names(result, v, where, []checkID{checkMissing})
					}
					if exact {
						classed++
					}
					if !exact && !names(result, v, where, allChecks) {
						t.Logf("%s: %s, %s:\n%s", d.name, where, sound.describe(o), findings(result))
						unnamed++
						if result.Verdict != report.Fail {
							t.Error("that damage passed")
						}
					}
				}
			}
			t.Logf("%d damages, %d naming the record, %d under the right check", done, done-unnamed, classed)
			// Two threads can make the same call in the same microsecond.
			if classed < done*9/10 || !f.hasTwins && unnamed > done/2000 {
				t.Error("too few")
			}
		})
	}
}

var allChecks = func() (all []checkID) {
	for t := range numChecks {
		all = append(all, t)
	}
	return all
}()

// names reports whether a finding of one of the tests points at the record, or at the call of a missing one.
func names(r *Result, v *victim, where string, tests []checkID) bool {
	for _, id := range tests {
		if v.op.kind == trace.Marker {
			id = checkMarkers
		}
		for _, f := range r.Traces[0].Checks[id].Findings {
			if f.Record == where || f.Other == where || f.Cause == NoRecord && f.Call == int(v.op.order) {
				return true
			}
		}
	}
	return false
}

func findings(r *Result) (all string) {
	for _, o := range r.Traces {
		for _, c := range o.Checks {
			for _, line := range findingLines(c.Findings[:min(2, len(c.Findings))], c.Failed) {
				all += fmt.Sprintf("  %s: %s\n", c.Name, line)
			}
		}
	}
	return all
}
