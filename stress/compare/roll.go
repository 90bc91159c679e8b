package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hipstress/stress/display"
	"hipstress/stress/report"
)

// seat is one node's part in one scenario. It may span several reports, as when each GPU is a task.
type seat struct {
	runs []Run
	// gpus holds the distinct devices.
	gpus map[string]bool
}

// takeRoll lists the nodes, and finds the nodes and GPUs that are not there. Of all the runs, only the
// counted ones show GPUs.
func (f *Fleet) takeRoll(all, counted []Run, opts Options) {
	gpus := map[string]map[string]bool{}
	for _, run := range all {
		gpus[run.Host] = map[string]bool{}
	}
	var seats []*seat
	byName := map[[2]string]*seat{}
	for _, run := range counted {
		if len(run.Devices) == 0 {
			continue // It is untested already.
		}
		name := [2]string{run.Host, run.Scenario}
		if byName[name] == nil {
			byName[name] = &seat{gpus: map[string]bool{}}
			seats = append(seats, byName[name])
		}
		s := byName[name]
		s.runs = append(s.runs, run)
		for i := range run.Devices {
			id := identity(&run.Devices[i])
			s.gpus[id] = true
			gpus[run.Host][id] = true
		}
	}
	for _, host := range slices.Sorted(maps.Keys(gpus)) {
		f.Nodes = append(f.Nodes, Node{Host: host, GPUs: len(gpus[host])})
		f.GPUs += len(gpus[host])
	}
	f.findMissingGPUs(seats, opts)
	f.findMissingNodes(opts)
	f.findMissingScenarios(seats, opts)
	f.findStaleSeats(seats, opts.Since)
}

// findStaleSeats keeps an old pass from standing in for a node that is down.
func (f *Fleet) findStaleSeats(seats []*seat, since time.Time) {
	const round = 24 * time.Hour
	var newest []Run
	for _, s := range seats {
		newest = append(newest, slices.MaxFunc(s.runs, func(a, b Run) int { return a.ended().Compare(b.ended()) }))
	}
	why := "longer ago than --max-age"
	if since.IsZero() && len(newest) > 0 {
		latest := slices.MaxFunc(newest, func(a, b Run) int { return a.Started.Compare(b.Started) })
		since = latest.Started.Add(-round)
		why = "over a day before " + latest.Host + " began; if that is right, give --max-age"
	}
	for _, run := range newest {
		if run.ended().Before(since) {
			f.add(
				run.finding(
					Stale,
					Gap,
					nil,
					"its newest run of "+run.Scenario+" ended at "+display.Time(run.ended())+", "+why,
				),
			)
		}
	}
}

// findMissingScenarios keeps a pass of some lighter test from standing in for the one that most nodes ran.
// Unless nodes are expected, the reports need not be of one round.
func (f *Fleet) findMissingScenarios(seats []*seat, opts Options) {
	if len(opts.Hosts)+opts.Nodes == 0 {
		return
	}
	ran := map[string]map[string]bool{}
	hosts := map[string]Run{}
	for _, s := range seats {
		run := s.runs[0]
		if ran[run.Scenario] == nil {
			ran[run.Scenario] = map[string]bool{}
		}
		ran[run.Scenario][run.Host] = true
		hosts[run.Host] = run
	}
	for _, scenario := range slices.Sorted(maps.Keys(ran)) {
		for host, run := range hosts {
			if 2*len(ran[scenario]) > len(hosts) && !ran[scenario][host] {
				f.add(run.finding(Missing, Gap, nil, "it ran "+run.Scenario+", but not "+scenario+" as most nodes did"))
			}
		}
	}
}

func (f *Fleet) findMissingNodes(opts Options) {
	present := map[string]bool{}
	for _, node := range f.Nodes {
		name := strings.ToLower(node.Host)
		present[name], present[shortName(name)+".*"] = true, true
	}
	for _, host := range opts.Hosts {
		// "gpu1" and "gpu1.example.org" are one node, but two names with different domains are not.
		name := strings.ToLower(host)
		if !present[name] && !present[shortName(name)] && !present[name+".*"] {
			present[name] = true
			f.Nodes = append(f.Nodes, Node{Host: host})
			f.add(
				Finding{
					Kind:     Missing,
					Severity: Gap,
					Host:     host,
					Device:   report.Nowhere,
					Message:  "the node left no readable report",
				},
			)
		}
	}
	if short := opts.Nodes - len(f.Nodes); short > 0 {
		f.add(Finding{
			Kind:     Missing,
			Severity: Gap,
			Device:   report.Nowhere,
			Message: fmt.Sprintf(
				"%s of the %d expected left no readable report",
				display.Plural(short, "node"),
				opts.Nodes,
			),
		})
	}
}

func shortName(host string) string {
	name, _, _ := strings.Cut(host, ".")
	return name
}

// findMissingGPUs takes a stated count as a promise, whose breach is a fault. A count that is only
// inferred shows that a GPU may have gone untested.
func (f *Fleet) findMissingGPUs(seats []*seat, opts Options) {
	before := map[string]int{}
	if opts.Baseline != nil {
		for _, node := range opts.Baseline.Nodes {
			before[node.Host] = node.GPUs
		}
	}
	usual := usualCounts(seats)
	for _, s := range seats {
		want := opts.Devices
		severity := Fault
		why := "%d were expected"
		if want == 0 {
			want = before[s.runs[0].Host]
			severity = Gap
			why = "the baseline has %d"
		}
		if want == 0 {
			want = usual[s.sort()]
			why = "most nodes like it have %d; if that is right, give --expect-devices"
		}
		if len(s.gpus) < want {
			f.add(
				s.runs[0].finding(
					Missing,
					severity,
					nil,
					fmt.Sprintf("it has %s, and "+why, display.Plural(len(s.gpus), "GPU"), want),
				),
			)
		} else {
			f.add(s.shrunk()...)
		}
	}
}

// shrunk finds a run that had fewer GPUs than another run on some of the same ones. Adding the two up
// would hide a GPU that left the bus between them.
func (s *seat) shrunk() []Finding {
	slot := func(d *report.Device) string { return cmp.Or(d.PCI, identity(d)) }
	most := map[string]int{}
	for _, run := range s.runs {
		for i := range run.Devices {
			most[slot(&run.Devices[i])] = max(most[slot(&run.Devices[i])], len(run.Devices))
		}
	}
	for _, run := range s.runs {
		if other := most[slot(&run.Devices[0])]; other > len(run.Devices) {
			return []Finding{
				run.finding(
					Missing,
					Gap,
					nil,
					fmt.Sprintf(
						"this run has %s, and another on the node has %d",
						display.Plural(len(run.Devices), "GPU"),
						other,
					),
				),
			}
		}
	}
	return nil
}

// sort is equal for nodes that are likely to have as many GPUs as each other.
func (s *seat) sort() [2]string { return [2]string{s.runs[0].Scenario, s.runs[0].Devices[0].Name} }

// usualCounts gives, for each sort of node, the largest number of GPUs that at least half of them reach.
func usualCounts(seats []*seat) map[[2]string]int {
	counts := map[[2]string][]int{}
	for _, s := range seats {
		counts[s.sort()] = append(counts[s.sort()], len(s.gpus))
	}
	usual := map[[2]string]int{}
	for sort, n := range counts {
		slices.Sort(n)
		usual[sort] = n[len(n)/2]
	}
	return usual
}
