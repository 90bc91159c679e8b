package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// This file finds the nodes and GPUs that are not there.

// nodeScenario is what one node did of one scenario. It may span several reports, as when each GPU is a task.
type nodeScenario struct {
	runs []Run
	// gpus holds the distinct devices.
	gpus map[string]bool
}

// takeRoll lists the nodes, and finds those that were not tested in full. Of all the runs, only the counted ones show
// GPUs.
func (f *Fleet) takeRoll(all, counted []Run, opts Options) {
	gpus := map[string]map[string]bool{}
	for _, run := range all {
		gpus[run.Host] = map[string]bool{}
	}
	tested := byNodeAndScenario(counted)
	for _, node := range tested {
		maps.Copy(gpus[node.runs[0].Host], node.gpus)
	}
	for _, host := range slices.Sorted(maps.Keys(gpus)) {
		f.Nodes = append(f.Nodes, Node{Host: host, GPUs: len(gpus[host])})
		f.GPUs += len(gpus[host])
	}
	f.findMissingGPUs(tested, opts)
	f.findMissingNodes(opts)
	f.findStaleRuns(tested, opts)
	// Unless nodes are expected, the reports need not be of one round.
	if opts.ExpectsNodes() {
		f.findMissingScenarios(tested)
		f.findBriefRuns(tested)
	}
}

func byNodeAndScenario(runs []Run) []*nodeScenario {
	var all []*nodeScenario
	byName := map[[2]string]*nodeScenario{}
	for _, run := range runs {
		if len(run.Devices) == 0 {
			continue // It is untested already.
		}
		name := [2]string{run.Host, run.Scenario}
		node := byName[name]
		if node == nil {
			node = &nodeScenario{gpus: map[string]bool{}}
			byName[name] = node
			all = append(all, node)
		}
		node.runs = append(node.runs, run)
		for i := range run.Devices {
			node.gpus[identity(&run.Devices[i])] = true
		}
	}
	return all
}

func (f *Fleet) findMissingNodes(opts Options) {
	present := newHostIndex()
	for _, node := range f.Nodes {
		present.add(node.Host)
	}
	// The report of "gpu1" stands for "gpu1.a.org" or for "gpu1.b.org", but not for both.
	takenBy := map[string]string{}
	for _, host := range opts.Hosts {
		found := present.find(host)
		if found != "" && hasDomain(host) {
			takenBy[found] = cmp.Or(takenBy[found], plainName(host))
			if takenBy[found] != plainName(host) {
				found = ""
			}
		}
		if found == "" {
			present.add(host)
			f.Nodes = append(f.Nodes, Node{Host: host})
			f.add(nodeFinding(Missing, host, "the node left no readable report"))
		}
	}
	if absent := opts.Nodes - len(f.Nodes); absent > 0 {
		message := fmt.Sprintf(
			"%s of the %d expected left no readable report",
			display.Plural(absent, "node"),
			opts.Nodes,
		)
		f.add(nodeFinding(Missing, "", message))
	}
}

// findMissingGPUs takes a stated count as a promise, whose breach is a fault. A count that is only
// inferred shows that a GPU may have gone untested.
func (f *Fleet) findMissingGPUs(tested []*nodeScenario, opts Options) {
	baselineHosts := newHostIndex()
	inBaseline := map[string]int{}
	if opts.Baseline != nil {
		for _, node := range opts.Baseline.Nodes {
			baselineHosts.add(node.Host)
			inBaseline[node.Host] = node.GPUs
		}
	}
	usual := usualCounts(tested)
	for _, node := range tested {
		first := node.runs[0]
		want := opts.Devices
		severity := Fault
		why := "%d were expected"
		if want == 0 {
			want = inBaseline[baselineHosts.find(first.Host)]
			severity = Gap
			why = "the baseline has %d"
		}
		if want == 0 {
			want = usual[node.class()]
			why = "most nodes like it have %d; if that is right, give --expect-devices"
		}
		if len(node.gpus) >= want {
			f.add(node.lostGPUs()...)
			continue
		}
		message := fmt.Sprintf("it has %s, and "+why, display.Plural(len(node.gpus), "GPU"), want)
		f.add(first.finding(Missing, severity, nil, message))
	}
}

// lostGPUs finds a run that had fewer GPUs than another run on some of the same ones. Adding the two up
// would hide a GPU that left the bus between them.
func (node *nodeScenario) lostGPUs() []Finding {
	slot := func(d *report.Device) string { return cmp.Or(d.PCI, identity(d)) }
	most := map[string]int{}
	for _, run := range node.runs {
		for i := range run.Devices {
			key := slot(&run.Devices[i])
			most[key] = max(most[key], len(run.Devices))
		}
	}
	for _, run := range node.runs {
		if other := most[slot(&run.Devices[0])]; other > len(run.Devices) {
			own := display.Plural(len(run.Devices), "GPU")
			message := fmt.Sprintf("this run has %s, and another on the node has %d", own, other)
			return []Finding{run.finding(Missing, Gap, nil, message)}
		}
	}
	return nil
}

// nodeClass is equal for nodes that are likely to have as many GPUs as each other.
type nodeClass struct{ scenario, model string }

func (node *nodeScenario) class() nodeClass {
	return nodeClass{node.runs[0].Scenario, node.runs[0].Devices[0].Name}
}

// usualCounts gives, for each class of node, the largest number of GPUs that at least half of them reach.
func usualCounts(tested []*nodeScenario) map[nodeClass]int {
	counts := map[nodeClass][]int{}
	for _, node := range tested {
		counts[node.class()] = append(counts[node.class()], len(node.gpus))
	}
	usual := map[nodeClass]int{}
	for class, sizes := range counts {
		slices.Sort(sizes)
		usual[class] = sizes[len(sizes)/2]
	}
	return usual
}
