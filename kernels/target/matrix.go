package target

// UnreachedMatrixCores names a chip's main matrix instructions if the target's kernels cannot use them, so that only
// the vendor's library does. It is empty where the kernels use them, and for a chip that has none.
func (t Target) UnreachedMatrixCores(arch string) string {
	switch sm := Target(arch).SM(); {
	case sm == 90 && !t.Has(WarpgroupMatrix):
		return "wgmma"
	case sm >= 100 && sm/10 != 12: // The Blackwell of workstations, sm_12x, has mma.sync alone.
		return "tcgen05"
	default:
		return ""
	}
}
