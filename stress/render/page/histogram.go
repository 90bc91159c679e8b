package page

import (
	"fmt"
	"math"
	"slices"

	"hipstress/stress/internal/display"
)

const histogramBins = 60

// Histogram shows how a figure is spread over devices.
type Histogram struct {
	Title, Caption string
	Bars           []Bar
	// Low and High label the ends of the axis.
	Low, High string
}

// Bar is one bin of a histogram.
type Bar struct {
	// Height runs from 0 to 100. A bin that holds a single device is still visible.
	Height int
	Label  string
	// Marked is set if the bin holds a value that was found at fault.
	Marked bool
}

// NewHistogram bins values, of which there is at least one. The marked ones are among them.
func NewHistogram(title, caption, unit string, values, marked []float64) Histogram {
	low := slices.Min(values)
	high := slices.Max(values)
	// Without a least width, a tight fleet would look as scattered as a bad one.
	margin := max((high-low)*0.02, math.Abs(high)*0.05-(high-low)/2, 1e-9)
	low = max(low-margin, min(low, 0)) // No rate is negative.
	high += margin
	width := (high - low) / histogramBins
	bin := func(v float64) int { return min(max(int((v-low)/width), 0), histogramBins-1) }

	counts := make([]int, histogramBins)
	for _, v := range values {
		counts[bin(v)]++
	}
	h := Histogram{Title: title, Caption: caption, Low: display.Quantity(low, unit), High: display.Quantity(high, unit)}
	for i, n := range counts {
		var bar Bar
		if n > 0 {
			from := low + float64(i)*width
			bar.Height = 4 + 96*n/slices.Max(counts)
			bar.Label = fmt.Sprintf("%s from %s to %s",
				display.Count(n), display.Quantity(from, unit), display.Quantity(from+width, unit))
		}
		h.Bars = append(h.Bars, bar)
	}
	for _, v := range marked {
		h.Bars[bin(v)].Marked = true
	}
	return h
}
