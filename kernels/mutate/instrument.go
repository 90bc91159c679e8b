package mutate

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// These patterns read the few forms of LLVM IR that clang gives for kernels.
const (
	typePattern    = `(<\d+ x \w+>|i\d+|half|float|double|ptr)`
	valuePattern   = `(%[\w.]+)`
	pointerPattern = `ptr (%[\w.]+)`
)

var (
	binaryLine = regexp.MustCompile(`^  ` + valuePattern +
		` = (f?add|f?sub|f?mul|[usf]div|[usf]rem|shl|[la]shr|and|or|xor|fneg)(?: \w+)*? ` + typePattern + ` (.*)`)
	convertLine = regexp.MustCompile(`^  ` + valuePattern +
		` = (fpto[su]i|[su]itofp|fpext|fptrunc) .* to ` + typePattern)
	callLine = regexp.MustCompile(`^  ` + valuePattern + ` = (?:tail )?call .*?` + typePattern +
		` @(llvm\.[a-z]+|_Z\w+)`)
	compareLine = regexp.MustCompile(`^  ` + valuePattern + ` = ([if]cmp)(?: \w+)+? ` + typePattern +
		` ([^,<]+), ([^,<]+)`)
	loadLine = regexp.MustCompile(
		`^  ` + valuePattern + ` = load (?:atomic |volatile )*` + typePattern + `, ` + pointerPattern,
	)
	storeLine = regexp.MustCompile(`^  store (?:atomic |volatile )*` + typePattern + ` (.+?), ` + pointerPattern)
	// In both atomic instructions, the operand that is captured is the last: the one that goes to memory.
	atomicLine = regexp.MustCompile(`= (?:atomicrmw|cmpxchg)(?: \w+)*? ` + pointerPattern +
		`, (?:\w+ [^,]+, )??` + typePattern + ` (\S+) (?:monotonic|acquire|release|acq_rel|seq_cst)`)
	blockCopyLine = regexp.MustCompile(`call void @llvm\.mem(?:cpy|move|set)\S*\(.*, i64 ([^,]+), i1`)
	blockPointer  = regexp.MustCompile(`ptr [^%@,]*` + valuePattern)
	allocaLine    = regexp.MustCompile(`^  ` + valuePattern + ` = alloca (.*), align`)
	barrierLine   = regexp.MustCompile(`call void @\w*7barrier\w*\(i32 (?:noundef )?(\S+)\)`)
	latchLine     = regexp.MustCompile(`^  br i1 ` + valuePattern + `.*!llvm\.loop`)
	constantLine  = regexp.MustCompile(`(?m)^(@[\w.]+) = .*?constant (\[\d+ x [^\]]+\]+|%\S+) `)
	alignment     = regexp.MustCompile(`, align \d+`)
	vectorType    = regexp.MustCompile(`^<(\d+) x (\w+)>$`)
)

const declarations = `
@mutant_sites = global [%d x [3 x i64]] zeroinitializer
declare i64 @mutant_value(ptr, i64, i32)
declare i64 @mutant_comparison(ptr, i64, i32)
declare i64 @mutant_data(ptr, i64, i32)
declare ptr @mutant_address(ptr, ptr, i64)
declare void @mutant_local(ptr, ptr)
declare i64 @mutant_divisor(i64, i32)
declare void @mutant_barrier(ptr, i32)
declare void @mutant_unreachable()
`

// coreFile is the part of the emulator's core that is compiled into each kernel. It stands for the hardware's own
// scheduling, which no fault strikes.
const coreFile = "emulator.h"

// An instrumenter rewrites one module's IR, line by line.
type instrumenter struct {
	info debugInfo
	// constants holds the type of each table of constants, by its name.
	constants map[string]string
	// latches holds the current function's comparisons that decide whether a loop goes round again.
	latches []string
	// source is that of the current instruction.
	source []Location

	out   strings.Builder
	names int
	sites []*Site
}

// instrument returns the IR with its hooks, and the sites in the order of the array mutant_sites.
func instrument(ir string) (string, []*Site) {
	ir = strings.NewReplacer("@clock_gettime(", "@mutant_clock_gettime(", "@nanosleep(",
		"@mutant_nanosleep(").Replace(
		ir,
	)
	in := &instrumenter{info: readDebugInfo(ir), constants: map[string]string{}}
	for _, constant := range constantLine.FindAllStringSubmatch(ir, -1) {
		in.constants[constant[1]] = constant[2]
	}
	lines := strings.Split(ir, "\n")
	for len(lines) > 0 {
		length := 1
		if strings.HasPrefix(lines[0], "define") {
			length = slices.Index(lines, "}")
		}
		// Static constructors run when the library is loaded, outside any launch.
		if length > 1 && !strings.Contains(lines[0], `section ".text.startup"`) {
			in.function(lines[:length])
		} else {
			in.emit("%s", strings.Join(lines[:length], "\n"))
		}
		lines = lines[length:]
	}
	in.emit(declarations, len(in.sites))
	return in.out.String(), in.sites
}

func (in *instrumenter) function(lines []string) {
	in.latches = nil
	for _, line := range lines {
		if latch := latchLine.FindStringSubmatch(line); latch != nil {
			in.latches = append(in.latches, latch[1])
		}
	}
	in.emit("%s", lines[0])
	body := strings.Join(lines[1:], "\n")
	for name, typ := range in.constants {
		if strings.Contains(body, name+",") {
			in.declareLocal(name, typ)
		}
	}
	for _, line := range lines[1:] {
		in.source = in.info.source(line)
		in.instruction(line)
	}
}

func (in *instrumenter) instruction(line string) {
	inCore := len(in.source) > 0 && in.source[0].File == coreFile
	rules := []struct {
		pattern *regexp.Regexp
		// evenInCore is set for what a kernel does through the core's functions.
		evenInCore bool
		rewrite    func(line string, match []string)
	}{
		{allocaLine, true, in.alloca},
		{barrierLine, true, in.barrier},
		{atomicLine, true, in.atomic},
		{loadLine, strings.Contains(line, "load atomic"), in.load},
		{storeLine, false, in.store},
		{blockCopyLine, false, in.blockCopy},
		{binaryLine, false, in.binary},
		{convertLine, false, in.convert},
		{callLine, false, in.call},
		{compareLine, false, in.compare},
	}
	for _, rule := range rules {
		if match := rule.pattern.FindStringSubmatch(line); match != nil && (rule.evenInCore || !inCore) {
			rule.rewrite(line, match)
			return
		}
	}
	if strings.HasPrefix(line, "  unreachable") {
		in.emit("  call void @mutant_unreachable()")
	}
	in.emit("%s", line)
}

func (in *instrumenter) alloca(line string, match []string) {
	in.emit("%s", line)
	in.declareLocal(match[1], match[2])
}

func (in *instrumenter) declareLocal(name, typ string) {
	end := in.define("getelementptr %s, ptr %s, i64 1", typ, name)
	in.emit("  call void @mutant_local(ptr %s, ptr %s)", name, end)
}

func (in *instrumenter) barrier(_ string, match []string) {
	in.emit("  call void @mutant_barrier(%s, i32 %s)", in.site(Barrier, "barrier"), match[1])
}

func (in *instrumenter) atomic(line string, match []string) {
	pointer := match[1]
	typ := match[2]
	value := match[3]
	line = replaceLast(line, "ptr "+pointer+",", "ptr "+in.address(StoreAddress, "atomic", pointer, bytesOf(typ))+",")
	damaged := in.hook("mutant_data", in.site(StoredData, "atomic"), typ, value)
	in.emit("%s", replaceLast(line, typ+" "+value+" ", typ+" "+damaged+" "))
}

func (in *instrumenter) load(line string, match []string) {
	typ := match[2]
	pointer := match[3]
	line = replaceLast(unaligned(line), "ptr "+pointer, "ptr "+in.address(LoadAddress, "load", pointer, bytesOf(typ)))
	in.result(line, match[1], typ, "mutant_data", LoadedData, "load")
}

func (in *instrumenter) store(line string, match []string) {
	typ := match[1]
	address := in.address(StoreAddress, "store", match[3], bytesOf(typ))
	value := in.hook("mutant_data", in.site(StoredData, "store"), typ, match[2])
	in.emit("%s",
		strings.Replace(unaligned(line), typ+" "+match[2]+", ptr "+match[3], typ+" "+value+", ptr "+address, 1))
}

// blockCopy only has the addresses checked, as a whole structure has no neighbour to be mistaken for.
func (in *instrumenter) blockCopy(line string, match []string) {
	for _, pointer := range blockPointer.FindAllStringSubmatch(line, -1) {
		in.address("", "copy", pointer[1], match[1])
	}
	in.emit("%s", line)
}

func (in *instrumenter) binary(line string, match []string) {
	operation := match[2]
	typ := match[3]
	divides := slices.Contains([]string{"udiv", "sdiv", "urem", "srem"}, operation)
	if divisor := strings.Split(match[4], ", "); divides && bitsOf(typ) > 0 && divisor[1][0] == '%' {
		line = replaceLast(line, ", "+divisor[1], ", "+in.safeDivisor(typ, divisor[1], operation[0] == 's'))
	}
	in.arithmetic(line, match[1], typ, operation)
}

func (in *instrumenter) safeDivisor(typ, divisor string, signed bool) string {
	widen := "zext"
	flag := 0
	if signed {
		widen = "sext"
		flag = 1
	}
	safe := in.define("call i64 @mutant_divisor(i64 %s, i32 %d)", in.cast(widen, typ, divisor, "i64"), flag)
	return in.cast("trunc", "i64", safe, typ)
}

func (in *instrumenter) convert(line string, match []string) {
	in.arithmetic(line, match[1], match[3], match[2])
}

// call treats a function that returns a number as one instruction, as the emulator's fused multiply-add is on a GPU.
func (in *instrumenter) call(line string, match []string) {
	in.arithmetic(line, match[1], match[2], match[3])
}

func (in *instrumenter) arithmetic(line, name, typ, operation string) {
	_, element := elementsOf(typ)
	in.result(line, name, typ, "mutant_value", Arithmetic, operation+" "+element)
}

func (in *instrumenter) compare(line string, match []string) {
	name := match[1]
	typ := match[3]
	if slices.Contains(in.latches, name) && match[2] == "icmp" && bitsOf(typ) > 1 {
		bound := in.hook("mutant_value", in.site(LoopBound, "loop"), typ, match[5])
		line = strings.Replace(line, match[4]+", "+match[5], match[4]+", "+bound, 1)
	}
	resultType := "i1"
	if count, _ := elementsOf(typ); count > 0 {
		resultType = fmt.Sprintf("<%d x i1>", count)
	}
	in.result(line, name, resultType, "mutant_comparison", Comparison, match[2])
}

// result emits an instruction under a new name, and gives its old name to what the hook makes of its value.
func (in *instrumenter) result(line, name, typ, hook string, kind Kind, operation string) {
	raw := in.define("%s", strings.TrimPrefix(line, "  "+name+" = "))
	in.emit("  %s = freeze %s %s", name, typ, in.hook(hook, in.site(kind, operation), typ, raw))
}

func (in *instrumenter) address(kind Kind, operation, pointer, bytes string) string {
	return in.define("call ptr @mutant_address(%s, ptr %s, i64 %s)", in.site(kind, operation), pointer, bytes)
}

// hook passes a value, or each element of a vector, through a hook. It returns the value as it is if its type does
// not fit into 64 bits, or is a pointer.
func (in *instrumenter) hook(hook, site, typ, value string) string {
	count, element := elementsOf(typ)
	bits := bitsOf(element)
	if bits == 0 {
		return value
	}
	for i := range count {
		part := in.hook(hook, site, element, in.define("extractelement %s %s, i32 %d", typ, value, i))
		value = in.define("insertelement %s %s, %s %s, i32 %d", typ, value, element, part, i)
	}
	if count > 0 {
		return value
	}
	integer := "i" + strconv.Itoa(bits)
	wide := in.cast("zext", integer, in.cast("bitcast", typ, value, integer), "i64")
	wide = in.define("call i64 @%s(%s, i64 %s, i32 %d)", hook, site, wide, bits)
	return in.cast("bitcast", integer, in.cast("trunc", "i64", wide, integer), typ)
}

func (in *instrumenter) cast(operation, from, value, to string) string {
	if from == to {
		return value
	}
	return in.define("%s %s %s to %s", operation, from, value, to)
}

// site adds a site, and returns the argument that names it to a hook. No fault strikes a site of no kind.
func (in *instrumenter) site(kind Kind, operation string) string {
	inCore := func(l Location) bool { return l.File == coreFile }
	source := slices.DeleteFunc(slices.Clone(in.source), inCore)
	if len(source) == 0 {
		kind = ""
	}
	in.sites = append(in.sites, &Site{Kind: kind, Operation: operation, Source: source})
	return fmt.Sprintf("ptr getelementptr ([3 x i64], ptr @mutant_sites, i64 %d)", len(in.sites)-1)
}

// define emits an instruction, and returns the new name of its result.
func (in *instrumenter) define(format string, args ...any) string {
	in.names++
	name := "%mutant." + strconv.Itoa(in.names)
	in.emit("  %s = %s", name, fmt.Sprintf(format, args...))
	return name
}

func (in *instrumenter) emit(format string, args ...any) {
	fmt.Fprintf(&in.out, format+"\n", args...)
}

// unaligned lets a load or a store have any address, since a damaged one would crash the host.
func unaligned(line string) string {
	if strings.Contains(line, " atomic ") {
		return line
	}
	return alignment.ReplaceAllString(line, ", align 1")
}

func replaceLast(text, old, replacement string) string {
	at := strings.LastIndex(text, old)
	return text[:at] + replacement + text[at+len(old):]
}

// elementsOf takes a vector's type apart. The count is 0 for any other type.
func elementsOf(typ string) (count int, element string) {
	match := vectorType.FindStringSubmatch(typ)
	if match == nil {
		return 0, typ
	}
	count, _ = strconv.Atoi(match[1])
	return count, match[2]
}

// bitsOf returns the width of a number's type, or 0 for a type that no hook takes.
func bitsOf(typ string) int {
	if bits, isFloat := map[string]int{"half": 16, "float": 32, "double": 64}[typ]; isFloat {
		return bits
	}
	bits, _ := strconv.Atoi(strings.TrimPrefix(typ, "i"))
	if bits > 64 {
		return 0
	}
	return bits
}

// bytesOf returns a constant expression for the size of a type.
func bytesOf(typ string) string {
	return fmt.Sprintf("ptrtoint (ptr getelementptr (%s, ptr null, i64 1) to i64)", typ)
}
