package programjob

import (
	"slices"

	"hipstress/stress/program"
	"hipstress/stress/program/edit"
	"hipstress/stress/program/generate"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
)

// A knownBug is a fault of a vendor's runtime, which every healthy device shows.
type knownBug struct {
	backend, name string
	// explains reports whether a program and its fault have all that the bug takes.
	explains func(*program.Program, *report.Fault) bool
	// avoid, if set, keeps generated programs away from a bug that would leave a search nothing else to find.
	avoid func(*generate.Options)
}

var knownBugs = []knownBug{
	{
		backend: "cuda",
		name: "on NVIDIA's driver 580, an upload of up to 24 KiB from pinned memory " +
			"ignores the null stream's ordering",
		explains: func(p *program.Program, f *report.Fault) bool {
			return f.Kind == report.KindMismatch && !oracle.SafeWithEarlyUploads(p)
		},
		avoid: func(o *generate.Options) { o.ExplicitUploads = oracle.SmallUpload },
	},
	{
		backend: "cuda",
		name:    "on NVIDIA's driver 580, a memset node that is turned off loses its edges",
		explains: func(p *program.Program, f *report.Fault) bool {
			return (f.Kind == report.KindMismatch || f.Kind == report.KindOrder) && disablesMemset(p)
		},
		avoid: func(o *generate.Options) { o.NoDisabledMemsets = true },
	},
	{
		backend: "hip",
		name: "HIP 6.3 to 7.2 give pool memory that another stream freed behind pending work to the stream that " +
			"allocated it, at once",
		explains: func(p *program.Program, f *report.Fault) bool {
			return f.Kind == report.KindMismatch && reusesAfterForeignFree(p)
		},
	},
	{
		backend: "hip",
		name:    "HIP 6.3 to 7.2 leave a stream unusable after a failed capture",
		explains: func(p *program.Program, f *report.Fault) bool {
			failsCapture := func(op *program.Op) bool { return op.Kind == program.CaptureEnd && op.MustFail() }
			return f.Kind == report.KindAPIError && edit.Has(p, failsCapture)
		},
		avoid: func(o *generate.Options) { o.DropSpoiled = true },
	},
	{
		backend: "hip",
		name:    "some releases of HIP refuse to free a null pointer on a stream",
		explains: func(p *program.Program, f *report.Fault) bool {
			return f.Kind == report.KindAPIError && edit.Has(p, func(op *program.Op) bool {
				return op.Kind == program.FreeAsync && !op.Ref(program.Buffer).Named() &&
					slices.Contains(f.Lines, op.Line)
			})
		},
		avoid: func(o *generate.Options) { o.NoNullAsyncFree = true },
	},
	{
		backend:  "hip",
		name:     "HIP does not promise that a running graph can be destroyed",
		explains: func(*program.Program, *report.Fault) bool { return false },
		avoid:    func(o *generate.Options) { o.AwaitGraphs = true },
	},
}

func disablesMemset(p *program.Program) bool {
	memsets := map[program.Ref]bool{}
	for op := range p.All() {
		if op.Kind == program.NodeMemset {
			memsets[op.Ref(program.Node)] = true
		}
	}
	return edit.Has(p, func(op *program.Op) bool {
		return op.Kind == program.NodeDisable && memsets[op.Ref(program.Node)]
	})
}

// reusesAfterForeignFree reports whether a stream allocates again after another has freed what it allocated.
func reusesAfterForeignFree(p *program.Program) bool {
	allocatedOn := map[program.Ref]program.Ref{}
	exposed := map[program.Ref]bool{}
	for range 2 { // The allocation may be in a later turn of a loop, or in a thread that stands higher.
		for op := range p.All() {
			buffer := op.Ref(program.Buffer)
			stream := op.Ref(program.Stream)
			if op.Kind == program.MallocAsync && exposed[stream] {
				return true
			}
			if op.Kind == program.MallocAsync {
				allocatedOn[buffer] = stream
			}
			if owner, known := allocatedOn[buffer]; op.Kind == program.FreeAsync && known && owner != stream {
				exposed[owner] = true
			}
		}
	}
	return false
}

// AvoidKnownBugs narrows the programs for a back end, and returns notes that say how.
func AvoidKnownBugs(backend string, o *generate.Options) (notes []string) {
	for _, bug := range knownBugs {
		if bug.backend == backend && bug.avoid != nil {
			bug.avoid(o)
			notes = append(notes, bug.name+"; only --known-bugs tests that")
		}
	}
	return notes
}

// KnownBug names the known bug that may be behind a program's fault. It is empty if none may.
func KnownBug(backend string, p *program.Program, f *report.Fault) string {
	for _, bug := range knownBugs {
		if bug.backend == backend && bug.explains(p, f) {
			return bug.name
		}
	}
	return ""
}

// ExplainKnownBug adds to a program's fault that it may be a known one.
func ExplainKnownBug(backend string, p *program.Program, f *report.Fault) {
	detail := "this may be a known bug, and no fault of the device: " + KnownBug(backend, p, f)
	if KnownBug(backend, p, f) != "" && !slices.Contains(f.Details, detail) {
		f.Details = append(f.Details, detail)
		f.Action = report.ActionFixSetup // It takes another driver, and not another GPU.
	}
}
