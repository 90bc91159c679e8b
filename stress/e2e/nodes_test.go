package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hipstress/stress/e2e/simnode"
	"hipstress/stress/report"
)

// The ways to test a simulated node. Each is a command line, which may name [nodeScenario].
const (
	inspect = "inspect"
	// quickRun ends within moments, and has one worker for all devices.
	quickRun = "scenario.yaml --iterations 1"
	// longRun is for rules that need some seconds of load. Its nodes have kernels that sleep.
	longRun = "scenario.yaml --duration 4500ms"
	// burnIn and longBurnIn are the same, with `burn-in: true`.
	burnIn     = "burn-in " + quickRun
	longBurnIn = "burn-in " + longRun
)

const nodeScenario = `
version: 1
workloads: [vector-ops]
threads-per-device: 1
streams: 1
elements: 256
`

// Short names for the tables.
type (
	machine = simnode.Node
	card    = simnode.GPU
	pcie    = simnode.Link
	ecc     = simnode.Errors
)

var (
	h100    = simnode.H100
	mi300   = simnode.MI300X
	mi210   = simnode.MI210
	geforce = simnode.GeForce
	radeon  = simnode.Radeon
)

// A nodeCase is a simulated node, and what the program has to make of it.
type nodeCase struct {
	name string
	node *machine
	run  string
	// want lists each fault, and then each finding that is no note, as its subject and its cause, such as
	// "3:link-width node:reboot-needed warning:2:ecc-off". Any device that has no fault and is not untested must pass.
	want string
}

// changed changes a node, and returns it.
func changed(n *machine, change func(*machine)) *machine {
	change(n)
	return n
}

// oneGPU changes one GPU of a node from the start.
func oneGPU(n *machine, place int, change func(*card)) *machine {
	change(&n.GPUs[place])
	return n
}

// underLoad changes one GPU of a node as soon as the load starts.
func underLoad(n *machine, place int, change func(*card)) *machine {
	n.UnderLoad(func(n *machine) { change(&n.GPUs[place]) })
	return n
}

// sleepy makes a node's kernels take time and no processor.
func sleepy(n *machine) *machine {
	return n.Each(func(g *card) { g.KernelTime = 25 * time.Millisecond })
}

func (c *nodeCase) start(t *testing.T) nodeRun {
	t.Helper()
	scenario := nodeScenario
	args, isBurnIn := strings.CutPrefix(c.run, "burn-in ")
	if isBurnIn {
		scenario += "burn-in: true\n"
	}
	environment := c.node.Install(t)
	run := runOnNode(t, environment, scenario, args)
	if strings.HasPrefix(c.run, inspect) && simnode.RuntimeWasCalled(environment) {
		t.Error("inspect called the runtime")
	}
	return run
}

func subjectOf(device int) string {
	if device == report.Nowhere {
		return "node"
	}
	return fmt.Sprint(device)
}

func (c *nodeCase) check(t *testing.T) {
	run := c.start(t)
	verdicts := map[int]report.Verdict{}
	var faults, findings []string
	for _, f := range run.Findings {
		if f.Severity == report.SeverityUntested {
			verdicts[f.Device] = report.Error
		}
		if f.Severity != report.SeverityNote && f.Cause != report.CauseUnloaded {
			findings = append(findings, fmt.Sprintf("%s:%s:%s", f.Severity, subjectOf(f.Device), f.Cause))
		}
	}
	for _, f := range run.Faults {
		verdicts[f.Device] = report.Fail
		cause := string(f.Cause)
		if cause == "" {
			cause = string(f.Kind)
		}
		faults = append(faults, subjectOf(f.Device)+":"+cause)
		if f.Action == "" || !strings.HasPrefix(f.Retest, "hipstress ") {
			t.Errorf("the fault %q has the action %q and the retest %q", f.Title, f.Action, f.Retest)
		}
	}
	slices.Sort(faults)
	slices.Sort(findings)
	if got := strings.Join(append(slices.Compact(faults), findings...), " "); got != c.want {
		t.Fatalf("got %q, want %q\n%s", got, c.want, run.output)
	}
	if len(verdicts) == 0 && run.Verdict != report.Pass {
		t.Errorf("the verdict is %s\n%s", run.Verdict, run.output)
	}
	// Trouble of the node's may keep any device from finishing.
	for _, d := range run.Devices {
		if want, blamed := verdicts[d.Index]; blamed && d.Verdict != want {
			t.Errorf("device %d has the verdict %s, want %s", d.Index, d.Verdict, want)
		} else if !blamed && d.Verdict != report.Pass && (verdicts[report.Nowhere] == "" || d.Verdict == report.Fail) {
			t.Errorf("the sound device %d has the verdict %s\n%s", d.Index, d.Verdict, run.output)
		}
	}
}

// checkNodes runs several cases at a time, since many only wait.
func checkNodes(t *testing.T, cases []nodeCase) {
	slow(t)
	var group errgroup.Group
	group.SetLimit(6)
	for _, c := range cases {
		group.Go(func() error {
			t.Run(c.name, c.check)
			return nil
		})
	}
	_ = group.Wait() // Each case reports its own failure.
}

// TestNodeEvidence checks what a vendor asks for before it replaces a GPU, and that the retest finds the fault again.
func TestNodeEvidence(t *testing.T) {
	slow(t)
	failedPage := report.BadPage{Address: "0x1000000", Bytes: 4096, State: report.PageFailed}
	for _, c := range []struct {
		node        *machine
		block, part string
		badPages    []report.BadPage
	}{
		{h100(8), "dram", "692-2G520-0200-000", nil},
		{mi300(8), "umc", "102-G30211-0C", []report.BadPage{failedPage}},
	} {
		sick := &c.node.GPUs[2]
		sick.Errors[c.block] = ecc{Correctable: 7}
		sick.Pages = "F"
		sick.RemapFailed = true
		c.node.Log(time.Minute, "pcieport %s: PCIe Bus Error: severity=Correctable", sick.Address())
		environment := c.node.Install(t)
		run := runOnNode(t, environment, "", inspect)

		h := run.Devices[2].Health
		inventory := h.Inventory
		if inventory.Serial != sick.Serial() || inventory.PartNumber != c.part || inventory.VBIOS != sick.VBIOS ||
			inventory.Slot != "3" || inventory.Module == "" {
			t.Errorf("the inventory is %+v", inventory)
		}
		if run.Node.Serial != "NODE-0042" || run.Node.Kernel != "6.12.0-simulated" {
			t.Errorf("the node is %+v", run.Node)
		}
		if !slices.Equal(h.Errors, []report.BlockErrors{{Block: c.block, Correctable: 7}}) ||
			!slices.Equal(h.BadPages, c.badPages) || len(h.KernelLog) != 1 {
			t.Errorf("errors: %+v, bad pages: %+v, log: %q", h.Errors, h.BadPages, h.KernelLog)
		}

		fault := run.Faults[0]
		retest := runOnNode(t, environment, "", strings.TrimPrefix(fault.Retest, "hipstress "))
		if fault.Action != report.ActionReplace || len(retest.Devices) != 1 || retest.Faults[0].Cause != fault.Cause {
			t.Errorf("the action is %q, and %q gave:\n%s", fault.Action, fault.Retest, retest.output)
		}
	}
}

// A GPU that a reset has cured must not fail its retest for the line that the log still has.
func TestARetestPassesOverOldLogLines(t *testing.T) {
	slow(t)
	run := runOnNode(t, xid(h100(2), time.Minute, "119, pid=7, GSP").Install(t), "", inspect)
	if got := run.Faults[0].Retest; got != "hipstress burn-in --devices 0000:06:00.0 --log-age 0s" {
		t.Errorf("the retest is %q", got)
	}
}

func TestARetestKeepsTheVendorAndTheSheet(t *testing.T) {
	slow(t)
	flags := " --expect " + savedSheet(t, "expect: {may-differ: firmware}") + " --backend cuda"
	run := runOnNode(t, oneGPU(h100(2), 0, func(g *card) { g.PowerCap = 300 }).Install(t), "", inspect+flags)
	if got := run.Faults[0].Retest; got != "hipstress inspect"+flags {
		t.Errorf("the retest is %q", got)
	}
}

// TestInspectDescribesDevicesAsTheRuntimeDoes lets one acceptance sheet or baseline serve both.
func TestInspectDescribesDevicesAsTheRuntimeDoes(t *testing.T) {
	slow(t)
	for _, n := range []*machine{h100(2), oneGPU(mi300(2), 1, func(g *card) { g.Partitions = 2 })} {
		environment := n.Install(t)
		inspected := runOnNode(t, environment, "", inspect).Devices
		for i, d := range runOnNode(t, environment, nodeScenario, quickRun).Devices {
			describe := func(d report.Device) string {
				return fmt.Sprintln(d.Index, d.Name, d.Arch, d.UUID, d.PCI, d.Units, d.MemoryBytes)
			}
			if describe(inspected[i]) != describe(d) {
				t.Errorf("inspect has %sand a run %s", describe(inspected[i]), describe(d))
			}
		}
	}
}

// TestIntegratedGPUWithItsOwnMemory is Strix Halo with most of the host's memory set aside for it, and with little.
func TestIntegratedGPUWithItsOwnMemory(t *testing.T) {
	slow(t)
	for own, wantShared := range map[uint64]bool{96 << 30: false, 512 << 20: true} {
		apu := oneGPU(radeon(1), 0, func(g *card) {
			g.Arch = "gfx1151"
			g.Integrated = true
			g.Memory = own
			g.SharedMemory = 16 << 30
		})
		if d := runOnNode(t, apu.Install(t), nodeScenario, quickRun).Devices[0]; d.Integrated != wantShared {
			t.Errorf("with %d bytes set aside, its memory is taken for the host's: %v", own, d.Integrated)
		}
	}
}

// TestEachCellOfAMatrixIsJudged has cells that end before a second reading is due. They see one fault between them.
func TestEachCellOfAMatrixIsJudged(t *testing.T) {
	slow(t)
	n := oneGPU(mi300(2), 1, func(g *card) { g.Pages = "F" })
	run := runOnNode(t, n.Install(t), nodeScenario+"iterations: 1\nmatrix: {threads: [2, 4]}\n", "scenario.yaml")
	if run.FaultCount() != 1 || run.Faults[0].Device != 1 || run.Matrix[1].Verdict != report.Fail {
		t.Error(run.output)
	}
}

// TestTheManualHasEveryRule holds the table of rules to their names, levels and actions.
func TestTheManualHasEveryRule(t *testing.T) {
	manual := readFile(t, inRepository("docs/health.md"))
	for _, rule := range report.Rules() {
		row := fmt.Sprintf("(?m)^\\| `%s` \\| %s \\| .* \\| %s \\|$", rule.Name, rule.Level, rule.Action)
		if !regexp.MustCompile(row).MatchString(manual) {
			t.Errorf("docs/health.md has no row that matches %s", row)
		}
	}
}
