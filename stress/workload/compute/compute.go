// Package compute is the workload that holds full power on the arithmetic units, and checks every result.
package compute

import (
	"bytes"
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/compute/problem"
)

// formsKernel tells the host which matrix instructions the kernels were built with.
const formsKernel = "check_forms"

var caseNames = []string{"fp16", "bf16", "int8", "fp8", "fp32", "fp64", "integer", "shared", "atomics"}

// Workload describes compute.
var Workload = &workload.Workload{
	Name:    "compute",
	Summary: "Hold full power on matrix cores and the other arithmetic, and check every result",
	Cases:   caseNames,
	Options: []workload.Option{
		workload.ChooseCases(caseNames),
		workload.IntOption("blocks", "blocks in a launch; 0 suits the device", 0, 0, 4096),
		workload.IntOption("depth", "slices of fresh operands in a problem; 0 suits the device", 0, 0, 256),
	},
	Scope:       workload.PerDevice,
	Unit:        "OP",
	DeviceBound: true,
	Bench:       workload.Bench{WarmUp: 8},
	Copies:      3,
	Unchecked:   []string{formsKernel},
	Tiny:        map[string]string{"blocks": "2", "depth": "1"},
	Open:        open,
}

func kernelOf(caseIndex int) string { return "compute_" + caseNames[caseIndex] }

// A round is one launch in every iteration, each time on a fresh problem.
type round struct {
	index  int // Of the case.
	kernel *hipc.Kernel
	make   problem.Maker
	// room is the most that a problem takes.
	room int
	// weight sets the round's part of its queue's time.
	weight          float64
	geometry        hipc.Geometry
	teams, teamSize int
	teamBytes       uint64
	results         hipc.Ptr
	answers         uint64 // An offset into the queue's.
	end             hipc.Event

	// slices is how many a team should get through to fill the round's time, and pairs what came of that.
	slices float64
	pairs  uint64
}

// A queue is rounds that follow each other on one stream.
type queue struct {
	stream hipc.Stream
	// share is the part of an iteration that the queue is to fill.
	share  float64
	rounds []*round
	// These are recorded before the upload, after it, and after the downloads.
	begin, start, done hipc.Event
	// The host makes one batch while the device works on the other.
	batches [2]batch
	echo    hipc.Ptr
	answers workload.Mirror
}

// A batch is one iteration's problems for a queue, one after another.
type batch struct {
	origin   workload.Origin
	input    workload.Mirror
	problems []problem.Problem
	offsets  []uint64
}

// compute runs two queues side by side. The matrix cores draw the power, and the other cases use the parts
// of each unit that those leave idle. The length of each launch is tuned, so that it has the same share of
// the time on any chip.
type compute struct {
	*workload.Lane
	depth     int
	period    time.Duration
	queues    []*queue
	scratch   workload.Mirror
	census    *workload.Census
	submitted time.Time
	// making is how long the host takes to make an iteration's problems, as a running mean.
	making  time.Duration
	waiting *workload.IdleMeter
}

func open(l *workload.Lane) workload.Runner {
	c := &compute{Lane: l, census: l.NewCensus(), waiting: l.NewIdleMeter()}
	c.period = 40 * time.Millisecond
	c.depth = cmp.Or(l.Int("depth"), 64)
	if l.Emulated() {
		c.period = 6 * time.Millisecond
		c.depth = cmp.Or(l.Int("depth"), 2)
	}
	c.scratch = l.NewMirror(problem.MaxTeamBytes)
	main, side := c.plan()
	if len(main) == 0 {
		main = side
		side = nil
	}
	if len(main) == 0 {
		l.Fail(errors.New("compute has no case to run on this device"))
	}
	c.addQueue(main, 1)
	c.addQueue(side, 0.45) // It takes turns from the matrix cores, and so lowers the power.
	return c
}

// batch returns a queue's problems for an iteration, and makes them if need be.
func (c *compute) batch(q *queue, o workload.Origin) *batch {
	b := &q.batches[o.Iteration%2]
	if b.problems != nil && b.origin == o {
		return b
	}
	b.origin = o
	b.problems = b.problems[:0]
	b.offsets = b.offsets[:0]
	b.input.Bytes = 0
	for i, r := range q.rounds {
		room := hipc.View[byte](b.input.Host+b.input.Bytes, uint64(r.room))
		p := r.make(room, rand.New(rand.NewPCG(c.Key(o, uint64(r.index)), uint64(i))), c.depth)
		b.problems = append(b.problems, p)
		b.offsets = append(b.offsets, b.input.Bytes)
		b.input.Bytes += workload.RoundUp(uint64(len(p.Input)), inputAlign)
	}
	return b
}

func (c *compute) Submit() {
	c.submitted = time.Now()
	for i, q := range c.queues {
		restore := c.UseStream(q.stream, i)
		b := c.batch(q, c.Origin)
		c.EventRecord(q.begin, q.stream)
		c.Send(b.input)
		c.Clear(q.answers, 0)
		c.EventRecord(q.start, q.stream)
		for j, r := range q.rounds {
			p := &b.problems[j]
			// However slow the device, every other iteration goes round the kernel's inner loop.
			r.pairs = max(uint64(r.slices/float64(2*p.Depth)), c.Iteration%2)
			c.StartClock()
			c.Run(r.kernel, r.geometry, q.answers.Device+r.answers, r.results, b.input.Device+b.offsets[j],
				uint64(p.Depth), r.pairs, 0, problem.Every, problem.Every)
			c.StopClock(c.work(r, p))
			c.EventRecord(r.end, q.stream)
		}
		c.Fetch(q.echoOf(b))
		c.Fetch(q.answers)
		c.EventRecord(q.done, q.stream)
		restore()
	}
}

// echoOf brings a batch back from the device, since teams would agree on the answer to a damaged problem.
func (q *queue) echoOf(b *batch) workload.Mirror {
	return workload.Mirror{Device: b.input.Device, Host: q.echo, Bytes: b.input.Bytes}
}

func (c *compute) Check() {
	start := time.Now()
	for _, q := range c.queues {
		c.batch(q, workload.Origin{Index: c.Index, Iteration: c.Iteration + 1})
	}
	c.making += (time.Since(start) - c.making) / 8
	// The side queue ends first, so the host checks it while the main one still runs.
	for i, q := range slices.Backward(c.queues) {
		restore := c.UseStream(q.stream, i)
		c.checkQueue(q, c.batch(q, c.Origin))
		restore()
	}
	c.census.Publish()
	var busy time.Duration
	for _, q := range c.queues {
		busy = max(busy, c.EventElapsed(c.queues[0].begin, q.done))
	}
	c.waiting.Add(c.submitted, busy)
}

// stretch lengthens a period for a slow or busy host, so that the next problems are still ready in time.
func stretch(period, making time.Duration) time.Duration { return min(max(period, 2*making), 8*period) }

func (c *compute) checkQueue(q *queue, b *batch) {
	if !c.Sync() {
		return
	}
	if echo := q.echoOf(b); !bytes.Equal(echo.View(), b.input.View()) {
		c.Compare(
			&workload.Output{
				Case:   q.rounds[0].index,
				Kernel: "the copy of compute's problems",
				Width:  4,
				Device: echo.Device,
			},
			echo.View(),
			b.input.View(),
		)
		return
	}
	period := time.Duration(q.share * float64(stretch(c.period, c.making)))
	late := time.Since(c.submitted) > 4*period
	previous := q.start
	for j, r := range q.rounds {
		p := &b.problems[j]
		c.judge(r, p, hipc.View[problem.Answer](q.answers.Host+r.answers, uint64(r.teams)))
		c.Did(r.operations(p))
		r.tune(float64(2*r.pairs+1)*float64(p.Depth), c.EventElapsed(previous, r.end), period, late)
		previous = r.end
	}
}

func (r *round) operations(p *problem.Problem) uint64 {
	return p.Operations * (2*r.pairs + 1) * uint64(r.teams)
}

func (c *compute) work(r *round, p *problem.Problem) workload.Work {
	w := workload.Work{Case: r.index, Operations: r.operations(p)}
	if p.Float {
		w.FLOP = w.Operations
		w.Operations = 0
	}
	if (p.Float || caseNames[r.index] == "int8") && (c.Emulated() || c.Tally.Cases[r.index].Mode == report.Native) {
		w.Ceiling = workload.Ceiling(caseNames[r.index])
	}
	return w
}

// tune sets the round's length from the time that so many slices took. It grows in bounded steps, and not
// at all once the host's own clock says that the iteration was late, whatever the device's says.
func (r *round) tune(done float64, took, period time.Duration, late bool) {
	ratio := min(r.weight*float64(period)/float64(max(took, 1)), 16)
	if late {
		ratio = min(ratio, 1)
	}
	if ratio > 0.5 && ratio < 2 {
		r.slices = (r.slices + done*ratio) / 2
	} else {
		r.slices = done * ratio
	}
}
