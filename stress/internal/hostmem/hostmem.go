// Package hostmem says how much more of the host's memory this process can take.
package hostmem

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
)

// Available returns the bytes that can be had without swapping, within the limits of the process's
// control groups. It is the greatest uint64 where the kernel does not tell.
func Available() uint64 { return available(os.DirFS("/")) }

func available(root fs.FS) uint64 {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name) // A file that is absent sets no limit.
		return string(text)
	}
	least := uint64(math.MaxUint64)
	if kib, ok := field(read("proc/meminfo"), "MemAvailable:"); ok {
		least = kib << 10
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount := "sys/fs/cgroup"
		limitFile := "memory.max"
		anonymous := "anon"
		if controllers == "memory" {
			mount = "sys/fs/cgroup/memory"
			limitFile = "memory.limit_in_bytes"
			anonymous = "total_rss"
		} else if controllers != "" {
			continue
		}
		// The limits of all ancestors hold too. What they have in the page cache can be reclaimed.
		for dir := path.Join(mount, group); strings.HasPrefix(dir, mount); dir = path.Dir(dir) {
			if limit, err := strconv.ParseUint(strings.TrimSpace(read(path.Join(dir, limitFile))), 10, 64); err == nil {
				used, _ := field(read(path.Join(dir, "memory.stat")), anonymous)
				least = min(least, limit-min(limit, used))
			}
		}
	}
	return least
}

// field returns the number that follows a name at the start of a line.
func field(text, name string) (n uint64, ok bool) {
	_, rest, found := strings.Cut("\n"+text, "\n"+name+" ")
	_, err := fmt.Sscan(rest, &n)
	return n, found && err == nil
}
