package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hipstress/stress/report"
)

// draftedSheet runs a good node, and returns the file of the sheet that the program writes from that.
func draftedSheet(t *testing.T, good *machine, args string) string {
	t.Helper()
	run := (&nodeCase{node: good, run: args}).start(t)
	saved := filepath.Join(t.TempDir(), "good.json")
	var text strings.Builder
	if err := report.WriteJSON(&text, run.Report); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(saved, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	sheet, err := exec.CommandContext(t.Context(), "hipstress", "expect", saved).Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, run.output)
	}
	return savedSheet(t, string(sheet))
}

func savedSheet(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "sheet.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// None of these nodes has a GPU that differs from its twins, so only a sheet can show what is wrong with it.
func TestNodesAgainstASheet(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes some seconds")
	}
	h100Sheet := " --expect " + draftedSheet(t, h100(2), burnIn)
	mi300Sheet := " --expect " + draftedSheet(t, mi300(2), burnIn)
	const links = "--workload links --iterations 1 --option links.cases=peer-copy"
	bridgedSheet := " --expect " + draftedSheet(t, h100(3).Join(2), links)
	joinedSheet := " --expect " + draftedSheet(t, h100(2).Join(2), inspect)
	written := func(block string) string { return " --expect " + savedSheet(t, "expect: "+block) }
	lowCap := func(g *card) { g.PowerCap = 500 }
	narrowSlot := func(g *card) {
		g.Slot.Width = 8
		g.Link.Width = 8
	}
	const both = "0:expect 1:expect"
	checkNodes(t, []nodeCase{
		{"the same NVIDIA node", h100(2), burnIn + h100Sheet, ""},
		{"the same AMD node", mi300(2), burnIn + mi300Sheet, ""},
		{"the same NVIDIA node, inspected", h100(2), inspect + h100Sheet, ""},
		{"MIG left on throughout", h100(2).Each(func(g *card) { g.Partitions = 2 }), inspect + h100Sheet, both},
		{"the same AMD node, inspected", mi300(2), inspect + mi300Sheet, ""},
		{"one GPU of it", h100(2), quickRun + h100Sheet + " --devices 1", ""},
		{"a low cap on all", h100(2).Each(lowCap), quickRun + h100Sheet, both},
		{"narrow slots", mi300(2).Each(narrowSlot), inspect + mi300Sheet, both},
		{"a GPU too few", h100(1), inspect + h100Sheet, "node:missing-gpu"},
		{"a GPU too many", mi300(3), quickRun + mi300Sheet, "node:expect"},
		{"a GPU too many, which is not selected", mi300(3), quickRun + mi300Sheet + " --devices 0", "node:expect"},
		{"the same, inspected", mi300(3), inspect + mi300Sheet + " --devices 0", "node:expect"},
		{
			"fewer units than its twins, above the floor", oneGPU(mi300(3), 1, func(g *card) { g.Units = 6 }),
			inspect + written("{units: 6}"), "1:different-units",
		},
		{
			"less memory than its twins, above the floor", oneGPU(h100(3), 1, func(g *card) { g.Memory = 75 << 30 }),
			inspect + written("{memory: 80GB}"), "1:different-memory",
		},
		{
			"a pair without its bridge", h100(2).Join(2).With(h100(2)),
			links + written("{rates: {links.nvlink: 300GB/s}}"), "untested:2:expect untested:3:expect",
		},
		{"the same links", h100(2).Join(2), inspect + joinedSheet, ""},
		{"a link that all have lost", h100(2).Join(2).Each(linkDown(3)), inspect + joinedSheet, both},
		{"no bridge", h100(2).Join(2).Each(allLinksDown), inspect + joinedSheet, both},
		{"links that cannot be read", h100(1), inspect + written("{fabric-links: 18}"), "untested:0:expect"},
		{"a bridged pair and one", h100(3).Join(2), links + bridgedSheet, ""},
		{"another model", mi210(2), burnIn + mi300Sheet, both},
		{"an old driver", h100(2), inspect + written("{driver: 590+}"), "node:expect"},
		{"a cap that is lowered under load", underLoad(h100(2), 1, lowCap), burnIn + h100Sheet, "1:expect"},
		{"a declared cap", oneGPU(h100(2), 1, lowCap), quickRun + written("{power-cap: [500W, 700W]}"), ""},
		{"a cap that may differ", oneGPU(h100(2), 1, lowCap), inspect + written("{may-differ: power-cap}"), ""},
		{
			"no sensors", h100(2), quickRun + " --no-health" + written("{ecc: on}"),
			"untested:0:expect untested:1:expect",
		},
		{
			"too little power, heat and speed", underLoad(sleepy(h100(2)), 1, func(g *card) { g.Temperature = 80 }),
			longBurnIn + written("{max-temp: 79, min-power: 10, rates: {vector-ops: 1B/s}}"), "1:expect",
		},
		{"too slow", sleepy(h100(1)), longRun + written("{rates: {vector-ops: 1TB/s}}"), "0:expect"},
	})
}

func TestTheRetestOfASheetFindsTheFaultOnThatGPUAlone(t *testing.T) {
	slow(t)
	for block, change := range map[string]func(*card){
		"{power-cap: 700}": func(g *card) { g.PowerCap = 500 },
		"{max-temp: 79}":   func(g *card) { g.Temperature = 80 },
	} {
		node := oneGPU(h100(3), 2, change).Install(t)
		run := runOnNode(t, node, nodeScenario, quickRun+" --devices 1,2 --expect "+savedSheet(t, "expect: "+block))
		if len(run.Faults) != 1 {
			t.Fatal(run.output)
		}
		retest := runOnNode(t, node, nodeScenario, strings.TrimPrefix(run.Faults[0].Retest, "hipstress "))
		if len(retest.Devices) != 1 || len(retest.Faults) != 1 || retest.Faults[0].Title != run.Faults[0].Title {
			t.Errorf("%s:\n%s", run.Faults[0].Retest, retest.output)
		}
	}
}

func TestARepairedGPUPassesTheRetestOfASheetWithLinks(t *testing.T) {
	slow(t)
	sheet := savedSheet(t, "expect: {max-temp: 79, rates: {links.nvlink: 300GB/s}}")
	hot := oneGPU(h100(2).Join(2), 1, func(g *card) { g.Temperature = 80 })
	run := runOnNode(t, hot.Install(t), "", "--workload links --iterations 1 --expect "+sheet)
	if len(run.Faults) != 1 {
		t.Fatal(run.output)
	}
	retest := runOnNode(t, h100(2).Join(2).Install(t), "", strings.TrimPrefix(run.Faults[0].Retest, "hipstress "))
	if retest.Verdict != report.Pass {
		t.Errorf("%s:\n%s", run.Faults[0].Retest, retest.output)
	}
}

func TestANodeWithBothVendorsSaysWhatWentUntested(t *testing.T) {
	slow(t)
	value := func(environment []string, name string) string {
		i := slices.IndexFunc(environment, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		return environment[i][len(name)+1:]
	}
	node := h100(2).Install(t)
	root := value(node, "LD_LIBRARY_PATH")
	amd := value(mi300(2).Install(t), "LD_LIBRARY_PATH")
	for _, name := range []string{"dev/kfd", "dev/dri", "libamdhip64.so.6"} {
		if err := os.Symlink(filepath.Join(amd, name), filepath.Join(root, name)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		keys, flags string
		want        report.Severity
	}{
		{"", "", report.SeverityWarning},
		{"burn-in: true", "", report.SeverityUntested},
		{"burn-in: true", " --backend cuda", ""},
	} {
		run := runOnNode(t, node, nodeScenario+c.keys, quickRun+c.flags)
		var got report.Severity
		for _, f := range run.Findings {
			if strings.Contains(f.Message, "2 GPUs on the cuda back end went untested") {
				got = f.Severity
			}
		}
		if got != c.want {
			t.Errorf("%+v:\n%s", c, run.output)
		}
	}
}
