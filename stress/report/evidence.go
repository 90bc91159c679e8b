package report

import "hipstress/stress/internal/display"

// This file holds what a vendor asks for before it replaces a part. What could not be read is absent.

// Node identifies the machine. Most systems show its serial number only to root.
type Node struct {
	Serial  string `json:"serial,omitempty"`
	Product string `json:"product,omitempty"`
	BIOS    string `json:"bios,omitempty"`
	Kernel  string `json:"kernel,omitempty"`
}

// Inventory identifies a GPU's board, and says where it sits.
type Inventory struct {
	Serial     string `json:"serial,omitempty"`
	PartNumber string `json:"part_number,omitempty"`
	VBIOS      string `json:"vbios,omitempty"`
	// Firmware is that of NVIDIA's system processor, or of AMD's power controller.
	Firmware string `json:"firmware,omitempty"`
	// Slot is the machine's name for the PCIe slot, and Module the GPU's number on a baseboard.
	Slot   string `json:"slot,omitempty"`
	Module string `json:"module,omitempty"`
	// PCIID is the vendor and the device, such as "1002:74a1".
	PCIID string `json:"pci_id,omitempty"`
}

// Place says where a technician finds the board. It is empty if that is not known.
func (i *Inventory) Place() string {
	return display.Join(", ", display.Labelled("slot", i.Slot), display.Labelled("module", i.Module))
}

// PCIeLink describes the link to the host, in lanes and GT/s.
type PCIeLink struct {
	// Width and Speed are the worst that lasted for two readings, and the next two the best.
	Width     float64 `json:"width"`
	Speed     float64 `json:"speed"`
	BestWidth float64 `json:"best_width"`
	BestSpeed float64 `json:"best_speed"`
	// MaxWidth and MaxSpeed are what both the card and its slot can do.
	MaxWidth float64 `json:"max_width,omitempty"`
	MaxSpeed float64 `json:"max_speed,omitempty"`
	// Idle is set if the link was only seen while it may have been saving power, so that a low value says nothing.
	Idle bool `json:"idle,omitempty"`
}

// BlockErrors are the ECC errors of one part of a chip since the driver was loaded, and those of them that are new
// in this run.
type BlockErrors struct {
	Block            string `json:"block"`
	Correctable      uint64 `json:"correctable"`
	Uncorrectable    uint64 `json:"uncorrectable"`
	NewCorrectable   uint64 `json:"new_correctable"`
	NewUncorrectable uint64 `json:"new_uncorrectable"`
}

// BadPage is memory that the driver has found to be bad.
type BadPage struct {
	// Address is in hexadecimal.
	Address string    `json:"address"`
	Bytes   uint64    `json:"bytes,omitempty"`
	State   PageState `json:"state"`
}

// PageState says whether a bad page is out of use.
type PageState string

// The states.
const (
	PageRetired PageState = "retired"
	PagePending PageState = "pending"
	PageFailed  PageState = "failed"
)
