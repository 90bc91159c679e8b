package e2e

import (
	"testing"
	"time"

	"hipstress/stress/e2e/simnode"
)

// TestHealthyButUnusualNodes has nodes that must pass. All but those that want a warning do so under --strict.
func TestHealthyButUnusualNodes(t *testing.T) {
	inVirtualMachine := func(n *machine) { n.Virtual = true }
	inNarrowSlot := func(g *card) {
		g.Slot = pcie{Width: 8, Speed: 16}
		g.Link = g.Slot
	}
	withDesktop := func(g *card) {
		g.Desktop = 900
		g.UsedMemory = 3 << 30
		g.Idle = true
		g.Link = pcie{Width: 8, Speed: 2.5}
	}
	withJob := func(g *card) {
		g.Job = 4242
		g.UsedMemory = 60 << 30
	}
	cases := []nodeCase{
		{"eight H100", h100(8), inspect + " --expect-devices 8", ""},
		{"eight MI300X", mi300(8), burnIn + " --expect-devices 8", ""},
		{"64 partitions", mi300(8).Each(func(g *card) { g.Partitions = 8 }), quickRun + " --expect-devices 64", ""},
		{"a worker on each partition", sleepy(mi300(1)).Each(func(g *card) {
			g.Partitions = 2
		}), longBurnIn + " --workload memory --memory 64KiB --severity slow=ignore --leave-busy", ""},
		{"MIG", h100(1).Each(func(g *card) { g.Partitions = 2 }), burnIn, ""},
		{"NVIDIA in a virtual machine", changed(h100(2), inVirtualMachine), burnIn, ""},
		{"AMD in a virtual machine", changed(mi300(2), inVirtualMachine), inspect, ""},
		{"a container with some of the GPUs", changed(h100(8), func(n *machine) {
			n.Container = true
			n.Each(func(g *card) { g.Withheld = g.Bus > 6 })
		}), burnIn, ""},
		{"a container beside another's job", changed(oneGPU(h100(2), 1, withJob), func(n *machine) {
			n.Container = true
		}), inspect, ""},
		{"beside a job", mi300(2).Each(withJob), inspect, ""},
		{
			"a GPU that is given to a virtual machine",
			oneGPU(h100(3), 2, func(g *card) { g.Driver = "vfio-pci" }),
			inspect,
			"",
		},
		{"NVIDIA in a narrow slot", oneGPU(h100(2), 1, inNarrowSlot), inspect, ""},
		{"AMD in a narrow slot", oneGPU(mi210(2), 0, inNarrowSlot), quickRun, ""},
		{"an idle link", oneGPU(h100(2), 1, func(g *card) {
			g.Idle = true
			g.Link.Speed = 2.5
		}), inspect, ""},
		{"beside another model", mi300(2).With(mi210(1)).With(radeon(1)), quickRun, ""},
		{"two makers' cards with one chip", oneGPU(geforce(2), 1, func(g *card) {
			g.PowerCap = 480
			g.DefaultPowerCap = 480
		}), inspect, ""},
		{"a GeForce beside the processor's GPU", changed(geforce(1), func(n *machine) {
			n.AMDBeside = "APU"
		}), inspect, ""},
		{"a GeForce desktop", geforce(1).Each(withDesktop), inspect, ""},
		{"a Radeon desktop", radeon(1).Each(withDesktop), inspect, ""},
		{"a GeForce at its target temperature", sleepy(geforce(1)).Each(func(g *card) {
			g.Throttle = simnode.SoftwareThermal
		}), longRun + " --max-slowdown 2s", ""},
		{"a Grace superchip, with the host's page cache in its memory", h100(1).Each(func(g *card) {
			g.Coherent = true
			g.Link.Width = 1
			g.UsedMemory = 20 << 30
		}), burnIn + " --leave-busy", ""},
		{"a server's Radeon with an idle link", mi210(2).Each(func(g *card) {
			g.LinkLevels = true
			g.Link = pcie{Width: 1, Speed: 2.5}
		}), inspect, ""},
		{"a job with some of AMD's GPUs", oneGPU(mi300(4), 1, func(g *card) { g.Withheld = true }), inspect, ""},
		{"another job's GPU with a fatal Xid", xid(oneGPU(h100(2), 1, func(g *card) {
			g.Withheld = true
		}), time.Minute, "94, pid=7, Contained"), inspect, ""},
		{
			"a sound GPU beside a lost one",
			oneGPU(h100(2), 1, func(g *card) { g.OffBus = true }),
			inspect + " --devices 0",
			"",
		},
		{"a site that caps every GPU", h100(8).Each(func(g *card) { g.PowerCap = 500 }), inspect, ""},
		{"a declared difference", oneGPU(mi300(2), 0, func(g *card) {
			g.PowerCap = 300
		}), inspect + " --severity different-power-cap=ignore --severity ecc-off=fail", ""},
		{"the scars of a long life", oneGPU(mi300(2), 0, func(g *card) {
			g.Errors["umc"] = ecc{Correctable: 12}
			g.Pages = "RRR"
			g.Replays = 40
			g.AER.Correctable = 3
		}), burnIn, ""},
		{"a peer's recovery", oneGPU(h100(2), 0, func(g *card) { g.RecoveryAction = 3 }), inspect, ""},
		{"the last job's own page fault", xid(h100(2), time.Minute, "31, pid=7, name=python, MMU Fault"), inspect, ""},
		{"a driver that starts slowly", changed(h100(2), func(n *machine) {
			n.StartTime = 6 * time.Second
		}), quickRun + " --timeout 2s", ""},
		{"a quick run without NVML", changed(h100(1), func(n *machine) { n.NoNVML = true }), quickRun, ""},
	}
	for i := range cases {
		cases[i].run += " --strict"
	}
	checkNodes(t, append(cases, []nodeCase{
		{
			"other firmware",
			oneGPU(h100(3), 1, func(g *card) { g.VBIOS = "96.00.74" }),
			inspect,
			"warning:1:different-firmware",
		},
		{"a fatal Xid from days ago", xid(h100(2), 50*time.Hour, "119, pid=7, GSP"), inspect, "warning:1:driver-event"},
		{
			"an old PCIe error",
			oneGPU(h100(1), 0, func(g *card) { g.AER.NonFatal = 1 }),
			inspect,
			"warning:0:old-pcie-errors",
		},
		{"another process's page fault", underLoad(mi300(2), 1, func(g *card) {
			g.KFDEvents = []string{"1 1092:python"}
			g.KernelTime = 50 * time.Millisecond
		}), burnIn, "warning:1:driver-event"},
		{"a slot that a virtual machine hides", changed(h100(1).Each(inNarrowSlot), inVirtualMachine), inspect,
			"warning:0:doubtful-link"},
		{"a desktop's slot with half its lanes wired", sleepy(radeon(1)).Each(func(g *card) {
			g.Link.Width = 8
		}), "scenario.yaml --duration 6s", "warning:0:doubtful-link"},
	}...))
}
