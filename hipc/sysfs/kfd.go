package sysfs

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// KFD is the folder, under /sys, of amdgpu's compute driver.
const KFD = "class/kfd/kfd"

// A KFDNode is an AMD GPU, or a partition of one, as the compute driver lists it.
type KFDNode struct {
	Dir string
	// Number is what the runtime calls the node: its place among those that can be read, after the host's processors.
	Number int
	// ID is the number by which the driver's other files and its calls name the node.
	ID string
	// Address is the PCI address. Partitions differ in its function.
	Address    string
	Properties map[string]uint64
}

// KFDNodes lists the GPUs in the runtime's order. The driver hides those that a container was not given.
func KFDNodes(sys string) []KFDNode {
	var nodes []KFDNode
	number := -1
	for _, dir := range byNumber(Glob(filepath.Join(sys, KFD), "topology/nodes/*")) {
		id := Text(dir, "gpu_id")
		if id != "" {
			number++
		}
		if id == "" || id == "0" {
			continue
		}
		properties := Pairs(dir, "properties")
		// A location is bus, slot and function in 8, 5 and 3 bits.
		location := properties["location_id"]
		address := fmt.Sprintf("%04x:%02x:%02x.%x", properties["domain"], location>>8, location>>3&31, location&7)
		nodes = append(nodes, KFDNode{Dir: dir, Number: number, ID: id, Address: address, Properties: properties})
	}
	return nodes
}

// byNumber puts folders that are named by number, and sorted as text, in the order of their numbers.
func byNumber(dirs []string) []string {
	slices.SortStableFunc(dirs, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return dirs
}

// KFDEvents asks the compute driver for a descriptor that gives the events of the node with that id. Only tests
// replace it, since no file can stand in for an ioctl.
var KFDEvents = func(id uint32) (int, error) {
	kfd, err := unix.Open(Path("/dev/kfd"), unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(kfd)
	const request = 3<<30 | 8<<16 | 'K'<<8 | 0x1f // AMDKFD_IOC_SMI_EVENTS, in the kernel's kfd_ioctl.h
	args := struct{ id, descriptor uint32 }{id: id}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(kfd), request, uintptr(unsafe.Pointer(&args))); errno != 0 {
		return -1, errno
	}
	unix.CloseOnExec(int(args.descriptor))
	return int(args.descriptor), nil
}
