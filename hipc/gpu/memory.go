package gpu

import (
	"slices"

	"hipstress/hipc"
)

func (b *backend) copy2D(c *hipc.Call) error {
	rows := c.Rows
	stream := uint64(c.Stream)
	if !b.contexts {
		return b.run(fnCopy2D, c.Dst, rows.DstPitch, c.Src, rows.SrcPitch, c.Bytes, rows.Count, uint64(c.Kind), stream)
	}
	params := cudaCopy2D{
		Src:    cudaSide2D{MemoryType: cudaUnifiedMemory, Address: c.Src, Pitch: rows.SrcPitch},
		Dst:    cudaSide2D{MemoryType: cudaUnifiedMemory, Address: c.Dst, Pitch: rows.DstPitch},
		Width:  c.Bytes,
		Height: rows.Count,
	}
	_, err := b.call(fnCopy2D, bytesOf(&params), stream)
	return err
}

func (b *backend) copyBatch(c *hipc.Call) error {
	count := max(c.Rows.Count, 1)
	to := make([]hipc.Ptr, count)
	from := make([]hipc.Ptr, count)
	sizes := make([]uint64, count)
	for i := range count {
		to[i] = c.Dst + i*c.Rows.DstPitch
		from[i] = c.Src + i*c.Rows.SrcPitch
		sizes[i] = c.Bytes
	}
	var p pins
	defer p.Unpin()
	// CUDA demands attributes, and HIP 7.2 refuses any.
	attributes := []uint64{0, 0, 0}
	if b.contexts {
		firstCopy := pin(&p, new(uint64))
		attributes = []uint64{pin(&p, &copyAttributes{SourceOrder: sourceInStreamOrder}), firstCopy, 1}
	}
	copies := []uint64{pin(&p, &to[0]), pin(&p, &from[0]), pin(&p, &sizes[0]), count}
	return b.run(fnCopyBatch, slices.Concat(copies, attributes, []uint64{uint64(c.Stream)})...)
}

func physicalOn(device int) *physicalProperties {
	return &physicalProperties{AllocationType: allocationPinned, Location: location{locationDevice, uint32(device)}}
}

func (b *backend) granularity(device int) (uint64, error) {
	const least = 0
	out, err := b.call(fnGranularity, bytesOf(physicalOn(device)), least)
	return out[0], err
}

func (b *backend) createPhysical(c *hipc.Call) error {
	properties := physicalOn(c.Device)
	if c.Flags&hipc.MemShareable != 0 {
		properties.HandleTypes = handleFileDescriptor
	}
	out, err := b.call(fnMemCreate, bytesOf(properties), c.Bytes, 0)
	c.Physical = hipc.Physical(out[0])
	return err
}

func (b *backend) setAccess(c *hipc.Call) error {
	granted := access{Location: location{locationDevice, uint32(c.Device)}, Flags: accessReadWrite}
	if c.Flags&hipc.AccessHost != 0 {
		granted.Location = location{Type: locationHost}
	}
	_, err := b.call(fnMemSetAccess, bytesOf(&granted), c.Dst, c.Bytes, 1)
	return err
}

// hipTakesDescriptors is the first HIP that imports a file descriptor by value, as CUDA does. Earlier ones take
// its address.
const hipTakesDescriptors = 70_100_000

func (b *backend) importPhysical(descriptor uint32) (hipc.Physical, error) {
	var p pins
	defer p.Unpin()
	argument := uint64(descriptor)
	if !b.contexts {
		version, err := get[int32](b, fnVersion)
		if err != nil {
			return 0, err
		}
		if version < hipTakesDescriptors {
			argument = pin(&p, &descriptor)
		}
	}
	return get[hipc.Physical](b, fnMemImport, argument, handleFileDescriptor)
}

func openIPC[T ~uint64 | ~uintptr](b *backend, f function, c *hipc.Call) (T, error) {
	var opened uint64
	err := b.attempt(f, func(t target) (status int64) {
		status, opened = t.openIPC(*c.IPCHandle(), ipcLazyPeerAccess)
		return status
	})
	return T(opened), err
}

// allocate returns a null pointer for no bytes, as HIP and CUDA's runtime API do. CUDA's driver API refuses those.
func (b *backend) allocate(f function, bytes uint64, args ...uint64) (hipc.Ptr, error) {
	var list [3]uint64
	p, err := get[hipc.Ptr](b, f, append(append(list[:0], bytes), args...)...)
	if b.contexts && bytes == 0 && hipc.CodeOf(err) == hipc.CodeInvalidValue {
		return 0, nil
	}
	return p, err
}
