package hostlist

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for list, want := range map[string]string{
		"a":                     "a",
		"\ufeffa, b;c\r\n\r\nd": "a b c d",
		"gpu[08-10,20],login":   "gpu08 gpu09 gpu10 gpu20 login",
		"n[9-10, 007]":          "n9 n10 n007",
		"r[1-2]n[1-2]-ib":       "r1n1-ib r1n2-ib r2n1-ib r2n2-ib",
		" ":                     "error: names no host",
		"gpu[1-":                "error: brackets",
		"gpu1]":                 "error: brackets",
		"gpu[4-1]":              "error: rising range",
		"gpu[a-c]":              "error: rising range",
		"gpu[1-4000000000]":     "error: more than 200000",
		"a[1-999]b[1-999]":      "error: more than 200000",
	} {
		hosts, err := Parse(list)
		right := err == nil && strings.Join(hosts, " ") == want
		if cause, bad := strings.CutPrefix(want, "error: "); bad {
			right = err != nil && strings.Contains(err.Error(), cause)
		}
		if !right {
			t.Errorf("%q gave %v, %v; want %s", list, hosts, err, want)
		}
	}
}
