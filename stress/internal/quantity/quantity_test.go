package quantity

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// check holds a parser to a table of texts. An expected error is written as "!" and a part of its message.
func check[T any](t *testing.T, parse func(string) (T, error), cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		value, err := parse(text)
		message, refused := strings.CutPrefix(want, "!")
		switch {
		case refused && (err == nil || !strings.Contains(err.Error(), message)):
			t.Errorf("%q: got %v, %v; want an error with %q", text, value, err, message)
		case !refused && (err != nil || fmt.Sprint(value) != want):
			t.Errorf("%q: got %v, %v; want %s", text, value, err, want)
		}
	}
}

func TestWhole(t *testing.T) {
	check(t, func(text string) (int, error) { return Whole(text, -100, 1<<30) }, map[string]string{
		"1_000": "1000", "1E6": "1000000", "0x1e": "30", "010": "10", " 64 KI ": "65536", "1.5Mi": "1572864",
		"-100": "-100", "+7": "7", "2.0": "2", "1Gi": "1073741824", "1e-999999999": "0",
		"1,000": "!expected a whole", "1.000": "!expected a whole", "1.5": "!expected a whole", "": "!expected",
		"nan": "!expected", "64K": "!expected", "-101": "!use -100 to", "1e999999999": "!out of range",
	})
	check(t, func(text string) (uint64, error) { return Whole[uint64](text, 0, math.MaxUint64) }, map[string]string{
		"18446744073709551615": "18446744073709551615", "18446744073709551616": "!out of range", "-1": "!out of range",
	})
}

func TestSize(t *testing.T) {
	check(t, func(text string) (uint64, error) { return Size(text, 4, 1<<60) }, map[string]string{
		"4096": "4096", "8b": "8", "1.5MiB": "1572864", "1.5 mi": "1572864", "1.5M": "1572864", "1.5MB": "1500000",
		".5KiB": "512", "1.3KiB": "1331", "1E": "1152921504606846976", "1EB": "1000000000000000000", "1e3": "1000",
		"1,5GiB": "!expected a size", "4.5": "!expected a size", "4.000": "!expected a size", "4 words": "!expected",
		"MiB": "!expected", "3": "!use 4B to", "-1KiB": "!out of range", "99EiB": "!out of range",
	})
}

func TestShareOrSize(t *testing.T) {
	check(t, func(text string) (Portion, error) { return ShareOrSize(text, 4096) }, map[string]string{
		"90 %": "{90 0}", "0.5%": "{0.5 0}", "1.5MiB": "{0 1572864}",
		"90": "!has no unit", "0%": "!out of range", "101%": "!out of range", "1KiB": "!4KiB", "9,5%": "!expected",
	})
}

func TestNumber(t *testing.T) {
	check(t, func(text string) (float64, error) { return Number(text, Celsius, 20, 130) }, map[string]string{
		"85": "85", "85.5 °C": "85.5", "85c": "85", "85F": "!such as 85", "19": "!from 20 to 130", "NaN": "!expected",
	})
}

func TestBool(t *testing.T) {
	check(t, Bool, map[string]string{"Yes": "true", "1": "true", "OFF": "false", "F": "false", "2": "!true or false"})
}

func TestTime(t *testing.T) {
	check(t, func(text string) (time.Duration, error) { return Time(text, 0, 2*time.Hour) }, map[string]string{
		"0": "0s", "200us": "200µs", "200µs": "200µs", "1H 30 m": "1h30m0s",
		"90": "!write 90s", "soon": "!expected a time", "3h": "!use 0s to 2h", "-1s": "!out of range",
	})
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bytes := rapid.Uint64().Draw(t, "bytes") << rapid.IntRange(0, 50).Draw(t, "shift")
		if got, err := Size(FormatSize(bytes), 0, math.MaxUint64); err != nil || got != bytes {
			t.Errorf("%s read back as %d, %v", FormatSize(bytes), got, err)
		}
		unit := rapid.SampledFrom([]time.Duration{1, time.Second, time.Minute, time.Hour}).Draw(t, "unit")
		d := unit * time.Duration(rapid.IntRange(0, 1e5).Draw(t, "count"))
		if got, err := Time(FormatTime(d), 0, math.MaxInt64); err != nil || got != d {
			t.Errorf("%s read back as %v, %v", FormatTime(d), got, err)
		}
	})
}

func TestRate(t *testing.T) {
	parse := func(text string) (string, error) {
		value, unit, err := Rate(text)
		return fmt.Sprintf("%g %s", value, unit), err
	}
	check(t, parse, map[string]string{
		"2.5TB/s": "2.5e+12 B/s", "1 gib/s": "1.073741824e+09 B/s", "600 TFLOPS": "6e+14 FLOP/s", "7 B/s": "7 B/s",
		"600 TFLOP/s": "6e+14 FLOP/s", "1.2 POPS": "1.2e+15 OP/s", "595k launches/s": "595000 launches/s",
		"12 moves/s": "12 moves/s", "400 Gb/s": "!like bits", "600": "!with its unit", "50GB": "!with its unit",
		"0 GB/s": "!expected", "2,5 TB/s": "!expected",
	})
}

func TestLinkSpeed(t *testing.T) {
	check(t, LinkSpeed, map[string]string{
		"Gen5":      "32",
		"gen 4":     "16",
		"32.0 GT/s": "32",
		"2.5gt/s":   "2.5",
		"5":         "!Gen5",
		"gen9":      "!Gen5",
		"30GT/s":    "!Gen5",
	})
}
