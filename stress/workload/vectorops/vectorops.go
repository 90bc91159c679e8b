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
	for step := range stepCount {
		v.load(step)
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

// load finds a step's kernels.
func (v *vectorOps) load(step int) {
	if step >= vectorUploads {
		v.stages[step] = v.Load("vector_ops", vectorSteps[step].name)
	}
	v.checks[step] = v.Load("vector_ops", vectorSteps[step].check)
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
	for step := vectorUploads; step < stepCount; step++ {
		v.StartClock()
		out := v.queueStage(p, step)
		v.StopClock(workload.Work{Case: vectorSteps[step].caseIndex, Ceiling: workload.CopyCeiling, Bytes: 3 * 4 * p.n})
		v.queueCheck(p, step, out)
	}
}

// queueStage returns where the results go.
func (v *vectorOps) queueStage(p *vectorPart, step int) hipc.Ptr {
	stage := &vectorSteps[step]
	out := p.at[stage.out]
	if step == division {
		out = p.quotient
	}
	v.Run(v.stages[step], vectorGeometry(p.n), out, p.at[stage.x], p.at[stage.y], p.n)
	return out
}

// repeatStage queues a stage once more, after restoring the inputs that the stages have overwritten.
func (v *vectorOps) repeatStage(p *vectorPart, step int) hipc.Ptr {
	v.Upload(p.at[vectorB], v.data.b+4*p.window(v.Origin), 4*p.n)
	if step == division {
		v.queueStage(p, multiplication)
	}
	return v.queueStage(p, step)
}

// checkOf returns the check of n results that has that record. The host has a digest of every result.
func (v *vectorOps) checkOf(record, n uint64) workload.Check {
	return workload.NewCheck(n, v.Key(v.Origin, record)).WithDigest(1)
}

func (v *vectorOps) queueCheck(p *vectorPart, step int, data hipc.Ptr) {
	record := p.record + uint64(step)
	v.LaunchCheck(v.checks[step], v.Stream, v.records.Device+record*workload.CheckRecordBytes, data,
		v.checkOf(record, p.n), v.data.position(p.window(v.Origin)))
}

func (v *vectorOps) download(to hipc.Ptr, chunk uint64) {
	_, p := v.parts(chunk)
	v.StartClock()
	v.Download(to, p.at[vectorA], 4*p.n)
	v.StopClock(workload.Work{Case: vectorDownloadCase, Ceiling: workload.DownloadCeiling, Bytes: 4 * p.n})
}
