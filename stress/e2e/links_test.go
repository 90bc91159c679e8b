package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hipstress/stress/e2e/simnode"
	"hipstress/stress/report"
)

// linksBurnIn has work for each device alone on both sides of the work between devices.
const linksBurnIn = `
version: 1
burn-in: true
iterations: 1
threads-per-device: 1
streams: 1
elements: 1024
phases:
  - {name: before, workloads: [vector-ops]}
  - {name: links, workloads: [links]}
  - {name: after, workloads: [vector-ops]}
`

// blamed lists what a run's faults point to, as "3" for a device and "2-5" for a pair.
func blamed(r *report.Report) string {
	var all []string
	for _, f := range r.Faults {
		if f.Peer == nil {
			all = append(all, fmt.Sprint(f.Device))
		} else {
			all = append(all, fmt.Sprint(min(f.Device, *f.Peer), "-", max(f.Device, *f.Peer)))
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), " ")
}

func withAllLinksOf(n *simnode.Node, place int, trouble simnode.RouteTrouble) *simnode.Node {
	for other := range n.GPUs {
		if other != place {
			n.Break(place, other, trouble)
		}
	}
	return n
}

// withSlowGPUs halves the speed of every link of the first few GPUs.
func withSlowGPUs(n *simnode.Node, count int) *simnode.Node {
	for place := range count {
		for other := place + 1; other < len(n.GPUs); other++ {
			n.Break(place, other, halfSpeed)
		}
	}
	return n
}

func hgx() *simnode.Node { return simnode.H100(8).Join(8) }

func hive() *simnode.Node { return simnode.MI300X(8).Join(8) }

var (
	halfSpeed = simnode.RouteTrouble{Speed: 0.5}
	corrupts  = simnode.RouteTrouble{Corrupts: true}
)

func TestSickLinksAreBlamed(t *testing.T) {
	slow(t)
	oneWay := hgx()
	oneWay.Routes = []simnode.RouteTrouble{{From: 6, To: 1, Speed: 0.5}}
	for name, c := range map[string]struct {
		node         *simnode.Node
		title, blame string
	}{
		"a link at half speed":  {hive().Break(2, 5, halfSpeed), "slow link to device", "2-5"},
		"slow in one direction": {oneWay, "slow link to device 1", "1-6"},
		"all links slow":        {withAllLinksOf(hgx(), 3, halfSpeed), "slow link to every other device", "3"},
		"slow to the host":      {simnode.H100(4).Break(2, simnode.Host, halfSpeed), "slow link to the host", "2"},
		"one link of three":     {h100(3).Join(3).Break(1, 2, halfSpeed), "slow link to device", "1-2"},
		"one GPU of three":      {withSlowGPUs(h100(3).Join(3), 1), "slow link to every other device", "0"},
		"two GPUs of four":      {withSlowGPUs(h100(4).Join(4), 2), "slow link to every other device", "0 1"},
		"six GPUs of eight":     {withSlowGPUs(hive(), 6), "slow link to every other device", "0 1 2 3 4 5"},
		"slow across sockets": {
			acrossSockets(simnode.H100(4)).Break(0, 3, halfSpeed), "slow link to device", "0-3",
		},
		"a link that corrupts": {simnode.MI300X(4).Join(4).Break(1, 2, corrupts), "wrong result from the", "1-2"},
		"lost peer access": {
			oneGPU(hgx(), 4, func(g *simnode.GPU) { g.NoPeerAccess = true }), "no peer access to every other", "4",
		},
	} {
		run := runOnNode(t, c.node.Install(t), "", "--workload links --iterations 1")
		if run.Verdict != report.Fail || blamed(run.Report) != c.blame ||
			!strings.Contains(run.Faults[0].Title, c.title) {
			t.Errorf("%s: blamed %q\n%s", name, blamed(run.Report), run.output)
		}
	}
}

// A low rate that cannot fail a link must neither blame it nor pass without a word.
func TestLinksThatCannotBeJudged(t *testing.T) {
	const links = "--workload links --iterations 1"
	oneSlow := func() *machine { return h100(4).Join(4).Break(1, 2, halfSpeed) }
	busy := oneGPU(withSlowGPUs(h100(3).Join(3), 1), 0, func(g *card) { g.Job = 4242 })
	noAccess := oneGPU(h100(3).Join(3), 1, func(g *card) { g.NoPeerAccess = true })
	checkNodes(t, []nodeCase{
		{
			"beside another workload", oneSlow(), "--workload links,vector-ops --iterations 1 --elements 256",
			"warning:1:doubtful-route warning:2:doubtful-route",
		},
		{"beside another process", busy, burnIn + " --workload links", "warning:0:shared"},
		{"too few twins to expect peer access", noAccess, links, "warning:1:doubtful-fabric"},
	})
	run := runOnNode(t, oneSlow().Install(t), "", links+" --devices 1,2")
	if run.Verdict != report.Pass || !strings.Contains(run.output, "between devices 1 and 2 was not judged") {
		t.Error(run.output)
	}
}

func TestAGPUThatCorruptsAllItsLinksFailsAlone(t *testing.T) {
	slow(t)
	node := withAllLinksOf(simnode.H100(4).Join(4), 2, corrupts)
	run := runOnNode(t, node.Install(t), linksBurnIn, "scenario.yaml")
	for _, d := range run.Devices {
		if want := map[bool]report.Verdict{true: report.Fail, false: report.Pass}[d.Index == 2]; d.Verdict != want {
			t.Fatalf("device %d: %s\n%s", d.Index, d.Verdict, run.output)
		}
	}
}

func acrossSockets(n *simnode.Node) *simnode.Node {
	n.PeersAcrossSockets = true
	return n.TwoSockets()
}

func TestUnevenButHealthyNodesPass(t *testing.T) {
	slow(t)
	virtual := acrossSockets(simnode.H100(4))
	virtual.Virtual = true
	for name, node := range map[string]*simnode.Node{
		"NVSwitch":                 hgx(),
		"xGMI":                     hive(),
		"bridged pairs":            simnode.H100(4).Join(2),
		"a bridged pair and one":   simnode.GeForce(3).Join(2),
		"no peer access":           simnode.GeForce(4),
		"two sockets":              simnode.H100(6).TwoSockets(),
		"peers across sockets":     acrossSockets(simnode.H100(6)),
		"a virtual machine":        virtual,
		"two models":               simnode.H100(4).Join(4).With(simnode.GeForce(1)),
		"partitions of three GPUs": simnode.MI300X(3).Join(3).Each(func(g *simnode.GPU) { g.Partitions = 2 }),
	} {
		run := runOnNode(t, node.Install(t), "", "--workload links --iterations 1")
		devices := len(run.Devices)
		if run.Verdict != report.Pass || len(run.Routes) != devices*(devices+1) {
			t.Errorf("%s: %d routes\n%s", name, len(run.Routes), run.output)
		}
	}
}

func TestSixtyFourPartitionsBlameOneLink(t *testing.T) {
	slow(t)
	node := hive().Each(func(g *simnode.GPU) { g.Partitions = 8 }).Break(2, 5, halfSpeed)
	run := runOnNode(t, node.Install(t), "", "--workload links --iterations 1 --option links.cases=peer-copy")
	if run.Verdict != report.Fail || len(run.Routes) != 64*63 || len(run.Faults) != 1 {
		t.Fatalf("%d routes, blamed %s\n%s", len(run.Routes), blamed(run.Report), run.Summary())
	}
	if f := run.Faults[0]; f.Peer == nil || min(f.Device, *f.Peer)/8 != 2 || max(f.Device, *f.Peer)/8 != 5 {
		t.Errorf("blamed %s", blamed(run.Report))
	}
}

func TestComputeModes(t *testing.T) {
	slow(t)
	exclusive := simnode.H100(3).Join(3).Each(func(g *simnode.GPU) { g.ComputeMode = simnode.ModeExclusiveProcess })
	if run := runOnNode(t, exclusive.Install(t), linksBurnIn, "scenario.yaml"); run.Verdict != report.Pass {
		t.Errorf("exclusive:\n%s", run.output)
	}
	closed := oneGPU(simnode.H100(2), 1, func(g *simnode.GPU) { g.ComputeMode = simnode.ModeProhibited })
	run := runOnNode(t, closed.Install(t), linksBurnIn, "scenario.yaml")
	if run.Verdict != report.Error || !strings.Contains(run.output, "the compute mode is PROHIBITED") {
		t.Errorf("prohibited:\n%s", run.output)
	}
}

// A node whose links are all slow passes by itself, so it takes other nodes or a sheet to find it.
func TestANodeWithOnlySlowLinks(t *testing.T) {
	slow(t)
	const copies = "--workload links --iterations 1 --option links.cases=peer-copy "
	reports := t.TempDir()
	sound := simnode.H100(3).Join(3).Install(t)
	sluggish := withAllLinksOf(simnode.H100(3).Join(3), 0, halfSpeed).Break(1, 2, halfSpeed).Install(t)
	for host, node := range map[string][]string{"good1": sound, "good2": sound, "slow": sluggish} {
		run := runOnNode(t, append(slices.Clip(node), "NODE_NAME="+host), "", copies)
		if run.Verdict != report.Pass {
			t.Fatal(run.output)
		}
		// The simulated nodes all have the same GPUs.
		var text strings.Builder
		if err := report.WriteJSON(&text, run.Report); err != nil {
			t.Fatal(err)
		}
		own := strings.ReplaceAll(text.String(), "GPU-c0000000", "GPU-"+host)
		if err := os.WriteFile(filepath.Join(reports, host+".json"), []byte(own), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	command := func(args ...string) string {
		output, _ := exec.CommandContext(t.Context(), "hipstress", args...).CombinedOutput()
		return string(output)
	}

	fleet := command("compare", reports)
	if !strings.Contains(fleet, "nodes that failed:  slow\n") || !strings.Contains(fleet, "the nvlink copy from") {
		t.Error(fleet)
	}
	sheet := command("expect", filepath.Join(reports, "good1.json"))
	if !strings.Contains(sheet, "links.nvlink: 3") {
		t.Error(sheet)
	}
	floor := "--expect " + savedSheet(t, "expect: {rates: {links.nvlink: 300GB/s}}")
	if run := runOnNode(t, sound, "", copies+floor); run.Verdict != report.Pass {
		t.Error(run.output)
	}
	if run := runOnNode(t, sluggish, "", copies+floor); run.Verdict != report.Fail || len(run.Faults) == 0 {
		t.Error(run.output)
	}
	absent := "--expect " + savedSheet(t, "expect: {rates: {links.xgmi: 30GB/s}}")
	if run := runOnNode(t, sound, "", copies+absent); run.Verdict != report.Error {
		t.Error(run.output)
	}

	for format, want := range map[string]string{
		"--prometheus": `from="0",to="1",path="nvlink",method="copy"} 18`,
		"--html":       "from the row to the column",
	} {
		if text := command("report", filepath.Join(reports, "slow.json"), format, "-"); !strings.Contains(text, want) {
			t.Errorf("%s lacks %q", format, want)
		}
	}
}

// Without an NVSwitch a device has at most eight peers, and one phase must not use those up for the next.
func TestTenGPUsOnPCIe(t *testing.T) {
	slow(t)
	const scenario = `
version: 1
burn-in: true
iterations: 1
threads-per-device: 1
streams: 1
elements: 1024
phases:
  - {name: transfer, workloads: [{transfer: {cases: peer}}]}
  - {name: links, workloads: [{links: {cases: "peer-copy,all-to-all"}}]}
`
	run := runOnNode(t, simnode.H100(10).Install(t), scenario, "scenario.yaml")
	indirect := func(route report.Route) bool { return !route.Direct }
	if run.Verdict != report.Pass || len(run.Routes) != 10*9 || slices.ContainsFunc(run.Routes, indirect) {
		t.Errorf("%d routes: %s", len(run.Routes), run.Summary())
	}
}
