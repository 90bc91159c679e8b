// Package mutate builds the emulator's kernels so that a fault can be planted at any instruction. It knows nothing of
// what a kernel is for, or of how its results are checked.
//
// clang compiles a module to LLVM IR, and a call of a hook is written after each instruction. The result is loaded as
// a shared library, beside its own copy of the emulator's core. Only the mutation test uses this package.
package mutate

import "fmt"

// Kind is what a [Site] does.
type Kind string

// The kinds of site.
const (
	Arithmetic   Kind = "arithmetic"
	Comparison   Kind = "comparison"
	LoopBound    Kind = "loop bound"
	LoadAddress  Kind = "load address"
	StoreAddress Kind = "store address"
	LoadedData   Kind = "loaded data"
	StoredData   Kind = "stored data"
	Barrier      Kind = "barrier"
)

// Damages returns what can go wrong at a site of this kind.
func (k Kind) Damages() []Damage {
	switch k {
	case Arithmetic, LoadedData, StoredData:
		return []Damage{Invert, StuckLow, StuckHigh, Stale}
	case Comparison:
		return []Damage{Invert, StuckLow, StuckHigh}
	case LoopBound:
		return []Damage{Short}
	case LoadAddress:
		return []Damage{Neighbour, Page, Alias}
	case StoreAddress:
		return []Damage{Neighbour, Page, Alias, Skip}
	case Barrier:
		return []Damage{Skip}
	}
	return nil
}

// Damage is what a fault does when it strikes. It is mutant_damage in hooks/hooks.h.
type Damage uint32

// The damages.
const (
	// Invert, StuckLow and StuckHigh change one bit.
	Invert Damage = iota
	StuckLow
	StuckHigh
	// Stale repeats the value from the time before.
	Stale
	// Neighbour trades an element's place with the one beside it, and Page with the one a page away.
	Neighbour
	Page
	// Alias holds an address line low, so that two elements share one place.
	Alias
	// Short ends a loop or a copy early.
	Short
	// Skip leaves out a store, a barrier or a copy.
	Skip
)

func (d Damage) String() string {
	return [...]string{
		"a bit inverted", "a bit stuck at 0", "a bit stuck at 1", "stale", "neighbours swapped", "pages swapped",
		"aliased", "short", "skipped",
	}[d]
}

// Reach says which executions of a site a fault strikes. It is mutant_reach in hooks/hooks.h.
type Reach uint32

// The reaches.
const (
	Once Reach = iota
	// OneLane is one lane of every warp on one unit.
	OneLane
	// OtherThreads is every thread of a block but the first, which is the one that code tends to rely on.
	OtherThreads
	// SomeValues is every execution that has one of a few values, as a defect in the design of a chip would strike.
	// The same operation on the same operands thus goes wrong in the same way, in whichever kernel.
	SomeValues
	Everywhere
)

// Reaches lists them all.
var Reaches = []Reach{Once, OneLane, OtherThreads, SomeValues, Everywhere}

func (r Reach) String() string {
	return [...]string{"once", "on one lane", "on all threads but the first", "for some values", "everywhere"}[r]
}

// A Fault is one thing that is wrong, at one site or at many.
type Fault struct {
	Sites  []*Site
	Damage Damage
	Reach  Reach
	// Bit is taken modulo the width of the value.
	Bit uint32
	// Wait is how many executions pass before [Once] or [OneLane] strikes. For [SomeValues] it picks the values.
	Wait uint64
	// Rarity says that [SomeValues] strikes one value in so many.
	Rarity uint64
}

// A Site is one instruction of a module, or one operand of it.
type Site struct {
	Kind Kind
	// Operation is the instruction and its type, such as "fdiv float".
	Operation string
	// Source has the instruction's place, and then those of the calls that it was inlined into.
	Source []Location

	state *siteState
}

// Location is a place in a kernel's source.
type Location struct {
	File, Function string
	Line, Column   int
}

func (l Location) String() string {
	return fmt.Sprintf("%s:%d:%d in %s", l.File, l.Line, l.Column, l.Function)
}
