package oracle

import (
	"time"

	"hipstress/hipc"
	"hipstress/stress/internal/quantity"
	"hipstress/stress/program"
)

// work is a kernel, copy, memset or host function with its arguments resolved, so that a graph can
// perform it long after the names have changed.
type work struct {
	step     *Step
	to, from span
	module   *module
	// given holds what a user's kernel may write.
	given []span
}

type module struct {
	resource
	// fromFile is set for the user's own code.
	fromFile bool
}

func (m *model) moduleLoad() {
	m.unsafeCall()
	loaded := &module{fromFile: m.step.Op.Detail().Text != ""}
	loaded.resource = resource{Object: m.handle(program.Module).Object, device: m.t.device}
	m.create(program.Module, loaded)
}

func (m *model) moduleUnload() {
	m.unsafeCall()
	loaded := destroy[module](m, program.Module)
	m.local(program.Module, loaded.device)
	m.release(&loaded.resource, m.now)
}

// hostWork models what a thread does to host memory itself.
func (m *model) hostWork() {
	w := m.resolve()
	m.onHost(w.to)
	m.perform(w, m.now)
}

func (m *model) memset() {
	w := m.resolve()
	if w.to.memory.onHost() {
		m.refuse("a memset takes device memory")
	}
	m.local(program.Buffer, w.to.device)
	if m.step.Op.Kind == program.Memset {
		m.unsafeCall()
	}
	m.submit(w)
}

func (m *model) hostFunc() {
	w := m.resolve()
	if (w.to.buffer == nil) != (w.from.buffer == nil) || w.to.buffer == nil && m.step.Op.Bytes != 0 {
		m.refuse("to= and from= go together, and bytes= with them")
	}
	m.onHost(w.to)
	m.onHost(w.from)
	if m.step.Op.Kind == program.StreamCallback {
		m.notCaptured(m.localStream(), "a stream callback")
	}
	m.submit(w)
}

func (m *model) kernel() {
	w := m.resolve()
	step := m.step
	m.addressable(program.Buffer, w.to)
	m.addressable(program.Source, w.from)
	if step.Bytes > program.MaxBytes {
		m.refuse("a kernel works on at most %s: add bytes=", quantity.FormatSize(program.MaxBytes))
	}
	if step.Op.Kind.Work() == program.Transform && (w.to.offset|w.from.offset|step.Bytes)%program.WordBytes != 0 {
		m.refuse("a transform works on whole words of %d bytes", program.WordBytes)
	}
	if w.module != nil && w.module.fromFile {
		m.refuse("%s comes from a file, and has none of hipstress's kernels", w.module)
	}
	m.checkShape(w.to.buffer != nil)
	m.submit(w)
}

func (m *model) checkShape(onData bool) {
	op := m.step.Op
	shape := op.Detail().Shape
	if shape.Block.Count() > program.MaxBlockThreads {
		m.refuse("a block has at most %d threads", program.MaxBlockThreads)
	}
	if !onData {
		return
	}
	if shape.Grid.Count() != uint64(shape.Grid[0]) || shape.Block.Count() != uint64(shape.Block[0]) {
		m.refuse("a kernel that works on data has one dimension; `kernel` and `launch` take any shape")
	}
	// Blocks that do not fit on the device at once each wait in their turn.
	turns := (shape.Grid.Count() + residentBlocks - 1) / residentBlocks
	if op.Delay > 0 && time.Duration(turns) > program.MaxDelay/op.Delay {
		m.refuse("so many blocks would wait for more than %v in all", program.MaxDelay)
	}
}

// BuiltInKernel is the one kernel that a program can launch by name without a file. It takes a buffer, whose first
// word it writes, and a depth of recursion.
const BuiltInKernel = "recurse"

// launch models a kernel that the model knows nothing of. It may write each buffer that it is given, from the
// offset on.
func (m *model) launch() {
	op := m.step.Op
	w := work{step: m.step, module: m.useModule()}
	for arg, ref := range op.Arguments() {
		if arg.IsBuffer && ref.Named() {
			given := m.spanOf(useSlot[buffer](m, program.Argument, m.SlotOf(m.step, ref)), ref.Offset, 0)
			m.addressable(program.Argument, given)
			w.given = append(w.given, given)
		}
	}
	if w.module == nil || !w.module.fromFile {
		args := op.Detail().Args
		if op.Detail().Text != BuiltInKernel {
			m.refuse("name a module that comes from a file, as hipstress's own has only the kernel %s", BuiltInKernel)
		}
		if len(args) != 2 || args[1].IsBuffer || len(w.given) != 1 ||
			w.given[0].offset%program.WordBytes != 0 || w.given[0].bytes < program.WordBytes {
			m.refuse("%s takes a whole word of a buffer, and a number", BuiltInKernel)
		}
		w.given[0].bytes = program.WordBytes
	}
	m.checkShape(false)
	m.submit(w)
}

func (m *model) useModule() *module {
	if m.step.Slots[program.Module] == NoSlot {
		m.process().KernelDevices |= 1 << m.t.device.number
		return nil
	}
	loaded := use[module](m, program.Module)
	m.local(program.Module, loaded.device)
	return loaded
}

func (m *model) resolve() work {
	op := m.step.Op
	rows := op.Detail().Rows
	w := work{step: m.step, to: m.span(program.Buffer, rows.ToPitch), from: m.span(program.Source, rows.FromPitch)}
	m.step.Bytes = w.to.bytes
	if rows.Count > 0 {
		m.step.Bytes = op.Bytes * rows.Count
	}
	if op.Detail().Empty && !op.Kind.Copies() && op.Kind != program.Memset && op.Kind != program.MemsetAsync {
		m.refuse("only a copy or a memset can have bytes=0")
	}
	if w.from.buffer != nil && w.to.buffer != nil {
		m.checkPair(w)
	}
	if op.Kind.Kernel() {
		w.module = m.useModule()
	}
	return w
}

func (m *model) checkPair(w work) {
	op := m.step.Op
	if w.from.bytes != w.to.bytes && op.Detail().Rows.Count == 0 {
		const format = "the two ranges differ in size, %s and %s: add bytes="
		m.refuse(format, quantity.FormatSize(w.to.bytes), quantity.FormatSize(w.from.bytes))
	}
	inPlace := op.Kind.Work() == program.Transform && w.to.buffer == w.from.buffer && w.to.offset == w.from.offset
	overlap := w.to.offset < w.from.offset+w.from.bytes && w.from.offset < w.to.offset+w.to.bytes
	if w.to.storage == w.from.storage && overlap && !inPlace {
		m.refuse("the two ranges overlap")
	}
}

// span returns the range of the buffer that has a role. For rows, it reaches from the first to the last.
func (m *model) span(role program.Role, pitch uint64) span {
	op := m.step.Op
	if !op.Has(role) {
		return span{}
	}
	b := use[buffer](m, role)
	offset := op.Ref(role).Offset
	if op.Detail().Empty && offset <= b.bytes {
		return span{b, offset, 0}
	}
	bytes := op.Bytes
	if rows := op.Detail().Rows.Count; rows > 0 {
		if pitch != 0 && pitch < bytes || bytes > program.MaxPitch {
			m.refuse("a row is no wider than its pitch, or than %s", quantity.FormatSize(program.MaxPitch))
		}
		bytes += (rows - 1) * max(pitch, bytes)
	}
	if bytes == 0 && b.made.Op.Relative() {
		m.refuse("the size of %s depends on the device: add bytes=", b)
	}
	return m.spanOf(b, offset, bytes)
}

// spanOf takes zero bytes for all that follow the offset.
func (m *model) spanOf(b *buffer, offset, bytes uint64) span {
	end := offset + max(bytes, 1)
	if end > b.bytes {
		m.refuse("the range lies outside %s, which holds %s", b, quantity.FormatSize(b.bytes))
	}
	if b.made.Op.Relative() {
		b.made.Bytes = max(b.made.Bytes, end)
	}
	if bytes == 0 {
		bytes = b.bytes - offset
	}
	return span{b, offset, bytes}
}

func (m *model) onHost(s span) {
	if s.buffer != nil && !s.memory.onHost() && !s.hostAccess {
		m.refuse("the host cannot address %s, which is device memory", s.buffer)
	}
}

func (m *model) addressable(role program.Role, s span) {
	switch {
	case s.buffer == nil || s.memory == PinnedMemory:
	case s.memory == PageableMemory:
		m.refuse("a kernel cannot address %s, which is pageable", s.buffer)
	case s.device != m.t.device:
		enabled, ok := m.peers[[2]device{m.t.device, s.device}]
		if !ok || s.memory != DeviceMemory {
			m.refuse("%s belongs to %s, and the thread is on %s", s.buffer, s.device, m.t.device)
		}
		m.ordered(enabled, m.now, m.handle(role))
	}
}

// submit puts work on the step's stream, into the graph that the stream is capturing, or into the step's graph.
func (m *model) submit(w work) {
	op := m.step.Op
	var s *stream
	if !op.Kind.AddsNode() {
		s = m.localStream()
	}
	if s != nil && s.capture == nil {
		if !op.Detail().Empty { // For no bytes, a runtime may queue nothing.
			m.perform(w, m.enqueue(s))
		}
		return
	}
	if m.step.MayBlock || m.step.Direction == hipc.PeerToPeer || op.Detail().Empty {
		m.refuse("the model does not cover a graph with a pageable, host-to-host, peer or empty copy")
	}
	if s != nil {
		m.capture(s, node{work: w})
	} else {
		m.addNode(func(*graph) node { return node{work: w} })
	}
}

// perform applies the effects of work that runs as an action.
func (m *model) perform(w work, a action) {
	step := w.step
	kind := step.Op.Kind.Work()
	step.Runs++
	if kind != program.HostFill && kind != program.HostCheck {
		m.Delays += step.Op.Delay
		m.noteHold(step, a)
	}
	if w.module != nil {
		m.need(&w.module.resource, a)
	}
	for _, given := range w.given {
		m.store(given, a, []extent{{end: given.bytes}})
	}
	switch {
	case kind.Checks():
		m.check(w, a)
	case w.from.buffer != nil:
		m.move(w, a)
	case w.to.buffer != nil:
		m.store(w.to, a, []extent{{end: w.to.bytes, data: step.Data, writer: step}})
	}
	if kind == program.HostFunc || kind == program.Stamp {
		m.stamp(step, a)
	}
	if kind == program.StandIn {
		m.standIn(step, a)
	}
	leavesRecord := kind == program.Check || kind == program.HostFunc || kind == program.StandIn
	if leavesRecord || kind == program.WaitValue || step.Op.Expect == program.Released {
		m.note(&m.observed, a.moment)
	}
}

// move models a copy or a transform, row by row.
func (m *model) move(w work, a action) {
	op := w.step.Op
	rows := op.Detail().Rows
	to := w.to
	from := w.from
	if rows.Count > 0 && !m.withoutData {
		to.bytes = op.Bytes
		from.bytes = op.Bytes
	} else {
		rows.Count = 1
	}
	for row := range rows.Count {
		pieces := m.load(from, a)
		if op.Kind.Work() == program.Transform {
			pieces = addToWords(pieces, w.step.Addend)
		}
		if row == 0 && len(pieces) > 0 {
			w.step.Data = pieces[0].data
		}
		m.store(to, a, pieces)
		to.offset += max(rows.ToPitch, op.Bytes)
		from.offset += max(rows.FromPitch, op.Bytes)
	}
}
