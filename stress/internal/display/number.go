// Package display puts figures, tables and users' text in a form that people read.
package display

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Bytes writes an amount of memory: "1.5 GiB".
func Bytes(n uint64) string { return humanize.IBytes(n) }

// Count writes a number with its thousands set apart: "8,388,608".
func Count[T int | uint64](n T) string {
	if n > 0 && uint64(n) > math.MaxInt64 {
		return strconv.FormatUint(uint64(n), 10)
	}
	return humanize.Comma(int64(n))
}

// Plural writes a count and a noun: "1 fault", "2 faults".
func Plural[T int | uint64](n T, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Seconds writes a span of time: "4.21 us", "1.25 s", "14h00m05s".
func Seconds(s float64) string {
	switch {
	case s == 0:
		return "0 s"
	case s < 1e-3:
		return digits(s*1e6) + " us"
	case s < 1:
		return digits(s*1e3) + " ms"
	case s < 60:
		return digits(s) + " s"
	}
	return Clock(s)
}

// Clock writes a span of time in whole seconds: "45s", "2m05s", "14h00m05s".
func Clock(s float64) string {
	n := int64(math.Round(s))
	switch {
	case n < 60:
		return fmt.Sprintf("%ds", n)
	case n < 3600:
		return fmt.Sprintf("%dm%02ds", n/60, n%60)
	}
	return fmt.Sprintf("%dh%02dm%02ds", n/3600, n/60%60, n%60)
}

// Time writes a moment with its offset from UTC.
func Time(t time.Time) string { return t.Format("2006-01-02 15:04:05 -07:00") }

// Quantity writes a value with its unit. Rates get a decimal prefix: "2.78 TB/s", "595k launches/s".
func Quantity(v float64, unit string) string {
	switch {
	case unit == "":
		return digits(v)
	case unit == "%":
		return digits(v) + "%"
	case unit == "s":
		return Seconds(v)
	case unit == "B" && v >= 0:
		return Bytes(uint64(v))
	case !IsRate(unit) || math.Abs(v) < 1000:
		return digits(v) + " " + unit
	}
	scaled, prefix := humanize.ComputeSI(v)
	switch base := strings.TrimSuffix(unit, "/s"); {
	case slices.Contains([]string{"B", "FLOP", "OP"}, base):
		return digits(scaled) + " " + prefix + unit
	case base == strings.ToLower(base):
		return digits(scaled) + prefix + " " + unit
	}
	return digits(v) + " " + unit // It has a prefix of its own, as GB/s does.
}

// IsRate reports whether a unit is an amount in a second.
func IsRate(unit string) bool { return strings.HasSuffix(unit, "/s") }

// digits writes a whole number as it is, and any other to at least three significant digits.
func digits(v float64) string {
	switch a := math.Abs(v); {
	case v == math.Trunc(v) || a >= 100:
		return strconv.FormatFloat(v, 'f', 0, 64)
	case a >= 10:
		return strconv.FormatFloat(v, 'f', 1, 64)
	case a >= 1:
		return strconv.FormatFloat(v, 'f', 2, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}
