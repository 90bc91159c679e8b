package render

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// Labels holds the names and values of a sample's labels by turns.
type Labels []string

// With returns the labels with more added.
func (l Labels) With(more ...string) Labels { return slices.Concat(l, more) }

func (l Labels) String() string {
	if len(l) == 0 {
		return ""
	}
	var pairs []string
	for pair := range slices.Chunk(l, 2) {
		// Line leaves valid UTF-8 with no line break, so these are all the escapes that the format has left.
		value := strings.ReplaceAll(strings.ReplaceAll(display.Line(pair[1]), `\`, `\\`), `"`, `\"`)
		pairs = append(pairs, pair[0]+`="`+value+`"`)
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

// Exposition is a file in Prometheus's text format, which wants each family of samples in one piece. It puts
// hipstress_ before every name. A name that ends in _total is a counter's.
type Exposition struct {
	families []*family
}

type family struct {
	name, help string
	// order holds the labels of each sample.
	order  []string
	values map[string]float64
}

// NewExposition returns an empty file.
func NewExposition() *Exposition { return &Exposition{} }

func (e *Exposition) family(name, help string) *family {
	i := slices.IndexFunc(e.families, func(f *family) bool { return f.name == name })
	if i < 0 {
		i = len(e.families)
		e.families = append(e.families, &family{name: name, help: help, values: map[string]float64{}})
	}
	return e.families[i]
}

// Add drops a sample whose labels repeat another's, since the collector would refuse the whole file.
func (e *Exposition) Add(name, help string, value float64, of Labels) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return
	}
	f := e.family(name, help)
	labels := of.String()
	if _, repeated := f.values[labels]; !repeated {
		f.order = append(f.order, labels)
		f.values[labels] = value
	}
}

// Count adds to the sample with these labels.
func (e *Exposition) Count(name, help string, amount uint64, of Labels) {
	e.Add(name, help, 0, of)
	e.family(name, help).values[of.String()] += float64(amount)
}

// Switch adds a sample of 1 or 0.
func (e *Exposition) Switch(name, help string, on bool, of Labels) {
	if on {
		e.Add(name, help, 1, of)
	} else {
		e.Add(name, help, 0, of)
	}
}

// Verdict adds a sample for each verdict, which is 1 for the given one.
func (e *Exposition) Verdict(name, help string, v report.Verdict, of Labels) {
	for _, each := range report.Verdicts() {
		e.Switch(name, help, each == cmp.Or(v, report.Incomplete), of.With("verdict", string(each)))
	}
}

func (e *Exposition) Write(w io.Writer) error {
	var text strings.Builder
	for _, f := range e.families {
		name := "hipstress_" + f.name
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, f.help, kind)
		for _, labels := range f.order {
			fmt.Fprintf(&text, "%s%s %s\n", name, labels, strconv.FormatFloat(f.values[labels], 'f', -1, 64))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
