// Package instruction declares the instructions that the instructions workload runs. A row of the table in
// table.go gives one instruction's meaning, and its spelling for NVIDIA, AMD and the emulator. From the table come
// the kernels' source, the operands that suit each instruction, and the host's judgement of its results.
package instruction

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"hipstress/kernels/target"
)

// A Class is a kind of instruction. The classes are the workload's cases.
type Class struct {
	Name   string
	Kernel *Kernel
	rows   []row
}

// A row is one line of the table.
//
// A spelling is empty where the vendor has no such instruction, and may start with one of the sets of chips in
// table.go. In PTX, $d is the result, $a, $b and $c are the operands, and p, t and h are a spare predicate, word and
// half word. A lone mnemonic takes the result and the operands in order. PTX that starts with [compiled] only names
// what the compiler makes of the code. AMD always runs the code, so that its compiler spaces the instructions as each
// chip requires. The emulator runs the code too, unless that calls something named amd... or nv...
type row struct {
	operation
	ptx, amd string
	// code is a C++ expression in a, b and c. For an operation on all of a lane's words it is a statement.
	code string
}

// An Instruction is a row of the table as one target has it.
type Instruction struct {
	operation
	// Name is the vendor's mnemonic. It is unique in its class.
	Name  string
	Class *Class
	// Opcode selects the instruction in its kernel. It is the same on every target.
	Opcode uint32
	// Layout is that of the class's kernel on the target.
	Layout *Layout
	// Mnemonic is what the target's code has to contain. It is empty for the emulator.
	Mnemonic string
	// Either assembly or code is set.
	assembly, code string
}

// ID names an instruction among all of a target's.
func (i *Instruction) ID() string { return i.Class.Name + "/" + i.Name }

// Classes returns the table.
var Classes = sync.OnceValue(table)

// For returns the instructions that a target has, in the order of the table.
func For(t target.Target) []*Instruction {
	var all []*Instruction
	layouts := map[*Kernel]*Layout{}
	matcher := chipMatcher{t, map[string]bool{}}
	var opcode uint32
	for _, class := range Classes() {
		if layouts[class.Kernel] == nil {
			layouts[class.Kernel] = class.Kernel.LayoutOn(t)
		}
		for _, r := range class.rows {
			opcode++
			i := &Instruction{operation: r.operation, Class: class, Opcode: opcode, Layout: layouts[class.Kernel]}
			if i.spell(r, matcher) {
				all = append(all, i)
			}
		}
	}
	return all
}

// spell fills in the target's spelling of a row, and reports whether the target has the instruction.
func (i *Instruction) spell(r row, m chipMatcher) bool {
	switch {
	case m.target == target.Host:
		ptx, _ := strings.CutPrefix(withoutChips(r.ptx), compiled)
		i.Name = mainMnemonic(ptx)
		if i.Name == "" {
			i.Name = strings.TrimPrefix(withoutChips(r.amd), unconfirmed)
		}
		i.code = r.code
		i.Name += i.suffix
		return r.code != "" && !vendorOnly.MatchString(r.code) && i.rounding == nearest
	case m.target.SM() > 0:
		ptx, isCompiled := strings.CutPrefix(m.spelling(r.ptx), compiled)
		i.Mnemonic = mainMnemonic(ptx)
		if isCompiled {
			i.code = r.code
		} else {
			i.assembly = ptx
		}
		i.Name = i.Mnemonic + i.suffix
	default:
		var byVote bool
		i.Mnemonic, byVote = strings.CutPrefix(m.spelling(r.amd), unconfirmed)
		i.code = r.code
		i.Name = i.Mnemonic + i.suffix
		// AMD's rounding mode is in a register, so the mnemonic does not show it.
		if i.rounding != nearest {
			i.Name += "." + roundingNames[i.rounding]
			byVote = true // AMD's emulator has no rounding modes.
		}
		if byVote {
			i.operation = byVoteAlone(i.operation)
		}
	}
	return i.Mnemonic != ""
}

var vendorOnly = regexp.MustCompile(`\b(amd|nv)`)

// mainMnemonic names a piece of PTX after its first statement that does more than prepare or fetch a value.
func mainMnemonic(ptx string) string {
	var mnemonics []string
	for statement := range strings.SplitSeq(ptx, ";") {
		mnemonic, _, _ := strings.Cut(strings.TrimSpace(statement), " ")
		mnemonics = append(mnemonics, mnemonic)
	}
	prepares := []string{"st.relaxed.gpu.b32", "st.relaxed.gpu.b64", "setp.lt.s32"}
	main := slices.IndexFunc(mnemonics, func(m string) bool { return !slices.Contains(prepares, m) })
	return mnemonics[max(main, 0)]
}

// chipsEnd follows the regular expression that limits a spelling to some targets.
const chipsEnd = " has "

func withoutChips(spelling string) string {
	if _, rest, limited := strings.Cut(spelling, chipsEnd); limited {
		return rest
	}
	return spelling
}

// A chipMatcher remembers which sets of chips hold a target.
type chipMatcher struct {
	target target.Target
	known  map[string]bool
}

// spelling returns the spelling without its set of chips, or nothing if the target is not among those.
func (m chipMatcher) spelling(text string) string {
	chips, rest, limited := strings.Cut(text, chipsEnd)
	if !limited {
		return text
	}
	if _, ok := m.known[chips]; !ok {
		m.known[chips] = regexp.MustCompile("^(" + chips + ")$").MatchString(string(m.target))
	}
	if m.known[chips] {
		return rest
	}
	return ""
}
