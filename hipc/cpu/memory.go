package cpu

import (
	"slices"
	"sort"

	"hipstress/hipc"
)

type memoryKind uint8

const (
	deviceMemory memoryKind = iota
	pinnedMemory
	registeredMemory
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
	if r == nil || r.start != p || r.kind != kind || r.freedOn != nil {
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
	b.release(r)
	return nil
}

func (b *Backend) release(r *region) {
	i := b.regions.after(r.start)
	b.regions = slices.Delete(b.regions, i, i+1)
	if r.device != nil {
		r.device.used -= r.size
	}
	if r.kind == registeredMemory {
		return
	}
	unmap := func() { _ = hipc.UnmapHost(r.start, r.size) } // It is a whole mapping.
	if r.pool == nil || len(r.device.busy) == 0 {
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
	to := b.regions.find(c.Dst, c.Bytes)
	from := b.regions.find(c.Src, c.Bytes)
	toHost := c.Kind == hipc.HostToHost || c.Kind == hipc.DeviceToHost
	fromHost := c.Kind == hipc.HostToHost || c.Kind == hipc.HostToDevice
	if to == nil && !toHost || from == nil && !fromHost {
		return errBadPointer
	}
	dst := hipc.View[byte](c.Dst, c.Bytes)
	src := hipc.View[byte](c.Src, c.Bytes)
	t := b.submit(s, func() error { copy(dst, src); return nil })
	pageable := to == nil || from == nil
	if t != nil && (pageable || c.Op == hipc.OpCopy && (toHost || fromHost)) {
		return b.wait(s.device, t)
	}
	return nil
}

func (b *Backend) memset(s *stream, c *hipc.Call) error {
	if c.Bytes > 0 && b.regions.find(c.Dst, c.Bytes) == nil {
		return errBadPointer
	}
	dst := hipc.View[byte](c.Dst, c.Bytes)
	v := c.Byte
	b.submit(s, func() error { hipc.Fill(dst, v); return nil })
	return nil
}
