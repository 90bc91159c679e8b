package programjob

import (
	"hipstress/stress/program"
	"hipstress/stress/program/generate"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
)

// This file holds what is known of each vendor's runtime. A search steers round it unless asked not to,
// since it would find nothing else, and would fail every healthy device.

const earlyUploads = "on NVIDIA's driver 580, an upload of up to 24 KiB from pinned memory ignores the null stream's ordering"

// AvoidKnownBugs narrows the programs for a back end, and returns a note that says how, if it did.
func AvoidKnownBugs(backend string, o *generate.Options) (note string) {
	switch backend {
	case "cuda":
		o.ExplicitUploads = oracle.SmallUpload
		return earlyUploads + "; only --known-bugs tests that"
	case "hip":
		o.AwaitGraphs = true
		o.DropSpoiled = true
		return "HIP 6.3 leaves a stream unusable after a failed capture, and does not promise that a running graph " +
			"can be destroyed; only --known-bugs tests those"
	default:
		return ""
	}
}

// MeetsKnownBug reports whether a valid program can find wrong data on a back end whose devices are healthy.
func MeetsKnownBug(backend string, p *program.Program) bool {
	return backend == "cuda" && !oracle.SafeWithEarlyUploads(p)
}

// ExplainKnownBug adds to a program's fault that it may be a known one.
func ExplainKnownBug(backend string, p *program.Program, f *report.Fault) {
	if f.Kind == report.KindMismatch && MeetsKnownBug(backend, p) {
		f.Details = append(f.Details, "this may be a known bug, and no fault of the device: "+earlyUploads)
	}
}
