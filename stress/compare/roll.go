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
	runsOf := map[string][]Run{}
	for _, run := range all {
		runsOf[run.Host] = nil
	}
	for _, run := range counted {
		runsOf[run.Host] = append(runsOf[run.Host], run)
	}
	for _, host := range slices.Sorted(maps.Keys(runsOf)) {
		gpus := gpusOf(runsOf[host])
		f.Nodes = append(f.Nodes, Node{Host: host, GPUs: len(gpus), Devices: gpus})
		f.GPUs += len(gpus)
	}
	tested := byNodeAndScenario(counted)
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
	inBaseline := map[string]Node{}
	if opts.Baseline != nil {
		for _, node := range opts.Baseline.Nodes {
			baselineHosts.add(node.Host)
			inBaseline[node.Host] = node
		}
	}
	usual := usualCounts(tested)
	for _, node := range tested {
		first := node.runs[0]
		before := inBaseline[baselineHosts.find(first.Host)]
		want := opts.Devices
		severity := Fault
		why := "%d were expected"
		if want == 0 {
			want = before.GPUs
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
		f.add(nameMissing(first.finding(Missing, severity, nil, message), absent(before.Devices, gpusOf(node.runs)))...)
	}
}

// nameMissing turns the finding that a node is short of GPUs into one for each GPU, if it is known which they are.
func nameMissing(short Finding, gone []GPU) []Finding {
	if len(gone) == 0 {
		return []Finding{short}
	}
	var findings []Finding
	for _, g := range gone {
		finding := short
		finding.PCI = g.PCI
		finding.UUID = g.UUID
		finding.Serial = g.Serial
		finding.Message = "what was " + g.label() + " is gone: " + short.Message
		findings = append(findings, finding)
	}
	return findings
}

// lostGPUs finds a run that had fewer GPUs than another run on some of the same ones. Adding the two up
// would hide a GPU that left the bus between them.
func (node *nodeScenario) lostGPUs() []Finding {
	slot := func(d *report.Device) string { return cmp.Or(d.PCI, identity(d)) }
	// fullest holds, for each slot, the run with the most GPUs among those that had it.
	fullest := map[string]Run{}
	for _, run := range node.runs {
		for i := range run.Devices {
			key := slot(&run.Devices[i])
			if other, ok := fullest[key]; !ok || len(run.Devices) > len(other.Devices) {
				fullest[key] = run
			}
		}
	}
	for _, run := range node.runs {
		if other := fullest[slot(&run.Devices[0])]; len(other.Devices) > len(run.Devices) {
			own := display.Plural(len(run.Devices), "GPU")
			message := fmt.Sprintf("this run has %s, and another on the node has %d", own, len(other.Devices))
			gone := absent(gpusOf([]Run{other}), gpusOf([]Run{run}))
			// A retest of one GPU leaves out all the others, and one finding is enough for that.
			if len(gone) >= len(run.Devices) {
				gone = nil
			}
			return nameMissing(run.finding(Missing, Gap, nil, message), gone)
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
