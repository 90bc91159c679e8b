package report

// The rules. docs/health.md says what each looks for, and where its limit comes from.
var (
	RuleMissingGPU   = failing("missing-gpu", ActionReseat, "missing GPU")
	RuleDeadDriver   = failing("dead-driver", ActionReboot, "dead driver")
	RuleLostGPU      = failing("lost-gpu", ActionReseat, "GPU lost")
	RuleResetNeeded  = failing("reset-needed", ActionReset, "reset needed")
	RuleRebootNeeded = failing("reboot-needed", ActionReboot, "reboot needed")
	RuleGPUReset     = failing("gpu-reset", ActionRetest, "GPU reset").underLoad()
	RuleDriverError  = failing("driver-error", ActionReset, "driver error").underLoad()
	RuleDriverEvent  = warning("driver-event", ActionRetest, "driver event").underLoad()
	RuleLeakedMemory = failing("leaked-memory", ActionReset, "leaked memory")

	RuleUncorrectable   = failing("uncorrectable-errors", ActionReset, "uncorrectable errors").underLoad()
	RuleCorrectable     = failing("correctable-errors", ActionReplace, "too many correctable errors").underLoad()
	RuleFewCorrectable  = warning("few-correctable-errors", ActionRetest, "correctable errors").underLoad()
	RuleRepairPending   = failing("repair-pending", ActionReset, "memory repair pending")
	RuleRepairFailed    = failing("repair-failed", ActionReplace, "memory repair failed")
	RuleNewBadMemory    = failing("new-bad-memory", ActionRetest, "memory went bad").underLoad()
	RuleWornOutMemory   = failing("worn-out-memory", ActionReplace, "worn-out memory")
	RuleCorruptInfoROM  = failing("corrupt-inforom", ActionReplace, "corrupt InfoROM")
	RuleECCOff          = warning("ecc-off", ActionFixSetup, "ECC is off")
	RuleOverTemperature = failing("over-temperature", ActionCheckCooling, "over temperature").underLoad()
	RuleThermalSlowdown = failing("thermal-slowdown", ActionCheckCooling, "sustained thermal slowdown").underLoad()
	RulePowerBrake      = failing("hardware-slowdown", ActionCheckPower, "sustained hardware slowdown").underLoad()
	RuleBriefSlowdown   = warning("brief-slowdown", ActionCheckCooling, "brief slowdown").underLoad()
	RuleSlow            = failing("slow", ActionCheckCooling, "slower than its peers").underLoad()

	RuleLinkWidth     = failing("link-width", ActionReseat, "narrow PCIe link").underLoad()
	RuleLinkSpeed     = failing("link-speed", ActionReseat, "slow PCIe link").underLoad()
	RuleDoubtfulLink  = warning("doubtful-link", ActionReseat, "PCIe link below its best").underLoad()
	RuleLinkReplays   = failing("link-replays", ActionReseat, "link replays").underLoad()
	RulePCIeErrors    = failing("pcie-errors", ActionReseat, "uncorrectable PCIe errors").underLoad()
	RuleOldPCIeErrors = warning("old-pcie-errors", ActionRetest, "earlier PCIe errors").underLoad()

	RuleFabricLinkDown  = failing("fabric-link-down", ActionReseat, "link down")
	RuleFabricSpeed     = failing("fabric-speed", ActionReseat, "link below its twins' speed")
	RuleFabricErrors    = failing("fabric-errors", ActionReseat, "link errors").underLoad()
	RuleFewFabricErrors = warning("few-fabric-errors", ActionRetest, "corrected link errors").underLoad()
	RuleFabricDegraded  = failing("fabric-degraded", ActionReset, "degraded fabric")
	RuleFabricStarting  = untested("fabric-starting", ActionFixSetup, "fabric not ready")
	RuleDoubtfulFabric  = warning("doubtful-fabric", ActionReseat, "links down on all twins")
	RulePeerAccess      = failing("peer-access", ActionReset, "no peer access").underLoad()
	RuleSlowRoute       = failing("slow-route", ActionReseat, "slow link").underLoad()
	RuleDoubtfulRoute   = warning("doubtful-route", ActionRetest, "route that looks slow").underLoad()

	RuleDifferentPowerCap  = failing("different-power-cap", ActionFixSetup, "another power cap than its twins")
	RuleDifferentUnits     = failing("different-units", ActionReplace, "other compute units than its twins")
	RuleDifferentMemory    = failing("different-memory", ActionReplace, "other memory than its twins")
	RuleDifferentPartition = failing("different-partition", ActionFixSetup, "another partition mode than its twins")
	RuleDifferentECC       = failing("different-ecc", ActionFixSetup, "another ECC mode than its twins")
	RuleDifferentFirmware  = warning("different-firmware", ActionFixSetup, "other firmware than its twins")

	RuleNoSensors      = untested("no-sensors", ActionFixSetup, "no sensors")
	RuleUnreadable     = untested("unreadable", ActionRetest, "unreadable counters")
	RuleUncheckedLimit = untested("unchecked-limit", ActionFixSetup, "a limit that cannot be checked")
	RuleShared         = warning("shared", ActionRetest, "shared with another process").underLoad()
	RuleBusyHost       = warning("busy-host", ActionFixSetup, "kept waiting by the host").underLoad()
	RuleIdleUnits      = warning("idle-units", ActionFixSetup, "compute units left idle").spoilsBurnIn()
	RuleCacheOnly      = warning("cache-only", ActionFixSetup, "too little memory tested").spoilsBurnIn()
	RuleLightLoad      = warning("light-load", ActionFixSetup, "well under the power limit").besideVerdict()
	RuleMatrixUntested = warning("matrix-untested", ActionFixSetup, "main matrix instructions untested").besideVerdict()
)

// TwinRules has the rule for each trait in which the GPUs of one node can differ.
//
//exhaustive:ignore // They all have the same driver.
var TwinRules = map[Trait]*Rule{
	TraitPowerCap:  RuleDifferentPowerCap,
	TraitUnits:     RuleDifferentUnits,
	TraitMemory:    RuleDifferentMemory,
	TraitPartition: RuleDifferentPartition,
	TraitECC:       RuleDifferentECC,
	TraitFirmware:  RuleDifferentFirmware,
}

// TooFewDevices is the breach of a run that finds fewer devices than it was told to expect.
func TooFewDevices(visible, expected int) Fault {
	f := RuleMissingGPU.Breach(Nowhere, "%d of the %d expected devices are visible", visible, expected)
	f.Title = "fewer devices than expected"
	return f
}
