package cpu

import (
	"fmt"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
)

// An emulated handle holds the number of the process that made it, and that of a file in memory which it has open.

const readWrite = unix.PROT_READ | unix.PROT_WRITE

func handleOf(file *os.File) hipc.IPCHandle {
	return hipc.IPCHandle{uint64(os.Getpid()), uint64(file.Fd())}
}

var errBadHandle = refuse(hipc.CodeInvalidValue, "the handle is not that of another process's live object")

func openFileOf(process, descriptor uint64) (file *os.File, size uint64, err error) {
	file, err = os.OpenFile(fmt.Sprintf("/proc/%d/fd/%d", process, descriptor), os.O_RDWR, 0)
	if err != nil {
		return nil, 0, errBadHandle
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close() // Nothing was written.
		return nil, 0, errBadHandle
	}
	return file, uint64(info.Size()), nil
}

func openHandle(handle *hipc.IPCHandle) (*os.File, uint64, error) {
	if handle[0] == uint64(os.Getpid()) {
		return nil, 0, errBadHandle
	}
	return openFileOf(handle[0], handle[1])
}

// shareMemory moves an allocation's data into a file, which it maps at the same address. Unlike a real runtime, it
// first waits for the device, so that no write is lost in the move.
func (b *Backend) shareMemory(c *hipc.Call) error {
	r, err := b.live(c.Dst, deviceMemory)
	if err != nil || r.pool != nil || r.graph != nil {
		return errBadPointer
	}
	if r.file == nil {
		if err := b.syncDevice(r.device); err != nil {
			return err
		}
		if r.file, err = memoryFile(r.size); err != nil {
			return err
		}
		if _, err := r.file.Write(hipc.View[byte](r.start, r.size)); err != nil {
			return errOutOfMemory
		}
		if _, err := mapAt(r.start, r.size, r.file, readWrite); err != nil {
			return err
		}
	}
	*c.IPCHandle() = handleOf(r.file)
	return nil
}

func (b *Backend) openMemory(c *hipc.Call) error {
	file, size, err := openHandle(c.IPCHandle())
	if err != nil {
		return err
	}
	defer file.Close()
	if c.Dst, err = mapAt(0, size, file, readWrite); err != nil {
		return err
	}
	return b.regions.add(&region{kind: openedMemory, start: c.Dst, size: size})
}

// A sharedEvent is an event whose state lies in a page that processes share.
type sharedEvent struct {
	file *os.File
	page *eventPage
}

type eventPage struct {
	// records counts the event's records. Each is given a place in reached, which it sets to its own number.
	records atomic.Uint32
	reached [1023]atomic.Uint32
}

const eventPageBytes = 4096

func newSharedEvent() (*sharedEvent, error) {
	file, err := memoryFile(eventPageBytes)
	if err != nil {
		return nil, err
	}
	return mapEvent(file)
}

func mapEvent(file *os.File) (*sharedEvent, error) {
	start, err := mapAt(0, eventPageBytes, file, readWrite)
	if err != nil {
		return nil, err
	}
	e := &sharedEvent{file: file, page: &hipc.View[eventPage](start, 1)[0]}
	// Queued work may use the page after the event has been destroyed.
	runtime.AddCleanup(e, func(start hipc.Ptr) { _ = hipc.UnmapHost(start, eventPageBytes) }, start)
	return e, nil
}

func (e *sharedEvent) close() { _ = e.file.Close() } // Nothing was written through it.

// A sharedRecord is one record of a shared event. Number 0 stands for none, and so has been reached.
type sharedRecord struct {
	event  *sharedEvent
	number uint32
}

func (e *sharedEvent) latest() sharedRecord { return sharedRecord{e, e.page.records.Load()} }

// record returns the work that reaches a new record.
func (e *sharedEvent) record() func() error {
	r := sharedRecord{e, e.page.records.Add(1)}
	return func() error {
		r.place().Store(r.number)
		runtime.KeepAlive(e)
		return nil
	}
}

func (r sharedRecord) place() *atomic.Uint32 {
	places := &r.event.page.reached
	return &places[int(r.number)%len(places)]
}

func (r sharedRecord) reached() bool {
	defer runtime.KeepAlive(r.event)
	return r.place().Load() >= r.number
}

func (r sharedRecord) await() error { return pollUntil(r.reached) }

func (b *Backend) awaitShared(e *event, c *hipc.Call) error {
	record := e.shared.latest()
	if c.Op == hipc.OpEventSync {
		b.mu.Unlock()
		_ = record.await() // It cannot fail.
		b.mu.Lock()
	}
	c.Done = record.reached()
	return e.device.failure
}

func (b *Backend) shareEvent(c *hipc.Call) error {
	e, err := lookup[event](b, c.Event)
	if err != nil {
		return err
	}
	if e.shared == nil {
		return refuse(hipc.CodeInvalidHandle, "the event is not an interprocess one")
	}
	*c.IPCHandle() = handleOf(e.shared.file)
	return nil
}

func (b *Backend) openEvent(d *device, c *hipc.Call) error {
	file, _, err := openHandle(c.IPCHandle())
	if err != nil {
		return err
	}
	shared, err := mapEvent(file)
	if err == nil {
		c.Event = register[hipc.Event](b, &event{device: d, shared: shared})
	}
	return err
}
