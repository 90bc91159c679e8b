package cpu

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
)

// Virtual memory is the host's own: physical memory is a file in memory, and a mapping maps that file. So work that
// touches an address after its unmapping crashes the process, much as it faults on a GPU.

var granularity = uint64(os.Getpagesize())

type physical struct {
	file *os.File
	size uint64
	// device is nil for imported memory, which counts against its exporter.
	device    *device
	shareable bool
	// users counts the handle and the mappings.
	users int
}

var errBadRange = refuse(hipc.CodeInvalidValue, "the range is not aligned, reserved or mapped as the call needs")

// mapAt maps a file, or with nil inaccessible addresses. An address of zero lets the host choose one.
func mapAt(address hipc.Ptr, size uint64, file *os.File, protection int) (hipc.Ptr, error) {
	descriptor := -1
	flags := unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_NORESERVE
	if file != nil {
		descriptor = int(file.Fd())
		flags = unix.MAP_SHARED
	}
	if address != 0 {
		flags |= unix.MAP_FIXED
	}
	p, err := unix.MmapPtr(descriptor, 0, unsafe.Add(nil, address), uintptr(size), protection, flags)
	if err != nil {
		return 0, errOutOfMemory
	}
	return hipc.Ptr(uintptr(p)), nil
}

func memoryFile(size uint64) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("emulated device memory", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, errOutOfMemory
	}
	file := os.NewFile(uintptr(descriptor), "emulated device memory")
	if file.Truncate(int64(size)) != nil {
		_ = file.Close() // It is empty.
		return nil, errOutOfMemory
	}
	return file, nil
}

func (b *Backend) reserve(size uint64) (hipc.Ptr, error) {
	if size == 0 || size%granularity != 0 {
		return 0, errBadRange
	}
	start, err := mapAt(0, size, nil, unix.PROT_NONE)
	if err != nil {
		return 0, err
	}
	return start, b.reserved.add(&region{start: start, size: size})
}

func (b *Backend) freeAddresses(start hipc.Ptr, size uint64) error {
	r := b.reserved.find(start, size)
	next := b.regions.after(start)
	if r == nil || r.size != size || next < len(b.regions) && b.regions[next].start < start+size {
		return errBadRange
	}
	b.reserved.remove(r)
	return hipc.UnmapHost(start, size)
}

func (rs *regions) remove(r *region) {
	i := rs.after(r.start)
	*rs = slices.Delete(*rs, i, i+1)
}

func (b *Backend) createPhysical(c *hipc.Call) (hipc.Physical, error) {
	d, err := b.device(c.Device)
	switch {
	case err != nil:
		return 0, err
	case c.Bytes == 0 || c.Bytes%granularity != 0:
		return 0, errBadRange
	case c.Bytes > d.MemoryBytes-d.used:
		return 0, errOutOfMemory
	}
	file, err := memoryFile(c.Bytes)
	if err != nil {
		return 0, err
	}
	d.used += c.Bytes
	p := &physical{file: file, size: c.Bytes, device: d, shareable: c.Flags&hipc.MemShareable != 0, users: 1}
	return register[hipc.Physical](b, p), nil
}

func (p *physical) dropUser() {
	p.users--
	if p.users > 0 {
		return
	}
	_ = p.file.Close() // Nothing was written through it.
	if p.device != nil {
		p.device.used -= p.size
	}
}

func (b *Backend) releasePhysical(handle hipc.Physical) error {
	p, err := unregister[physical](b, handle)
	if err == nil {
		p.dropUser()
	}
	return err
}

func (b *Backend) mapPhysical(c *hipc.Call) error {
	p, err := lookup[physical](b, c.Physical)
	if err != nil {
		return err
	}
	if c.Bytes != p.size || c.Dst%granularity != 0 || b.reserved.find(c.Dst, c.Bytes) == nil {
		return errBadRange
	}
	if err := b.regions.add(&region{kind: mappedMemory, start: c.Dst, size: c.Bytes, physical: p}); err != nil {
		return err
	}
	p.users++
	_, err = mapAt(c.Dst, c.Bytes, p.file, unix.PROT_NONE)
	return err
}

// mapping returns the mapping that is exactly a range.
func (b *Backend) mapping(start hipc.Ptr, size uint64) (*region, error) {
	r, err := b.live(start, mappedMemory)
	if err != nil || r.size != size {
		return nil, errBadRange
	}
	return r, nil
}

func (b *Backend) setAccess(start hipc.Ptr, size uint64) error {
	if _, err := b.mapping(start, size); err != nil {
		return err
	}
	return unix.Mprotect(hipc.View[byte](start, size), unix.PROT_READ|unix.PROT_WRITE)
}

func (b *Backend) unmapPhysical(start hipc.Ptr, size uint64) error {
	r, err := b.mapping(start, size)
	if err != nil {
		return err
	}
	b.regions.remove(r)
	r.physical.dropUser()
	_, err = mapAt(start, size, nil, unix.PROT_NONE)
	return err
}

func (b *Backend) exportPhysical(handle hipc.Physical) (uint32, error) {
	p, err := lookup[physical](b, handle)
	if err != nil {
		return 0, err
	}
	if !p.shareable {
		return 0, refuse(hipc.CodeInvalidValue, "the memory was not created as shareable")
	}
	descriptor, err := unix.FcntlInt(p.file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	return uint32(descriptor), err
}

func (b *Backend) importPhysical(descriptor uint32) (hipc.Physical, error) {
	file, size, err := openFileOf(uint64(os.Getpid()), uint64(descriptor))
	if err != nil {
		return 0, err
	}
	return register[hipc.Physical](b, &physical{file: file, size: size, users: 1}), nil
}
