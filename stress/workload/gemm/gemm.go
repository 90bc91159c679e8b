// Package gemm is the workload that runs the vendor's own matrix library, and checks every element that it writes.
package gemm

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"hipstress/hipc"
	"hipstress/stress/internal/quantity"
	"hipstress/stress/workload"
)

// Workload describes gemm.
var Workload = &workload.Workload{
	Name:    "gemm",
	Summary: "Multiply matrices with the installed cuBLASLt, hipBLASLt or rocBLAS, and check every element",
	Cases:   caseNames(),
	Options: []workload.Option{
		workload.ChooseCases(caseNames()),
		{Name: "size", Help: "rows and columns of each matrix; 0 suits the device", Default: "0", Check: checkSize},
		workload.IntOption("products", "products of each case in an iteration; 0 suits the case", 0, 0, mostProducts),
		workload.Optional(),
	},
	Scope:       workload.PerDevice,
	Unit:        "OP",
	DeviceBound: true,
	Tiny:        map[string]string{"size": strconv.Itoa(sizeStep), "products": "2", workload.OptionalOption: "true"},
	Unchecked: []string{
		"gemm_fill",
		"gemm_reference",
		"gemm_probe",
		"gemm_check_16",
		"gemm_check_32",
		"gemm_check_64",
	},
	Need: need,
	Open: open,
}

const (
	// sizeStep is the smallest size, and suits the libraries' tiles of block scales.
	sizeStep = 128
	// mostSize is the largest at which the cases' magnitudes keep sums exact.
	mostSize = 16384
	// workspaceBytes is enough for the kernels that either vendor's heuristic prefers.
	workspaceBytes = 128 << 20
	// threads is the block of all kernels but gemm_probe, and referenceBytes the size of Reference, in gemm.cpp.
	threads        = 256
	referenceBytes = 3 * 8 * patterns * patterns
	// mostProducts bounds [kind.products].
	mostProducts = 12
)

func checkSize(value string) error {
	size, err := quantity.Whole(value, 0, mostSize)
	if err != nil {
		return fmt.Errorf("size: %w", err)
	}
	if size%sizeStep != 0 {
		return fmt.Errorf("size is %s; it has to be a multiple of %d", value, sizeStep)
	}
	return nil
}

// sizeFor returns a case's size. Larger products spend less of their time on fresh operands and the check, and a
// device with more memory is faster too.
func sizeFor(s *workload.Setup, d *hipc.Device, k kind) uint64 {
	if size, _ := quantity.Whole(s.Option("size"), 0, mostSize); size != 0 {
		return uint64(size)
	}
	size := uint64(mostSize)
	if d.MemoryBytes < 30<<30 || d.Integrated {
		size /= 2
	}
	if d.MemoryBytes < 10<<30 || d.Integrated {
		size /= 2
	}
	if k.slow {
		size /= 2
	}
	return size
}

// matrixBytes is the room that the largest matrix of the chosen cases takes.
func matrixBytes(s *workload.Setup, d *hipc.Device) (bytes uint64) {
	for _, k := range kinds {
		if size := sizeFor(s, d, k); s.Chooses(k.name) {
			bytes = max(bytes, size*size*uint64(k.d.width)/8)
		}
	}
	return bytes
}

// scalesBytes is the room for the block factors of a matrix, which has two bytes or more for each element.
func scalesBytes(matrix uint64) uint64 { return matrix / 2 / 16 }

func need(s *workload.Setup, d *hipc.Device) workload.Need {
	matrix := matrixBytes(s, d)
	return workload.Need{DevicePerLane: 3*matrix + scalesBytes(matrix) + workspaceBytes}
}

// A run is a case that the library has taken on.
type run struct {
	kind
	index int
	call  hipc.Gemm
	check *hipc.Kernel
	// allowedError is the kind's slack on this device.
	allowedError int64
	// rate includes the time for fresh operands and checks.
	rate workload.Rate
}

type gemm struct {
	*workload.Lane
	runs                   []*run
	fill, reference, probe *hipc.Kernel
	table                  hipc.Ptr
	records                workload.Mirror
	start, end             hipc.Event
	// queued holds the products of the run that is under way.
	queued []product
}

func open(l *workload.Lane) workload.Runner {
	// This only looks for the library, so that nothing is allocated in vain.
	l.GemmCreate(&hipc.Gemm{Arch: l.Device.Arch}, l.Stream)
	if l.LacksLibrary() {
		return nil
	}
	g := &gemm{
		Lane:      l,
		fill:      l.Load("gemm", "gemm_fill"),
		reference: l.Load("gemm", "gemm_reference"),
		probe:     l.Load("gemm", "gemm_probe"),
		table:     l.DeviceBuffer(referenceBytes),
		records:   l.NewMirror(mostProducts * recordBytes),
		start:     l.NewEvent(hipc.EventDefault),
		end:       l.NewEvent(hipc.EventDefault),
	}
	bytes := matrixBytes(l.Setup, &l.Device)
	shared := hipc.Gemm{
		Arch:           l.Device.Arch,
		A:              l.DeviceBuffer(bytes),
		B:              l.DeviceBuffer(bytes),
		D:              l.DeviceBuffer(bytes),
		Scales:         l.DeviceBuffer(scalesBytes(bytes)),
		Workspace:      l.DeviceBuffer(workspaceBytes),
		WorkspaceBytes: workspaceBytes,
	}
	for _, index := range l.ChosenCases() {
		g.addRun(index, shared)
	}
	if len(g.runs) == 0 {
		l.Fail(errors.New("the matrix library has none of gemm's chosen cases for this device"))
	}
	return g
}

func (g *gemm) addRun(index int, call hipc.Gemm) {
	k, possible := kinds[index].on(g.Device.Arch)
	if !possible {
		g.Skip(index, g.Device.Arch+" has no such matrix instruction")
		return
	}
	k.products = cmp.Or(g.Int("products"), k.products)
	call.Size = sizeFor(g.Setup, &g.Device, k)
	call.TypeA = k.a.number
	call.TypeB = k.b.number
	call.TypeD = k.d.number
	call.TF32 = k.tf32
	call.Scaling = k.scaling
	c := &run{kind: k, index: index, call: call, check: g.Load("gemm", fmt.Sprint("gemm_check_", k.d.width))}
	c.allowedError = k.slack(g.Device.Arch, call.Size)
	g.GemmCreate(&c.call, g.Stream)
	if hipc.CodeOf(g.Err()) == hipc.CodeNotSupported {
		_ = g.TakeErr()
		g.Skip(index, "the library has no such product for "+g.Device.Arch)
		return
	}
	if g.Err() == nil {
		g.Defer(func() { g.GemmDestroy(&c.call) })
		g.Note("gemm ran " + c.call.Library)
		g.runs = append(g.runs, c)
	}
}

// Submit queues the first case. The others follow in Check, so that the load can pause or end between them.
func (g *gemm) Submit() { g.queue(g.runs[0]) }

func (g *gemm) Check() {
	g.finish(g.runs[0])
	for _, c := range g.runs[1:] {
		if g.Err() != nil || !g.Pace() {
			return
		}
		g.queue(c)
		g.finish(c)
	}
}

// queue queues a case's products. Each has one new operand, A and B in turn, so none is like any other.
func (g *gemm) queue(c *run) {
	random := rand.New(rand.NewPCG(g.Key(g.Origin, uint64(c.index)), 0))
	bits := c.magnitudes[g.Iteration%uint64(len(c.magnitudes))]
	size := c.call.Size
	renew := func(matrix hipc.Ptr, f format, bits int) operand {
		o := operand{key: random.Uint32(), bits: bits, scale: c.scales[0] + random.IntN(c.scales[1]-c.scales[0]+1)}
		rowVectors := size * uint64(f.width) / 128
		g.Run(g.fill, blocksFor(patterns*rowVectors), matrix, size, uint64(o.key), uint64(bits),
			uint64(f.width), uint64(f.precision), uint64(f.bias+o.scale))
		return o
	}

	g.EventRecord(g.start, g.Stream)
	g.StartClock()
	g.Clear(g.records, 0)
	blockScale := 0
	if c.scaling != hipc.Unscaled {
		// With one factor for every block, it does not matter how each library lays the factors out.
		blockScale = random.IntN(9) - 4
		g.MemsetAsync(c.call.Scales, scaleByte(c.scaling, blockScale), size*size/16, g.Stream)
	}
	p := product{size: size, result: c.d, slack: c.allowedError}
	p.b = renew(c.call.B, c.b, bits[1])
	g.queued = g.queued[:0]
	for i := range c.products {
		if i%2 == 0 {
			p.a = renew(c.call.A, c.a, bits[0])
		} else {
			p.b = renew(c.call.B, c.b, bits[1])
		}
		p.scale = p.a.scale + p.b.scale + 2*blockScale
		// Each probe has a part of the result to itself, so no two meet.
		part := size * size / probes * uint64(c.d.width)
		for j := range p.probes {
			p.probes[j] = uint64(j)*part + random.Uint64N(part)
		}
		g.Gemm(&c.call, g.Stream)
		g.queueCheck(c, &p, g.records.Device+uint64(i)*recordBytes)
		g.queued = append(g.queued, p)
	}
	g.StopClock(c.work())
	g.EventRecord(g.end, g.Stream)
	g.Fetch(workload.Mirror{Device: g.records.Device, Host: g.records.Host, Bytes: uint64(c.products) * recordBytes})
}

func (g *gemm) queueCheck(c *run, p *product, record hipc.Ptr) {
	const referenceTile = 4
	width := uint64(c.d.width)
	g.Run(g.reference, hipc.Linear(patterns*patterns/(referenceTile*referenceTile), threads), g.table, p.size,
		uint64(p.a.key), uint64(p.a.bits), uint64(p.b.key), uint64(p.b.bits), uint64(p.slack),
		width, uint64(c.d.precision), uint64(c.d.bias+p.scale))
	g.Run(g.probe, hipc.Linear(1, probes), append([]uint64{record, c.call.D, width}, p.probes[:]...)...)
	columnVectors := p.size * width / 128
	g.Run(c.check, blocksFor(columnVectors*p.size/patterns), record, c.call.D, g.table, p.size,
		uint64(p.a.key), uint64(p.b.key), uint64(c.d.precision))
}

func blocksFor(allThreads uint64) hipc.Geometry {
	return hipc.Linear(uint32(workload.DivideUp(allThreads, threads)), threads)
}

// finish works out the probed elements while the device is busy, and then judges the case's products.
func (g *gemm) finish(c *run) {
	for i := range g.queued {
		p := &g.queued[i]
		for j, bit := range p.probes {
			p.expected[j] = p.expect(bit / uint64(c.d.width))
		}
	}
	if !g.Sync() {
		return
	}
	records := workload.ViewAs[record](g.records.View())
	for i := range g.queued {
		g.judge(c, &g.queued[i], &records[i])
	}
	work := c.work()
	g.Did(work.FLOP + work.Operations)
	g.AddToRate(&c.rate, work, g.EventElapsed(g.start, g.end))
}

func (c *run) work() workload.Work {
	size := c.call.Size
	operations := 2 * size * size * size * uint64(c.products)
	if c.d.precision == 0 {
		return workload.Work{Case: c.index, Operations: operations}
	}
	return workload.Work{Case: c.index, FLOP: operations}
}
