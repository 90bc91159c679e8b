// Package hostlist reads lists of hosts as Slurm writes them.
package hostlist

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"hipstress/stress/internal/display"
)

// maxHosts bounds a host list, so that a slip in a range is refused at once.
const maxHosts = 200_000

// Parse expands a list of hosts as Slurm writes it: "login1,gpu[01-16,20],rack[1-2]n[1-4]". White
// space and semicolons separate names too, so that the lines of a file can be pasted in.
func Parse(list string) ([]string, error) {
	var hosts []string
	for _, pattern := range regexp.MustCompile(`(?:\[[^\[\]]*\]|[^,;\s\x{feff}])+`).FindAllString(list, -1) {
		names, err := expand(pattern, maxHosts-len(hosts))
		if err != nil {
			return nil, fmt.Errorf("%q: %w", display.Clip(pattern, 60), err)
		}
		hosts = append(hosts, names...)
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("%q names no host", list)
	}
	return hosts, nil
}

var errTooMany = fmt.Errorf("the list has more than %d hosts", maxHosts)

func expand(pattern string, limit int) ([]string, error) {
	const maxName = 253 // as in DNS
	names := []string{""}
	for pattern != "" {
		text, rest, opened := strings.Cut(pattern, "[")
		ranges, rest, closed := strings.Cut(rest, "]")
		if opened != closed || strings.Contains(text, "]") {
			return nil, errors.New("its brackets do not match; write a range as gpu[01-16]")
		}
		numbers := []string{""}
		if opened {
			var err error
			numbers, err = expandRanges(ranges)
			if err != nil {
				return nil, err
			}
		}
		if len(names)*len(numbers) > limit {
			return nil, errTooMany
		}
		if len(names[0])+len(text) > maxName {
			return nil, fmt.Errorf("a name has at most %d characters", maxName)
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				longer = append(longer, name+text+number)
			}
		}
		names = longer
		pattern = rest
	}
	return names, nil
}

// expandRanges pads each number to the width of its range's first.
func expandRanges(ranges string) ([]string, error) {
	var numbers []string
	for span := range strings.SplitSeq(strings.ReplaceAll(ranges, " ", ""), ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 32)
		last, lastErr := strconv.ParseUint(to, 10, 32)
		switch {
		case firstErr != nil || lastErr != nil || last < first || len(from) > 10:
			return nil, fmt.Errorf("%q is not a number, or a rising range such as 01-16", display.Clip(span, 30))
		case uint64(len(numbers))+last-first >= maxHosts:
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}
