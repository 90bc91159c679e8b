package quantity

import (
	"fmt"
	"strings"
	"time"
)

// Time reads a time from low to high, such as 200us, 90s or 1h30m. Only 0 needs no unit.
func Time(text string, low, high time.Duration) (time.Duration, error) {
	n, ok := scan(text)
	if ok && n.unit == "" && n.value > 0 {
		const hint = "%[1]s has no unit; write %[1]ss for seconds, %[1]sm for minutes or %[1]sh for hours"
		return 0, fmt.Errorf(hint, clip(text))
	}
	d, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
	switch {
	case err != nil:
		return 0, expected("a time in us, ms, s, m or h, such as 90s or 1h30m", text)
	case d >= low && d <= high:
		return d, nil
	case low == time.Nanosecond:
		return 0, fmt.Errorf("%s is out of range; use more than 0s and at most %s", clip(text), FormatTime(high))
	}
	return 0, outOfRange(text, FormatTime(low), FormatTime(high))
}

// FormatTime writes a time exactly and in ASCII, without the zeros at its end: "200us", "1h30m".
func FormatTime(d time.Duration) string {
	text := strings.Replace(d.String(), "µ", "u", 1)
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
