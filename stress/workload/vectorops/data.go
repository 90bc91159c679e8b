package vectorops

import (
	"math"
	"sync"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/stress/workload"
)

// Pinning and filling inputs for each stream would take most of a short run. All streams therefore upload
// from one seeded sequence, each chunk of each iteration through a window at another offset.
const (
	// vectorChunk is the most elements in one launch or copy.
	vectorChunk   = 1 << 23
	vectorWindows = 1 << 16
	// windowStep keeps every window on a 64-byte boundary.
	windowStep = 16
)

// vectorInputs returns the inputs at a position of the sequence, as Inputs in kernels/vector_ops.cpp does.
// They have full mantissas and lie in [4, 1024). There every result is finite, and every stage changes
// every element that it writes, so a stage that did not run cannot leave the right value behind.
func vectorInputs(position uint32) (b, c float32) {
	return vectorLane(kernels.Mix(position>>2), position)
}

var vectorLaneFactors = [4]uint32{0x9e3779b1, 0x85ebca6b, 0xc2b2ae35, 0x27d4eb2f}

func vectorLane(hash, position uint32) (b, c float32) {
	const four = 0x40800000
	x := hash * vectorLaneFactors[position%4]
	y := (x ^ x>>15) * 0x2c1b3c6d
	return math.Float32frombits(x>>6 + four), math.Float32frombits(y>>6 + four)
}

// The host's form of the four stages. The conversions keep Go from fusing a multiply and an add.
func vectorAdd(x, y float32) float32      { return x + y }
func vectorSubtract(x, y float32) float32 { return magnitude(x - y) }
func vectorMultiply(x, y float32) float32 { return float32((x-1)*(y-1)) + 1 }
func vectorDivide(x, y float32) float32   { return (x-y)/magnitude(y+x) + 1 }

func magnitude(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// vectorData is the part of the sequence that a phase uses, and the buffers that downloads land in.
type vectorData struct {
	// base is the position of the first element.
	base uint32
	// One mapping holds the product, then b, c and the landings, which are the part that is pinned.
	product, b, c, end hipc.Ptr
	landingBytes       uint64
	// totals[i] is the digests of the first i*digestSpan elements.
	totals []digests

	mu    sync.Mutex
	users int
	// spare is the first landing that no thread has yet.
	spare    hipc.Ptr
	landings map[int]*landings
}

// landings is the download buffers of one thread, in the order in which they are used next.
type landings []landing

type landing struct {
	at hipc.Ptr
	// holder is the last lane to download there.
	holder *vectorOps
}

// vectorDataBytes is the size of each of b, c and the product.
func vectorDataBytes(elements uint64) uint64 {
	const hugePage = 2 << 20
	return workload.RoundUp(4*(min(elements, vectorChunk)+vectorWindows*windowStep), hugePage)
}

// landingShape gives each stream a download buffer as far as a budget allows. With fewer, a thread checks
// its oldest download before it submits another.
func landingShape(s *workload.Setup) (perThread, bytes uint64) {
	const budget, fewest, cacheLine = 256 << 20, 2, 64
	bytes = workload.RoundUp(4*min(s.Elements, vectorChunk), cacheLine)
	return min(uint64(s.Streams), max(fewest, budget/bytes/uint64(max(s.Threads, 1)))), bytes
}

func prepareVectorData(s *workload.Setup) (workload.Shared, error) {
	size := vectorDataBytes(s.Elements)
	perThread, landingBytes := landingShape(s)
	// The number of threads is a guess, and has not been checked against the host's memory yet.
	const mostAhead = 1 << 30
	ahead := min(uint64(s.Threads)*perThread, mostAhead/landingBytes) * landingBytes
	start, err := hipc.MapHost(3*size + ahead)
	if err != nil {
		return nil, err
	}
	d := &vectorData{
		base:         uint32(workload.Mix64(s.Seed)) &^ 3,
		product:      start,
		b:            start + size,
		c:            start + 2*size,
		spare:        start + 3*size,
		end:          start + 3*size + ahead,
		landingBytes: landingBytes,
		landings:     map[int]*landings{},
	}
	d.totals = make([]digests, 1+size/4/digestSpan)
	workload.InParallel(size, d.fill)
	for i := range d.totals[1:] {
		d.totals[i+1].add(&d.totals[i])
	}
	workload.FillPoison(hipc.View[byte](d.spare, ahead))
	return d, nil
}

// position returns the place in the sequence of an element of the data.
func (d *vectorData) position(element uint64) uint64 { return uint64(d.base + uint32(element)) }

// fill makes a range of bytes of b, c and the product. It leaves in totals the digests of each span alone.
func (d *vectorData) fill(from, to uint64) {
	n := (to - from) / 16
	bs := hipc.View[[4]float32](d.b+from, n)
	cs := hipc.View[[4]float32](d.c+from, n)
	products := hipc.View[[4]float32](d.product+from, n)
	for i := range bs {
		hash := kernels.Mix((d.base + uint32(from/4) + 4*uint32(i)) >> 2)
		for k := range uint32(4) {
			b, c := vectorLane(hash, k)
			bs[i][k] = b
			cs[i][k] = c
			products[i][k] = vectorMultiply(b, c)
		}
	}
	for first := from / 4; first < to/4; first += digestSpan {
		d.totals[1+first/digestSpan] = d.computeDigests(first, first+digestSpan)
	}
}

// attach pins the data for as long as any lane is open, and returns the landings of the lane's thread.
func (d *vectorData) attach(l *workload.Lane) *landings {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.users == 0 {
		l.HostRegister(d.b, d.end-d.b)
	}
	if l.Err() != nil {
		return nil
	}
	d.users++
	l.Defer(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.users--
		if d.users == 0 {
			l.HostUnregister(d.b)
		}
	})
	if d.landings[l.ThreadIndex] == nil {
		perThread, _ := landingShape(l.Setup)
		own := make(landings, perThread)
		for i := range own {
			if d.spare < d.end {
				own[i].at = d.spare
				d.spare += d.landingBytes
				continue
			}
			own[i].at = l.PinnedBuffer(d.landingBytes)
			if l.Err() == nil {
				workload.FillPoison(hipc.View[byte](own[i].at, d.landingBytes))
			}
		}
		d.landings[l.ThreadIndex] = &own
	}
	return d.landings[l.ThreadIndex]
}

// take returns the next landing, once the download that it holds has been checked. That download was of another window,
// so it is as wrong as poison would be, and saves the host a pass over the buffer.
func (ls *landings) take(v *vectorOps) hipc.Ptr {
	next := (*ls)[0]
	if next.holder != nil && next.holder.landing == next.at {
		next.holder.Check()
	}
	copy(*ls, (*ls)[1:])
	(*ls)[len(*ls)-1] = landing{next.at, v}
	return next.at
}

// Close unmaps the memory, unless a lane that could not drain its stream still holds it.
func (d *vectorData) Close() {
	if d.users == 0 {
		_ = hipc.UnmapHost(d.product, d.end-d.product)
	}
}
