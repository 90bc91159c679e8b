// Package compute is the workload that holds full power on the arithmetic units, and checks every result.
package compute

import (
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

// sideShare is the part of an iteration that the side queue fills. It takes turns from the matrix cores, and so lowers
// the power.
const sideShare = 0.15

// Workload describes compute.
var Workload = &workload.Workload{
	Name:    "compute",
	Summary: "Hold full power on matrix cores and the other arithmetic, and check every result",
	Cases:   caseNames(),
	Options: []workload.Option{
		workload.ChooseCases(caseNames()),
		workload.IntOption("blocks", "blocks in a launch; 0 suits the device", 0, 0, 4096),
		workload.IntOption("depth", "slices of fresh operands in a problem; 0 suits the device", 0, 0, 256),
		workload.IntOption("occupancy", "blocks for each SM or CU; 0 finds the hottest", 0, 0, 32),
		{
			Name:    "lead",
			Help:    "the matrix case that gets most of the time, or none; auto finds the hottest",
			Default: automaticLead,
			Check:   checkLead,
		},
		workload.IntOption(
			"ballast",
			"fp32 work beside the matrix cores; -1 finds the hottest",
			automaticBallast,
			automaticBallast,
			64,
		),
	},
	Scope:       workload.PerDevice,
	Unit:        "OP",
	Resident:    true,
	DeviceBound: true,
	Bench: workload.Bench{
		WarmUp:  8,
		Options: map[string]string{"occupancy": "4", "lead": noLead, "ballast": "0"},
	},
	Copies:    3,
	Unchecked: []string{formsKernel, workload.DigestKernel},
	Tiny:      map[string]string{"blocks": "2", "depth": "1"},
	Open:      open,
}

// A round is one launch in every iteration, each time on a fresh problem.
type round struct {
	index  int // Of the case.
	kernel *hipc.Kernel
	make   problem.Maker
	// room is the most that a problem of that depth takes.
	room, depth int
	// long is set for a round that fills a share of its queue's time. Any other makes only the checked passes.
	long bool
	// threads is the size of a block.
	threads, teamSize int
	teamBytes         uint64
	results           hipc.Ptr
	end               hipc.Event
	// slices is how many a team should get through to fill the round's time.
	slices float64

	// These describe the latest launch.
	geometry hipc.Geometry
	teams    int
	passes   uint64
	// decoy is the thread that answers wrongly on purpose.
	decoy uint64
	// answers is an offset into the queue's.
	answers uint64
}

// A queue is rounds that follow each other on one stream.
type queue struct {
	stream hipc.Stream
	isMain bool
	// share is the part of an iteration that the queue is to fill.
	share  float64
	rounds []*round
	// These are recorded before the upload, after it, and after the downloads.
	begin, start, done hipc.Event
	// The host makes one batch while the device works on the other.
	batches [2]batch
	// digester proves that a batch is whole on the device, since teams would agree on the answer to a damaged problem.
	digester *workload.Digester
	// copyBack has room on the host for a batch that the digester has refused.
	copyBack hipc.Ptr
	// answers is the part of allAnswers that this iteration uses.
	allAnswers, answers workload.Mirror
}

// A batch is one iteration's problems for a queue, one after another.
type batch struct {
	origin   workload.Origin
	input    workload.Mirror
	problems []problem.Problem
	offsets  []uint64
	digest   uint64
}

// compute runs two queues side by side. The matrix cores draw the power, and the other cases use the parts
// of each unit that those leave idle. The length of each launch is tuned, so that it has the same share of
// the time on any chip.
type compute struct {
	*workload.Lane
	depth     int
	queues    []*queue
	scratch   workload.Mirror
	census    *workload.Census
	submitted time.Time
	// making is how long the host takes to make an iteration's problems, as a running mean.
	making  time.Duration
	waiting *workload.IdleMeter

	// rates is indexed by case.
	rates []workload.Rate

	mix           mix
	mostOccupancy int
	// search is nil once the mix is settled.
	search *search
}

func open(l *workload.Lane) workload.Runner {
	c := &compute{Lane: l, census: l.NewCensus(), waiting: l.NewIdleMeter(), rates: make([]workload.Rate, len(kinds))}
	c.depth = cmp.Or(l.Int("depth"), 32)
	if l.Emulated() {
		c.depth = cmp.Or(l.Int("depth"), 2)
	}
	c.scratch = l.NewMirror(problem.MaxTeamBytes)
	main, side := c.plan()
	c.startSearch(main)
	if len(main) == 0 {
		main = side
		side = nil
	}
	if len(main) == 0 {
		l.Fail(errors.New("compute has no case to run on this device"))
	}
	c.addQueue(main, 1)
	c.addQueue(side, sideShare)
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
		p := r.make(room, rand.New(rand.NewPCG(c.Key(o, uint64(r.index)), uint64(i))), r.depth)
		b.problems = append(b.problems, p)
		b.offsets = append(b.offsets, b.input.Bytes)
		b.input.Bytes += workload.RoundUp(uint64(len(p.Input)), inputAlign)
	}
	b.digest = workload.DigestBytes(b.input.View())
	return b
}

func (c *compute) Submit() {
	c.submitted = time.Now()
	for i, q := range c.queues {
		restore := c.UseStream(q.stream, i)
		b := c.batch(q, c.Origin)
		c.shape(q, b)
		c.EventRecord(q.begin, q.stream)
		c.Send(b.input)
		c.Clear(q.answers, 0)
		c.EventRecord(q.start, q.stream)
		for j, r := range q.rounds {
			p := &b.problems[j]
			ballast := uint64(0)
			if q.isMain {
				ballast = uint64(c.mix.ballast)
			}
			c.StartClock()
			c.Run(r.kernel, r.geometry, q.answers.Device+r.answers, r.results, b.input.Device+b.offsets[j],
				uint64(p.Depth), r.passes, ballast, r.decoy, 0, problem.Every, problem.Every)
			c.StopClock(c.work(r, p))
			c.EventRecord(r.end, q.stream)
		}
		q.digester.Queue(b.input.Device, b.input.Bytes)
		c.Fetch(q.answers)
		c.EventRecord(q.done, q.stream)
		restore()
	}
}

// shape sets the size and length of each round for this iteration.
func (c *compute) shape(q *queue, b *batch) {
	used := uint64(0)
	for j, r := range q.rounds {
		occupancy := c.occupancy(q, r, c.mix.occupancy)
		r.geometry = hipc.Linear(uint32(c.blocks(occupancy)), uint32(r.threads))
		r.teams = c.teams(r, occupancy)
		r.decoy = c.Key(c.Origin, uint64(j)) % uint64(r.teams*r.teamSize)
		r.answers = used
		used += uint64(r.teams) * problem.AnswerBytes
		r.passes = problem.CheckedPasses
		if r.long && r.teams > 1 {
			// However slow the device, every other iteration has a pass that is voted on.
			r.passes = max(uint64(r.slices)/uint64(b.problems[j].Depth), problem.CheckedPasses+c.Iteration%2)
		}
	}
	// The answers end where their buffer does, so every byte after a launch's first argument is checked.
	unused := q.allAnswers.Bytes - used
	q.answers = workload.Mirror{Device: q.allAnswers.Device + unused, Host: q.allAnswers.Host + unused, Bytes: used}
}

func (c *compute) Check() {
	start := time.Now()
	for _, q := range c.queues {
		c.batch(q, workload.Origin{Index: c.Index, Iteration: c.Iteration + 1})
	}
	c.making += (time.Since(start) - c.making) / 8
	before := c.Tally.Amount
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
	if c.search != nil && c.Err() == nil {
		c.advanceSearch(c.Tally.Amount-before, busy)
	}
}

func (c *compute) checkQueue(q *queue, b *batch) {
	if !c.Sync() {
		return
	}
	if q.digester.Result() != b.digest {
		c.explainDamagedBatch(q, b)
		return
	}
	period := time.Duration(q.share * float64(stretch(c.period(), c.making)))
	late := time.Since(c.submitted) > 4*period
	previous := q.start
	for j, r := range q.rounds {
		p := &b.problems[j]
		c.judge(r, p, hipc.View[problem.Answer](q.answers.Host+r.answers, uint64(r.teams)))
		c.Did(r.operations(p))
		took := c.EventElapsed(previous, r.end)
		r.tune(float64(r.passes)*float64(p.Depth), took, time.Duration(q.shareOf(r, c.mix)*float64(period)), late)
		// A round of the side queue gets only what the main one leaves, so its rate says little.
		if q.isMain && r.long && c.search == nil {
			c.AddToRate(&c.rates[r.index], c.work(r, p), took)
		}
		previous = r.end
	}
}

func (r *round) operations(p *problem.Problem) uint64 {
	return p.Operations * r.passes * uint64(r.teams)
}

func (c *compute) work(r *round, p *problem.Problem) workload.Work {
	w := workload.Work{Case: r.index, Operations: r.operations(p)}
	if p.Float {
		w.FLOP = w.Operations
		w.Operations = 0
	}
	if c.Emulated() || c.Tally.Cases[r.index].Mode == report.Native {
		w.Ceiling = kinds[r.index].ceiling
	}
	return w
}
