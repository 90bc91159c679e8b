// Package sysfs reads what the kernel says of the machine's devices.
//
// Drivers leave files out, or fail reads of them, wherever a chip lacks a sensor or is being reset. To these
// functions all of that is the same: there is no value.
package sysfs

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Root is the folder that holds sys, proc and dev. Only tests change it, to that of a simulated node. No variable
// of the environment does, since a stray one would have a real GPU judged by another's readings.
var Root = "/"

// Path returns where to find a file that is named from the root, such as /dev/kmsg.
func Path(name string) string { return filepath.Join(Root, name) }

// Text reads a file, without the space around its text. The parts of its path are joined.
func Text(path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(data))
}

// Number reads the number that a file starts with. Nothing that is read here can be negative or infinite.
func Number(path ...string) (float64, bool) {
	first, _, _ := strings.Cut(Text(path...), " ")
	v, err := strconv.ParseFloat(first, 64)
	if err != nil || v < 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return 0, false
	}
	return v, true
}

// Pairs reads lines of a name, with or without a colon, and a whole number.
func Pairs(path ...string) map[string]uint64 {
	pairs := map[string]uint64{}
	for line := range strings.Lines(Text(path...)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if n, err := strconv.ParseUint(value, 10, 64); err == nil {
			pairs[strings.TrimSuffix(name, ":")] = n
		}
	}
	return pairs
}

// Glob returns the paths under dir that match a pattern. The name of dir is not part of the pattern.
func Glob(dir, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(dir), pattern) // It fails only on a malformed pattern.
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths
}

// PCIDevice returns the folder of the device at a PCI address. sys is the folder that stands for /sys.
func PCIDevice(sys, address string) (string, error) {
	devices := filepath.Join(sys, "bus/pci/devices")
	// A virtual function, unlike a partition, has a folder of its own.
	for _, name := range []string{address, Card(address)} {
		if dir, err := filepath.EvalSymlinks(filepath.Join(devices, name)); err == nil && name != "" {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s has no device %q", devices, address)
}

// Card returns the PCI address of the GPU that a device is, or is a partition of. AMD's runtime numbers the
// partitions of a GPU as PCI functions, of which only the first exists.
func Card(address string) string {
	slot, _, found := strings.Cut(address, ".")
	if !found {
		return address
	}
	return slot + ".0"
}
