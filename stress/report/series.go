package report

import (
	"math"
	"strconv"
)

// Names of the series that progress lines and comparisons look for. A series whose unit ends in
// "/s" is throughput.
const (
	// SeriesTemperature is the temperature that the device's limit applies to, in "C".
	SeriesTemperature = "temperature"
	// SeriesPower is the power drawn, in "W".
	SeriesPower = "power"
)

// MaxPoints bounds the points in a series, however long the run.
const MaxPoints = 1024

// Series is a reading over time.
type Series struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
	// Samples counts the readings taken. Min, Mean, Max and Last cover them all, also those thinned out.
	Samples uint64  `json:"samples"`
	Min     float64 `json:"min"`
	Mean    float64 `json:"mean"`
	Max     float64 `json:"max"`
	Last    float64 `json:"last"`
	// Seconds holds the time of each value since the run began. A long series keeps the lowest and
	// the highest value of each stretch of time.
	Seconds []float64 `json:"seconds"`
	Values  []float64 `json:"values"`
}

// FindSeries returns the device's series of that name, or nil.
func (d *Device) FindSeries(name string) *Series {
	for _, s := range d.Series {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Sample adds a value to the device's series of that name. A time that goes backwards counts as the
// latest time, and a value that is not finite is no reading.
func (d *Device) Sample(name, unit string, seconds, value float64) {
	if !finite(seconds) || !finite(value) {
		return
	}
	s := d.FindSeries(name)
	if s == nil {
		s = &Series{Name: name, Unit: unit}
		d.Series = append(d.Series, s)
	}
	s.add(math.Round(seconds*1e3)/1e3, shorten(value))
}

func (s *Series) add(seconds, value float64) {
	if n := len(s.Seconds); n > 0 {
		seconds = max(seconds, s.Seconds[n-1])
	}
	s.Samples++
	if s.Samples == 1 {
		s.Min = value
		s.Max = value
	}
	s.Min = min(s.Min, value)
	s.Max = max(s.Max, value)
	s.Last = value
	s.Mean += (value - s.Mean) / float64(s.Samples)
	if len(s.Values) >= MaxPoints {
		s.thin()
	}
	s.Seconds = append(s.Seconds, seconds)
	s.Values = append(s.Values, value)
}

// thin drops about half of the points or more. Stretches are a power of two long, so that each is
// made of whole earlier ones and its extremes are those of the readings themselves.
func (s *Series) thin() {
	span := max(s.Seconds[len(s.Seconds)-1]-s.Seconds[0], 1)
	stretch := math.Exp2(math.Ceil(math.Log2(span / (MaxPoints / 4))))
	kept := 0
	for start := 0; start < len(s.Values); {
		bucket := math.Floor(s.Seconds[start] / stretch)
		low := start
		high := start
		end := start
		for ; end < len(s.Values) && math.Floor(s.Seconds[end]/stretch) == bucket; end++ {
			if s.Values[end] < s.Values[low] {
				low = end
			}
			if s.Values[end] > s.Values[high] {
				high = end
			}
		}
		keep := func(i int) {
			s.Seconds[kept] = s.Seconds[i]
			s.Values[kept] = s.Values[i]
			kept++
		}
		keep(min(low, high))
		if low != high {
			keep(max(low, high))
		}
		start = end
	}
	s.Seconds = s.Seconds[:kept]
	s.Values = s.Values[:kept]
}

// shorten rounds a fraction to five significant digits, which halves its size in JSON. Counters stay exact.
func shorten(v float64) float64 {
	if v == math.Trunc(v) {
		return v
	}
	short, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 4, 64), 64)
	return short
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
