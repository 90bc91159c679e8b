package importer

import (
	"fmt"

	"hipstress/stress/internal/display"
	"hipstress/stress/program"
)

// builder turns resolved calls into the operations of a program's threads.
type builder struct {
	account *Account
	objects []object
	kernels []kernelEntry

	alphabet alphabet
	symbols  map[opKey]symbol
	// The setup thread has two parts: guessed makes the objects whose creation the recording does not show, and
	// setup those that earlier calls made.
	guessed, setup builtThread
	threads        []*builtThread
	// latest is the thread of the latest call.
	latest *builtThread
	// users has, for each object by id, its latest use.
	users []use

	// byNumber finds a thread by its number in the recording.
	byNumber map[int32]*builtThread

	// made says which operation each call became, and unreturned describes the calls that never returned.
	made       []madeOp
	unreturned []string

	names   nameTable
	devices map[int16]int
}

type madeOp struct {
	call   int
	symbol symbol
}

// opKey holds all that makes two operations differ.
type opKey struct {
	kind     program.Kind
	flags    uint32
	number   int32
	bytes    uint64
	refs     [places]program.Ref
	rows     program.Rows
	lastCall bool
}

func newBuilder(objects []object, kernels []kernelEntry, account *Account) *builder {
	return &builder{
		account:  account,
		objects:  objects,
		kernels:  kernels,
		symbols:  map[opKey]symbol{},
		setup:    builtThread{number: -1},
		users:    make([]use, len(objects)),
		names:    newNameTable(len(objects)),
		byNumber: map[int32]*builtThread{},
		devices:  map[int16]int{},
	}
}

// device numbers the recording's devices from 0, in the order of their first use.
func (b *builder) device(recorded int16) int {
	number, known := b.devices[recorded]
	if !known {
		number = len(b.devices) % program.MaxDevices
		b.devices[recorded] = number
	}
	return number
}

// addSetup adds a call that came before those that were asked for.
func (b *builder) addSetup(c *call) {
	b.makeGuessedObjects(c)
	b.appendCall(&b.setup, c)
}

// add adds a call to its thread.
func (b *builder) add(c *call) {
	b.makeGuessedObjects(c)
	t := b.threadOf(c)
	b.orderAfterOthers(t, c)
	b.appendCall(t, c)
	b.noteUses(t, c)
}

func (b *builder) appendCall(t *builtThread, c *call) {
	if c.kind != program.SetDevice {
		b.selectDevice(t, c.device)
	}
	key := opKey{kind: c.kind, flags: c.flags, number: c.number, bytes: c.bytes, lastCall: c.end == never}
	if c.kind == program.SetDevice || c.kind == program.EnablePeer {
		key.number = int32(b.device(int16(c.number)))
	}
	if c.kind == program.SetDevice {
		t.device = int(key.number)
	}
	if c.rows != nil {
		key.rows = *c.rows
	}
	roles := placeRoles(c.kind)
	for place, id := range c.objects {
		if id == 0 {
			continue
		}
		key.refs[place].Name = b.names.of(id, &b.objects[id], t.number)
		if roles[place].Class() == program.Buffer {
			key.refs[place].Offset = c.handles[place]
		}
	}

	t.lastCall = lastCall{position: len(t.symbols), end: c.end, waits: waits(c.kind)}
	if c.kind == program.Register {
		b.emit(t, opKey{kind: program.MallocPageable, bytes: c.bytes, refs: key.refs})
		key.bytes = 0
	}
	b.emit(t, key)
	made := b.symbolOf(key)
	b.made = append(b.made, madeOp{int(c.index), made})
	if key.lastCall {
		b.unreturned = append(b.unreturned, fmt.Sprintf("thread %s: %s", t.name(), &b.alphabet.entries[made].op))
	}
	if c.kind == program.Unregister {
		b.emit(t, opKey{kind: program.Free, refs: key.refs})
	}
	for place, role := range roles {
		if role != noRole && destroys(c.kind, role) {
			b.names.release(c.objects[place], role.Class(), t.number)
		}
	}
}

// selectDevice makes a device current where the recording does not show the call that did.
func (b *builder) selectDevice(t *builtThread, recorded int16) {
	if device := b.device(recorded); device != t.device {
		t.device = device
		b.emit(t, opKey{kind: program.SetDevice, number: int32(device)})
	}
}

func (b *builder) emit(t *builtThread, key opKey) { t.symbols = append(t.symbols, b.symbolOf(key)) }

func (b *builder) symbolOf(key opKey) symbol {
	known, found := b.symbols[key]
	if !found {
		known = b.alphabet.add(b.op(key))
		b.symbols[key] = known
	}
	return known
}

func (b *builder) op(key opKey) program.Op {
	op := program.Op{Kind: key.kind, Flags: key.flags, Number: int(key.number), Bytes: key.bytes}
	for place, role := range placeRoles(key.kind) {
		if key.refs[place].Name != "" {
			op.Set(role, key.refs[place])
		}
	}
	//exhaustive:ignore // The other kinds have all that they need.
	switch key.kind {
	case program.StreamCreate:
		op.Flags &= knownStreamFlags
	case program.EventCreate:
		op.Flags &= knownEventFlags
	case program.WaitValue:
		op.Flags = 0
	case program.Copy2D:
		op.Edit().Rows = key.rows
	case program.StandIn:
		op.Number = 0
		b.shapeKernel(&op, key.number)
	}
	if key.lastCall {
		op.Edit().Beside = display.Join("; ", "# this call never returned", trimComment(op.Detail().Beside))
	}
	return op
}

// program folds the threads' repeats into loops, and returns them as a program.
func (b *builder) program() *program.Program {
	p := &program.Program{AllowRaces: true}
	addThread := func(name string, symbols []symbol) {
		if len(symbols) > 0 {
			ops := b.alphabet.ops(b.alphabet.fold(symbols, program.MaxNesting))
			p.Threads = append(p.Threads, program.Thread{Name: name, Copies: 1, Ops: ops})
		}
	}
	setup := b.guessed
	if setup.device != 0 && len(b.setup.symbols) > 0 {
		b.emit(&setup, opKey{kind: program.SetDevice})
	}
	addThread(program.SetupThread, append(setup.symbols, b.setup.symbols...))
	for _, t := range b.threads {
		addThread(t.name(), t.symbols)
	}
	return p
}
