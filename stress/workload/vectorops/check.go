package vectorops

import (
	"math"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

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
			v.download(landing, chunk)
		}
		if !v.SyncAsleep() {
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
	digests := v.data.digestsOf(p.window(v.Origin), p.n)
	for i := from; i < to; i++ {
		step := &vectorSteps[i]
		out := workload.Output{
			Case: step.caseIndex, Kernel: step.name, Width: 4, First: p.first,
			Value: v.elementIn(p, step.value), Before: v.elementIn(p, step.before),
		}
		if i >= vectorUploads {
			v.Did(3 * 4 * p.n)
			out.Repeat = func() hipc.Ptr { return v.repeatStage(p, i) }
		}
		if !v.Verify(&out, &records[i], v.checkOf(p.record+uint64(i), p.n), digests[i]) && step.feeds {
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
		position := uint32(v.data.position(p.window(o) + element - p.first))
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
