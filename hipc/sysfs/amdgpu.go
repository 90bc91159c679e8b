package sysfs

// AMDGPUVersion names the kernel's amdgpu driver. One that came with the kernel has no version of its own.
func AMDGPUVersion() string {
	if version := Text(Path("/sys/module/amdgpu/version")); version != "" {
		return "amdgpu " + version
	}
	return "amdgpu of Linux " + Text(Path("/proc/sys/kernel/osrelease"))
}

// AMDMemory is what amdgpu says of a GPU's memory, in bytes. What it does not say is 0.
type AMDMemory struct {
	// Own is the card's memory, or the part of the host's that firmware has set aside for an integrated GPU. Used
	// counts what every process holds of it, the desktop too.
	Own, Used uint64
	// Shared is how much more of the host's memory the GPU may use.
	Shared uint64
}

// ReadAMDMemory takes a GPU's PCI address.
func ReadAMDMemory(address string) AMDMemory {
	dir, err := PCIDevice(Path("/sys"), address)
	if err != nil {
		return AMDMemory{}
	}
	bytes := func(name string) uint64 {
		value, _ := Number(dir, name)
		return uint64(value)
	}
	return AMDMemory{
		Own:    bytes("mem_info_vram_total"),
		Used:   bytes("mem_info_vram_used"),
		Shared: bytes("mem_info_gtt_total"),
	}
}

// InfinityCache returns the size in bytes of the last cache of the AMD GPU at a PCI address, or 0 if it has none.
// The runtime knows only of the L2 cache in front of it.
func InfinityCache(address string) uint64 {
	for _, node := range KFDNodes(Path("/sys")) {
		if node.Address != address {
			continue
		}
		// The driver lists hundreds of caches, those of each unit first.
		caches := byNumber(Glob(node.Dir, "caches/*"))
		for i := len(caches) - 1; i >= 0; i-- {
			if properties := Pairs(caches[i], "properties"); properties["level"] == 3 {
				return properties["size"] << 10
			}
		}
	}
	return 0
}
