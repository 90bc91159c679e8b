package compare

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// GPU is one device of a node, as its newest report shows it.
type GPU struct {
	Index   int            `json:"index"`
	Verdict report.Verdict `json:"verdict"`
	PCI     string         `json:"pci,omitempty"`
	UUID    string         `json:"uuid,omitempty"`
	Serial  string         `json:"serial,omitempty"`
	// Place is where a technician finds it.
	Place string `json:"place,omitempty"`
	report.Setup
}

func (r Run) gpu(d *report.Device) GPU {
	inventory := d.KnownHealth().Inventory
	return GPU{
		Index:   d.Index,
		Verdict: d.Verdict,
		PCI:     d.PCI,
		UUID:    d.UUID,
		Serial:  inventory.Serial,
		Place:   inventory.Place(),
		Setup:   r.SetupOf(d),
	}
}

// gpusOf lists the distinct devices in one node's runs.
func gpusOf(runs []Run) []GPU {
	newest := map[string]GPU{}
	for _, run := range oldestFirst(runs) {
		for i := range run.Devices {
			newest[identity(&run.Devices[i])] = run.gpu(&run.Devices[i])
		}
	}
	return slices.SortedFunc(maps.Values(newest), func(a, b GPU) int {
		return cmp.Or(cmp.Compare(a.PCI, b.PCI), a.Index-b.Index, cmp.Compare(a.UUID, b.UUID))
	})
}

func oldestFirst(runs []Run) []Run {
	return slices.SortedStableFunc(slices.Values(runs), func(a, b Run) int { return a.ended().Compare(b.ended()) })
}

// is reports whether a finding is about the GPU.
func (g *GPU) is(f *Finding) bool {
	return f.Device != report.Nowhere && f.PCI == g.PCI && f.UUID == g.UUID && (g.UUID != "" || f.Device == g.Index)
}

// label names the GPU for somebody who has to find it in the machine.
func (g *GPU) label() string {
	where := display.Join(", ", g.PCI, g.Place, display.Labelled("serial", g.Serial))
	return display.Join(" at ", "GPU "+strconv.Itoa(g.Index), where)
}

// absent returns the GPUs that a node had before and lacks now. One that has been swapped is not among them, and nor is
// one that has only moved, as PCI addresses can when another GPU has left the bus.
func absent(before, now []GPU) []GPU {
	known := map[string]bool{}
	for i := range before {
		known[before[i].UUID] = true
	}
	accounted := map[string]bool{}
	for i := range now {
		if g := &now[i]; g.UUID != "" && known[g.UUID] {
			accounted[g.UUID] = true
		} else if g.PCI != "" {
			accounted[g.PCI] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(before), func(g GPU) bool { return accounted[g.UUID] || accounted[g.PCI] })
}

// peerKeyPattern takes [report.Device.PeerKey] apart.
var peerKeyPattern = regexp.MustCompile(`^(?:(.*), )?([0-9,]+) compute units?(?:, ([0-9]+) W limit)?(?:, (.+))?$`)

// goodSetups lists the distinct set-ups of a baseline's GPUs that passed. A baseline that was saved without its GPUs
// has only the part that its groups are named for.
func (f *Fleet) goodSetups() []report.Setup {
	var setups []report.Setup
	seen := map[report.Setup]bool{}
	listsGPUs := false
	for i := range f.Nodes {
		for _, g := range f.Nodes[i].Devices {
			listsGPUs = true
			if g.Verdict == report.Pass && !seen[g.Setup] {
				seen[g.Setup] = true
				setups = append(setups, g.Setup)
			}
		}
	}
	for _, g := range f.Groups {
		if parts := peerKeyPattern.FindStringSubmatch(g.Model); parts != nil && !listsGPUs {
			setup := report.Setup{Model: parts[1], Partition: parts[4]}
			// The pattern leaves only digits, or nothing for a limit that is not known.
			setup.Units, _ = strconv.Atoi(strings.ReplaceAll(parts[2], ",", ""))
			setup.PowerLimitWatts, _ = strconv.ParseFloat(parts[3], 64)
			setups = append(setups, setup)
		}
	}
	return setups
}
