package health

import (
	"fmt"
	"path/filepath"
	"slices"

	"hipstress/stress/internal/display"
)

// busyByUse judges by load and memory whether something is using a device, and says so. The margins
// allow for a desktop, and for what a driver keeps for itself.
func busyByUse(percent float64, usedBytes, totalBytes uint64) string {
	switch {
	case usedBytes > 1<<30 && usedBytes > totalBytes/20:
		return display.Bytes(usedBytes) + " of its memory is in use"
	case percent >= 20:
		return fmt.Sprintf("it is %.0f%% loaded", percent)
	default:
		return ""
	}
}

// kfdUsers returns the ids of the processes that have a compute queue on the AMD GPU at an address, or
// on any partition of it.
func kfdUsers(sysfs, address string) (pids []string) {
	var domain, bus, slot uint64
	if _, err := fmt.Sscanf(address, "%x:%x:%x.", &domain, &bus, &slot); err != nil {
		return nil
	}
	kfd := filepath.Join(sysfs, "class/kfd/kfd")
	var ids []string
	for _, node := range glob(kfd, "topology/nodes/*") {
		// A location is bus, slot and function in 8, 5 and 3 bits, and partitions differ in the last.
		properties := readPairs(filepath.Join(node, "properties"))
		id := readText(node, "gpu_id")
		isGPU := id != "" && id != "0"
		if isGPU && properties["domain"] == domain && properties["location_id"]>>3 == bus<<5|slot {
			ids = append(ids, id)
		}
	}
	for _, process := range glob(kfd, "proc/*") {
		for _, queue := range glob(process, "queues/*") {
			if slices.Contains(ids, readText(queue, "gpuid")) {
				pids = append(pids, filepath.Base(process))
				break
			}
		}
	}
	return pids
}
