package instruction

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hipstress/kernels/target"
)

// Source returns the C++ that a module has from the table on a target, or nothing if it has no part in the table.
// For each kernel that is a struct with its layout, and a switch with a case for each instruction.
func Source(module string, t target.Target) string {
	var text strings.Builder
	for _, k := range Kernels() {
		if k.Module != module {
			continue
		}
		own := slices.DeleteFunc(For(t), func(i *Instruction) bool { return i.Class.Kernel != k })
		writeKernel(&text, k, k.LayoutOn(t), own)
	}
	return text.String()
}

// Kernels returns the kernels in the order of the table.
func Kernels() []*Kernel {
	var all []*Kernel
	for _, class := range Classes() {
		if !slices.Contains(all, class.Kernel) {
			all = append(all, class.Kernel)
		}
	}
	return all
}

const kernelStart = `
struct %s_table {
    static constexpr u32 A = %d, B = %d, C = %d, RESULTS = %d, INSTRUCTIONS = %d;
    static constexpr u32 FLIP = %d, MATRIX_LANES = %d, SHARED_BYTES = %d, SLOTS = %d;
    static constexpr int UNFLIPPED = %d;

    template <class In, class Place> static DEVICE void execute(u32 opcode, const In& in, u32* out, Place& at) {
        switch (opcode) {
`

func writeKernel(text *strings.Builder, k *Kernel, l *Layout, instructions []*Instruction) {
	fmt.Fprintf(text, kernelStart, k.Stem, l.Operands[0], l.Operands[1], l.Operands[2], l.Results, len(instructions),
		l.Flip, l.MatrixLanes, l.SharedBytes, l.Slots, l.Unflipped)
	for n, i := range instructions {
		fmt.Fprintf(text, "        case %d:\n", i.Opcode)
		// On AMD the rounding modes of an instruction share their code.
		if n+1 == len(instructions) || instructions[n+1].statement() != i.statement() {
			fmt.Fprintf(text, "            %s\n            break;\n", i.statement())
		}
	}
	text.WriteString("        default: leave_arbitrary<RESULTS>(out);\n        }\n    }\n};\n")
}

// statement is the C++ that carries out one repetition.
func (i *Instruction) statement() string {
	code := strings.ReplaceAll(i.code, "amdgcn.", "__builtin_amdgcn_")
	switch {
	case i.wholeLane:
		return code + ";"
	case i.matrix != nil && i.assembly != "":
		return i.matrixAssembly()
	case i.matrix != nil:
		return fmt.Sprintf("EACH_TILE(%d, %d, %d, %s)", i.matrix.aWords, i.matrix.bWords, i.matrix.dWords, code)
	}
	var types []string
	for _, t := range append([]dataType{i.result}, i.operands[:]...) {
		switch {
		case t.bits == 0:
			types = append(types, "u32")
		case i.assembly != "":
			types = append(types, fmt.Sprint("u", t.bits))
		default:
			types = append(types, t.name)
		}
	}
	statement := "d = " + code
	if i.assembly != "" {
		statement = i.scalarAssembly()
	}
	each := "EACH"
	if i.Class.Kernel.Uniform {
		each = "EACH_UNIFORM"
	}
	return fmt.Sprintf("%s(%s, %s)", each, strings.Join(types, ", "), statement)
}

// An asmBuilder numbers the operands of an asm statement.
type asmBuilder struct {
	outputs, inputs []string
}

// add takes all outputs before any input, and returns the operand's name in the assembly.
func (b *asmBuilder) add(direction string, bits int, expression string) string {
	constraint := map[int]string{16: "h", 32: "r", 64: "l"}[bits]
	operand := fmt.Sprintf(`"%s%s"(%s)`, direction, constraint, expression)
	if direction == "" {
		b.inputs = append(b.inputs, operand)
	} else {
		b.outputs = append(b.outputs, operand)
	}
	return fmt.Sprint("%", len(b.outputs)+len(b.inputs)-1)
}

var spareRegister = regexp.MustCompile(`\b[pth][,;}]|\b[pth]$`)

// statement puts each instruction on a line of its own, as tools that read PTX expect.
func (b *asmBuilder) statement(assembly string, names []string) string {
	lines := strings.ReplaceAll(strings.NewReplacer(names...).Replace(assembly), "; ", `;\n\t`) + ";"
	if spareRegister.MatchString(assembly) {
		lines = `{ .reg .pred p; .reg .b32 t; .reg .b16 h;\n\t` + lines + `\n\t}`
	}
	outputs := strings.Join(b.outputs, ", ")
	return fmt.Sprintf(`asm volatile("%s" : %s : %s : "memory")`, lines, outputs, strings.Join(b.inputs, ", "))
}

func (i *Instruction) scalarAssembly() string {
	var b asmBuilder
	assembly := i.assembly
	lone := !strings.Contains(assembly, " ")
	if lone {
		assembly += " $d"
	}
	names := []string{"$d", b.add("=", i.result.bits, "d")}
	for operand, t := range i.operands {
		if t.bits == 0 {
			continue
		}
		letter := string(rune('a' + operand))
		names = append(names, "$"+letter, b.add("", t.bits, letter))
		if lone {
			assembly += ", $" + letter
		}
	}
	if strings.Contains(assembly, "$g") {
		names = append(names, "$g", b.add("", 64, "at.global_word(j)"))
	}
	return b.statement(assembly, names)
}

// matrixAssembly names its arrays as EACH_FRAGMENT does. wgmma accumulates in place, so d starts as c.
func (i *Instruction) matrixAssembly() string {
	var b asmBuilder
	f := i.matrix
	unitWords := i.wordsPerResult()
	vector := func(direction, array string, words int) string {
		var names []string
		for n := range words / unitWords {
			names = append(names, b.add(direction, 32*unitWords, fmt.Sprintf("%s[%d]", array, n)))
		}
		return "{" + strings.Join(names, ", ") + "}"
	}
	direction := "="
	if f.fixedB {
		direction = "+"
	}
	names := []string{"$d", vector(direction, "d", f.dWords), "$a", vector("", "a", f.aWords)}
	if !f.fixedB {
		names = append(names, "$b", vector("", "b", f.bWords), "$c", vector("", "c", f.dWords))
	}
	assembly := i.assembly + " $d, $a, $b, $c"
	prelude := ""
	switch {
	case f.fixedB:
		prelude = "at.stage(in.b); "
		names = append(names, "$b", b.add("", 64, "at.staged()"))
		assembly = "wgmma.fence.sync.aligned; " + i.assembly + " $d, $a, $b, 1" + wgmmaOptions(i.operands[0]) +
			"; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0"
	case f.sparse:
		names = append(names, "$e", b.add("", 32, "at.sparsity()"))
		assembly += ", $e, 0"
	}
	return fmt.Sprintf("%sEACH_FRAGMENT(u%d, %d, %d, %d, %s)",
		prelude, 32*unitWords, f.aWords, f.bWords, f.dWords, b.statement(assembly, names))
}

// wgmmaOptions says that floats keep their signs, and that a B of 16-bit floats is not transposed.
func wgmmaOptions(terms dataType) string {
	switch {
	case terms.format == nil:
		return ""
	case terms.bits == 16:
		return ", 1, 1, 0"
	default:
		return ", 1, 1"
	}
}
