package programjob

import (
	"strings"
	"testing"

	"hipstress/stress/program"
	"hipstress/stress/report"
)

func TestAKnownBugIsNamedOnlyWhereItFits(t *testing.T) {
	const (
		streams = "thread t; stream-create s; stream-create u; "
		graph   = streams + "malloc b 64; graph-create g; node-memset m g b 1; node-fill f g b after=m; " +
			"graph-instantiate x g; "
		pool = streams + "malloc-async b 64 s; stream-sync s; "
	)
	for _, c := range []struct{ backend, text, want string }{
		{"cuda", graph + "node-disable x m", "memset node"},
		{"cuda", graph + "node-disable x f", ""},
		{"hip", graph + "node-disable x m", ""},
		{"hip", pool + "free-async b u; malloc-async c 64 s", "pool memory"},
		{"hip", pool + "free-async b s; malloc-async c 64 s", ""},
	} {
		p, err := program.Parse(strings.ReplaceAll(c.text, ";", "\n"))
		if err != nil {
			t.Fatal(err)
		}
		got := KnownBug(c.backend, p, &report.Fault{Kind: report.KindMismatch})
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("on %s, %s: got %q, want %q", c.backend, c.text, got, c.want)
		}
	}
}
