package ledger

import (
	"cmp"
	"encoding/binary"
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
	kernels map[string]kernel
}

type kernel struct {
	of     *hipc.Kernel
	number uint64
	timed  bool
}

// Recorder starts the entries of the calling goroutine, which must be locked to its OS thread.
func (w *Writer) Recorder(name string) *Recorder {
	id := self()
	r := &Recorder{
		writer: w, thread: id.threads.Add(1), tid: uint32(unix.Gettid()), clock: clock{started: id.started},
		kernels: map[string]kernel{},
	}
	r.commit(appendName(append(r.reserve(len(name)), tagThread), name))
	return r
}

// Wrap returns a Doer that records each call and hands it to next. A query that finds its work
// unfinished is left out, since a polling loop would fill the disk with them. A launch that follows a
// launch takes the end of that one as its start, since reading the clock is most of the cost.
func (r *Recorder) Wrap(next hipc.Doer) hipc.Doer {
	return hipc.DoerFunc(func(c *hipc.Call) error {
		r.fill(c)
		before := r.reserve(0)
		previous := r.last
		b := append(before, byte(c.Op))
		if c.Op == hipc.OpLaunch && r.launching {
			b = append(b, 0)
		} else {
			b = r.appendTime(b)
		}
		r.launching = c.Op == hipc.OpLaunch
		b = binary.AppendUvarint(b, r.changed)
		for mask := r.changed; mask != 0; mask &= mask - 1 {
			b = binary.AppendUvarint(b, r.fields[bits.TrailingZeros64(mask)])
		}
		r.commit(b)

		err := next.Do(c)

		var code hipc.Code
		switch {
		case err != nil:
			code = cmp.Or(hipc.CodeOf(err), codeUnknown)
		case (c.Op == hipc.OpStreamQuery || c.Op == hipc.OpEventQuery) && !c.Done:
			r.last = previous
			r.commit(before)
			return nil
		}
		r.changed = 0
		r.commit(binary.AppendUvarint(binary.AppendUvarint(r.appendTime(b), uint64(uint32(code))), result(c)))
		return err
	})
}

// Begin opens a named range. Ranges nest.
func (r *Recorder) Begin(name string) {
	r.launching = false
	r.commit(appendName(r.appendTime(append(r.reserve(len(name)), tagBegin)), name))
}

// End closes the innermost range.
func (r *Recorder) End() {
	r.launching = false
	r.commit(r.appendTime(append(r.reserve(0), tagEnd)))
}

// Close releases the thread's part of the ledger.
func (r *Recorder) Close() {
	if r.mapping != nil {
		_ = unix.Munmap(r.mapping) // It fails only for what is not a mapping.
	}
	r.mapping = nil
	r.chunk = nil
}

// fill sets the fields that the call reads.
func (r *Recorder) fill(c *hipc.Call) {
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
		return
	}
	stream := hipc.NullStream
	object := uint64(c.Event)
	if c.Op.OnStream() {
		stream = c.Stream
	}
	switch c.Op {
	case hipc.OpGraphInstantiate, hipc.OpGraphDestroy:
		object = uint64(c.Graph)
	case hipc.OpGraphLaunch, hipc.OpGraphExecDestroy:
		object = uint64(c.Exec)
	default:
	}
	r.set(fieldStream, uint64(stream))
	r.set(fieldObject, object)
	r.set(fieldEndEvent, uint64(c.EndEvent))
	r.set(fieldBytes, c.Bytes)
	r.set(fieldKind, uint64(c.Kind))
	r.set(fieldDevice, uint64(c.Device))
	r.set(fieldSrcDevice, uint64(c.SrcDevice))
}

func (r *Recorder) set(field int, v uint64) {
	if r.fields[field] != v {
		r.fields[field] = v
		r.changed = r.changed | 1<<field
	}
}

func result(c *hipc.Call) uint64 {
	switch c.Op {
	case hipc.OpStreamCreate:
		return uint64(c.Stream)
	case hipc.OpEventCreate:
		return uint64(c.Event)
	case hipc.OpCaptureEnd:
		return uint64(c.Graph)
	case hipc.OpGraphInstantiate:
		return uint64(c.Exec)
	case hipc.OpEventElapsed:
		return uint64(c.Elapsed)
	default:
		return 0
	}
}

func (r *Recorder) kernel(of *hipc.Kernel) kernel {
	name := of.Name
	k, known := r.kernels[name]
	if !known {
		k = kernel{number: uint64(len(r.kernels)), timed: strings.HasSuffix(name, TimedSuffix)}
		r.kernels[name] = k
		r.commit(appendName(append(r.reserve(len(name)), tagKernel), name))
	}
	k.of = of
	return k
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
// so one aligned store is enough. An atomic one would wait for all that the driver has just written.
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
