package health

import (
	"fmt"
	"os"

	"hipstress/hipc/sysfs"
	"hipstress/stress/internal/display"
)

// occupancyByUse judges by load and memory whether something is using a device. The margins allow for a desktop,
// and for what a driver keeps for itself. noProcess is set if it is certain that no process holds any of the memory.
func occupancyByUse(percent float64, usedBytes, totalBytes uint64, noProcess bool) occupancy {
	const loadedPercent = 20
	switch {
	case usedBytes > 1<<30 && usedBytes > totalBytes/20:
		found := occupancy{busy: display.Bytes(usedBytes) + " of its memory is in use"}
		if noProcess && percent < loadedPercent {
			found.leaked = usedBytes
		}
		return found
	case percent >= loadedPercent:
		return occupancy{busy: fmt.Sprintf("it is %.0f%% loaded", percent)}
	default:
		return occupancy{}
	}
}

// seesAllProcesses reports whether this process is outside any container, going by the fixed number that the kernel
// gives to its first namespace of process ids.
func seesAllProcesses() bool {
	namespace, _ := os.Readlink(sysfs.Path("/proc/self/ns/pid"))
	return namespace == "pid:[4026531836]"
}
