package memory

import (
	"fmt"
	"math/bits"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/pattern"
)

// findings is what a sweep has checked so far.
type findings struct {
	bytes  uint64
	damage pattern.Damage
}

// checkTallies takes in a batch's outcome, and reports whether every launch proved that it ran in full.
func (m *memory) checkTallies(s sweep, batch []chunk, found *findings) bool {
	proved := true
	for i, t := range hipc.View[tally](m.tallies.Host, uint64(len(batch))) {
		var log *pattern.Log
		if t.wrong > 0 {
			at := workload.Mirror{Device: m.logs.Device + uint64(i)*logBytes, Host: m.logs.Host, Bytes: logBytes}
			m.Fetch(at)
			if !m.Sync() {
				return false
			}
			log = &hipc.View[pattern.Log](at.Host, 1)[0]
		}
		if !m.checkProof(s, batch[i], t, log) {
			proved = false
			continue
		}
		if s.before != nil {
			found.bytes += batch[i].bytes
		}
		if log != nil {
			found.damage.Add(t.wrong, log)
			m.damage.Add(t.wrong, log)
		}
	}
	return proved
}

// checkProof reports whether a launch's tally can be believed, and records a fault if not. The log is nil unless the
// tally counts wrong words.
func (m *memory) checkProof(s sweep, c chunk, t tally, log *pattern.Log) bool {
	words := c.bytes / 8
	kernel := m.kernelOf(s).Name
	var decoys workload.Finds
	if s.before != nil {
		decoys = m.decoys(s, c).Finds()
	}
	switch {
	case t.swept() != words || log != nil && (s.before == nil || !log.Explains(t.wrong) || t.wrong > words):
		m.Failed(s.holds().index, m.BrokenCheck(kernel, t.swept(), words))
	case log == nil && t.finds != decoys:
		m.Failed(s.holds().index, m.BlindCheck("memory", t.finds, decoys))
	default:
		return true
	}
	return false
}

func (m *memory) checkSample(s sweep, sample workload.Mirror) {
	holds := s.holds()
	w := workload.Wrong{Of: sample.Bytes / 8}
	for i, got := range hipc.View[uint64](sample.Host, w.Of) {
		if want := holds.At(sample.Device + 8*uint64(i)); got != want {
			w.Add(uint64(i), workload.Bits{Low: want}, workload.Bits{Low: got})
		}
	}
	if w.Count == 0 {
		return
	}
	address := sample.Device + 8*w.Element
	w.Again = m.ReadAgain(address, 8)
	f := m.wordFault(m.kernelOf(s).Name, address, w)
	f.Title = "wrong data in the host's sample of memory"
	m.Failed(holds.index, f)
}

// wordFault describes a wrong word by its address. Its element counts words from the start of the tested memory.
func (m *memory) wordFault(kernel string, address hipc.Ptr, w workload.Wrong) report.Fault {
	offset, _ := m.offset(address)
	w.Element = offset / 8
	f := m.Mismatch(&workload.Output{Kernel: kernel, Width: 8}, w)
	f.Message = fmt.Sprintf("address %#x (offset %#x) holds %s, expected %s (xor %s); %s of %s wrong; %s", address,
		offset, f.Mismatch.Got, f.Mismatch.Expected, f.Mismatch.XOR, display.Count(w.Count),
		display.Plural(w.Of, "word"), f.Mismatch.Looks)
	return f
}

// offset returns an address's place in the tested memory, if it has one.
func (m *memory) offset(address hipc.Ptr) (uint64, bool) {
	i := slices.IndexFunc(m.chunks, func(c chunk) bool { return address-c.start < c.bytes })
	if i < 0 {
		return 0, false
	}
	return m.chunks[i].offset + address - m.chunks[i].start, true
}

// record gives the outcome of a sweep, or of as much of it as ran.
func (m *memory) record(s sweep, found *findings) {
	d := &found.damage
	if d.Wrong == 0 {
		if found.bytes > 0 {
			m.Passed(s.before.index, found.bytes)
		}
		return
	}
	m.badSweeps++
	word := d.Words[0]
	writer := m.checkWrite
	if s.older == nil {
		writer = m.write
	}
	f := m.wordFault(writer.Name, word.Address, workload.Wrong{
		Count:    d.Wrong,
		Of:       found.bytes / 8,
		Expected: workload.Bits{Low: word.Expected},
		Got:      workload.Bits{Low: word.Got},
		Again:    &workload.Bits{Low: word.Again},
	})
	f.Title = "wrong data in memory"
	m.diagnose(&f, s, word)
	if d.Wrong > 1 {
		f.Details = describeDamage(d)
	}
	m.Failed(s.before.index, f)
}

// diagnose gives a fault a more exact title and cause, if the wrong word shows one.
func (m *memory) diagnose(f *report.Fault, s sweep, word pattern.Word) {
	owner, aliased := s.before.Owner(word.Got, word.Address)
	_, ownerTested := m.offset(owner)
	severalBits := bits.OnesCount64(word.Got^word.Expected) > 1
	want := s.before.At(word.Address)
	switch {
	case aliased && ownerTested:
		f.Title = "aliased addresses in memory"
		workload.SetLooks(f, fmt.Sprintf("aliased: the data of address %#x, which differs in address bits %#x",
			owner, owner^word.Address))
	case s.older != nil && word.Got == s.older.At(word.Address) && severalBits:
		f.Title = "dropped write in memory"
		workload.SetLooks(f, "stale: the pattern before this one, so the write was dropped")
	case want != word.Expected:
		f.Title = "wrong reference in the check of memory"
		workload.SetLooks(f, fmt.Sprintf("the device miscalculated what to expect, which is %#016x", want))
	}
}

func describeDamage(d *pattern.Damage) []string {
	lines := d.Lines()
	for _, w := range d.Words {
		lines = append(lines,
			fmt.Sprintf("%#x: expected %016x, read %016x, then %016x", w.Address, w.Expected, w.Got, w.Again))
	}
	return lines
}

// summarise maps the damage of the whole phase, since repeats of a fault keep only the first one's details.
func (m *memory) summarise() {
	if m.badSweeps < 2 {
		return
	}
	f := report.NewFault(report.KindMismatch, "memory was wrong in several sweeps",
		fmt.Sprintf("%s wrong in %s", display.Plural(m.damage.Wrong, "word"), display.Plural(m.badSweeps, "sweep")))
	f.Details = describeDamage(&m.damage)
	m.Fault(m.Place(f))
}
