package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"hipstress/stress/internal/quantity"
	"hipstress/stress/internal/suggest"
)

// scalar is a single value that parse converts. If the file has a list or nothing instead, the error asks for want.
func scalar[T any](dst *T, want string, parse func(string) (T, error), schema func() object) Shape {
	return Shape{schema: schema, read: func(v Value) error {
		if !v.isScalar() {
			return v.expected(want)
		}
		parsed, err := parse(strings.TrimSpace(v.Text()))
		if err != nil {
			// Only the parser's words are kept, as what it wraps may point at a line of another file.
			return v.locate(errors.New(clip(err.Error(), maxMessage)))
		}
		*dst = parsed
		return nil
	}}
}

func anyScalar() object { return object{"type": []string{"string", "number", "boolean"}} }

// Parsed is a single value that parse converts.
func Parsed[T any](dst *T, parse func(string) (T, error)) Shape {
	return scalar(dst, "a single value", parse, anyScalar)
}

// Text is text for people to read. Runs of white space, line breaks among them, become one space.
func Text(dst *string) Shape {
	parse := func(text string) (string, error) {
		text = strings.Join(strings.Fields(text), " ")
		if strings.ContainsFunc(text, unicode.IsControl) {
			return "", fmt.Errorf("%s holds a control character", quote(text))
		}
		return text, nil
	}
	return scalar(dst, "text", parse, anyScalar)
}

// Choice is one of the given words.
func Choice[T ~string](dst *T, words ...T) Shape {
	var names []string
	for _, word := range words {
		names = append(names, string(word))
	}
	parse := func(text string) (T, error) {
		i := slices.IndexFunc(names, func(name string) bool { return canonical(name) == canonical(text) })
		if i < 0 {
			return "", suggest.Unknown("value", text, names)
		}
		return words[i], nil
	}
	return scalar(dst, "one of "+strings.Join(names, ", "), parse, func() object { return object{"enum": names} })
}

// Bool is true or false.
func Bool(dst *bool) Shape {
	return scalar(dst, "true or false", quantity.Bool, func() object { return object{"type": "boolean"} })
}

// Int is a whole number from low to high.
func Int[T quantity.Integer](dst *T, low, high T) Shape {
	parse := func(text string) (T, error) { return quantity.Whole(text, low, high) }
	schema := func() object { return object{"type": "integer", "minimum": low, "maximum": high} }
	return scalar(dst, "a whole number", parse, schema)
}

// Number is a number from low to high, which may carry its unit.
func Number(dst *float64, unit quantity.Unit, low, high float64) Shape {
	return Parsed(dst, func(text string) (float64, error) { return quantity.Number(text, unit, low, high) })
}

// MaxDuration is the longest time that a file can state.
const MaxDuration = 365 * 24 * time.Hour

// Duration is a positive time with its unit, such as 90s or 1h30m.
func Duration(dst *time.Duration) Shape { return Time(dst, time.Nanosecond, MaxDuration) }

// Time is a time from low to high.
func Time(dst *time.Duration, low, high time.Duration) Shape {
	parse := func(text string) (time.Duration, error) { return quantity.Time(text, low, high) }
	schema := func() object {
		return object{"type": "string", "pattern": `^([0-9]*\.?[0-9]+ ?(ns|us|µs|ms|s|m|h) ?)+$`}
	}
	return scalar(dst, "a time, such as 90s", parse, schema)
}
