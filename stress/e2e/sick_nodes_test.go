package e2e

import (
	"testing"
	"time"

	"hipstress/stress/e2e/simnode"
)

// xid adds a line of NVIDIA's driver about GPU 1 to the kernel's log.
func xid(n *machine, age time.Duration, text string) *machine {
	n.Log(age, "NVRM: Xid (PCI:0000:%02x:00): %s", n.GPUs[1].Bus, text)
	return n
}

// failedStart leaves one of NVIDIA's GPUs on the bus and with its driver, which no longer lists it.
func failedStart(n *machine, place int) *machine {
	n.GPUs[place].Unstarted = true
	n.Log(time.Second, "NVRM: GPU %s: RmInitAdapter failed! (0x62:0x40:2015)", n.GPUs[place].Address())
	return n
}

func TestNodesWithBadMemory(t *testing.T) {
	checkNodes(t, []nodeCase{
		{"uncorrectable errors from the last job", oneGPU(mi300(8), 3, func(g *card) {
			g.Errors["umc"] = ecc{Uncorrectable: 57}
		}), burnIn + " --leave-busy", "3:uncorrectable-errors"},
		{"uncorrectable errors in the first moment", underLoad(h100(8), 7, func(g *card) {
			g.Errors["dram"] = ecc{Uncorrectable: 3}
		}), quickRun, "7:uncorrectable-errors"},
		{"uncorrectable errors beside a block that does not answer", underLoad(mi300(2), 1, func(g *card) {
			g.Errors["umc"] = ecc{Uncorrectable: 3}
			g.Errors["gfx"] = ecc{Unreadable: true}
		}), quickRun, "1:uncorrectable-errors untested:1:unreadable"},
		{"deferred errors", oneGPU(mi300(2), 0, func(g *card) {
			g.Errors["umc"] = ecc{Deferred: 1}
		}), inspect, "0:uncorrectable-errors"},
		{"a fatal error that no GPU of the hive owns up to", mi300(8).Each(func(g *card) {
			g.FatalEvents = 1
		}), inspect, "node:uncorrectable-errors"},
		{"millions of old corrected errors", oneGPU(mi300(2), 1, func(g *card) {
			g.Errors["umc"] = ecc{Correctable: 5_000_000}
		}), inspect, "1:correctable-errors"},
		{"more corrected errors than the user allows", underLoad(h100(2), 1, func(g *card) {
			g.Errors["sram"] = ecc{Correctable: 101}
		}), burnIn + " --max-correctable 100", "1:correctable-errors"},
		{"a warning under --strict", underLoad(h100(2), 0, func(g *card) {
			g.Errors["dram"] = ecc{Correctable: 1}
		}), burnIn + " --strict", "0:few-correctable-errors"},
		{"a pending page", oneGPU(mi300(2), 1, func(g *card) { g.Pages = "RP" }), inspect, "1:repair-pending"},
		{"a page that goes bad", underLoad(mi300(2), 1, func(g *card) { g.Pages = "R" }), burnIn, "1:new-bad-memory"},
		{"a pending row", oneGPU(h100(8), 4, func(g *card) { g.RemapPending = true }), inspect, "4:repair-pending"},
		{
			"a pending channel",
			oneGPU(h100(2), 1, func(g *card) { g.RepairPending = true }),
			inspect,
			"1:repair-pending",
		},
		{"a failed remap", oneGPU(h100(2), 0, func(g *card) { g.RemapFailed = true }), quickRun, "0:repair-failed"},
		{
			"unrepairable memory",
			oneGPU(h100(2), 1, func(g *card) { g.Unrepairable = true }),
			inspect,
			"1:repair-failed",
		},
		{"no spare rows", oneGPU(h100(2), 1, func(g *card) { g.RemappedRows = 512 }), inspect, "1:worn-out-memory"},
		{
			"worn SRAM",
			oneGPU(h100(2), 1, func(g *card) { g.SRAMThresholdExceeded = true }),
			inspect,
			"1:worn-out-memory",
		},
		{
			"a corrupt InfoROM",
			oneGPU(h100(2), 1, func(g *card) { g.CorruptInfoROM = true }),
			burnIn,
			"1:corrupt-inforom",
		},
		{"wrong data", oneGPU(mi300(8), 5, func(g *card) { g.Corrupts = true }), quickRun, "5:mismatch"},
		{"leaked memory", oneGPU(h100(2), 1, func(g *card) { g.UsedMemory = 30 << 30 }), inspect, "1:leaked-memory"},
		{"leaked memory between jobs", oneGPU(mi300(2), 0, func(g *card) {
			g.UsedMemory = 30 << 30
		}), burnIn + " --leave-busy", "0:leaked-memory untested:0:busy"},
	})
}

func TestNodesWithBadLinks(t *testing.T) {
	checkNodes(t, []nodeCase{
		{"x1 at 2.5 GT/s, with errors and replays", underLoad(mi300(2), 1, func(g *card) {
			g.Link = pcie{Width: 1, Speed: 2.5}
			g.Errors["umc"] = ecc{Correctable: 5_000_000}
			g.Replays = 900_000
			g.KernelTime = 100 * time.Millisecond
		}), "burn-in scenario.yaml --duration 1200ms --min-link-width 16 --max-correctable 100",
			"1:correctable-errors 1:link-replays 1:link-speed 1:link-width"},
		{"a narrow link in front of the card's own switch", oneGPU(mi300(8), 6, func(g *card) {
			g.Link.Width = 4
		}), inspect, "6:link-width"},
		{"a slow link", oneGPU(h100(8), 2, func(g *card) { g.Link.Speed = 16 }), quickRun, "2:link-speed"},
		{"a narrow link among twins in a virtual machine", changed(h100(8), func(n *machine) {
			n.Virtual = true
			n.GPUs[3].Link.Width = 8
		}), inspect, "3:link-width"},
		{"a slot that is narrower than the user allows", oneGPU(h100(1), 0, func(g *card) {
			g.Link.Width = 8
			g.Slot.Width = 8
		}), inspect + " --min-link-width 16", "0:link-width"},
		{"old replays", oneGPU(mi300(2), 0, func(g *card) { g.Replays = 900_000 }), inspect, "0:link-replays"},
		{
			"replays on an older chip",
			underLoad(mi210(2), 1, func(g *card) { g.Replays = 81 }),
			burnIn,
			"1:link-replays",
		},
		{"a fatal PCIe error", oneGPU(mi300(2), 1, func(g *card) { g.AER.Fatal = 1 }), quickRun, "1:pcie-errors"},
		{
			"a fatal error at the slot",
			oneGPU(h100(2), 0, func(g *card) { g.SlotAER.Fatal = 1 }),
			inspect,
			"0:pcie-errors",
		},
		{"a fatal error that only the GPU has counted", changed(h100(2), func(n *machine) {
			n.Virtual = true
			n.GPUs[1].AER.Fatal = 1
		}), inspect, "1:pcie-errors"},
		{"a new uncorrectable PCIe error", underLoad(h100(2), 1, func(g *card) {
			g.AER.NonFatal = 1
		}), burnIn, "1:pcie-errors"},
		{"a storm of corrected PCIe errors", underLoad(h100(2), 1, func(g *card) {
			g.SlotAER.Correctable = 5000
		}), burnIn, "1:link-replays"},
	})
}

func TestHotNodes(t *testing.T) {
	const soon = longRun + " --max-slowdown 2s"
	checkNodes(t, []nodeCase{
		{"120 C and a failed page, in the shortest run", oneGPU(mi300(2), 0, func(g *card) {
			g.Temperature = 120
			g.Pages = "F"
		}), quickRun + " --max-temp 85", "0:over-temperature 0:repair-failed"},
		{"hot memory", oneGPU(h100(2), 1, func(g *card) { g.MemoryTemperature = 99 }), inspect, "1:over-temperature"},
		{"thermal slowdown", oneGPU(sleepy(mi210(2)), 1, func(g *card) {
			g.Throttle = simnode.HardwareThermal
		}), soon, "1:thermal-slowdown"},
		{"a slow GPU", oneGPU(sleepy(h100(3)), 1, func(g *card) {
			g.KernelTime *= 8
		}), longRun + " --workload memory --memory 64KiB --slow 50", "1:slow"},
		{"a power brake", oneGPU(sleepy(h100(2)), 0, func(g *card) {
			g.Throttle = simnode.PowerBrake
		}), soon, "0:hardware-slowdown"},
		{"a power brake on an idle GPU", oneGPU(h100(2), 1, func(g *card) {
			g.Throttle = simnode.PowerBrake
		}), inspect, "1:hardware-slowdown"},
		{"a power brake on an idle MI300", oneGPU(mi300(2), 1, func(g *card) {
			g.Throttle = simnode.PowerBrake
		}), inspect, "1:hardware-slowdown"},
		{"a power brake that has let go", oneGPU(mi300(2), 1, func(g *card) { g.OldBrakeTicks = 900 }), inspect, ""},
		{"120 C, where the driver gives no limit", oneGPU(mi300(2), 1, func(g *card) {
			g.Temperature = 120
			g.TemperatureLimit = 0
		}), inspect, "1:over-temperature"},
		{"a GeForce whose fan has failed", oneGPU(sleepy(geforce(1)), 0, func(g *card) {
			g.Throttle = simnode.SoftwareThermal
			g.Clock = 600
		}), soon, "0:thermal-slowdown"},
	})
}

func TestNodesWithOddTwins(t *testing.T) {
	checkNodes(t, []nodeCase{
		{"a low power cap", oneGPU(mi300(8), 2, func(g *card) { g.PowerCap = 300 }), quickRun, "2:different-power-cap"},
		{"one of two", oneGPU(h100(2), 0, func(g *card) { g.PowerCap = 300 }), inspect, "0:different-power-cap"},
		{"a low cap that the firmware has as its default", oneGPU(mi300(8), 4, func(g *card) {
			g.PowerCap = 300
			g.DefaultPowerCap = 300
		}), inspect, "4:different-power-cap"},
		{"a cap that is lowered under load", underLoad(h100(3), 1, func(g *card) {
			g.PowerCap = 300
		}), burnIn, "1:different-power-cap"},
		{"one of 64", oneGPU(h100(64), 41, func(g *card) { g.PowerCap = 500 }), inspect, "41:different-power-cap"},
		{"missing units", oneGPU(mi300(8), 7, func(g *card) { g.Units = 6 }), quickRun, "7:different-units"},
		{"missing memory", oneGPU(h100(8), 1, func(g *card) { g.Memory = 64 << 30 }), inspect, "1:different-memory"},
		{"another partition mode", oneGPU(mi300(3), 2, func(g *card) { g.Partitions = 4 }), inspect,
			"2:different-partition 3:different-partition 4:different-partition 5:different-partition"},
		{"MIG on one GPU", oneGPU(h100(2), 0, func(g *card) { g.Partitions = 2 }), inspect, "0:different-partition"},
		{"ECC off", oneGPU(h100(4), 3, func(g *card) { g.ECC = false }), inspect, "3:different-ecc warning:3:ecc-off"},
		{"other firmware, where the user minds", oneGPU(mi300(3), 0, func(g *card) {
			g.VBIOS = "113-M3000100-101"
		}), inspect + " --severity different-firmware=fail", "0:different-firmware"},
	})
}

// resetHive is amdgpu's answer to an uncorrectable error on one GPU. It resets them all, every runtime aborts and
// names the first GPU, and the counts can be read only afterwards.
func resetHive(n *machine, afterwards func(*machine)) *machine {
	n.UnderLoad(func(n *machine) {
		n.Abort = "HW Exception by GPU node-1 (Agent handle: 0x55d0c0) reason :GPU Hang"
		n.Each(func(g *card) {
			g.KFDEvents = []string{"3 1 RAS error"}
			g.Errors["umc"] = ecc{Unreadable: true}
		})
	})
	n.AfterLoad(1500*time.Millisecond, func(n *machine) {
		n.Each(func(g *card) {
			g.KFDEvents = append(g.KFDEvents, "4 1 RAS error")
			g.Errors["umc"] = ecc{}
		})
		afterwards(n)
	})
	return n
}

func TestNodesWithDriverTrouble(t *testing.T) {
	const linkFailure = "149, NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x004505c6 0x00000000)"
	checkNodes(t, []nodeCase{
		{"a fatal Xid", underLoad(h100(8), 6, func(g *card) { g.Xids = []uint64{119} }), burnIn, "6:driver-error"},
		{"a fatal Xid from the last job", xid(h100(2), time.Minute, "74, pid=7, NVLink"), inspect, "1:driver-error"},
		{"a fatal NVLink 5 error", xid(h100(2), time.Minute, linkFailure), inspect, "1:driver-error"},
		{"a fatal line during the run", changed(mi300(2), func(n *machine) {
			n.UnderLoad(func(n *machine) {
				n.Log(
					0,
					"amdgpu %s: amdgpu: 2 new uncorrectable hardware errors detected in gfx block",
					n.GPUs[1].Address(),
				)
			})
		}), burnIn + " --log-age 0s", "1:driver-error"},
		{"a failed reset in the log", changed(mi300(2), func(n *machine) {
			n.Log(time.Minute, "amdgpu %s: amdgpu: GPU reset(1) failed", n.GPUs[0].Address())
		}), inspect, "0:driver-error"},
		{"a reset is needed", oneGPU(h100(2), 1, func(g *card) { g.RecoveryAction = 1 }), inspect, "1:reset-needed"},
		{"a reboot is needed", h100(8).Each(func(g *card) { g.RecoveryAction = 2 }), quickRun, "node:reboot-needed"},
		{"one GPU's error resets the hive", resetHive(mi300(4), func(n *machine) {
			n.GPUs[2].Errors["umc"] = ecc{Uncorrectable: 1}
		}), longBurnIn,
			"2:gpu-reset 2:uncorrectable-errors untested:0:bystander untested:1:bystander untested:3:bystander"},
		{"a reset of the hive that no GPU owns up to", resetHive(mi300(2), func(*machine) {}), longBurnIn,
			"node:gpu-reset untested:0:bystander untested:1:bystander"},
		{"a reset that only the runtime tells of", changed(mi210(3), func(n *machine) {
			n.UnderLoad(
				func(n *machine) { n.Abort = "HW Exception by GPU node-2 (Agent handle: 0x1) reason :GPU Hang" },
			)
		}), longBurnIn, "1:gpu-reset untested:0:bystander untested:2:bystander"},
		{"a GPU falls off the bus", underLoad(h100(4), 3, func(g *card) {
			g.OffBus = true
		}), burnIn, "3:api-error 3:lost-gpu"},
		{"a GPU that is still listed answers with ones", underLoad(mi300(2), 1, func(g *card) {
			g.OffBus = true
		}), burnIn, "1:api-error 1:lost-gpu"},
		{"a GPU was lost before", oneGPU(h100(8), 5, func(g *card) { g.OffBus = true }), inspect, "node:missing-gpu"},
		{
			"the driver has not taken a GPU",
			oneGPU(mi300(3), 1, func(g *card) { g.Driver = "" }),
			burnIn,
			"node:missing-gpu",
		},
		{"a GPU that NVIDIA's driver failed to start", failedStart(h100(8), 5), inspect, "node:missing-gpu"},
		{"the only GPU failed to start", failedStart(h100(1), 0), burnIn, "node:missing-gpu untested:node:no-device"},
		{"a driver that counts no GPU", h100(2).Each(func(g *card) {
			g.Unstarted = true
		}), inspect + " --expect-devices 2", "node:missing-gpu untested:node:no-device"},
		{"a GPU that AMD's compute driver lacks", oneGPU(mi300(8), 2, func(g *card) {
			g.Unstarted = true
		}), inspect, "node:missing-gpu"},
		{"a GPU that fell off the bus and was removed", changed(h100(7), func(n *machine) {
			n.Log(time.Minute, "NVRM: Xid (PCI:0000:e1:00): 79, pid=7, GPU has fallen off the bus.")
		}), inspect, "node:missing-gpu"},
		{"a fatal error of an NVSwitch", changed(h100(8), func(n *machine) {
			n.Log(time.Minute, "nvidia-nvswitch1: SXid (PCI:0000:e6:00.0): 20034, Fatal, Link 48 LTSSM Fault Up")
		}), inspect, "node:driver-error"},
		{"a GPU is not even on the bus", h100(7), inspect + " --expect-devices 8", "node:missing-gpu"},
		{
			"no driver",
			mi300(8).Each(func(g *card) { g.Driver = "" }),
			inspect,
			"node:dead-driver untested:node:no-device",
		},
		{"no GPU at all", h100(0), burnIn + " --expect-devices 8", "node:missing-gpu untested:node:no-device"},
		{"a driver of another version", changed(h100(8), func(n *machine) {
			n.StartError = 803
		}), burnIn + " --expect-devices 8", "node:dead-driver untested:node:no-device"},
	})
}

// TestNodesThatCannotBeJudged has those of which the truth is not known: they neither pass nor fail.
func TestNodesThatCannotBeJudged(t *testing.T) {
	checkNodes(t, []nodeCase{
		{
			"a burn-in without sensors",
			oneGPU(mi300(2), 1, func(g *card) { g.NoSensors = true }),
			burnIn,
			"untested:1:no-sensors",
		},
		{
			"a burn-in without NVML",
			changed(h100(1), func(n *machine) { n.NoNVML = true }),
			burnIn,
			"untested:0:no-sensors",
		},
		{"a limit without a sensor", changed(h100(1), func(n *machine) {
			n.NoNVML = true
		}), quickRun + " --max-temp 85", "untested:0:unchecked-limit"},
		{
			"a limit on replays that are not counted",
			radeon(1),
			inspect + " --max-replays 8",
			"untested:0:unchecked-limit",
		},
		{"a block that stops answering", underLoad(mi300(2), 0, func(g *card) {
			g.Errors["umc"] = ecc{Unreadable: true}
		}), quickRun, "untested:0:unreadable"},
		{"a burn-in that reaches one unit of eight", oneGPU(mi300(2), 1, func(g *card) {
			g.ReachableUnits = 1
		}), burnIn + " --workload compute", "untested:1:idle-units"},
		{"a container without the driver's libraries", h100(2), burnIn + " --backend hip --expect-devices 2",
			"untested:node:no-device"},
		{"a test of memory that a desktop is using", radeon(1).Each(func(g *card) {
			g.Desktop = 900
			g.UsedMemory = 3 << 30
		}), quickRun + " --workload memory --memory 22GiB", "untested:0:setup"},
		{"GPUs of both vendors", changed(h100(1), func(n *machine) {
			n.AMDBeside = "card"
		}), inspect, "untested:node:setup"},
		{"a fabric that is not up yet", changed(h100(8), func(n *machine) {
			n.StartError = 802
		}), burnIn + " --expect-devices 8", "untested:node:not-ready"},
		{
			"a job on one GPU",
			oneGPU(h100(2), 0, func(g *card) { g.Job = 4242 }),
			burnIn + " --leave-busy",
			"untested:0:busy",
		},
	})
}
