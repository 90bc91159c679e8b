package pairing

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// SchemaVersion is the version of the JSON form of [Result].
const SchemaVersion = 1

// Result is the outcome of a search.
type Result struct {
	SchemaVersion int            `json:"pairs_schema_version"`
	Verdict       report.Verdict `json:"verdict"`
	// Errors says why the search as a whole tested nothing, or could not be delivered.
	Errors []string `json:"errors,omitempty"`
	Nodes  int      `json:"nodes"`
	Rounds int      `json:"rounds"`
	// UsualRate is the bus bandwidth of a sound pair, in bytes a second. It is 0 on the emulator.
	UsualRate float64   `json:"usual_rate"`
	Findings  []Finding `json:"findings"`
}

// Finding is a node, or the path between two, that has failed or is not cleared.
type Finding struct {
	Hosts []string `json:"hosts"`
	// Verdict is fail or error.
	Verdict report.Verdict `json:"verdict"`
	Message string         `json:"message"`
}

func (s *search) conclude() {
	r := &s.result
	add := func(verdict report.Verdict, message string, nodes ...*node) {
		finding := Finding{Verdict: verdict, Message: message}
		for _, n := range nodes {
			finding.Hosts = append(finding.Hosts, n.host)
		}
		r.Findings = append(r.Findings, finding)
	}
	for _, n := range s.nodes {
		switch {
		case n.cleared:
		case n.open():
			add(report.Error, display.Join("; ", "it met too few sound partners to be judged", n.lastTrouble()), n)
		case !slices.ContainsFunc(n.strikes(), func(m *meeting) bool { return !m.Untested }):
			add(report.Error, "it could not be tested: "+n.lastTrouble(), n)
		default:
			add(report.Fail, "it failed with two sound partners: "+n.lastTrouble(), n)
		}
	}
	failedAgain := map[*meeting]bool{}
	for _, m := range s.failures {
		failedAgain[m.repeats] = true
	}
	for _, m := range s.failures {
		switch {
		case !m.nodes[0].cleared || !m.nodes[1].cleared || failedAgain[m]:
		case m.repeats != nil && !m.Untested:
			add(report.Fail, "each passes with others, but together they failed twice: "+m.Trouble, m.nodes[:]...)
		// All pairs of a round share the network, so being slow once says little.
		case !m.slow || !m.repeated:
			add(report.Error, "they failed together, and that was not explained: "+m.Trouble, m.nodes[:]...)
		}
	}
	r.Verdict = report.Pass
	if len(r.Findings) > 0 {
		r.Verdict = report.Error
	}
	if len(r.hosts(report.Fail)) > 0 {
		r.Verdict = report.Fail
	}
}

func (r *Result) hosts(verdict report.Verdict) []string {
	var hosts []string
	for _, finding := range r.Findings {
		if finding.Verdict == verdict {
			hosts = append(hosts, finding.Hosts...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func (r *Result) summary() string {
	var line string
	if r.Nodes > 0 {
		passed := r.Nodes - len(slices.Compact(slices.Sorted(slices.Values(
			append(r.hosts(report.Fail), r.hosts(report.Error)...)))))
		line = fmt.Sprintf("%s of %s passed, in %s of pairs",
			display.Count(passed), display.Plural(r.Nodes, "node"), display.Plural(r.Rounds, "round"))
	}
	if r.UsualRate > 0 {
		line += "; a sound pair reaches " + display.Quantity(r.UsualRate, "B/s")
	}
	return r.Verdict.Summary(display.Line(display.Join("; ", append([]string{line}, r.Errors...)...)))
}

// WriteJSON writes the result for scripts.
func WriteJSON(w io.Writer, r *Result) error { return display.JSON(w, r) }

// WriteSummary writes the verdict and its reason on one line.
func WriteSummary(w io.Writer, r *Result) error {
	_, err := fmt.Fprintln(w, r.summary())
	return err
}

// WriteText writes the findings, the nodes to act on in the form that schedulers take, and the verdict.
func WriteText(w io.Writer, r *Result) error {
	const mostRows = 200
	p := display.NewPrinter(w)
	table := display.NewTable("Findings", "nodes", "verdict", "finding")
	for _, finding := range r.Findings {
		table.Add(strings.Join(finding.Hosts, ","), string(finding.Verdict), finding.Message)
	}
	p.Table(table.Head(mostRows, "finding"))
	p.Blank()
	p.Fields("", []display.Field{
		{Label: "nodes that failed:", Value: strings.Join(r.hosts(report.Fail), ",")},
		{Label: "nodes to test again:", Value: strings.Join(r.hosts(report.Error), ",")},
	})
	p.Linef(display.ToneOf(string(r.Verdict)), "%s", r.summary())
	return p.Flush()
}
