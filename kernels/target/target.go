// Package target knows the chips that kernels are compiled for, and what each can do.
package target

import (
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"hipstress/hipc"
)

// Target is a compiler's name for a chip or a family: "gfx942", "gfx11-generic" or "sm_90".
type Target string

// Host is the emulator's target.
const Host Target = "cpu"

//go:embed targets.txt
var list string

// All returns the GPU targets that the kernels are built for.
func All() []Target {
	var all []Target
	for name := range strings.FieldsSeq(list) {
		all = append(all, Target(name))
	}
	return all
}

// SM is an NVIDIA target's compute capability, such as 90. It is 0 for other targets.
func (t Target) SM() int {
	n, _ := strconv.Atoi(strings.TrimRight(strings.TrimPrefix(string(t), "sm_"), "af"))
	return n
}

// Generic reports whether the target is a family of AMD chips. Those load from HIP 6.4 on.
func (t Target) Generic() bool { return strings.HasSuffix(string(t), "-generic") }

// families lists the chips of each generic target, as LLVM's AMDGPU guide does.
var families = map[string]string{
	"gfx9-generic":    "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c",
	"gfx9-4-generic":  "gfx942 gfx950",
	"gfx10-1-generic": "gfx1010 gfx1011 gfx1012 gfx1013",
	"gfx10-3-generic": "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036",
	"gfx11-generic":   "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153",
	"gfx12-generic":   "gfx1200 gfx1201",
}

// Variable names the environment variable that overrides [For], to run an older chip's kernels on a newer one.
const Variable = "HIPSTRESS_TARGET"

// StandIn is set by tests whose stand-ins for the vendors' libraries run every kernel on the emulator.
var StandIn bool

// Emulated reports whether the kernels of a device of that architecture run on the emulator.
func Emulated(arch string) bool { return Target(arch) == Host || StandIn }

// For returns the best target for a device's architecture: its own, its family's, or the newest PTX
// that its driver can compile.
func For(arch string) (Target, error) {
	if Emulated(arch) {
		return Host, nil
	}
	chip := Target(arch)
	all := All()
	if forced := Target(os.Getenv(Variable)); forced != "" {
		if !slices.Contains(all, forced) {
			return "", fmt.Errorf("%s is %q; it can be one of %v", Variable, forced, all)
		}
		return forced, nil
	}
	// An NVIDIA target that ends in "a" has instructions that only that very chip has.
	if chip.SM() > 0 && slices.Contains(all, chip+"a") {
		return chip + "a", nil
	}
	if slices.Contains(all, chip) {
		return chip, nil
	}
	var best Target
	for _, t := range all {
		older := t.SM() > best.SM() && t.SM() <= chip.SM() && !strings.HasSuffix(string(t), "a")
		if older || slices.Contains(strings.Fields(families[string(t)]), arch) {
			best = t
		}
	}
	if best == "" {
		return "", fmt.Errorf("this build has no kernels for %s; %s", arch, HowToAdd(arch))
	}
	return best, nil
}

// HowToAdd tells a user how to get kernels for a chip.
func HowToAdd(arch string) string {
	return "add them in the source tree with: go run ./kernels/gen -add " + arch + " && go build"
}

// Feature is an instruction that some targets lack. Its value is the macro that is 1 in kernels
// compiled for a target that has it.
type Feature string

// The features.
const (
	ScalarPrefetch  Feature = "HAS_SCALAR_PREFETCH"
	BufferPrefetch  Feature = "HAS_BUFFER_PREFETCH"
	VectorPrefetch  Feature = "HAS_VECTOR_PREFETCH"
	Clusters        Feature = "HAS_CLUSTERS"
	WarpgroupMatrix Feature = "HAS_WARPGROUP_MATRIX"
)

// Features returns what the target's hardware has. The emulator has no hardware.
func (t Target) Features() []Feature {
	switch {
	case t == "sm_90a":
		return append(Target("sm_90").Features(), WarpgroupMatrix)
	case t.SM() >= 90 || strings.HasPrefix(string(t), "gfx125"):
		return []Feature{ScalarPrefetch, BufferPrefetch, VectorPrefetch, Clusters}
	case t.SM() > 0:
		return []Feature{ScalarPrefetch, VectorPrefetch}
	case strings.HasPrefix(string(t), "gfx12"):
		return []Feature{ScalarPrefetch, BufferPrefetch}
	default:
		return nil
	}
}

// Has reports whether the target's hardware has a feature.
func (t Target) Has(f Feature) bool { return slices.Contains(t.Features(), f) }

// NoClusters says why the target's kernels cannot use clusters on a device. It is empty where they can.
func (t Target) NoClusters(d *hipc.Device) string {
	if d.NoClusters == "" && t != Host && !t.Has(Clusters) {
		return "the kernels for " + string(t) + " have no cluster instructions"
	}
	return d.NoClusters
}
