package compute

import (
	"cmp"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/compute/problem"
)

// A kind is one of the workload's cases. A matrix case has a format, and any other a maker of problems.
type kind struct {
	name   string
	format *problem.Format
	maker  problem.Maker
	// ceiling is what a benchmark holds the case to, if anything.
	ceiling workload.Ceiling
	// nativeOnly is set for a format that is only worth running on matrix cores.
	nativeOnly bool
}

var kinds = []kind{
	{name: "fp16", ceiling: "fp16", format: &problem.FP16},
	{name: "bf16", ceiling: "bf16", format: &problem.BF16},
	{name: "int8", ceiling: "int8", format: &problem.Int8},
	{name: "fp8", ceiling: "fp8", format: &problem.FP8, nativeOnly: true},
	{name: "fp32", ceiling: "fp32", maker: problem.FP32},
	{name: "fp64", ceiling: "fp64", maker: problem.FP64},
	{name: "integer", maker: problem.Integer},
	{name: "shared", maker: problem.Shared},
	{name: "atomics", maker: problem.Atomics},
	{name: "fp6", format: &problem.FP6, nativeOnly: true},
	{name: "fp4", format: &problem.FP4, nativeOnly: true},
}

// matrixFormats is in the order of Format in kernels/portable_matrix.h.
var matrixFormats = []problem.Format{problem.FP16, problem.BF16, problem.Int8, problem.FP8, problem.FP6, problem.FP4}

func caseNames() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

func kernelOf(caseIndex int) string { return "compute_" + kinds[caseIndex].name }

// plan deals the chosen cases' rounds to the main queue and the side queue.
func (c *compute) plan() (main, side []*round) {
	forms := c.forms(len(matrixFormats))
	if forms == nil {
		return nil, nil
	}
	anyNative := slices.ContainsFunc(forms, problem.Form.Native)
	for _, i := range c.ChosenCases() {
		k := kinds[i]
		if k.format == nil {
			side = append(side, &round{
				index:     i,
				kernel:    c.Load("compute_scalar", kernelOf(i)),
				make:      k.maker,
				room:      problem.MaxBytes(c.depth),
				depth:     c.depth,
				long:      true,
				threads:   problem.Threads,
				teamSize:  problem.Threads,
				teamBytes: problem.TeamBytes,
			})
			continue
		}
		form := forms[slices.Index(matrixFormats, *k.format)]
		switch {
		case !c.setMode(i, form):
		case anyNative && !form.Native():
			side = append(side, c.matrixRounds(i, form)...)
		default:
			main = append(main, c.matrixRounds(i, form)...)
		}
	}
	return c.repeated(main), side
}

// cycles is how often an iteration goes through the matrix formats. Each format draws another power. A GPU's regulator
// holds its limit, and its sensor gives a fair reading, only if they change faster than those two respond.
func (c *compute) cycles() int {
	if c.Emulated() {
		return 1
	}
	return 4
}

// repeated adds copies of the long rounds, for each further cycle.
func (c *compute) repeated(rounds []*round) []*round {
	all := slices.Clone(rounds)
	for range c.cycles() - 1 {
		for _, r := range rounds {
			if again := *r; r.long {
				all = append(all, &again)
			}
		}
	}
	return all
}

// setMode records how a matrix case runs on this device, and reports whether it runs at all.
func (c *compute) setMode(index int, form problem.Form) (runs bool) {
	lacking := "the kernels for " + string(c.Target) + " have no such matrix instruction"
	switch main := c.Target.UnreachedMatrixCores(c.Device.Arch); {
	case c.Emulated():
	case !form.Native() && kinds[index].nativeOnly:
		c.Skip(index, lacking)
		return false
	case !form.Native():
		c.Portable(index, lacking)
	case main != "":
		c.Portable(index, "it uses mma.sync, and only gemm reaches this chip's "+main)
	}
	return true
}

// matrixRounds returns a brief round that the host judges, and a long one that draws the power.
func (c *compute) matrixRounds(index int, form problem.Form) []*round {
	matrix := problem.NewMatrix(*kinds[index].format, form)
	exact := round{
		index:     index,
		kernel:    c.Load("compute_matrix", kernelOf(index)),
		make:      matrix.Exact,
		room:      matrix.MaxBytes(c.depth),
		depth:     c.depth,
		threads:   4 * c.Device.WarpSize,
		teamSize:  form.Lanes(),
		teamBytes: form.TeamBytes(),
	}
	if c.Emulated() {
		exact.threads = exact.teamSize
	}
	// A lone team has nobody to outvote it.
	if c.teams(&exact, 1) == 1 {
		return []*round{&exact}
	}
	random := exact
	random.make = matrix.Random
	random.long = true
	random.depth = max(c.depth/c.cycles(), 1)
	random.room = matrix.MaxBytes(random.depth)
	return []*round{&exact, &random}
}

// blocks returns the size of a launch that has so many blocks for each unit, unless the option says otherwise.
func (c *compute) blocks(occupancy int) int { return cmp.Or(c.Int("blocks"), c.Device.Units*occupancy) }

func (c *compute) teams(r *round, occupancy int) int {
	return c.blocks(occupancy) * r.threads / r.teamSize
}

// occupancy returns a round's blocks for each unit, when the mix has so many. The side queue has four waves on
// every unit.
func (c *compute) occupancy(q *queue, r *round, ofMix int) int {
	switch {
	case !q.isMain:
		return c.Device.WarpSize / 32
	case !r.long:
		return min(ofMix, 2)
	default:
		return ofMix
	}
}

// forms asks the kernels how they multiply each format. Only they know which instructions they were built with.
func (c *compute) forms(n int) []problem.Form {
	m := c.scratch
	m.Bytes = 8 * uint64(n)
	kernel := c.Load("compute_matrix", formsKernel)
	// A second try lets the run go on after a fault here.
	for range 2 {
		c.Clear(m, workload.Poison)
		c.Run(kernel, hipc.Linear(1, 1), m.Device)
		if c.Err() == nil {
			c.Fetch(m)
		}
		if !c.Sync() {
			return nil
		}
		forms := slices.Clone(hipc.View[problem.Form](m.Host, uint64(n)))
		if !slices.ContainsFunc(forms, func(f problem.Form) bool { return !f.Intact() }) {
			return forms
		}
		c.Fault(c.Place(report.NewFault(report.KindMismatch, "wrong result from "+kernel.Name,
			kernel.Name+" did not run, or the few words that it writes were damaged on their way to the host")))
	}
	return nil
}

// inputAlign keeps each problem on whole cache lines.
const inputAlign = 128

func (c *compute) addQueue(rounds []*round, share float64) {
	if len(rounds) == 0 {
		return
	}
	q := &queue{stream: c.Stream, share: share, rounds: rounds, isMain: len(c.queues) == 0}
	q.begin = c.NewEvent(hipc.EventDefault)
	q.start = c.NewEvent(hipc.EventDefault)
	q.done = c.NewEvent(hipc.EventDefault)
	var answers, room uint64
	for _, r := range rounds {
		mostTeams := uint64(c.teams(r, c.occupancy(q, r, c.mostOccupancy)))
		r.results = c.DeviceBuffer(mostTeams * r.teamBytes)
		r.end = c.NewEvent(hipc.EventDefault)
		answers += mostTeams * problem.AnswerBytes
		room += workload.RoundUp(uint64(r.room), inputAlign)
	}
	for i := range q.batches {
		q.batches[i].input = c.NewMirror(room)
	}
	q.digester = c.NewDigester()
	q.copyBack = c.PinnedBuffer(room)
	q.allAnswers = c.NewMirror(answers)
	if !q.isMain {
		q.stream = c.NewStream()
	}
	c.queues = append(c.queues, q)
}
