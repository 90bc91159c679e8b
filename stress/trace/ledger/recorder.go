package ledger

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/bits"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
)

// Recorder writes one thread's entries. Only the goroutine that made it may use it.
// It holds at most 256 KiB of the ledger, and allocates nothing for a call.
type Recorder struct {
	writer      *Writer
	thread, tid uint32
	clock       clock

	mapping []byte
	// chunk is what has been written of the current chunk. Its capacity is the chunk's size.
	chunk []byte
	// last is the time of the latest entry.
	last time.Duration
	// launching says that the latest entry is a launch, and launched is its kernel.
	launching bool
	launched  kernel
	// fields holds each field's latest value, and changed marks those that no entry has yet.
	fields  [numFields]uint64
	changed uint64
	kernels map[kernelKey]kernel
	// ranges counts the ranges that the thread has opened.
	ranges uint64
}

// kernelKey tells kernels apart. One name can stand for different code on different devices.
type kernelKey struct {
	name   string
	handle uintptr
}

type kernel struct {
	of     *hipc.Kernel
	number uint64
	timed  bool
}

// Recorder starts the entries of the calling goroutine, which must be locked to its OS thread.
func (w *Writer) Recorder(name string) *Recorder {
	id := w.identity
	r := &Recorder{
		writer: w, thread: id.threads.Add(1), tid: uint32(unix.Gettid()), clock: clock{started: id.started},
		kernels: map[kernelKey]kernel{},
	}
	r.commit(appendName(r.startEntry(tagThread, name), name))
	return r
}

// Wrap returns a Doer that records each call and hands it to next. A query that finds its work
// unfinished is left out, since a polling loop would fill the disk with them.
func (r *Recorder) Wrap(next hipc.Doer) hipc.Doer {
	return hipc.DoerFunc(func(c *hipc.Call) error {
		rule := opRules[c.Op]
		if rule == nil {
			return fmt.Errorf("the ledger has no rule for recording %v, which is a bug in hipstress", c.Op)
		}
		r.setFields(c, rule)
		before := r.reserve(0)
		previous := r.last
		entry := r.appendCall(before, c.Op)
		r.commit(entry)

		err := next.Do(c)

		if err == nil && rule.polls && !c.Done {
			r.last = previous
			r.commit(before)
			return nil
		}
		var code hipc.Code
		if err != nil {
			code = cmp.Or(hipc.CodeOf(err), codeUnknown)
		}
		r.changed = 0
		entry = r.appendTime(entry)
		entry = binary.AppendUvarint(entry, uint64(uint32(code)))
		entry = binary.AppendUvarint(entry, rule.returns.of(c))
		r.commit(entry)
		if err == nil && rule.code != noCode {
			r.writer.code.note(c, rule.code)
		}
		return err
	})
}

// appendCall adds the part of a call's entry that is known before the call. A launch that follows a launch takes
// the end of that one as its start, since reading the clock is most of the cost.
func (r *Recorder) appendCall(b []byte, op hipc.Op) []byte {
	b = append(b, byte(op))
	if op == hipc.OpLaunch && r.launching {
		b = append(b, 0)
	} else {
		b = r.appendTime(b)
	}
	r.launching = op == hipc.OpLaunch
	b = binary.AppendUvarint(b, r.changed)
	for mask := r.changed; mask != 0; mask &= mask - 1 {
		b = binary.AppendUvarint(b, r.fields[bits.TrailingZeros64(mask)])
	}
	return b
}

// Close releases the thread's part of the ledger.
func (r *Recorder) Close() {
	if r.mapping != nil {
		_ = unix.Munmap(r.mapping) // It fails only for what is not a mapping.
	}
	r.mapping = nil
	r.chunk = nil
}

// setFields notes what the call is given.
func (r *Recorder) setFields(c *hipc.Call, rule *opRule) {
	if c.Op == hipc.OpLaunch {
		if r.launched.of != c.Kernel {
			r.launched = r.kernel(c.Kernel)
		}
		var nanos uint64
		if r.launched.timed {
			nanos = c.Args[1]
		}
		r.set(fieldStream, uint64(c.Stream))
		r.set(fieldKernel, r.launched.number)
		r.set(fieldGridX, uint64(c.Grid.X))
		r.set(fieldGridY, uint64(c.Grid.Y))
		r.set(fieldBlockX, uint64(c.Block.X))
		r.set(fieldBlockY, uint64(c.Block.Y))
		r.set(fieldCluster, uint64(c.Cluster))
		r.set(fieldNanos, nanos)
		r.set(fieldGridZ, uint64(c.GridZ))
		r.set(fieldBlockZ, uint64(c.BlockZ))
		r.set(fieldSharedBytes, uint64(c.SharedBytes))
		return
	}
	stream := hipc.NullStream
	if c.Op.OnStream() {
		stream = c.Stream
	}
	r.set(fieldStream, uint64(stream))
	r.set(fieldObject, rule.takes.of(c))
	r.set(fieldEndEvent, uint64(c.EndEvent))
	r.set(fieldBytes, c.Bytes)
	r.set(fieldKind, uint64(c.Kind))
	r.set(fieldDevice, uint64(c.Device))
	r.set(fieldSrcDevice, uint64(c.SrcDevice))
}

func (r *Recorder) set(field int, v uint64) {
	if r.fields[field] != v {
		r.fields[field] = v
		r.changed |= 1 << field
	}
}

// kernel gives a kernel its number, and writes its name and facts at its first launch.
func (r *Recorder) kernel(of *hipc.Kernel) kernel {
	name := of.Name
	key := kernelKey{name, of.Handle}
	k, known := r.kernels[key]
	if !known {
		k = kernel{number: uint64(len(r.kernels)), timed: strings.HasSuffix(name, TimedSuffix)}
		r.kernels[key] = k
		r.commit(appendName(r.startEntry(tagKernel, name), name))
		facts, _ := json.Marshal(r.writer.code.factsOf(of)) // It holds only numbers.
		r.commit(appendName(r.startEntry(tagFacts, string(facts)), string(facts)))
	}
	k.of = of
	return k
}

// startEntry returns the chunk with the tag of a new entry, and with room for that name.
func (r *Recorder) startEntry(tag byte, name string) []byte {
	return append(r.reserve(len(name)), tag)
}

// reserve returns the chunk, with room for one more entry that has a name of that length.
func (r *Recorder) reserve(name int) []byte {
	if cap(r.chunk)-len(r.chunk) >= maxEntry+min(name, maxName) {
		return r.chunk
	}
	// Chunks start small, for short-lived threads.
	size := min(max(4*cap(r.chunk), page), maxChunk)
	r.Close()
	r.mapping = r.writer.grow(r.thread, r.tid, size)
	if r.mapping == nil {
		// The Writer's Close reports the failure. Until then the run goes on, and entries go nowhere.
		r.chunk = make([]byte, headerSize, size)
	} else {
		r.chunk = r.mapping[len(r.mapping)-size:][:headerSize]
	}
	return r.chunk
}

// commit makes b the chunk's content. A thread that dies has made its stores in the order of the program,
// so one aligned store of the length is enough. An atomic store would cost more: it waits for everything that
// the driver has just written to the device.
func (r *Recorder) commit(b []byte) {
	r.chunk = b
	*(*uint32)(unsafe.Pointer(&b[atUsed])) = uint32(len(b) - headerSize)
}

func (r *Recorder) appendTime(b []byte) []byte {
	previous := r.last
	r.last = max(previous, r.clock.now())
	return binary.AppendUvarint(b, uint64(r.last-previous))
}

func appendName(b []byte, name string) []byte {
	name = name[:min(len(name), maxName)]
	return append(binary.AppendUvarint(b, uint64(len(name))), name...)
}
