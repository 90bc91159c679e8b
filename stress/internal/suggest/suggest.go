// Package suggest words the error for a name that is not known, with the likeliest fix.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxName bounds what is compared and quoted of a name, which may be any text at all.
const maxName = 64

// Unknown returns an error such as `unknown key "treads"; did you mean "threads"?`. Where no known name
// is close, it lists them all.
func Unknown(kind, name string, known []string) error {
	if len(name) > maxName {
		name = strings.ToValidUTF8(name[:maxName], "") + "..."
	}
	if best := Closest(name, known); best != "" {
		return fmt.Errorf("unknown %s %q; did you mean %q?", kind, name, best)
	}
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %q; there are none to choose from", kind, name)
	}
	return fmt.Errorf("unknown %s %q; choose from %s", kind, name, strings.Join(known, ", "))
}

// Closest returns the known name that name is most likely a slip for or a part of, or "" if there is none.
func Closest(name string, known []string) string {
	if len(name) > maxName {
		return ""
	}
	name = strings.ToLower(name)
	best := ""
	bestDistance := (len(name)+2)/3 + 1
	for _, k := range known {
		if d := levenshtein.ComputeDistance(name, strings.ToLower(k)); d < bestDistance {
			best = k
			bestDistance = d
		}
	}
	if best != "" || len(name) < 3 {
		return best
	}
	for _, k := range known {
		if strings.Contains(strings.ToLower(k), name) {
			return k
		}
	}
	return ""
}
