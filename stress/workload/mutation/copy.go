package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"hipstress/hipc"
	"hipstress/kernels/mutate"
)

const pageBytes = 4096

var copyDamages = []mutate.Damage{
	mutate.Invert, mutate.StuckLow, mutate.StuckHigh, mutate.Stale, mutate.Neighbour, mutate.Page, mutate.Short,
	mutate.Skip,
}

// A copyFault damages copies in some directions. Whatever it does, it does in the same way to each copy that it
// strikes, so that a copy back can undo it.
type copyFault struct {
	kinds []hipc.CopyKind
	what  mutate.Damage
	// once strikes only the copy after so many others. Otherwise all are struck.
	once bool
	wait int
	// The damage is to the unit at this offset, which is rounded down to a whole unit. If period is not zero, it
	// repeats every so many bytes.
	offset, period int
	// unit is the size of what is stale, missing or swapped.
	unit int
	mask byte
}

// newCopyFault draws a fault for some of the copies that a sound run has made.
func newCopyFault(random *rand.Rand, copies []hipc.Call) copyFault {
	target := random.IntN(len(copies))
	f := copyFault{
		kinds:  []hipc.CopyKind{copies[target].Kind},
		what:   pick(random, copyDamages),
		once:   random.IntN(3) == 0,
		offset: random.IntN(int(copies[target].Bytes)),
		unit:   1,
		mask:   1 << random.IntN(8),
	}
	if !f.once && random.IntN(3) > 0 {
		f.kinds = nil
		for _, c := range copies {
			if !slices.Contains(f.kinds, c.Kind) {
				f.kinds = append(f.kinds, c.Kind)
			}
		}
	}
	for _, c := range copies[:target] {
		if c.Kind == copies[target].Kind {
			f.wait++
		}
	}
	//exhaustive:ignore // The others damage single bytes.
	switch f.what {
	case mutate.Page:
		f.unit = pageBytes
	case mutate.Neighbour, mutate.Stale, mutate.Short:
		f.unit = pick(random, []int{1, 4, 8, 16, 128})
	}
	f.offset -= f.offset % f.unit
	// A fault of the whole link strikes every unit, and one of a lane of it every sixteenth.
	f.period = pick(random, []int{0, 0, f.span(), 16 * f.span()})
	return f
}

// span is the length of what one strike touches.
func (f *copyFault) span() int {
	if f.what == mutate.Neighbour || f.what == mutate.Page {
		return 2 * f.unit
	}
	return f.unit
}

func (f *copyFault) strikes(c *hipc.Call) bool {
	if !slices.Contains(f.kinds, c.Kind) {
		return false
	}
	f.wait--
	return !f.once || f.wait == -1
}

// damage changes what a copy has written. Before is what the destination held.
func (f *copyFault) damage(data, before []byte) {
	switch {
	case f.what == mutate.Skip:
		copy(data, before)
	case f.what == mutate.Short:
		end := max(len(data)-f.unit, 0)
		copy(data[end:], before[end:])
	case f.period == 0:
		f.damageAt(data, before, f.offset)
	default:
		for at := f.offset % f.period; at < len(data); at += f.period {
			f.damageAt(data, before, at)
		}
	}
}

func (f *copyFault) damageAt(data, before []byte, at int) {
	if at+f.span() > len(data) {
		return
	}
	switch f.what {
	case mutate.Invert:
		data[at] ^= f.mask
	case mutate.StuckLow:
		data[at] &^= f.mask
	case mutate.StuckHigh:
		data[at] |= f.mask
	case mutate.Stale:
		copy(data[at:at+f.unit], before[at:])
	case mutate.Neighbour, mutate.Page:
		for i := at; i < at+f.unit; i++ {
			data[i], data[i+f.unit] = data[i+f.unit], data[i]
		}
	case mutate.Alias, mutate.Short, mutate.Skip:
		panic(fmt.Sprint("no part of a copy can be ", f.what))
	}
}

func (f *copyFault) String() string {
	when := "every copy"
	if f.once {
		when = fmt.Sprint("copy ", f.wait)
	}
	return fmt.Sprintf("%v in %s of %v, with unit %d, offset %d, period %d and mask %#x",
		f.what, when, f.kinds, f.unit, f.offset, f.period, f.mask)
}
