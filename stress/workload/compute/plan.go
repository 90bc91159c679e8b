package compute

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/compute/problem"
)

// plan deals the chosen cases' rounds to the main queue and the side queue.
func (c *compute) plan() (main, side []*round) {
	formats := []problem.Format{problem.FP16, problem.BF16, problem.Int8, problem.FP8}
	others := []problem.Maker{problem.FP32, problem.FP64, problem.Integer, problem.Shared, problem.Atomics}
	forms := c.forms(len(formats))
	if forms == nil {
		return nil, nil
	}
	anyNative := slices.ContainsFunc(forms, problem.Form.Native)
	for _, i := range c.ChosenCases() {
		if i >= len(formats) {
			crowd := 1
			if len(main) == 0 {
				crowd = 4
			}
			r := round{
				index:     i,
				make:      others[i-len(formats)],
				room:      problem.MaxBytes(c.depth),
				weight:    1,
				teamSize:  problem.Threads,
				teamBytes: problem.TeamBytes,
			}
			side = append(side, c.equip(r, "compute_scalar", problem.Threads, crowd))
			continue
		}
		if !forms[i].Native() && !c.Emulated() {
			reason := "the kernels for " + string(c.Target) + " have no such matrix instruction"
			if formats[i] == problem.FP8 {
				c.Skip(i, reason)
				continue
			}
			c.Portable(i, reason)
		}
		matrix := problem.NewMatrix(formats[i], forms[i])
		to := &main
		if anyNative && !forms[i].Native() {
			to = &side
		}
		add := func(maker problem.Maker, weight float64) {
			r := round{
				index:     i,
				make:      maker,
				room:      matrix.MaxBytes(c.depth),
				weight:    weight,
				teamSize:  forms[i].Lanes(),
				teamBytes: forms[i].TeamBytes(),
			}
			*to = append(*to, c.equip(r, "compute_matrix", forms[i].Threads(), 1))
		}
		// Exact floats have few bits set, so it is the random ones that draw the power.
		if formats[i] == problem.Int8 {
			add(matrix.Exact, 4)
		} else {
			add(matrix.Exact, 1)
			add(matrix.Random, 8)
		}
	}
	return main, side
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

// equip gives a round its kernel, grid and buffers. Each unit gets `crowd` blocks, or twice that with
// wavefronts of 64, which makes as many waves.
func (c *compute) equip(r round, module string, threads, crowd int) *round {
	blocks := c.Int("blocks")
	switch {
	case blocks > 0:
	case c.Emulated():
		blocks = c.Device.Units
		threads = r.teamSize
	default:
		blocks = c.Device.Units * crowd * c.Device.WarpSize / 32
	}
	r.kernel = c.Load(module, kernelOf(r.index))
	r.geometry = hipc.Linear(uint32(blocks), uint32(threads))
	r.teams = blocks * threads / r.teamSize
	r.results = c.DeviceBuffer(uint64(r.teams) * r.teamBytes)
	r.end = c.NewEvent(hipc.EventDefault)
	return &r
}

// inputAlign keeps each problem on whole cache lines.
const inputAlign = 128

func (c *compute) addQueue(rounds []*round, share float64) {
	if len(rounds) == 0 {
		return
	}
	q := &queue{stream: c.Stream, share: share, rounds: rounds}
	q.begin = c.NewEvent(hipc.EventDefault)
	q.start = c.NewEvent(hipc.EventDefault)
	q.done = c.NewEvent(hipc.EventDefault)
	var answers, room uint64
	var weights float64
	for _, r := range rounds {
		r.answers = answers
		answers += uint64(r.teams) * problem.AnswerBytes
		room += workload.RoundUp(uint64(r.room), inputAlign)
		weights += r.weight
	}
	for _, r := range rounds {
		r.weight /= weights
	}
	for i := range q.batches {
		q.batches[i].input = c.NewMirror(room)
	}
	q.echo = c.PinnedBuffer(room)
	q.answers = c.NewMirror(answers)
	if len(c.queues) > 0 {
		q.stream = c.NewStream()
	}
	c.queues = append(c.queues, q)
}
