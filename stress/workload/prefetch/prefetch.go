// Package prefetch is the workload that runs each of a chip's prefetch instructions.
package prefetch

import (
	"strings"
	"unsafe"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/kernels/target"
	"hipstress/stress/workload"
)

// Workload describes prefetch.
var Workload = &workload.Workload{
	Name:    "prefetch",
	Summary: "Prefetch a table with each of the chip's prefetch instructions, and sum it",
	Cases:   caseNames(),
	Options: []workload.Option{
		workload.BoolOption("off", "run the same kernels without issuing the prefetch instruction"),
		workload.IntOption("blocks", "blocks in a launch", 16, 1, 4096),
		workload.FillOption(8),
	},
	Unit: "FLOP",
	Bench: workload.Bench{
		Batch:   true,
		Options: map[string]string{"fill": "0"},
		Variants: []workload.Variant{
			{Name: "on", Options: map[string]string{"off": "false"}},
			{Name: "off", Options: map[string]string{"off": "true"}},
		},
	},
	Launches: 2 * len(forms),
	Copies:   2,
	Need: func(s *workload.Setup, d *hipc.Device) workload.Need {
		// Each form has an input and an output of floats and of doubles, and the host keeps what it expects too.
		array := uint64(len(forms)) * ((4+8)*elementsOf(s) + tableSize)
		return workload.Need{DevicePerLane: 2*array + replicaBytes(s, d), HostPerLane: 3 * array}
	},
	Tiny:      map[string]string{"blocks": "1", "fill": "1"},
	Unchecked: []string{workload.ReplicasKernel},
	Open:      open,
}

const (
	tableSize    = 4096
	blockThreads = 256
	// mostBlockBytes is what a block of doubles writes.
	mostBlockBytes = 8 * blockThreads
)

func elementsOf(s *workload.Setup) uint64 { return uint64(s.Int("blocks")) * blockThreads }

// replicaBytes is the most that the launch which fills the chip writes.
func replicaBytes(s *workload.Setup, d *hipc.Device) uint64 {
	return mostBlockBytes * s.FillBlocks(d, mostBlockBytes)
}

var forms = [...]struct {
	name    string
	feature target.Feature
}{
	{"scalar", target.ScalarPrefetch}, {"buffer", target.BufferPrefetch},
	{"global-l1", target.VectorPrefetch}, {"global-l2", target.VectorPrefetch},
	{"flat-l1", target.VectorPrefetch}, {"flat-l2", target.VectorPrefetch},
}

func caseNames() []string {
	var names []string
	for _, form := range forms {
		names = append(names, form.name+"-float", form.name+"-double")
	}
	return names
}

// prefetchCase is one kernel, and where its data lies in the lane's buffers.
type prefetchCase struct {
	kernel          *hipc.Kernel
	width, elements uint64
	in, table, out  uint64
	// generate fills a case's inputs, and the sums that they should give.
	generate func(key uint64, in, table, sums []byte)
}

type prefetch struct {
	*workload.Lane
	cases []prefetchCase
	// The host's sides of in and out lie in the loan, and so does want.
	in, out workload.Mirror
	want    []byte
	loan    *workload.Loan
	enabled uint64
	// replicas is nil if no launch fills the chip.
	replicas *workload.Replicas
}

func open(l *workload.Lane) workload.Runner {
	p := &prefetch{Lane: l, enabled: 1}
	var in, out uint64
	for i, name := range l.Workload.Cases {
		c := prefetchCase{width: 4, generate: generate[float32, uint32]}
		if i%2 == 1 {
			c = prefetchCase{width: 8, generate: generate[float64, uint64]}
		}
		c.kernel = l.Load("prefetch", "prefetch_"+strings.ReplaceAll(name, "-", "_"))
		c.elements = elementsOf(l.Setup)
		c.in = in
		c.table = in + c.width*c.elements
		c.out = out
		in = c.table + tableSize
		out += c.width * c.elements
		p.cases = append(p.cases, c)
		if l.Bool("off") {
			p.enabled = 0
			l.Portable(i, "prefetching is switched off")
		} else if form := forms[i/2]; !l.Emulated() && !l.Target.Has(form.feature) {
			l.Portable(i, string(l.Target)+" has no such prefetch instruction")
		}
	}
	p.in = workload.Mirror{Device: l.PackedBuffer(in), Bytes: in}
	p.out = workload.Mirror{Device: l.PackedBuffer(out), Bytes: out}
	p.loan = l.NewLoan(in + 2*out)
	p.replicas = l.NewReplicas(replicaBytes(l.Setup, &l.Device))
	return p
}

// generate uses positive whole numbers that fill the mantissa without overflowing it. Every sum is then exact, so the
// host needs one pass over the table where the device makes one for each element. Word has the size of T.
func generate[T float32 | float64, Word uint32 | uint64](key uint64, inBytes, tableBytes, sumBytes []byte) {
	half := uint64(1) << 23
	if unsafe.Sizeof(T(0)) == 8 {
		half = 1 << 52
	}
	table := workload.ViewAs[T](tableBytes)
	tableWords := workload.ViewAs[Word](tableBytes)
	var total T
	var weighted uint64
	for i := range table {
		table[i] = T(1 + int64(workload.Mix64(key-1-uint64(i))&(half/uint64(len(table))-1)))
		total += table[i]
		weighted += uint64(folded(uint64(tableWords[i]))) * uint64(2*i+1)
	}
	in := workload.ViewAs[T](inBytes)
	sums := workload.ViewAs[T](sumBytes)
	sumWords := workload.ViewAs[Word](sumBytes)
	for i := range in {
		in[i] = T(int64(workload.Mix64(key+uint64(i)) & (half - 1)))
		sums[i] = in[i] + total
		// The kernel tags each sum with its place, and with the order in which it read the table.
		sumWords[i] ^= Word(kernels.Mix(folded(weighted) + uint32(i)))
	}
}

func folded(bits uint64) uint32 { return uint32(bits ^ bits>>32) }

func (p *prefetch) Submit() {
	p.in.Host = p.loan.Take()
	if p.Err() != nil {
		return
	}
	p.out.Host = p.in.Host + p.in.Bytes
	p.want = hipc.View[byte](p.out.Host+p.out.Bytes, p.out.Bytes)

	in := p.in.View()
	for i, c := range p.cases {
		c.generate(p.Key(p.Origin, uint64(i)), in[c.in:c.table], in[c.table:][:tableSize], c.sums(p.want))
	}
	p.Send(p.in)
	p.Clear(p.out, workload.Poison)
	for i, c := range p.cases {
		p.StartClock()
		p.launch(&c, p.out.Device+c.out, c.elements/blockThreads)
		// Bytes are those read, as AMD's prefetch tests count them.
		p.StopClock(workload.Work{
			Case:     i,
			Ceiling:  workload.QueuedCeiling,
			Bytes:    c.width*c.elements + tableSize,
			FLOP:     c.additions(),
			Launches: 1,
		})
	}
	p.Fetch(p.out)
	if p.replicas != nil {
		c := &p.cases[p.fillingCase()]
		blocks := p.FillBlocks(&p.Device, mostBlockBytes)
		p.launch(c, p.replicas.Device, blocks)
		p.replicas.QueueCheck(blocks*blockThreads*c.width, p.out.Device+c.out, c.elements*c.width)
	}
}

// fillingCase is the case whose turn it is to fill the chip.
func (p *prefetch) fillingCase() int { return (p.Index + int(p.Iteration)) % len(p.cases) }

func (p *prefetch) launch(c *prefetchCase, out hipc.Ptr, blocks uint64) {
	p.Run(c.kernel, hipc.Linear(uint32(blocks), blockThreads),
		out, p.in.Device+c.in, p.in.Device+c.table, p.enabled, c.elements/blockThreads)
}

func (c *prefetchCase) additions() uint64 { return c.elements * tableSize / c.width }

func (c *prefetchCase) sums(all []byte) []byte { return all[c.out:][:c.width*c.elements] }

func (p *prefetch) Check() {
	if !p.SyncAsleep() {
		return
	}
	defer p.loan.Return()
	for i, c := range p.cases {
		out := workload.Output{Case: i, Kernel: c.kernel.Name, Width: int(c.width), Device: p.out.Device + c.out}
		out.Input = &p.in
		out.Value = func(o workload.Origin, element uint64) workload.Bits {
			// The first elements are enough, as each depends only on its own index.
			sums := make([]byte, c.width*(element+1))
			c.generate(p.Key(o, uint64(i)), make([]byte, len(sums)), make([]byte, tableSize), sums)
			return workload.BitsOf(sums[c.width*element:])
		}
		right := p.Compare(&out, c.sums(p.out.View()), c.sums(p.want))
		p.Did(c.additions())
		if right && p.replicas != nil && i == p.fillingCase() {
			p.replicas.Verify(i, c.kernel.Name, c.sums(p.want))
			p.Did(p.FillBlocks(&p.Device, mostBlockBytes) * blockThreads * tableSize / c.width)
		}
	}
}
