package interconnect

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"hipstress/hipc/sysfs"
)

// MoveThread keeps the calling thread on the processors of a NUMA node, until restore is called. Linux and the runtimes
// then take the memory that it allocates from that node. Local reports whether the thread is now known to be there,
// which a scheduler's limits can prevent.
func MoveThread(node int) (restore func(), local bool) {
	restore = func() {}
	if len(sysfs.Glob(sysfs.Path("/sys/devices/system/node"), "node[0-9]*")) <= 1 {
		return restore, true
	}
	var allowed, near unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return restore, false
	}
	for span := range strings.SplitSeq(sysfs.Text(numaDir(node), "cpulist"), ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		for cpu := first; cpu <= last && firstErr == nil && lastErr == nil; cpu++ {
			if allowed.IsSet(cpu) {
				near.Set(cpu)
			}
		}
	}
	if near.Count() == 0 || unix.SchedSetaffinity(0, &near) != nil {
		return restore, false
	}
	return func() { _ = unix.SchedSetaffinity(0, &allowed) }, true
}
