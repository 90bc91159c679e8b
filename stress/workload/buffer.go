package workload

import (
	"unsafe"

	"hipstress/hipc"
)

// Poison fills every buffer before the work that should write it.
const Poison byte = 0xA5

// DeviceBuffer returns device memory that lasts as long as the lane.
func (l *Lane) DeviceBuffer(bytes uint64) hipc.Ptr {
	p := l.Malloc(bytes)
	l.Defer(func() { l.Free(p) })
	return p
}

// PinnedBuffer returns pinned host memory that lasts as long as the lane. It is 0 if the lane has failed.
func (l *Lane) PinnedBuffer(bytes uint64) hipc.Ptr {
	p := l.HostAlloc(bytes)
	l.Defer(func() { l.HostFree(p) })
	return p
}

// Mirror is a small device buffer with a pinned twin.
type Mirror struct {
	Device, Host hipc.Ptr
	Bytes        uint64
}

// NewMirror returns a mirror that lasts as long as the lane.
func (l *Lane) NewMirror(bytes uint64) Mirror {
	return Mirror{Device: l.PackedBuffer(bytes), Host: l.packedPinnedBuffer(bytes), Bytes: bytes}
}

// View returns the host's side.
func (m Mirror) View() []byte { return hipc.View[byte](m.Host, m.Bytes) }

// Clear queues the filling of a mirror's device side with one byte.
func (l *Lane) Clear(m Mirror, with byte) { l.MemsetAsync(m.Device, with, m.Bytes, l.Stream) }

// Send poisons a mirror's device side and queues its upload.
func (l *Lane) Send(m Mirror) {
	l.Clear(m, Poison)
	l.Upload(m.Device, m.Host, m.Bytes)
}

// Fetch poisons a mirror's host side and queues its download.
func (l *Lane) Fetch(m Mirror) {
	hipc.Fill(m.View(), Poison)
	l.Download(m.Host, m.Device, m.Bytes)
}

// TakeOutOfMemory takes the lane's error if it is for want of memory, and reports whether it was.
func (l *Lane) TakeOutOfMemory() bool {
	return hipc.CodeOf(l.Err()) == hipc.CodeOutOfMemory && l.TakeErr() != nil
}

// ViewAs returns the same memory as a slice of another type.
func ViewAs[T any](b []byte) []T {
	var v T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(v)))
}

// DivideUp divides, and rounds the quotient up.
func DivideUp(n, by uint64) uint64 { return (n + by - 1) / by }

// RoundUp returns the first multiple of `to` that is not below n.
func RoundUp(n, to uint64) uint64 { return DivideUp(n, to) * to }
