package gemm

import (
	"fmt"
	"slices"
	"unsafe"

	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// These are PROBES and MOST_LISTED in kernels/gemm.cpp.
const (
	probes     = 4
	mostListed = 12
)

// A record is what the check of one product leaves. It is Record in kernels/gemm.cpp.
type record struct {
	probed                 [probes]uint64
	list                   [mostListed]finding
	listed, wrong, checked uint64
}

// A finding is an element that the check refused, as it was read twice.
type finding struct{ index, word, again uint64 }

const recordBytes = uint64(unsafe.Sizeof(record{}))

// judge records the outcome of a product. It passes only if the host finds the probed elements right, and the check
// has compared every element and refused exactly the probes.
func (g *gemm) judge(c *run, p *product, r *record) {
	elements := p.size * p.size
	if r.checked != elements || r.wrong > elements || r.listed > r.wrong {
		g.Failed(c.index, g.brokenCheck(c, fmt.Sprintf("counts %d of %d elements", r.checked, elements)))
		return
	}
	width := uint64(p.result.width)
	var planted []finding
	for i, bit := range p.probes {
		if !p.passes(p.expected[i], r.probed[i]) {
			found := finding{index: bit / width, word: r.probed[i], again: r.probed[i]}
			g.Failed(c.index, g.wrongElement(c, p, found, min(max(r.wrong, probes)-probes+1, elements)))
			return
		}
		// The sign of a zero, or a last bit within the slack, can be flipped without making the element wrong.
		if word := r.probed[i] ^ 1<<(bit%width); !p.passes(p.expected[i], word) {
			planted = append(planted, finding{index: bit / width, word: word, again: word})
		}
	}
	listed := r.list[:min(r.listed, mostListed)]
	for _, found := range listed {
		isProbe := slices.ContainsFunc(planted, func(f finding) bool { return f.index == found.index })
		if !isProbe && found.index < elements {
			others := max(r.wrong, uint64(len(planted))+1) - uint64(len(planted))
			g.Failed(c.index, g.wrongElement(c, p, found, others))
			return
		}
	}
	missed := slices.ContainsFunc(planted, func(f finding) bool { return !slices.Contains(listed, f) })
	if missed || r.wrong != uint64(len(planted)) {
		detail := fmt.Sprintf("does not hold exactly the %d elements that were made wrong to test it", len(planted))
		g.Failed(c.index, g.brokenCheck(c, detail))
		return
	}
	g.Passed(c.index, elements*width/8)
}

func (c *run) output() *workload.Output {
	return &workload.Output{Case: c.index, Kernel: "the library's " + c.name + " product", Width: c.d.width / 8}
}

func (g *gemm) wrongElement(c *run, p *product, found finding, count uint64) report.Fault {
	expected := p.expect(found.index)
	f := g.Mismatch(c.output(), workload.Wrong{
		Element:  found.index,
		Count:    count,
		Of:       p.size * p.size,
		Expected: workload.Bits{Low: p.result.encode(expected.exact)},
		Got:      workload.Bits{Low: found.word},
		Again:    &workload.Bits{Low: found.again},
	})
	if p.passes(expected, found.word) {
		return g.brokenCheck(c, fmt.Sprintf("refuses element %d, which the host finds right", found.index))
	}
	f.Details = []string{fmt.Sprintf("Row %d of column %d is %g, expected %g. The product was made by %s.",
		found.index%p.size, found.index/p.size, p.result.decode(found.word), expected.exact, c.call.Library)}
	return f
}

func (g *gemm) brokenCheck(c *run, detail string) report.Fault {
	subject := "the check of " + c.output().Kernel
	return report.NewFault(report.KindMismatch, "no proof of "+subject,
		subject+" went wrong on the device, or its record was damaged: the record "+detail)
}
