package oracle

import (
	"runtime"
	"slices"
	"strings"

	"hipstress/stress/program"
)

// Refusal is one mistake of a program.
type Refusal struct {
	// Op is the operation that the model cannot accept. It is nil if the program is too large.
	Op      *program.Op
	Message string
	// Consequent is set if the mistake may only follow from an earlier one.
	Consequent bool
}

func (r *Refusal) Error() string { return r.Message }

// Refusals is the error for a program that is itself at fault. It has one entry for each operation.
type Refusals []*Refusal

// Shown returns those that are worth showing to the program's author.
func (rs Refusals) Shown() Refusals {
	var shown Refusals
	for _, r := range rs {
		if !r.Consequent && len(shown) < program.MaxMistakes {
			shown = append(shown, r)
		}
	}
	return shown
}

func (rs Refusals) Error() string {
	var lines []string
	for _, r := range rs.Shown() {
		lines = append(lines, r.Message)
	}
	return strings.Join(lines, "\n")
}

// Predict checks a program and predicts its outcome. Any error is a [Refusals].
func Predict(p *program.Program) (*Schedule, error) { return predict(p, distrust{}) }

// SafeWithoutWaits reports whether a valid program would still touch only memory that is allocated,
// if the runtime ignored every event wait outside a capture.
func SafeWithoutWaits(p *program.Program) bool {
	without, err := predict(p, distrust{withoutWaits: true, withoutData: true})
	if err != nil || without.Unsafe != "" {
		return false
	}
	// What is left at the end is freed too, after only the waiting that the program seems to need.
	with, err := Predict(p)
	sameSettling := func(a, b Process) bool { return len(a.Settle) == len(b.Settle) }
	return err == nil && slices.EqualFunc(with.Processes, without.Processes, sameSettling)
}

// SmallUpload bounds the copies that [SafeWithEarlyUploads] is about. NVIDIA's driver 580 misorders copies
// of up to 24 KiB, and this leaves a margin above that.
const SmallUpload = 64 << 10

// SafeWithEarlyUploads reports whether a valid program would still be right if a small asynchronous copy from
// pinned memory to the device read its source without regard to the null stream's rule.
func SafeWithEarlyUploads(p *program.Program) bool {
	_, err := predict(p, distrust{earlyUploads: true})
	return err == nil
}

// distrust lists what a prediction does not rely on.
type distrust struct {
	withoutWaits, earlyUploads bool
	// withoutData follows only the lives of buffers, and not what they hold.
	withoutData bool
	// unpredictable holds the allocations whose data is never known, by number.
	unpredictable map[int]bool
}

func predict(p *program.Program, d distrust) (*Schedule, error) {
	if p.AllowRaces && !hasCheck(p) {
		d.withoutData = true
	}
	m, err := runModel(p, d)
	if err == nil && m.races.racy != nil {
		// A race also spoils what was read before the model came to it, so the model has to start again.
		d.unpredictable = m.races.racy
		m, err = runModel(p, d)
	}
	if err != nil {
		return nil, err
	}
	return m.Schedule, nil
}

func hasCheck(p *program.Program) bool {
	for op := range p.All() {
		if op.Kind.Checks() {
			return true
		}
	}
	return false
}

func runModel(p *program.Program, d distrust) (m *model, err error) {
	// The model's checks lie many calls deep, and those that are about no single step end the whole prediction.
	defer func() {
		var refusals Refusals
		if m != nil {
			refusals = m.refusals
		}
		switch r := recover().(type) {
		case nil:
		case *Refusal:
			r.Consequent = len(refusals) > 0
			refusals = append(refusals, r)
		case runtime.Error:
			// A refused step may have left its work half done, which ends the search for further mistakes.
			if len(refusals) == 0 {
				panic(r)
			}
		default:
			panic(r)
		}
		if len(refusals) > 0 {
			err = refusals
		}
	}()
	m = newModel(unroll(p), d)
	m.run()
	return m, nil
}
