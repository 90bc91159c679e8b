package pattern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
)

// Word is a word that was wrong. Again is what a second read gave, before the word was overwritten.
type Word struct{ Address, Expected, Got, Again uint64 }

// Log is what one launch found wrong. It is Log in kernels/memory.cpp.
type Log struct {
	Detailed uint64
	Words    [16]Word
	Bits     [64]uint64
	Regions  [64]struct{ NotFirst, Last uint64 }
}

// Explains reports whether the log fits a launch that counted so many wrong words.
func (l *Log) Explains(wrong uint64) bool { return l.Detailed > 0 && l.Detailed <= wrong }

// logDetail is how many of a launch's wrong words go into its histogram.
const logDetail = 1 << 16

// Range runs from one wrong word to another, both included. Words between them may be right.
type Range struct{ First, Last uint64 }

// Limits on what a [Damage] keeps, and on what it shows.
const (
	mostWords   = 8
	mostRanges  = 1024
	shownRanges = 8
)

// Damage sums up wrong words in bounded space.
type Damage struct {
	Wrong uint64
	// Words are some of the wrong words, by address.
	Words []Word
	// Bits counts how often each bit was wrong, in Counted of the wrong words.
	Bits    [64]uint64
	Counted uint64
	// Ranges hold every wrong word, by address.
	Ranges []Range
}

// Add takes in a launch's findings.
func (d *Damage) Add(wrong uint64, log *Log) {
	d.Wrong += wrong
	d.Counted += min(log.Detailed, logDetail)
	for bit, n := range &log.Bits {
		d.Bits[bit] += n
	}
	d.Words = append(d.Words, log.Words[:min(log.Detailed, uint64(len(log.Words)))]...)
	slices.SortStableFunc(d.Words, func(a, b Word) int { return cmp.Compare(a.Address, b.Address) })
	d.Words = d.Words[:min(len(d.Words), mostWords)]

	for _, r := range &log.Regions {
		if r.NotFirst != 0 {
			d.Ranges = append(d.Ranges, Range{^r.NotFirst, r.Last})
		}
	}
	slices.SortFunc(d.Ranges, func(a, b Range) int { return cmp.Compare(a.First, b.First) })
	d.Ranges = coarsen(d.Ranges, mostRanges)
}

// coarsen joins sorted ranges that lie within a page of each other, and then across ever wider gaps until
// few enough are left.
func coarsen(ranges []Range, most int) []Range {
	for gap := uint64(4096); len(ranges) > 1; gap *= 2 {
		joined := ranges[:1]
		for _, r := range ranges[1:] {
			if last := &joined[len(joined)-1]; r.First <= last.Last || r.First-last.Last <= gap {
				last.Last = max(last.Last, r.Last)
			} else {
				joined = append(joined, r)
			}
		}
		ranges = joined
		if len(ranges) <= most {
			break
		}
	}
	return ranges
}

// Lines describes the spread of the damage: which bits, and where.
func (d *Damage) Lines() []string {
	var counts, spans []string
	for first := 0; first < len(d.Bits); first++ {
		n := d.Bits[first]
		last := first
		for last+1 < len(d.Bits) && d.Bits[last+1] == n {
			last++
		}
		if n > 0 && first == last {
			counts = append(counts, fmt.Sprintf("%d:%d", first, n))
		} else if n > 0 {
			counts = append(counts, fmt.Sprintf("%d-%d:%d", first, last, n))
		}
		first = last
	}
	for _, r := range coarsen(slices.Clone(d.Ranges), shownRanges) {
		if r.First == r.Last {
			spans = append(spans, fmt.Sprintf("%#x", r.First))
		} else {
			spans = append(spans, fmt.Sprintf("%#x-%#x (%s)", r.First, r.Last+7, display.Bytes(r.Last+8-r.First)))
		}
	}
	return []string{
		fmt.Sprintf("wrong bits in %s, as bit:count: %s", display.Plural(d.Counted, "word"), strings.Join(counts, " ")),
		"address ranges: " + strings.Join(spans, ", "),
	}
}
