package oracle

import (
	"cmp"
	"fmt"

	"hipstress/stress/internal/display"
)

// races is what the model has let pass in a program with allow-races.
type races struct {
	// racy holds the memory on which anything races, by the number of its allocation.
	racy map[int]bool
	// allocations counts those that the model has met.
	allocations int
}

// ordered refuses a race between an earlier moment and an action, unless the program allows that kind.
func (m *model) ordered(earlier moment, a action, what fmt.Stringer) {
	if a.follows(earlier) {
		return
	}
	describe := func() string {
		return fmt.Sprintf("races on %s: nothing orders %s and %s", what, m.Describe(earlier.step), m.Describe(a.step))
	}
	if !m.Program.AllowRaces || !m.tolerate(what, describe) {
		panic(&Refusal{Op: m.step.Op, Message: "the program " + describe()})
	}
}

// tolerate reports whether the model stays sound despite a race. It does not if threads race on a name, as it then
// cannot know what a wait waits for.
func (m *model) tolerate(what fmt.Stringer, describe func() string) bool {
	switch what := what.(type) {
	case *buffer:
		m.markRacy(what)
		if m.FirstRace == "" {
			m.FirstRace = describe()
		}
	case *resource:
		if m.Unsafe == "" {
			m.Unsafe = describe()
		}
	case phrase:
	default:
		return false
	}
	return true
}

func (m *model) markRacy(b *buffer) {
	if m.races.racy == nil {
		m.races.racy = map[int]bool{}
	}
	m.races.racy[b.number] = true
}

// NotChecked says what a passing run of the program does not show, in sentences for its report.
func (s *Schedule) NotChecked() []string {
	if !s.Program.AllowRaces {
		return nil
	}
	var checks, skipped, copies uint64
	var first *Step
	for step := range s.All() {
		if step.Op.Kind.Copies() {
			copies++
		}
		if step.Op.Kind.Checks() {
			checks++
		}
		if step.Unchecked {
			skipped++
			first = cmp.Or(first, step)
		}
	}
	var notes []string
	if checks == 0 && copies > 0 {
		notes = append(notes, fmt.Sprintf("not checked: the data of %s, as the program has no check",
			display.Plural(copies, "copy operation")))
	}
	if skipped > 0 {
		notes = append(notes, fmt.Sprintf("not checked: %d of %s, whose data cannot be predicted; the first is %s",
			skipped, display.Plural(checks, "check"), s.Describe(first)))
	}
	if s.FirstRace != "" {
		notes = append(notes, "not checked: any data of a buffer with a race; the program "+s.FirstRace)
	}
	if s.Unsafe != "" {
		notes = append(
			notes,
			"a crash or an error may be the program's own, as it releases what may be in use: it "+s.Unsafe,
		)
	}
	return notes
}
