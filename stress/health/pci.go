package health

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hipstress/hipc/sysfs"
)

// PCI vendors, as sysfs spells them.
const (
	vendorAMDGraphics   = "0x1002"
	vendorAMDProcessors = "0x1022"
	vendorNVIDIA        = "0x10de"
)

// hypervisorVendors make the bridges that a guest sees in place of the real slot: QEMU's root port, the switch by Texas
// Instruments that it imitates, VMware's and Amazon's.
var hypervisorVendors = []string{"0x1b36", "0x104c", "0x15ad", "0x1d0f"}

// A pciDevice is a GPU as the PCI bus knows it, whoever made it.
type pciDevice struct {
	sys string
	// dir is the device's folder, and port that of the card's end of the link to the host.
	dir, port string
}

func openPCIDevice(sys, address string) (pciDevice, error) {
	dir, err := sysfs.PCIDevice(sys, address)
	p := pciDevice{sys: sys, dir: dir, port: dir}
	// AMD's cards have a switch inside, behind which the link is always at its best. Its lower port has the vendor
	// of AMD's GPUs. The port above that belongs to the same switch, even if, as on MI300, it has the vendor that
	// AMD's root ports have too.
	for err == nil && sysfs.Text(filepath.Dir(p.port), "vendor") == vendorAMDGraphics {
		upstream := filepath.Dir(filepath.Dir(p.port))
		if vendor := sysfs.Text(upstream, "vendor"); vendor != vendorAMDGraphics && vendor != vendorAMDProcessors {
			break
		}
		p.port = upstream
	}
	return p, err
}

// slot is the folder of the host's end of the link.
func (p pciDevice) slot() string { return filepath.Dir(p.port) }

// id is the vendor and the device, such as "1002:74a1", or empty.
func (p pciDevice) id() string {
	device := sysfs.Text(p.dir, "device")
	if device == "" {
		return ""
	}
	return strings.ReplaceAll(sysfs.Text(p.dir, "vendor")+":"+device, "0x", "")
}

// slotName is the firmware's name for the slot that holds the card, or empty.
func (p pciDevice) slotName() string {
	address, _, _ := strings.Cut(filepath.Base(p.port), ".")
	for _, slot := range sysfs.Glob(p.sys, "bus/pci/slots/*") {
		if sysfs.Text(slot, "address") == address {
			return filepath.Base(slot)
		}
	}
	return ""
}

// withinSlot lowers what a card can do to what its slot can.
func (p pciDevice) withinSlot(card linkLimits) linkLimits {
	if slices.Contains(hypervisorVendors, sysfs.Text(p.slot(), "vendor")) {
		return card
	}
	if width := linkValue(p.slot(), "max_link_width"); width > 0 {
		card.width = min(card.width, width)
		card.slotKnown = true
	}
	if speed := linkValue(p.slot(), "max_link_speed"); speed > 0 {
		card.speed = min(card.speed, speed)
	}
	return card
}

// linkValue reads a width or a speed. It is 0 for the "Unknown", 63 and 255 of devices with no real link.
func linkValue(dir, name string) float64 {
	v, _ := sysfs.Number(dir, name)
	if v > 32 && strings.HasSuffix(name, "width") {
		return 0
	}
	return v
}

// readErrors adds up the kernel's counts from the GPU to the slot. An error is counted by the end that received it.
func (p pciDevice) readErrors(r *reading) {
	for _, counter := range []struct {
		quantity   quantity
		file, line string
	}{
		{pcieCorrected, "aer_dev_correctable", "TOTAL_ERR_COR"},
		{pcieNonFatal, "aer_dev_nonfatal", "TOTAL_ERR_NONFATAL"},
		{pcieFatal, "aer_dev_fatal", "TOTAL_ERR_FATAL"},
	} {
		for dir := p.dir; len(dir) >= len(p.slot()); dir = filepath.Dir(dir) {
			if count, found := sysfs.Pairs(dir, counter.file)[counter.line]; found {
				r.set(counter.quantity, r.values[counter.quantity]+float64(count))
			}
		}
	}
}

// offBus reports whether the device is gone, or is still listed and answers every read with ones.
func (p pciDevice) offBus() bool {
	if _, err := os.Stat(p.dir); errors.Is(err, fs.ErrNotExist) {
		return true
	}
	config, err := os.Open(filepath.Join(p.dir, "config"))
	if err != nil {
		return false
	}
	defer config.Close()
	// This takes in the class, since the vendor and the device of a healthy virtual function read as ones too.
	var header [12]byte
	_, err = io.ReadFull(config, header[:])
	return err == nil && bytes.Count(header[:], []byte{0xff}) == len(header)
}

// driver names the kernel driver that has taken the device, if any has.
func (p pciDevice) driver() string {
	link, err := os.Readlink(filepath.Join(p.dir, "driver"))
	if err != nil {
		return ""
	}
	return filepath.Base(link)
}

// gpusOnBus lists AMD's and NVIDIA's GPUs, whether or not a driver has taken them.
func gpusOnBus(sys string) []pciDevice {
	var gpus []pciDevice
	for _, dir := range sysfs.Glob(sys, "bus/pci/devices/*") {
		class := sysfs.Text(dir, "class")
		const display, accelerator = "0x03", "0x12"
		if !strings.HasPrefix(class, display) && !strings.HasPrefix(class, accelerator) {
			continue
		}
		if vendor := sysfs.Text(dir, "vendor"); vendor == vendorAMDGraphics || vendor == vendorNVIDIA {
			gpus = append(gpus, pciDevice{sys: sys, dir: dir, port: dir})
		}
	}
	return gpus
}
