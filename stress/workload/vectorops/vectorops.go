// Package vectorops holds the workloads that do arithmetic on vectors: vector-ops, churn and reference.
package vectorops

import (
	"math"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

// Workload describes vector-ops.
var Workload = &workload.Workload{
	Name:    "vector-ops",
	Summary: "Upload two vectors; add, subtract, multiply and divide them; download the product",
	Cases:   []string{"upload", "add", "subtract", "multiply", "divide", "download"},
	Options: []workload.Option{
		workload.BoolOption("resident",
			"copy only in the first iteration, and repeat the stages on data that stays on the device"),
	},
	Unit:      "B",
	Bench:     workload.Bench{Batch: true, Elements: vectorChunk},
	Launches:  4,
	Copies:    4,
	Unchecked: checkKernels(),
	Need: func(s *workload.Setup, _ *hipc.Device) workload.Need {
		landings, bytes := landingShape(s)
		elements := 3 * s.Elements
		if s.Bool("resident") {
			elements = 2*s.Elements + 2*residentLength(s.Elements)
		}
		return workload.Need{
			DevicePerLane: 4 * elements,
			HostPerThread: landings * bytes,
			HostShared:    3 * vectorDataBytes(s.Elements),
		}
	},
	Prepare: prepareVectorData,
	Open:    openVectorOps,
}

// The three vectors.
const (
	vectorA = iota
	vectorB
	vectorC
)

// vectorStep is an upload or a stage, with the check that follows it.
type vectorStep struct {
	name, check string
	caseIndex   int
	// out is the vector that it writes. A stage reads x and y.
	out, x, y int
	// value gives its result from the inputs, and before what that replaces, if not poison.
	value, before func(b, c float32) float32
	// feeds is set if later results are bound to be wrong when this one is.
	feeds bool
}

const vectorUploads, vectorDownloadCase = 2, 5

var vectorSteps = [...]vectorStep{
	{name: "the upload of b", check: "check_upload_b", out: vectorB, value: inputB, feeds: true},
	{name: "the upload of c", check: "check_upload_c", out: vectorC, value: inputC, feeds: true},
	{"addition_kernel", "check_addition", 1, vectorA, vectorB, vectorC, vectorAdd, nil, false},
	{"subtract_kernel", "check_subtract", 2, vectorA, vectorB, vectorC, vectorSubtract, vectorAdd, false},
	{"multiply_kernel", "check_multiply", 3, vectorA, vectorB, vectorC, vectorMultiply, vectorSubtract, true},
	{"divide_kernel", "check_divide", 4, vectorB, vectorA, vectorC, vectorQuotient, inputB, false},
}

func checkKernels() (names []string) {
	for _, step := range vectorSteps {
		names = append(names, step.check)
	}
	return names
}

func inputB(b, _ float32) float32         { return b }
func inputC(_, c float32) float32         { return c }
func vectorQuotient(b, c float32) float32 { return vectorDivide(vectorMultiply(b, c), c) }

// vectorGeometry is the launch that a stage needs for n elements.
func vectorGeometry(n uint64) hipc.Geometry {
	const threads, perThread = 256, 4
	return hipc.Linear(uint32(workload.DivideUp(n, threads*perThread)), threads)
}

type vectorOps struct {
	*workload.Lane
	data           *vectorData
	chunks         uint64
	stages, checks [len(vectorSteps)]*hipc.Kernel
	// records has a CheckRecord for each step of each chunk.
	records  workload.Mirror
	landings *landings
	// landing is where the download that is still to be checked goes, or 0 if there is none.
	landing hipc.Ptr
	vectors [3]hipc.Ptr
	// quotient is a fourth vector, which only resident ones have.
	quotient hipc.Ptr
}

func openVectorOps(l *workload.Lane) workload.Runner {
	v := &vectorOps{Lane: l, chunks: workload.DivideUp(l.Elements, vectorChunk)}
	v.data, _ = l.Shared.(*vectorData)
	for i, step := range vectorSteps {
		if i >= vectorUploads {
			v.stages[i] = l.Load("vector_ops", step.name)
		}
		v.checks[i] = l.Load("vector_ops", step.check)
	}
	v.records = l.NewMirror(v.chunks * uint64(len(vectorSteps)) * workload.CheckRecordBytes)
	v.landings = v.data.attach(l)
	if l.Bool("resident") {
		v.makeResident()
		return v
	}
	if l.Device.NoPools != "" {
		l.Note("vector-ops allocates outside stream order: " + l.Device.NoPools)
	} else if l.StreamIndex == 0 {
		// By default a pool returns its memory at every synchronisation, and maps it anew each iteration.
		l.PoolThreshold(0, math.MaxUint64)
		l.Defer(func() { l.PoolThreshold(0, 0) })
	}
	l.Defer(v.free)
	return v
}

func (v *vectorOps) allocate() {
	for i := range v.vectors {
		if v.Device.NoPools == "" {
			v.vectors[i] = v.MallocAsync(4*v.Elements, v.Stream)
		} else {
			v.vectors[i] = v.Malloc(4 * v.Elements)
		}
	}
}

func (v *vectorOps) free() {
	for i, p := range v.vectors {
		if p != 0 && v.Device.NoPools == "" {
			v.FreeAsync(p, v.Stream)
		} else if p != 0 {
			v.Free(p)
		}
		v.vectors[i] = 0
	}
}

// window returns where, in the shared data, a chunk's inputs start. Stepping by an odd number each
// iteration takes a lane through every window before it repeats one.
func (v *vectorOps) window(o workload.Origin, chunk uint64) uint64 {
	return (o.Iteration*(uint64(v.Lanes)*v.chunks|1) + uint64(o.Index)*v.chunks + chunk) % vectorWindows * windowStep
}

// span returns a chunk's first element and its length.
func (v *vectorOps) span(chunk uint64) (first, n uint64) {
	return chunk * vectorChunk, min(vectorChunk, v.Elements-chunk*vectorChunk)
}

// vectorPart is the stretch of the vectors that one round of steps works on.
type vectorPart struct {
	// first is the index of its first element in the whole vectors, and at where it lies in each.
	first, n uint64
	at       [3]hipc.Ptr
	// quotient is where the last stage writes.
	quotient hipc.Ptr
	// window gives where its inputs start in the shared data.
	window func(workload.Origin) uint64
	// record is the index of its first step's CheckRecord.
	record uint64
}

// parts returns all of a chunk that is on the device, and the part of that which this iteration uses.
func (v *vectorOps) parts(chunk uint64) (stored, used vectorPart) {
	p := vectorPart{
		record: chunk * uint64(len(vectorSteps)),
		window: func(o workload.Origin) uint64 { return v.window(o, chunk) },
	}
	p.first, p.n = v.span(chunk)
	for i, vector := range v.vectors {
		p.at[i] = vector + 4*p.first
	}
	if v.resident() {
		return v.residentParts(p, chunk)
	}
	p.quotient = p.at[vectorB]
	return p, p
}

func (v *vectorOps) Submit() {
	var landing hipc.Ptr
	if v.copies() {
		landing = v.landings.take(v)
	}
	if !v.resident() {
		v.allocate()
	}
	v.Clear(v.records, 0)
	for chunk := range v.chunks {
		if chunk%4 == 3 && !v.Sync() { // A long vector has to show progress.
			return
		}
		stored, used := v.parts(chunk)
		if v.copies() {
			v.MemsetAsync(used.at[vectorA], workload.Poison, 4*used.n, v.Stream)
			v.queueUploads(&stored)
		}
		v.queueStages(&used)
	}
	v.Fetch(v.records)
	if !v.copies() {
		return
	}
	v.download(landing, 0)
	if v.Err() == nil {
		v.landing = landing
	}
}

// queueUploads poisons a part's inputs, uploads them and checks them.
func (v *vectorOps) queueUploads(p *vectorPart) {
	for _, at := range p.at[vectorB:] {
		v.MemsetAsync(at, workload.Poison, 4*p.n, v.Stream)
	}
	window := p.window(v.Origin)
	v.StartClock()
	v.Upload(p.at[vectorB], v.data.b+4*window, 4*p.n)
	v.Upload(p.at[vectorC], v.data.c+4*window, 4*p.n)
	v.StopClock(workload.Work{Ceiling: workload.UploadCeiling, Bytes: 2 * 4 * p.n})
	for i, step := range vectorSteps[:vectorUploads] {
		v.queueCheck(p, i, p.at[step.out])
	}
}

func (v *vectorOps) queueStages(p *vectorPart) {
	for i := vectorUploads; i < len(vectorSteps); i++ {
		step := &vectorSteps[i]
		out := p.at[step.out]
		if step.out == vectorB {
			out = p.quotient
		}
		v.StartClock()
		v.Run(v.stages[i], vectorGeometry(p.n), out, p.at[step.x], p.at[step.y], p.n)
		v.StopClock(workload.Work{Case: step.caseIndex, Ceiling: workload.CopyCeiling, Bytes: 3 * 4 * p.n})
		v.queueCheck(p, i, out)
	}
}

func (v *vectorOps) queueCheck(p *vectorPart, step int, data hipc.Ptr) {
	record := v.records.Device + (p.record+uint64(step))*workload.CheckRecordBytes
	v.Run(v.checks[step], workload.CheckGeometry(p.n), record, data, p.n,
		uint64(v.data.base+uint32(p.window(v.Origin))))
}

func (v *vectorOps) download(to hipc.Ptr, chunk uint64) {
	_, p := v.parts(chunk)
	v.StartClock()
	v.Download(to, p.at[vectorA], 4*p.n)
	v.StopClock(workload.Work{Case: vectorDownloadCase, Ceiling: workload.DownloadCeiling, Bytes: 4 * p.n})
}

// Check comes early, and then does nothing in its own turn, if another lane needs the landing.
func (v *vectorOps) Check() {
	if !v.copies() {
		v.checkResident()
		return
	}
	landing := v.landing
	v.landing = 0
	if landing == 0 {
		return
	}
	for chunk := range v.chunks {
		stored, p := v.parts(chunk)
		got := hipc.View[byte](landing, 4*p.n)
		if chunk > 0 {
			workload.FillPoison(got)
			v.download(landing, chunk)
		}
		if !v.Sync() {
			return
		}
		if v.verifySteps(&stored, 0, vectorUploads) && v.verifySteps(&p, vectorUploads, len(vectorSteps)) {
			out := workload.Output{
				Case: vectorDownloadCase, Kernel: "the download of a", Width: 4, First: p.first,
				Device: p.at[vectorA], Value: v.elementIn(&p, vectorMultiply),
			}
			v.Compare(&out, got, hipc.View[byte](v.data.product+4*p.window(v.Origin), 4*p.n))
		}
	}
	if !v.resident() {
		v.free()
	}
}

// verifySteps judges steps [from, to). It stops at a wrong result that spoils the later ones, and reports
// whether it got to the end.
func (v *vectorOps) verifySteps(p *vectorPart, from, to int) bool {
	records := workload.ViewAs[workload.CheckRecord](v.records.View())[p.record:]
	for i := from; i < to; i++ {
		step := &vectorSteps[i]
		out := workload.Output{
			Case: step.caseIndex, Kernel: step.name, Width: 4, First: p.first,
			Value: v.elementIn(p, step.value), Before: v.elementIn(p, step.before),
		}
		if i >= vectorUploads {
			v.Did(3 * 4 * p.n)
		}
		if !v.Verify(&out, &records[i], p.n, v.data.base+uint32(p.window(v.Origin))) && step.feeds {
			return false
		}
	}
	return true
}

// elementIn gives the elements of a formula's result in one part.
func (v *vectorOps) elementIn(
	p *vectorPart,
	formula func(b, c float32) float32,
) func(workload.Origin, uint64) workload.Bits {
	if formula == nil {
		return nil
	}
	return func(o workload.Origin, element uint64) workload.Bits {
		position := v.data.base + uint32(p.window(o)+element-p.first)
		return workload.Bits{Low: uint64(math.Float32bits(formula(vectorInputs(position))))}
	}
}

// elementOf does the same over all the chunks.
func (v *vectorOps) elementOf(formula func(b, c float32) float32) func(workload.Origin, uint64) workload.Bits {
	return func(o workload.Origin, element uint64) workload.Bits {
		_, p := v.parts(element / vectorChunk)
		return v.elementIn(&p, formula)(o, element)
	}
}
