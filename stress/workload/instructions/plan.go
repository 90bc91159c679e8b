package instructions

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"hipstress/hipc"
	"hipstress/kernels/instruction"
	"hipstress/stress/workload"
)

const (
	// mostRepeats is the length of a full step. With it an iteration takes about an eighth of a second on any GPU,
	// since each unit does the same work. Nothing is tuned by the clock, so a seed always gives the same steps.
	mostRepeats = 256
	// mostSteps keeps a launch to some milliseconds, so that it does not keep another workload's blocks waiting.
	mostSteps = 128
	// sampleWords for each lane and samplesPerInstruction size the host's share, at 12,288 words of each instruction.
	sampleWords           = 96
	samplesPerInstruction = 2
)

// A plan is what stays the same in every iteration.
type plan struct {
	groups []*group
	// steps has the steps of all launches.
	steps        workload.Mirror
	scratchBytes uint64
	room         instruction.Room
	repeats      int
	// replayed is set if every step is to have its key.
	replayed *replay
}

// A group is the chosen instructions of one kernel, and the launches that run them.
type group struct {
	*instruction.Kernel
	handle       *hipc.Kernel
	instructions []*instruction.Instruction
	// tasks has an entry for each step of the votes, in the order of the latest iteration.
	tasks  []task
	votes  []*launch
	sample *launch
	// slots is the scratch memory that a block needs.
	slots int
}

// A task is a step without its operands.
type task struct {
	*instruction.Instruction
	repeats int
}

func (r *runner) makePlan() {
	r.repeats = cmp.Or(r.Int("repeats"), mostRepeats)
	r.room = instruction.Room{L1: 4, L2: 4}
	if r.Emulated() {
		r.repeats = cmp.Or(r.Int("repeats"), 4)
	} else {
		blocks := uint64(r.Device.Units * r.fullLoad().works)
		r.room.L2 = min(max(int(workload.DivideUp(r.Device.L2Bytes, blocks*instruction.SlotBytes)), 4), mostRepeats/2)
	}
	if r.Target.SM() > 0 {
		r.room.L1 = 16 // Four blocks then fill the 256 KiB of the largest L1.
	}
	chosen := r.chooseInstructions()
	stepCount := 0
	for _, k := range instruction.Kernels() {
		g := &group{Kernel: k}
		for _, i := range chosen {
			if i.Class.Kernel == k {
				g.instructions = append(g.instructions, i)
				g.tasks = append(g.tasks, r.tasksOf(i)...)
			}
		}
		if len(g.instructions) > 0 && r.load(g) {
			r.groups = append(r.groups, g)
			stepCount += len(g.tasks) + r.sampleBlocks(g)
		}
	}
	r.steps = r.NewMirror(uint64(stepCount) * stepBytes)
	if r.Err() != nil {
		return
	}
	first := 0
	for _, g := range r.groups {
		first = r.planLaunches(g, first)
	}
}

// chooseInstructions returns what the options ask for, and marks the cases that are left with nothing.
func (r *runner) chooseInstructions() []*instruction.Instruction {
	all := instruction.For(r.Target)
	reason := "the kernels for " + string(r.Target) + " have no such instructions"
	if text := r.Option("replay"); text != "" {
		r.replayed, _ = parseReplay(text) // It has passed its check.
		all = slices.DeleteFunc(all, func(i *instruction.Instruction) bool { return i.ID() != r.replayed.id })
		reason = workload.NotChosen
		if len(all) == 0 {
			r.Fail(fmt.Errorf("instructions.replay names %s, which the kernels for %s lack", r.replayed.id, r.Target))
		}
	}
	var chosen []*instruction.Instruction
	for _, index := range r.ChosenCases() {
		before := len(chosen)
		for _, i := range all {
			if caseOf(i) == index {
				chosen = append(chosen, i)
			}
		}
		if len(chosen) == before {
			r.Skip(index, reason)
		}
	}
	return chosen
}

// tasksOf splits an instruction's share of an iteration into steps.
func (r *runner) tasksOf(i *instruction.Instruction) []task {
	if r.Emulated() || r.replayed != nil {
		return []task{{i, r.repeats}}
	}
	repeats := math.Ceil(i.Weight * float64(r.repeats))
	steps := math.Ceil(repeats / mostRepeats)
	return slices.Repeat([]task{{i, int(repeats / steps)}}, int(steps))
}

// codeUnsupportedPTX is what a CUDA driver says of PTX that is newer than itself.
const codeUnsupportedPTX = 222

// load finds a group's kernel. If the driver or the device cannot run that, it skips the group's cases.
func (r *runner) load(g *group) bool {
	reason := ""
	if g.Cluster > 0 {
		reason = r.Target.NoClusters(&r.Device)
	}
	if reason == "" {
		g.handle = r.Load(g.Module, g.Name())
	}
	if hipc.CodeOf(r.Err()) == codeUnsupportedPTX {
		_ = r.TakeErr()
		reason = "these instructions need a driver for CUDA 12.4 or later"
	}
	for _, i := range g.instructions {
		if reason != "" {
			r.Skip(caseOf(i), reason)
		}
	}
	return reason == ""
}

func (r *runner) sampleRepeats(g *group) int {
	return min(sampleWords/g.instructions[0].Layout.Results, r.repeats)
}

func (r *runner) sampleBlocks(g *group) int {
	if r.Emulated() {
		return len(g.instructions)
	}
	return samplesPerInstruction * len(g.instructions)
}

// planLaunches gives a group its launches, whose steps start at first. It returns where they end.
func (r *runner) planLaunches(g *group, first int) int {
	g.slots = 2
	deepest := 0
	for _, i := range g.instructions {
		deepest = max(deepest, i.MostDepth(r.room))
	}
	if !g.FillsUnit {
		g.slots = max(g.slots, deepest)
	}
	blocks := r.blocksFor(g, r.fullLoad().works)
	launches := (len(g.tasks) + mostSteps - 1) / mostSteps
	for n := range launches {
		steps := (len(g.tasks) + n) / launches
		vote := r.newLaunch(g, r.stepsAt(first, steps), blocks)
		vote.trail = r.DeviceBuffer(uint64(blocks * steps * instruction.Threads))
		g.votes = append(g.votes, vote)
		first += steps
	}

	samples := r.sampleBlocks(g)
	g.sample = r.newLaunch(g, r.stepsAt(first, samples), samples)
	g.sample.mode.kind = sampling
	g.sample.mostRepeats = max(r.sampleRepeats(g), 2*deepest)
	g.sample.trail = r.DeviceBuffer(uint64(samples * instruction.Threads))
	g.sample.trace = r.NewMirror(g.sample.traceBytes(samples * g.sample.streamsPerBlock()))
	r.Clear(g.sample.trace, workload.Poison)
	r.scratchBytes = max(r.scratchBytes, uint64(max(blocks, samples)*g.slots*instruction.SlotBytes))
	return first + samples
}

func (r *runner) stepsAt(first, count int) workload.Mirror {
	offset := uint64(first) * stepBytes
	return workload.Mirror{
		Device: r.steps.Device + offset,
		Host:   r.steps.Host + offset,
		Bytes:  uint64(count) * stepBytes,
	}
}

// drawSteps gives a group's launches a new order, and new operands.
func (r *runner) drawSteps(g *group, random *rand.Rand) {
	salt := random.Uint64() << 32
	fill := func(l *launch, n int, t task) {
		key := random.Uint64()
		if g.Uniform {
			key = salt | key>>32
		}
		if r.replayed != nil {
			key = r.replayed.key
		}
		l.instructions[n] = t.Instruction
		l.steps()[n] = t.NewStep(key, t.repeats, r.room)
	}
	tasks := slices.Clone(g.tasks)
	random.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
	for _, vote := range g.votes {
		for n := range vote.instructions {
			fill(vote, n, tasks[n])
		}
		tasks = tasks[len(vote.instructions):]
	}
	// The order changes here too, so that an instruction is sampled on other units.
	for n, index := range random.Perm(len(g.sample.instructions)) {
		fill(g.sample, n, task{g.instructions[index%len(g.instructions)], r.sampleRepeats(g)})
	}
	g.sample.mode.sampledWarp = random.Uint32N(instruction.Schedulers)
	if r.Emulated() {
		g.sample.threads = instruction.Schedulers * r.Device.WarpSize
	}
}

// A load is how many blocks each unit gets, and their size.
type load struct{ works, threads int }

func (r *runner) fullLoad() load {
	if r.Emulated() {
		return load{2, instruction.Threads}
	}
	return load{4, instruction.Threads}
}

// besideCompute reports whether the phase has compute, whose blocks leave a unit room for just one of these.
func (r *runner) besideCompute() bool { return r.BesideResident }

// drawLoad makes every eighth iteration light. A unit that waits between instructions has other voltages and
// transients than one that is full. On the emulator, where that only saves time, most iterations are light.
func (r *runner) drawLoad(random *rand.Rand) load {
	oneWarpEach := instruction.Schedulers * r.Device.WarpSize
	switch {
	case r.replayed != nil:
		return r.fullLoad()
	case r.Emulated() && r.Iteration%4 != 3:
		return load{1, oneWarpEach}
	case r.besideCompute():
		return load{1, instruction.Threads}
	case r.Iteration%8 == 7 || r.repeats == 1:
		return load{1 + random.IntN(2), oneWarpEach}
	default:
		return r.fullLoad()
	}
}

// sitsOut reports whether a group skips this iteration. One that fills a unit has to wait until compute has left it,
// which would lower the heat if it happened often.
func (r *runner) sitsOut(g *group) bool {
	return g.FillsUnit && r.besideCompute() && r.Iteration%16 != 0
}

func (r *runner) setLoad(l *launch, to load) {
	if l.group.FillsUnit && !r.Emulated() && r.repeats > 1 {
		to = r.fullLoad()
	}
	if l.group.Uniform {
		to.works = 1 // More would only repeat the same operands.
	}
	l.works = to.works
	l.threads = to.threads
	l.blocks = r.blocksFor(l.group, to.works)
}

func (r *runner) blocksFor(g *group, works int) int {
	return int(workload.RoundUp(uint64(r.Device.Units*works), uint64(max(g.Cluster, 1))))
}

// A replay names one step. Its text is the instruction's ID and the key, as in float/fma.rn.f32/09c1f2a47be05d33.
type replay struct {
	id  string
	key uint64
}

func (r replay) String() string { return fmt.Sprintf("%s/%016x", r.id, r.key) }

func parseReplay(text string) (*replay, error) {
	parts := strings.Split(text, "/")
	key, err := strconv.ParseUint(parts[len(parts)-1], 16, 64)
	if err != nil || len(parts) != 3 || !slices.Contains(cases, parts[0]) {
		example := replay{"float/fma.rn.f32", 0x09c1f2a47be05d33}
		return nil, fmt.Errorf("replay is %q; copy it from a fault's command, where it looks like %v", text, example)
	}
	return &replay{parts[0] + "/" + parts[1], key}, nil
}

func checkReplay(text string) error {
	if text == "" {
		return nil
	}
	_, err := parseReplay(text)
	return err
}
