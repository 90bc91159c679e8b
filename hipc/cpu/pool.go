package cpu

import (
	"slices"

	"hipstress/hipc"
)

// A pool keeps freed regions for reuse: at once on the stream that freed them, and on any other once
// the free has been reached.
type pool struct {
	device    *device
	threshold uint64
	idle      []*region
	destroyed bool
}

func (b *Backend) pool(d *device, handle hipc.Pool) (*pool, error) {
	if handle == 0 {
		return d.pools[0], nil
	}
	return lookup[pool](b, handle)
}

func (b *Backend) createPool(device int) (hipc.Pool, error) {
	d, err := b.device(device)
	if err != nil {
		return 0, err
	}
	p := &pool{device: d}
	d.pools = append(d.pools, p)
	return register[hipc.Pool](b, p), nil
}

// destroyPool passes what the pool still holds to the default pool, which releases it once its frees are reached.
func (b *Backend) destroyPool(handle hipc.Pool) error {
	p, err := unregister[pool](b, handle)
	if err != nil {
		return err
	}
	p.destroyed = true
	b.trim(p, 0)
	d := p.device
	d.pools = slices.DeleteFunc(d.pools, func(q *pool) bool { return q == p })
	d.pools[0].idle = append(d.pools[0].idle, p.idle...)
	return nil
}

func (b *Backend) setPoolThreshold(d *device, handle hipc.Pool, bytes uint64) error {
	p, err := b.pool(d, handle)
	if err == nil {
		p.threshold = bytes
	}
	return err
}

func (b *Backend) mallocAsync(s *stream, c *hipc.Call) error {
	p, err := b.pool(s.device, c.Pool)
	if err != nil {
		return err
	}
	if s.capture != nil {
		return b.captureMemoryNode(s, c)
	}
	for i, r := range slices.Backward(p.idle) {
		if r.size == c.Bytes && (r.freedOn == s || r.freedBy.finished()) {
			p.idle = slices.Delete(p.idle, i, i+1)
			r.pool = p
			r.freedOn = nil
			r.freedBy = nil
			c.Dst = r.start
			return nil
		}
	}
	c.Dst, err = b.allocate(&region{kind: deviceMemory, device: p.device, pool: p, size: c.Bytes})
	return err
}

func (b *Backend) freeAsync(s *stream, ptr hipc.Ptr) error {
	if ptr == 0 {
		return nil
	}
	if s.capture != nil {
		return b.captureMemoryNode(s, &hipc.Call{Op: hipc.OpFreeAsync, Dst: ptr})
	}
	r, err := b.live(ptr, deviceMemory)
	if err != nil {
		return err
	}
	if r.graph != nil {
		b.submit(s, nil)
		b.freeGraphMemory(r)
		return nil
	}
	if r.pool == nil || r.pool.destroyed {
		r.pool = r.device.pools[0]
	}
	r.freedOn = s
	r.freedBy = b.submit(s, nil)
	r.pool.idle = append(r.pool.idle, r)
	return nil
}

// trim releases regions whose free has been reached, except for the first `keep` bytes.
func (b *Backend) trim(p *pool, keep uint64) {
	p.idle = slices.DeleteFunc(p.idle, func(r *region) bool {
		if r.size <= keep {
			keep -= r.size
			return false
		}
		if !r.freedBy.finished() {
			return false
		}
		b.release(r)
		return true
	})
}
