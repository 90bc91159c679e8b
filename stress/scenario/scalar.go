package scenario

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"hipstress/stress/suggest"
)

// scalar is a single value that parse converts. want names its kind in errors.
func scalar[T any](dst *T, want string, parse func(string) (T, error), schema func() object) Shape {
	return Shape{schema: schema, read: func(v Value) error {
		if !v.isScalar() {
			return v.expected(want)
		}
		parsed, err := parse(strings.TrimSpace(v.Text()))
		if errors.Is(err, strconv.ErrSyntax) {
			return v.expected(want)
		} else if err != nil {
			return v.locate(err)
		}
		*dst = parsed
		return nil
	}}
}

func anyScalar() object { return object{"type": []string{"string", "number", "boolean"}} }

// Parsed is a single value that parse converts.
func Parsed[T any](dst *T, parse func(string) (T, error)) Shape {
	return scalar(dst, "a single value", func(s string) (T, error) {
		parsed, err := parse(s)
		if err != nil {
			return parsed, errors.New(clip(err.Error(), maxMessage)) // The parser's own words, whatever it wraps.
		}
		return parsed, nil
	}, anyScalar)
}

// Text is text for people to read. Runs of white space, line breaks among them, become one space.
func Text(dst *string) Shape {
	return scalar(dst, "text", func(s string) (string, error) {
		s = strings.Join(strings.Fields(s), " ")
		if strings.ContainsFunc(s, unicode.IsControl) {
			return "", fmt.Errorf("%s holds a control character", quote(s))
		}
		return s, nil
	}, anyScalar)
}

// Choice is one of the given words.
func Choice(dst *string, words ...string) Shape {
	return scalar(dst, "one of "+strings.Join(words, ", "), func(s string) (string, error) {
		i := slices.IndexFunc(words, func(word string) bool { return canonical(word) == canonical(s) })
		if i < 0 {
			return "", suggest.Unknown("value", s, words)
		}
		return words[i], nil
	}, func() object { return object{"enum": words} })
}

// Bool is true or false, which may also be written yes and no, or on and off.
func Bool(dst *bool) Shape {
	return scalar(dst, "true or false", parseBool, func() object { return object{"type": "boolean"} })
}

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, strconv.ErrSyntax
}

// maxExact is the end of the range in which a float64 holds every whole number.
const maxExact = 1<<53 - 1

// Int is a whole number from lo to hi. It may be written as 1_000_000, 1e6, 0x10000 or 64Ki. Leading zeros
// do not make it octal, and a comma is refused, since it means different things in different countries.
func Int[T ~int | ~int64 | ~uint32 | ~uint64](dst *T, lo, hi T) Shape {
	return scalar(dst, "a whole number, such as 1000, 1e6 or 64Ki", func(s string) (T, error) {
		digits, unit := cutBinaryUnit(s)
		n, err := parseNumber(digits)
		n *= unit
		switch {
		case err != nil || n != math.Trunc(n) || strings.HasSuffix(digits, ".000"): // 1.000 may be a thousand.
			return 0, strconv.ErrSyntax
		case n < float64(lo) || n > float64(hi) || math.Abs(n) > maxExact:
			return 0, fmt.Errorf("%s is out of range; use %d to %d", clip(s, 40), lo, hi)
		}
		return T(n), nil
	}, func() object { return object{"type": "integer", "minimum": lo, "maximum": hi} })
}

// cutBinaryUnit takes a final Ki, Mi or Gi off a number.
func cutBinaryUnit(s string) (digits string, unit float64) {
	for i, suffix := range []string{"ki", "mi", "gi"} {
		if digits, ok := strings.CutSuffix(strings.ToLower(s), suffix); ok {
			return strings.TrimSpace(digits), math.Pow(1024, float64(i+1))
		}
	}
	return s, 1
}

// Float is a number from lo to hi, which may carry the characters of its unit.
func Float(dst *float64, unit string, lo, hi float64, example string) Shape {
	return Parsed(dst, func(text string) (float64, error) {
		v, err := strconv.ParseFloat(strings.Trim(text, unit+" "), 64)
		if err != nil || math.IsNaN(v) || v < lo || v > hi {
			return 0, fmt.Errorf("expected a number from %g to %g, such as %s, found %q", lo, hi, example, text)
		}
		return v, nil
	})
}

// parseNumber returns a number that is too large as an infinity, which no range holds.
func parseNumber(s string) (float64, error) {
	s = strings.ToLower(s)
	if strings.HasPrefix(s, "0x") {
		s += "p0"
	}
	n, err := strconv.ParseFloat(strings.ReplaceAll(s, "_", ""), 64)
	if errors.Is(err, strconv.ErrSyntax) || math.IsNaN(n) {
		return 0, strconv.ErrSyntax
	}
	return n, nil
}

// MaxDuration is the longest time that a file can state.
const MaxDuration = 365 * 24 * time.Hour

// Duration is a positive time with its unit, such as 90s or 1h30m.
func Duration(dst *time.Duration) Shape {
	return scalar(dst, "a time in ms, s, m or h, such as 90s or 1h30m", func(s string) (time.Duration, error) {
		if n, err := parseNumber(s); err == nil && n > 0 {
			return 0, fmt.Errorf(
				"%[1]s has no unit; write %[1]ss for seconds, %[1]sm for minutes or %[1]sh for hours",
				clip(s, 20),
			)
		}
		d, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(s), "")))
		switch {
		case err != nil:
			return 0, strconv.ErrSyntax
		case d <= 0 || d > MaxDuration:
			return 0, fmt.Errorf(
				"%s is out of range; use more than 0s and at most %.0fh",
				clip(s, 40),
				MaxDuration.Hours(),
			)
		}
		return d, nil
	}, func() object {
		return object{"type": "string", "pattern": `^([0-9]*\.?[0-9]+ ?(ns|us|µs|ms|s|m|h) ?)+$`}
	})
}
