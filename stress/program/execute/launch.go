package execute

import (
	"fmt"
	"os"
	"sync"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/kernels/target"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

const (
	module        = "program"
	waitKernel    = "program_wait"
	standInKernel = "program_stand_in"
)

// A kernelSet is the kernels of one module. Those of a user's file are found at their first launch.
type kernelSet struct {
	fill, fillBytes, transform, check, checkBytes, checkReplayed, wait, standIn *hipc.Kernel
	// named holds the kernels that programs launch by name.
	named sync.Map
}

// findKernels finds those of kernels/program.cpp.
func findKernels(find func(name string) *hipc.Kernel) *kernelSet {
	return &kernelSet{
		fill:          find("program_fill"),
		fillBytes:     find("program_fill_bytes"),
		transform:     find("program_transform"),
		check:         find("program_check"),
		checkBytes:    find("program_check_bytes"),
		checkReplayed: find("program_check_replayed"),
		wait:          find(waitKernel),
		standIn:       find(standInKernel),
	}
}

// loadModule loads the kernels anew, or the user's own.
func (t *thread) loadModule() {
	file := t.op.Detail().Text
	image, err := t.image(imageKey{t.current().Arch, file})
	t.Fail(err)
	handle := t.ModuleLoad(image)
	keep(t, program.Module, handle)
	set := &kernelSet{}
	if file == "" {
		set = findKernels(func(name string) *hipc.Kernel { return t.ModuleKernel(handle, name) })
	}
	t.modules[t.step.Slots[program.Module]] = set
}

type imageKey struct{ arch, file string }

// image returns a module's code, which has to outlive every module made from it.
func (m *Machine) image(key imageKey) (*hipc.Image, error) {
	load, _ := m.images.LoadOrStore(key, sync.OnceValues(func() (*hipc.Image, error) {
		if key.file != "" {
			code, err := os.ReadFile(key.file)
			return &hipc.Image{Code: append(code, 0)}, err // PTX has to end in a zero.
		}
		chip, err := target.For(key.arch)
		if err != nil {
			return nil, err
		}
		return kernels.Image(module, chip)
	}))
	return load.(func() (*hipc.Image, error))()
}

func (t *thread) kernelSet() *kernelSet {
	if slot := t.step.Slots[program.Module]; slot != oracle.NoSlot {
		return t.modules[slot]
	}
	return t.kernels[t.current().Index]
}

// geometry is the step's own, except where the emulator would take long over it. Emulated threads run in turn, so
// each would also serve a delay anew.
func (t *thread) geometry() hipc.Geometry {
	const mostEmulated = 2048
	g := t.step.Geometry()
	shaped := t.op.Detail().Shape != program.Shape{}
	allWait := t.op.Delay > 0 && t.op.Kind != program.StandIn
	if t.emulated && (!shaped || allWait || g.Grid.Count()*g.Block.Count() > mostEmulated) {
		return hipc.Linear(1, 1)
	}
	return g
}

// submit launches a kernel, or adds it to the step's graph.
func (t *thread) submit(k *hipc.Kernel, args ...uint64) {
	if t.op.Kind.AddsNode() {
		t.keepNode(t.AddKernelNode(t.position(), k, t.geometry(), args...))
	} else {
		t.Launch(k, t.geometry(), t.stream(), args...)
	}
}

// data returns what a step writes or must find in this round.
func (r *round) data(step *oracle.Step) oracle.Content { return r.salted(step.Data) }

func (r *round) salted(c oracle.Content) oracle.Content {
	c.Base += c.Slope * r.salt
	return c
}

func (t *thread) words() uint64 { return t.step.Bytes / program.WordBytes }
func (t *thread) delay() uint64 { return uint64(t.op.Delay) }

func (t *thread) fill() {
	data := t.data(t.step)
	if t.step.InWords() {
		t.submit(t.kernelSet().fill, t.to(), t.words(), uint64(data.Base), uint64(data.Slope), t.delay())
	} else {
		t.submit(t.kernelSet().fillBytes, t.to(), t.step.Bytes, uint64(data.Base), uint64(data.Slope), t.delay())
	}
}

func (t *thread) transform() {
	t.submit(t.kernelSet().transform, t.to(), t.from(), t.words(), uint64(t.step.Addend), t.delay())
}

func (t *thread) check() {
	set := t.kernelSet()
	step := t.step
	cell := hipc.Address(t.results()[step.Cell:])
	data := t.data(step)
	base := uint64(data.Base)
	slope := uint64(data.Slope)
	decoyAmong := func(count uint64) uint64 { return uint64(kernels.Mix(t.salt+uint32(step.Cell))) % max(count, 1) }
	switch runs := t.Replays[step]; {
	case !step.InWords():
		t.submit(set.checkBytes, cell, t.to(), step.Bytes, base, slope, uint64(data.Phase), t.delay(),
			decoyAmong(step.Bytes))
	case runs != nil:
		t.submit(set.checkReplayed, cell, t.to(), t.words(), hipc.Address(t.logOf(step)), uint64(len(runs)), t.delay(),
			decoyAmong(t.words()))
	default:
		t.submit(set.check, cell, t.to(), t.words(), base, slope, t.delay(), decoyAmong(t.words()))
	}
}

func (t *thread) spin() { t.submit(t.kernelSet().wait, *t.value(program.Flag), t.delay()) }

func (t *thread) standIn() {
	earlier := t.step.Earlier
	marks := hipc.Address(t.standInMarks())
	own := uint64(t.step.Cell)
	t.submit(t.kernelSet().standIn, marks, own, uint64(earlier[0]), uint64(earlier[1]), uint64(earlier[2]), t.delay())
}

// launchByName launches a user's kernel.
func (t *thread) launchByName() {
	var args []uint64
	for arg, buffer := range t.op.Arguments() {
		if arg.IsBuffer {
			arg.Number = t.values[t.SlotOf(t.step, buffer)] + buffer.Offset
		}
		args = append(args, arg.Number)
	}
	t.submit(t.namedKernel(t.op.Detail().Text), args...)
}

func (t *thread) namedKernel(name string) *hipc.Kernel {
	if t.step.Slots[program.Module] == oracle.NoSlot {
		return t.w.Kernel(t.Thread.Thread, t.current(), module, name)
	}
	set := t.kernelSet()
	if known, found := set.named.Load(name); found {
		return known.(*hipc.Kernel)
	}
	k := t.ModuleKernel(hipc.Module(*t.value(program.Module)), name)
	if hipc.CodeOf(t.Err()) == hipc.CodeNotFound {
		_ = t.TakeErr() // That is the program's mistake, and no fault of the runtime's.
		t.Fail(fmt.Errorf("the program cannot run here: line %d: the module has no kernel %s", t.op.Line, name))
	}
	set.named.Store(name, k)
	return k
}
