package simnode

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"hipstress/hipc/sysfs"
)

// A tree maps paths to the text of their files. Text that starts with linkMark is a link's target, and a path that
// ends in a slash is a folder.
type tree map[string]string

const (
	linkMark = "-> "
	// processList has a folder for each process that has AMD's compute driver open. NVML's stand-in reads it too.
	processList = "sys/" + sysfs.KFD + "/proc"
)

// write changes the files in a folder, which hold the tree before, to this tree's.
func (t tree) write(dir string, before tree) {
	for name := range before {
		if _, stays := t[name]; !stays {
			check(os.Remove(filepath.Join(dir, name)))
		}
	}
	made := map[string]bool{}
	for name, content := range t {
		old, existed := before[name]
		if existed && old == content {
			continue
		}
		path := filepath.Join(dir, name)
		if folder := filepath.Dir(dir + "/" + name); !made[folder] {
			check(os.MkdirAll(folder, 0o755))
			made[folder] = true
		}
		linkTarget, isLink := strings.CutPrefix(content, linkMark)
		switch {
		case strings.HasSuffix(name, "/"):
		case isLink:
			check(os.Symlink(linkTarget, path))
		case !existed:
			check(os.WriteFile(path, []byte(content), 0o600))
		case name == kernelLog:
			// The reader keeps this file open, and the log only grows.
			log := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0))
			must(log.WriteString(strings.TrimPrefix(content, old)))
			check(log.Close())
		default:
			// No reader may see half of a file.
			check(os.WriteFile(path+"~", []byte(content), 0o600))
			check(os.Rename(path+"~", path))
		}
	}
}

// set adds a file of one line.
func (t tree) set(path string, value any) { t[path] = fmt.Sprintln(value) }

const kernelLog = "dev/kmsg"

func (n *Node) tree() tree {
	t := tree{processList + "/": ""}
	t.set("sys/class/dmi/id/product_serial", "NODE-0042")
	t.set("sys/class/dmi/id/product_name", "Simulated server")
	t.set("sys/class/dmi/id/bios_version", "2.1.0")
	t.set("proc/sys/kernel/osrelease", "6.12.0-simulated")
	t.set("proc/uptime", fmt.Sprintf("%.2f 0.00", Uptime.Seconds()))
	if n.Container {
		t["proc/self/ns/pid"] = linkMark + "pid:[4026532999]"
	} else {
		t["proc/self/ns/pid"] = linkMark + "pid:[4026531836]"
		t[kernelLog] = "6,0,0,-;Linux version 6.12.0-simulated\n"
		for i, line := range n.KernelLog {
			t[kernelLog] += fmt.Sprintf("4,%d,%d,-;%s\n", i+1, (Uptime - line.Age).Microseconds(), line.Text)
		}
	}
	if n.NVIDIA {
		t["dev/nvidiactl"] = ""
	} else {
		t["dev/kfd"] = ""
		t["dev/dri/renderD128"] = ""
		t.addTopology(n)
	}
	if n.AMDBeside != "" {
		other := Radeon(1).Each(func(g *GPU) {
			g.Bus = 240
			g.Integrated = n.AMDBeside == "APU"
		})
		t.addTopology(other)
		t.addAMDGPU(t.addPCIDevice(other, &other.GPUs[0]), &other.GPUs[0])
	}
	t.addSockets(n)
	for i := range n.GPUs {
		g := &n.GPUs[i]
		dir := t.addPCIDevice(n, g)
		if g.Driver == "amdgpu" {
			t.addAMDGPU(dir, g)
		}
	}
	return t
}

// addPCIDevice adds a GPU and the bridges above it, and returns its folder.
func (t tree) addPCIDevice(n *Node, g *GPU) string {
	vendor := 0x1002
	if n.NVIDIA {
		vendor = 0x10de
	}
	dir := fmt.Sprintf("sys/devices/pci%04x:00", g.Socket)
	add := func(address string, vendor int, device uint16, class int, now, best Link, errors AER) {
		dir += "/" + address
		t["sys/bus/pci/devices/"+address] = linkMark + "../../../../" + dir
		t.set(dir+"/vendor", fmt.Sprintf("%#04x", vendor))
		t.set(dir+"/device", fmt.Sprintf("%#04x", device))
		t.set(dir+"/class", fmt.Sprintf("%#06x", class))
		if g.NoSensors {
			return
		}
		t.set(dir+"/current_link_width", now.Width)
		t.set(dir+"/current_link_speed", fmt.Sprintf("%.1f GT/s PCIe", now.Speed))
		t.set(dir+"/max_link_width", best.Width)
		t.set(dir+"/max_link_speed", fmt.Sprintf("%.1f GT/s PCIe", best.Speed))
		if !n.Virtual {
			t.set(dir+"/aer_dev_correctable", fmt.Sprint("BadTLP 0\nTOTAL_ERR_COR ", errors.Correctable))
			t.set(dir+"/aer_dev_nonfatal", fmt.Sprint("CmpltTO 0\nTOTAL_ERR_NONFATAL ", errors.NonFatal))
			t.set(dir+"/aer_dev_fatal", fmt.Sprint("DLP 0\nTOTAL_ERR_FATAL ", errors.Fatal))
		}
	}
	const bridge, graphics = 0x060400, 0x030200
	onBus := func(bus int) string { return fmt.Sprintf("0000:%02x:00.0", bus) }
	slot := g.Address()
	if !n.Virtual {
		add(fmt.Sprintf("0000:00:%02x.%d", g.Bus/24, g.Bus/3%8), 0x1022, 0x14a5, bridge, g.Link, g.Slot, g.SlotAER)
	}
	if n.NVIDIA || n.Virtual {
		add(g.Address(), vendor, g.DeviceID, graphics, g.Link, g.Card, g.AER)
	} else {
		// AMD's cards have a switch inside, behind which the link is always at its best. On MI300 its upstream port
		// has the vendor of AMD's processors.
		slot = onBus(g.Bus - 2)
		if g.Arch == "gfx942" {
			add(slot, 0x1022, 0x1500, bridge, g.Link, g.Card, g.AER)
		} else {
			add(slot, vendor, 0x1478, bridge, g.Link, g.Card, g.AER)
		}
		add(onBus(g.Bus-1), vendor, 0x1501, bridge, g.Card, g.Card, AER{})
		add(g.Address(), vendor, g.DeviceID, graphics, g.Card, g.Card, AER{})
	}
	t.set(fmt.Sprintf("sys/bus/pci/slots/%d/address", g.Bus/3), strings.TrimSuffix(slot, ".0"))
	t.set(dir+"/numa_node", g.Socket)
	// A read of a device that does not answer gives ones.
	t[dir+"/config"] = strings.Repeat("\x00", 64)
	if g.OffBus {
		t[dir+"/config"] = strings.Repeat("\xff", 64)
	}
	if g.Driver != "" {
		t[dir+"/driver"] = linkMark + "../drivers/" + g.Driver
	}
	return dir
}
