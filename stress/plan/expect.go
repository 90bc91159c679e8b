package plan

// Expect is a site's acceptance sheet: what the GPUs of a node must be and do.
type Expect struct {
	// Sheets has an entry for each model in the node. If there are several, each names its model.
	Sheets []Sheet
	// MayDiffer names the traits in which a GPU need not agree with its twins or with a baseline, because the
	// sheets state them or the user said so.
	MayDiffer []string
	// File is the file that has the block. Rerun is the words of the command that repeats the run on all devices.
	// Commands for a retest are made of these.
	File  string
	Rerun []string
}

// Sheet holds the limits for the GPUs of one model. A zero value is no limit, and a list is met by any of its items.
type Sheet struct {
	// Model holds words that follow each other in the GPU's name.
	Model string
	// PCIID is the vendor and the device, such as "1002:74a1".
	PCIID []string
	Count int
	// MemoryBytes and Units are the least that will do. Twins must agree in them all the same.
	MemoryBytes   uint64
	Units         int
	PowerCapWatts []float64
	Partition     []string
	ECC           string
	// A version also stands for those that continue it, and with a + at its end for all later ones.
	Driver, Runtime, VBIOS, Firmware []string
	// LinkWidth is in lanes, and LinkSpeed in GT/s.
	LinkWidth, LinkSpeed float64
	// FabricLinks is the least number of NVLinks or xGMI links that are up.
	FabricLinks int

	// MinPowerWatts is the least mean power in the phase that draws the most.
	MinPowerWatts                        float64
	MaxTempCelsius, MaxMemoryTempCelsius float64
	Rates                                []Rate
}

// Rate is the least rate of a workload, or of one of its cases.
type Rate struct {
	Workload string
	// Case is empty for the workload as a whole.
	Case string
	// Least is in Unit, which has no prefix: "B/s", "FLOP/s".
	Least float64
	Unit  string
}

// Name is how a file writes the rate's key.
func (r *Rate) Name() string {
	if r.Case == "" {
		return r.Workload
	}
	return r.Workload + "." + r.Case
}
