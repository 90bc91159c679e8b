package cpu

import (
	"os"
	"slices"
	"sort"

	"hipstress/hipc"
)

type memoryKind uint8

const (
	deviceMemory memoryKind = iota
	pinnedMemory
	registeredMemory
	// mappedMemory lies in reserved addresses, and openedMemory belongs to another process.
	mappedMemory
	openedMemory
)

// A region is memory that the runtime knows.
type region struct {
	kind   memoryKind
	start  hipc.Ptr
	size   uint64
	device *device
	pool   *pool
	// freedOn and freedBy are set while the region lies in its pool.
	freedOn *stream
	freedBy *task
	// physical is the memory behind a mapping.
	physical *physical
	// file is what other processes open, once the region has been shared.
	file *os.File
	// graph is set for memory that a graph allocates.
	graph *graphMemory
}

// regions is sorted by address.
type regions []*region

func (rs regions) after(p hipc.Ptr) int {
	return sort.Search(len(rs), func(i int) bool { return rs[i].start+rs[i].size > p })
}

// find returns the region that holds all of [p, p+size), or nil.
func (rs regions) find(p hipc.Ptr, size uint64) *region {
	if i := rs.after(p); i < len(rs) && rs[i].start <= p && size <= rs[i].start+rs[i].size-p {
		return rs[i]
	}
	return nil
}

func (rs *regions) add(r *region) error {
	i := rs.after(r.start)
	if r.size == 0 || i < len(*rs) && (*rs)[i].start < r.start+r.size {
		return refuse(hipc.CodeInvalidValue, "the memory is empty, or pinned already")
	}
	*rs = slices.Insert(*rs, i, r)
	return nil
}

var (
	errOutOfMemory = refuse(hipc.CodeOutOfMemory, "out of memory")
	errBadPointer  = refuse(hipc.CodeInvalidValue, "the address is not in a live allocation of that kind")
)

func (b *Backend) allocate(r *region) (hipc.Ptr, error) {
	if r.size == 0 {
		return 0, nil
	}
	d := r.device
	if d == nil && r.size > deviceCount*b.devices[0].MemoryBytes {
		return 0, errOutOfMemory // A host that overcommits would map it all the same.
	}
	if d != nil && r.size > d.MemoryBytes-d.used {
		for _, p := range d.pools {
			b.trim(p, 0)
		}
		if r.size > d.MemoryBytes-d.used {
			return 0, errOutOfMemory
		}
	}
	var err error
	if r.start, err = hipc.MapHost(r.size); err != nil {
		return 0, errOutOfMemory
	}
	if d != nil {
		d.used += r.size
	}
	return r.start, b.regions.add(r)
}

func (b *Backend) live(p hipc.Ptr, kind memoryKind) (*region, error) {
	r := b.regions.find(p, 1)
	if r == nil || r.start != p || r.kind != kind || r.freedOn != nil || r.graph != nil && !r.graph.allocated {
		return nil, errBadPointer
	}
	return r, nil
}

// free waits for the work that could still use the memory, as the real runtimes do.
func (b *Backend) free(p hipc.Ptr, kind memoryKind) error {
	if p == 0 {
		return nil
	}
	r, err := b.live(p, kind)
	if err != nil {
		return err
	}
	for _, d := range b.devices {
		_ = b.syncDevice(d) // A failure is reported by the calls that ask for results.
	}
	if b.regions.find(p, 1) != r {
		return errBadPointer
	}
	if r.graph != nil {
		b.freeGraphMemory(r)
		return nil
	}
	b.release(r)
	return nil
}

func (b *Backend) release(r *region) {
	b.regions.remove(r)
	if r.device != nil {
		r.device.used -= r.size
	}
	if r.kind == registeredMemory {
		return
	}
	if r.file != nil {
		_ = r.file.Close() // Nothing was written through it.
	}
	unmap := func() { _ = hipc.UnmapHost(r.start, r.size) } // It is a whole mapping.
	if r.pool == nil && r.graph == nil || len(r.device.busy) == 0 {
		unmap()
		return
	}
	// If a wait is missing, queued work may still use the memory. The mapping stays until that work has ended, so
	// that the mistake gives wrong data, as on a GPU, and does not crash the host.
	pending := r.device.pending()
	go func() {
		for _, t := range pending {
			<-t.done
		}
		unmap()
	}()
}

func (b *Backend) copy(s *stream, c *hipc.Call) error {
	if c.Bytes == 0 {
		return nil
	}
	work, pageable, err := b.copyWork(c)
	if err != nil {
		return err
	}
	t := b.submit(s, work)
	if t != nil && (pageable || c.Op == hipc.OpCopy && (toHost(c.Kind) || fromHost(c.Kind))) {
		return b.wait(s.device, t)
	}
	return nil
}

func toHost(kind hipc.CopyKind) bool   { return kind == hipc.HostToHost || kind == hipc.DeviceToHost }
func fromHost(kind hipc.CopyKind) bool { return kind == hipc.HostToHost || kind == hipc.HostToDevice }

// copyWork also reports whether either side of the copy is memory that the runtime does not know.
func (b *Backend) copyWork(c *hipc.Call) (work func() error, pageable bool, err error) {
	rows := c.Rows
	rows.Count = max(rows.Count, 1)
	if rows.Count > 1 && min(rows.DstPitch, rows.SrcPitch) < c.Bytes {
		return nil, false, refuse(hipc.CodeInvalidValue, "a pitch is less than the width")
	}
	width := c.Bytes
	dst := hipc.View[byte](c.Dst, (rows.Count-1)*rows.DstPitch+width)
	src := hipc.View[byte](c.Src, (rows.Count-1)*rows.SrcPitch+width)
	toKnown := b.regions.find(c.Dst, uint64(len(dst))) != nil
	fromKnown := b.regions.find(c.Src, uint64(len(src))) != nil
	if !toKnown && !toHost(c.Kind) || !fromKnown && !fromHost(c.Kind) {
		return nil, false, errBadPointer
	}
	return func() error {
		for row := range rows.Count {
			copy(dst[row*rows.DstPitch:][:width], src[row*rows.SrcPitch:])
		}
		return nil
	}, !toKnown || !fromKnown, nil
}

func (b *Backend) memset(s *stream, c *hipc.Call) error {
	work, err := b.memsetWork(c)
	if err == nil {
		b.submit(s, work)
	}
	return err
}

func (b *Backend) memsetWork(c *hipc.Call) (func() error, error) {
	if c.Bytes > 0 && b.regions.find(c.Dst, c.Bytes) == nil {
		return nil, errBadPointer
	}
	dst := hipc.View[byte](c.Dst, c.Bytes)
	v := c.Byte
	return func() error { hipc.Fill(dst, v); return nil }, nil
}
