package check

import (
	"fmt"
	"strings"

	"hipstress/hipc"
	"hipstress/stress/display"
	"hipstress/stress/trace"
)

var graphLaunch = hipc.OpGraphLaunch.String()

// failed counts one comparison of a test, and reports whether a finding is to be made of it.
func (c *checker) failed(t test, ok bool) bool { return c.Checks[t].failed(ok) }

// find records a finding about an op, a record or both.
func (c *checker) find(t test, o *op, record int32, format string, args ...any) {
	f := Finding{Message: fmt.Sprintf(format, args...)}
	if record != none {
		f.Record = c.locate(record)
	}
	if o != nil {
		f.Call = int(o.order)
		if record != none {
			f.Message += "; it stands for " + c.describe(o)
		}
	}
	c.Checks[t].Findings = append(c.Checks[t].Findings, f)
}

func (c *checker) locate(record int32) string { return c.trace.Locate(&c.trace.Records[record]) }

func (c *checker) describe(o *op) string {
	t := c.run.Threads[o.thread]
	what := describeShape(c.trace.Shapes[o.shape])
	thread := fmt.Sprintf("thread %d", t.TID)
	switch {
	case o.kind == trace.Marker:
		return fmt.Sprintf("%s on %s, %s into the run", what, thread, span(o.start))
	case o.stream == 0:
		return fmt.Sprintf("call %d of the ledger: %s on %s", o.order, what, thread)
	default:
		return fmt.Sprintf(
			"call %d of the ledger: %s on %s, device %d, stream %d",
			o.order,
			what,
			thread,
			o.device,
			o.stream,
		)
	}
}

func describeShape(s trace.Shape) string {
	switch {
	case s.Kind == trace.Marker:
		return fmt.Sprintf("marker %q", s.Name)
	case s.Block != [3]uint32{}:
		return fmt.Sprintf("kernel %s with %s", s.Name, geometry(s))
	case s.Bytes > 0:
		return fmt.Sprintf("%s of %s", display.Join(" ", s.Kind.String(), s.Name), display.Plural(s.Bytes, "byte"))
	default:
		return display.Join(" ", s.Kind.String(), s.Name)
	}
}

func geometry(s trace.Shape) string {
	return fmt.Sprintf(
		"grid %dx%dx%d and block %dx%dx%d",
		s.Grid[0],
		s.Grid[1],
		s.Grid[2],
		s.Block[0],
		s.Block[1],
		s.Block[2],
	)
}

// testOf gathers all that is wrong with markers under one test.
func testOf(kind trace.Kind, t test) test {
	if kind == trace.Marker {
		return testMarkers
	}
	return t
}

// verifyPresence looks for ops without a record, and records without an op.
func (c *checker) verifyPresence() {
	unfinished := 0
	// sole holds the op of each shape that the ledger has once.
	sole := make([]int32, len(c.trace.Shapes))
	const unused, many = 0, none
	for i := range c.ops {
		o := &c.ops[i]
		if o.kind == join || !c.covers[o.kind] {
			continue
		}
		if sole[o.shape] == unused {
			sole[o.shape] = int32(i) + 1
		} else {
			sole[o.shape] = many
		}
		switch t := testOf(o.kind, testMissing); {
		case o.record == none && o.flags&optional != 0:
		case o.record == none && o.kind.OnDevice() && o.done == never:
			unfinished++
		case c.failed(t, o.record != none):
			c.find(t, o, none, "no record of %s", c.describe(o))
		}
	}
	if unfinished > 0 {
		c.Checks[testMissing].cannot("%s that the run never waited for", display.Plural(unfinished, "operation"))
	}

	type identity struct {
		correlation int64
		shape       int32
	}
	extras := map[identity]int32{}
	for i, s := range c.seen {
		if id := c.trace.Records[i].Correlation; s.shape != none && s.op == none && id != 0 {
			extras[identity{id, s.shape}] = none
		}
	}
	for i, s := range c.seen {
		if id := (identity{c.trace.Records[i].Correlation, s.shape}); s.op != none && extras[id] == none {
			extras[id] = int32(i)
		}
	}
	for i, s := range c.seen {
		if s.shape == none {
			continue
		}
		shape := c.trace.Shapes[s.shape]
		original := s.copyOf
		if s.op == none && original == none {
			if shape.Name == byRuntime {
				c.Checks[testInvented].cannot(
					"further copies and memsets by the runtime's own kernels, which it also uses for its own ends",
				)
				continue
			}
			if twin, found := extras[identity{c.trace.Records[i].Correlation, s.shape}]; found {
				original = twin
			}
			if original == none && sole[s.shape] > unused {
				original = c.ops[sole[s.shape]-1].record
			}
		}
		if t := testOf(
			shape.Kind,
			testDoubled,
		); (shape.Kind != trace.Marker || original != none) &&
			c.failed(t, original == none) {
			c.find(t, nil, int32(i), "%s repeats %s", describeShape(shape), c.locate(original))
		}
		known := s.op != none || original != none
		if t := testOf(shape.Kind, testInvented); (shape.Kind != trace.Marker || !known) && c.failed(t, known) {
			c.find(t, nil, int32(i), "%s stands for nothing in the ledger", describeShape(shape))
		}
	}
}

// paired yields each op that has a record.
func (c *checker) paired(yield func(*op, *trace.Record) bool) {
	for i := range c.ops {
		if o := &c.ops[i]; o.record != none && !yield(o, &c.trace.Records[o.record]) {
			return
		}
	}
}

// verifyPairs compares what each record says was done, and where.
func (c *checker) verifyPairs() {
	onOneDevice := func(o *op, r *trace.Record) bool {
		return o.kind.OnDevice() && o.flags&(peer|unsure) == 0 && r.Device != trace.NoDevice
	}
	votes := map[link]int{}
	for o, r := range c.paired {
		if onOneDevice(o, r) && c.addressFits(o, r) {
			votes[link{o.device, int64(r.Device)}]++
		}
	}
	c.devices.elect(votes)

	for o, r := range c.paired {
		c.verifyShape(o, r)
		if o.flags&counted != 0 {
			continue
		}
		if t := testOf(
			o.kind,
			testThread,
		); c.trace.Has(r, trace.HasThread) &&
			c.failed(t, c.seen[o.record].thread == o.thread) {
			c.find(t, o, o.record, "the record has thread %d", r.Thread)
		}
		if o.kind.OnDevice() && c.trace.Has(r, trace.HasStream) {
			c.verifyStream(o, r)
		}
		if onOneDevice(o, r) {
			c.verifyDevice(o, r)
		} else if o.kind.OnDevice() && o.flags&peer != 0 {
			c.Checks[testDevice].cannot("copies between two devices")
		}
	}
}

func (c *checker) verifyShape(o *op, r *trace.Record) {
	got := c.trace.Shapes[c.seen[o.record].shape]
	want := c.trace.Shapes[o.shape]
	if got.Name == byRuntime {
		c.Checks[testSize].cannot("copies and memsets that the runtime does with its own kernels, or in stages")
		return
	}
	if t := testOf(o.kind, testName); want.Name != "" && c.failed(t, got.Name == want.Name) {
		c.find(t, o, o.record, "the record has %q", c.trace.Shapes[r.Shape].Name)
	}
	if o.kind == trace.Kernel && c.trace.Has(r, trace.HasGeometry) &&
		c.failed(testGeometry, got.Grid == want.Grid && got.Block == want.Block) {
		c.find(testGeometry, o, o.record, "the record has %s", geometry(got))
	}
	if c.trace.Has(r, trace.HasSize) && c.failed(testSize, got.Bytes == want.Bytes) {
		c.find(testSize, o, o.record, "the record has %s", display.Plural(got.Bytes, "byte"))
	}
}

func (c *checker) verifyStream(o *op, r *trace.Record) {
	if o.flags&anyStream != 0 || o.flags&peer != 0 && c.trace.Shapes[c.seen[o.record].shape].Name == byRuntime {
		c.Checks[testStream].cannot("the nodes of graphs and staged copies, for which the runtime picks streams")
		return
	}
	owner := c.streams.ours(r.Stream)
	if !c.failed(testStream, owner == o.stream || owner == none && o.flags&builtin != 0) {
		return
	}
	if usual, tied := c.streams.toTheirs[o.stream]; tied {
		c.find(testStream, o, o.record, "the record has stream %d, where others of its stream have %d", r.Stream, usual)
	} else {
		c.find(
			testStream,
			o,
			o.record,
			"the record has stream %d, as do those of the ledger's stream %d",
			r.Stream,
			owner,
		)
	}
}

func (c *checker) verifyDevice(o *op, r *trace.Record) {
	if !c.hasAddresses(r) {
		c.Checks[testDevice].cannot("which GPU each of the trace's numbers stands for: it has no PCI addresses")
	}
	if c.failed(testDevice, c.devices.ours(int64(r.Device)) == o.device) {
		c.find(testDevice, o, o.record, "the record has device %d%s", r.Device, c.aboutDevice(o, r))
	}
}

// hasAddresses reports whether the trace lists its devices, by numbers of the kind that the record has.
func (c *checker) hasAddresses(r *trace.Record) bool {
	return len(c.trace.Addresses) > 0 && r.Device >= 0
}

// addressFits reports whether the record's device can be the op's, by their PCI addresses.
func (c *checker) addressFits(o *op, r *trace.Record) bool {
	address := c.trace.Addresses[r.Device]
	pci := c.device(o).PCI
	return !c.hasAddresses(r) || address != "" && (pci == "" || strings.HasPrefix(pci, address))
}

func (c *checker) aboutDevice(o *op, r *trace.Record) string {
	switch address := c.trace.Addresses[r.Device]; {
	case c.addressFits(o, r):
		if usual, tied := c.devices.toTheirs[o.device]; tied {
			return fmt.Sprintf(", where others of its device have %d", usual)
		}
		return ", as do those of another device"
	case address == "":
		return ", which the trace does not list as a GPU"
	default:
		return fmt.Sprintf(", which is at %s and not at %s", address, c.device(o).PCI)
	}
}

func (c *checker) device(o *op) hipc.Device {
	for i := range c.run.System.Devices {
		if d := &c.run.System.Devices[i]; d.Index == int(o.device) {
			return *d
		}
	}
	return hipc.Device{}
}

// verifyCorrelation demands that work has the id of its call. Where the call has no record, the id
// must at least rise from one call of a thread to the next, and be no other call's.
func (c *checker) verifyCorrelation() {
	owners := map[int64]*op{}
	latest := map[int32]*op{}
	for o, r := range c.paired {
		if o.kind == trace.Marker || o.flags&counted != 0 || !c.trace.Has(r, trace.HasCorrelation) {
			continue
		}
		if o.kind.OnDevice() && o.call != none && c.ops[o.call].record != none {
			call := c.ops[o.call].record
			if want := c.trace.Records[call].Correlation; c.failed(testCorrelation, r.Correlation == want) {
				c.find(
					testCorrelation,
					o,
					o.record,
					"the record has correlation id %d, and its call at %s has %d",
					r.Correlation,
					c.locate(call),
					want,
				)
			}
			continue
		}
		owner := owners[r.Correlation]
		previous := latest[o.thread]
		repeated := owner != nil && owner.order != o.order
		fell := previous != nil && (o.flags|previous.flags)&unsure == 0 &&
			r.Correlation < c.trace.Records[previous.record].Correlation
		owners[r.Correlation] = o
		latest[o.thread] = o
		switch {
		case !c.failed(testCorrelation, r.Correlation != 0 && !repeated && !fell):
		case repeated:
			c.find(
				testCorrelation,
				o,
				o.record,
				"the record has correlation id %d, as does %s of another call",
				r.Correlation,
				c.locate(owner.record),
			)
		case fell:
			c.find(
				testCorrelation,
				o,
				o.record,
				"the record has correlation id %d, below that of %s, which its thread submitted earlier",
				r.Correlation,
				c.locate(previous.record),
			)
		default:
			c.find(testCorrelation, o, o.record, "the record has no correlation id")
		}
	}
}

// verifyCounters compares counts of waves, threads and blocks with those that the geometry gives.
func (c *checker) verifyCounters() {
	counters := make([]int32, len(c.seen))
	most := int32(0)
	for _, n := range c.trace.Counters {
		if c.seen[n.Record].op == none || !c.trace.Has(&c.trace.Records[n.Record], trace.HasGeometry) {
			continue
		}
		o := &c.ops[c.seen[n.Record].op]
		s := c.trace.Shapes[o.shape]
		if o.kind != trace.Kernel {
			continue
		}
		counters[n.Record]++
		most = max(most, counters[n.Record])
		blocks := uint64(s.Grid[0]) * uint64(s.Grid[1])
		block := uint64(s.Block[0]) * uint64(s.Block[1])
		if c.trace.Format.AMD() {
			blocks /= max(block, 1)
		}
		wave := uint64(max(c.device(o).WarpSize, 1))
		want := [...]uint64{
			trace.Waves: blocks * ((block + wave - 1) / wave), trace.Threads: blocks * block, trace.Blocks: blocks,
			trace.BlockSize: block, trace.ClusterSize: uint64(o.cluster),
		}[n.Quantity]
		if c.failed(testCounters, n.Value == float64(want)) {
			c.find(testCounters, o, n.Record, "%s is %.0f and should be %d", n.Name, n.Value, want)
		}
	}
	uncounted := 0
	for o := range c.paired {
		if o.kind == trace.Kernel && counters[o.record] < most {
			uncounted++
		}
	}
	if uncounted > 0 {
		c.Checks[testCounters].cannot("%s without counters that others have", display.Plural(uncounted, "kernel"))
	}
}
