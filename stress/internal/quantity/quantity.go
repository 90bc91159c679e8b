// Package quantity is the one grammar for the numbers, sizes, shares and times that users write in flags, scenario
// files, workload options and programs.
//
// Letter case does not matter, and a space may stand before a unit. A number may be written as 1000000, 1_000_000,
// 1e6 or 0xf4240. Leading zeros do not make it octal. A comma is refused, since it means different things in
// different countries.
//
// An error quotes the text and shows a good value. The caller adds whose value it was.
package quantity

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Integer is a type that [Whole] can return.
type Integer interface {
	~int | ~int32 | ~int64 | ~uint32 | ~uint64
}

var wholeUnits = map[string]uint64{"": 1, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}

// Whole reads a whole number from low to high, which may end in Ki, Mi or Gi.
func Whole[T Integer](text string, low, high T) (T, error) {
	const want = "a whole number, such as 1000, 1e6 or 64Ki"
	n, ok := scan(text)
	factor, known := wholeUnits[n.unit]
	if !ok || !known || n.mayBeThousands() {
		return 0, expected(want, text)
	}
	exact := n.times(factor)
	if !exact.IsInt() {
		return 0, expected(want, text)
	}
	whole := exact.Num()
	if whole.Cmp(bigInt(low)) < 0 || whole.Cmp(bigInt(high)) > 0 {
		return 0, outOfRange(text, low, high)
	}
	if whole.Sign() < 0 {
		return T(whole.Int64()), nil
	}
	return T(whole.Uint64()), nil
}

func bigInt[T Integer](n T) *big.Int {
	if n < 0 {
		return big.NewInt(int64(n))
	}
	return new(big.Int).SetUint64(uint64(n))
}

// Unit is what a [Number] is measured in. Writing the unit is optional.
type Unit struct {
	// Signs holds the characters that may stand before or after the number.
	Signs string
	// Example is a good value, for errors.
	Example string
}

// The units of settings.
var (
	Percent = Unit{Signs: "%", Example: "15%"}
	Celsius = Unit{Signs: "°Cc", Example: "85"}
	// Degrees is a difference of temperatures.
	Degrees = Unit{Signs: Celsius.Signs, Example: "15"}
	Watts   = Unit{Signs: "Ww", Example: "700W"}
	// Lanes is the width of a link, as in x16.
	Lanes = Unit{Signs: "xX", Example: "16"}
)

// Number reads a number from low to high, which need not be whole.
func Number(text string, unit Unit, low, high float64) (float64, error) {
	n, ok := scan(strings.Trim(text, unit.Signs+" "))
	if !ok || n.unit != "" || n.value < low || n.value > high {
		return 0, expected(fmt.Sprintf("a number from %g to %g, such as %s", low, high, unit.Example), text)
	}
	return n.value, nil
}

// Bool reads true or false, which may also be written yes and no, on and off, or 1 and 0.
func Bool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "t", "yes", "on", "1":
		return true, nil
	case "false", "f", "no", "off", "0":
		return false, nil
	}
	return false, expected("true or false", text)
}

// A number is the figure at the start of a text, and the unit after it. Both are in lower case.
type number struct {
	digits, unit string
	// value is an infinity if the number is too large for a float64.
	value float64
}

var numberPattern = regexp.MustCompile(`^[+-]?(0x[0-9a-f_.]+(p[+-]?[0-9]+)?|[0-9_.]+(e[+-]?[0-9_]+)?)`)

// These bound the cost of exact arithmetic.
const (
	maxDigits        = 400
	beyondEveryRange = 1e30
)

// scan splits a text into its number and its unit, and reports whether it starts with a number.
func scan(text string) (number, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	digits := numberPattern.FindString(text)
	n := number{digits: strings.ReplaceAll(digits, "_", ""), unit: strings.TrimSpace(text[len(digits):])}
	if strings.Contains(n.digits, "0x") && !strings.Contains(n.digits, "p") {
		n.digits += "p0" // Go reads a hexadecimal figure only with an exponent.
	}
	var err error
	n.value, err = strconv.ParseFloat(n.digits, 64)
	return n, len(n.digits) <= maxDigits && (err == nil || math.IsInf(n.value, 0))
}

// mayBeThousands reports whether the number is like 1.000, which is a thousand in many countries.
func (n number) mayBeThousands() bool { return strings.HasSuffix(n.digits, ".000") }

// times multiplies exactly, as a float64 does not hold every 64-bit number.
func (n number) times(factor uint64) *big.Rat {
	exact := new(big.Rat)
	switch {
	case n.value == 0:
		return exact
	case math.Abs(n.value) > beyondEveryRange:
		return exact.SetFloat64(math.Copysign(beyondEveryRange, n.value))
	}
	exact.SetString(n.digits) // It takes all that ParseFloat took.
	return exact.Mul(exact, new(big.Rat).SetUint64(factor))
}

func expected(want, text string) error { return fmt.Errorf("expected %s, found %q", want, clip(text)) }

func outOfRange(text string, low, high any) error {
	return fmt.Errorf("%s is out of range; use %v to %v", clip(text), low, high)
}

// clip shortens a text for an error.
func clip(text string) string {
	const most = 40
	runes := []rune(strings.TrimSpace(text))
	if len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return string(runes)
}
