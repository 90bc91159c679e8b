package check

import (
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
)

// recordState is what has been worked out about a record of the trace.
type recordState struct {
	// shape is the record's shape in the ledger's terms, or none if such records are not checked.
	shape int32
	// thread is the ledger's thread for the record's.
	thread int32
	// expected is what the record stands for, and call is the expected record of the call whose id it has.
	expected, call int32
	// copyOf is the record that this one repeats exactly.
	copyOf int32
	// misplaced says that the record's time and its correlation id give it different places among its neighbours.
	misplaced bool
}

// shapeOfRecord returns a record's shape in the ledger's terms.
func (c *checker) shapeOfRecord(record int32) trace.Shape {
	return c.trace.Shapes[c.states[record].shape]
}

// match pairs expected records with the trace's. Each round pairs what agrees in two keys, starting with the surest,
// so a record with one wrong field is left for a round that does not look at that field.
func (c *checker) match() {
	work, calls, markers := c.makePools()
	c.mapThreads(work, calls, markers)
	calls.findMisplaced(trace.HasThread, func(r *trace.Record) int64 { return r.Thread })
	c.setClock(calls)
	c.setHostWorkAside(work, calls, markers)
	c.matchOnHost(calls)
	c.matchOnHost(markers)
	c.correlate(work)
	c.matchOnDevice(work)
}

func (c *checker) makePools() (work, calls, markers *pool) {
	work = &pool{checker: c}
	calls = &pool{checker: c}
	markers = &pool{checker: c}
	poolOf := func(kind trace.Kind) *pool {
		if kind.OnDevice() {
			return work
		}
		if kind == trace.Call {
			return calls
		}
		return markers
	}
	for i := range c.expected {
		if kind := c.expected[i].kind; kind != join && c.covers[kind] {
			p := poolOf(kind)
			p.freeExpected = append(p.freeExpected, int32(i))
		}
	}
	canonical := c.canonicalShapes()
	c.states = make([]recordState, len(c.trace.Records))
	for i := range c.trace.Records {
		shape := canonical[c.trace.Records[i].Shape]
		c.states[i] = recordState{shape: shape, thread: none, call: none, expected: none, copyOf: none}
		if shape != none {
			p := poolOf(c.trace.Shapes[shape].Kind)
			p.freeRecords = append(p.freeRecords, int32(i))
		}
	}
	for _, p := range []*pool{work, calls, markers} {
		p.sortRecords()
	}
	return work, calls, markers
}

// setHostWorkAside leaves out what a host program did before and after it ran hipstress as a library.
func (c *checker) setHostWorkAside(pools ...*pool) {
	if !c.process.InHost || !c.clock.known() {
		return
	}
	slack := int64(c.tolerances.Clock)
	first := c.clock.at(c.process.first, -slack)
	last := c.clock.at(c.process.last, slack)
	aside := 0
	for _, p := range pools {
		p.freeRecords = slices.DeleteFunc(p.freeRecords, func(i int32) bool {
			r := &c.trace.Records[i]
			shape := c.shapeOfRecord(i)
			ours := shape.Kind == trace.Kernel && c.process.kernels[shape.Name] || shape.Kind == trace.Marker
			if ours || !c.hasSoundTimes(r) || r.End >= first && r.Start <= last {
				return false
			}
			c.states[i].shape = none
			aside++
			return true
		})
	}
	if aside > 0 {
		c.notCheckable(checkInvented, "%s from before or after the run, which may be the host program's",
			display.Plural(aside, "record"))
	}
}

// canonicalShapes gives, for each of the trace's shapes, the one that the ledger would give it, or none.
func (c *checker) canonicalShapes() []int32 {
	canonical := make([]int32, len(c.trace.Shapes))
	for i := range canonical {
		shape, checked := c.canonical(c.trace.Shapes[i])
		switch {
		case !checked:
			canonical[i] = none
		case shape == c.trace.Shapes[i]:
			canonical[i] = int32(i)
		default:
			canonical[i] = c.trace.Intern(shape)
		}
	}
	return canonical
}

// A key is something that both an expected record and the trace's record tell, as a number. It is none where they
// do not.
type key struct {
	ofExpected func(e *expected) int32
	ofRecord   func(record int32) int32
}

// keys are the things by which records are grouped for pairing.
type keys struct {
	// anything is the same for all.
	anything key
	// outline is only the kind for a copy or memset, since HIP may do those with a kernel of its own. For anything
	// else it is the shape.
	shape, kind, outline key
	thread, call, stream key
	// submitter is the thread, for the records whose ids give the order in which it submitted them. Their times do
	// not, as its streams run side by side.
	submitter key
}

func (c *checker) keys() keys {
	// ofShape makes a key that depends on the shape alone.
	ofShape := func(f func(shape int32) int32) key {
		return key{
			ofExpected: func(e *expected) int32 { return f(e.shape) },
			ofRecord:   func(record int32) int32 { return f(c.states[record].shape) },
		}
	}
	return keys{
		anything: ofShape(func(int32) int32 { return 0 }),
		shape:    ofShape(func(shape int32) int32 { return shape }),
		kind:     ofShape(func(shape int32) int32 { return int32(c.trace.Shapes[shape].Kind) }),
		outline: ofShape(func(shape int32) int32 {
			if kind := c.trace.Shapes[shape].Kind; kind == trace.Copy || kind == trace.Memset {
				return int32(kind)
			}
			return int32(trace.NumKinds) + shape
		}),
		thread: key{
			ofExpected: func(e *expected) int32 { return e.thread },
			ofRecord:   func(record int32) int32 { return c.states[record].thread },
		},
		submitter: key{
			ofExpected: func(e *expected) int32 { return e.thread },
			ofRecord: func(record int32) int32 {
				if c.serial() || c.trace.Has(&c.trace.Records[record], trace.HasCorrelation) {
					return c.states[record].thread
				}
				return none
			},
		},
		call: key{
			ofExpected: func(e *expected) int32 { return e.call },
			ofRecord:   func(record int32) int32 { return c.states[record].call },
		},
		stream: key{
			ofExpected: func(e *expected) int32 { return e.stream },
			ofRecord: func(record int32) int32 {
				if r := &c.trace.Records[record]; c.trace.Has(r, trace.HasStream) {
					return c.streams.inLedger(r.Stream)
				}
				return none
			},
		},
	}
}
