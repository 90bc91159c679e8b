package vectorops

import (
	"hipstress/hipc"
	"hipstress/stress/workload"
)

// Resident inputs are a little longer than the vectors, and each iteration starts further into them, so
// that every element's results still change from one iteration to the next.
const (
	// residentStep keeps every start on a 256-byte boundary.
	residentStep, residentSteps = 64, 256
	residentSlack               = residentStep * (residentSteps - 1)
)

// residentLength is the number of elements in an input whose chunks each have their slack.
func residentLength(elements uint64) uint64 {
	return elements + workload.DivideUp(elements, vectorChunk)*residentSlack
}

// makeResident allocates vectors that last. The quotient gets one of its own, so that b is never overwritten.
func (v *vectorOps) makeResident() {
	input := 4 * residentLength(v.Elements)
	output := 4 * v.Elements
	v.vectors = [...]hipc.Ptr{
		vectorA: v.DeviceBuffer(output),
		vectorB: v.DeviceBuffer(input),
		vectorC: v.DeviceBuffer(input),
	}
	v.quotient = v.DeviceBuffer(output)
	v.MemsetAsync(v.quotient, workload.Poison, output, v.Stream)
}

func (v *vectorOps) resident() bool { return v.quotient != 0 }

// copies reports whether this iteration uploads and downloads.
func (v *vectorOps) copies() bool { return v.Iteration == 0 || !v.resident() }

// residentParts makes room for the slack in a chunk's place. The chunks of all lanes take the shared data's
// windows in turn. Outputs stay where they are, so what the last iteration left there is wrong for this one.
func (v *vectorOps) residentParts(p vectorPart, chunk uint64) (stored, used vectorPart) {
	const room = residentStep * residentSteps
	const rooms = vectorWindows * windowStep / room
	start := func(o workload.Origin) uint64 {
		turn := uint64(o.Index)*v.chunks + chunk
		return turn%rooms*room + turn/rooms*windowStep%residentStep
	}
	slide := func(o workload.Origin) uint64 { return o.Iteration % residentSteps * residentStep }
	p.at[vectorB] += 4 * chunk * residentSlack
	p.at[vectorC] += 4 * chunk * residentSlack
	p.quotient = v.quotient + 4*p.first

	stored = p
	used = p
	stored.n = p.n + residentSlack
	stored.window = start
	used.at[vectorB] += 4 * slide(v.Origin)
	used.at[vectorC] += 4 * slide(v.Origin)
	used.window = func(o workload.Origin) uint64 { return start(o) + slide(o) }
	return stored, used
}

// checkResident checks an iteration that made no copies.
func (v *vectorOps) checkResident() {
	if !v.Sync() {
		return
	}
	for chunk := range v.chunks {
		_, p := v.parts(chunk)
		v.verifySteps(&p, vectorUploads, len(vectorSteps))
	}
}
