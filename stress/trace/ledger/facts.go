package ledger

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"hipstress/hipc"
)

// KernelFacts is what is known of a kernel in advance. What is not known is nil.
type KernelFacts struct {
	// Symbol is set for a kernel whose code has a mangled C++ name in place of the one that the ledger gives.
	Symbol string `json:"symbol,omitempty"`
	// SharedBytes is the shared memory that the kernel declares for each block, and ScratchBytes its private memory
	// for each thread. Both are read from its code, and not asked of the runtime that is under test.
	SharedBytes  *uint32 `json:"shared_bytes,omitempty"`
	ScratchBytes *uint32 `json:"scratch_bytes,omitempty"`
	// Work is set for the kernels of the counters workload.
	Work *ThreadWork `json:"thread_work,omitempty"`
}

// ThreadWork is exactly what each thread of a kernel does.
type ThreadWork struct {
	// Loads and Stores count instructions on global memory.
	Loads       uint64 `json:"loads"`
	Stores      uint64 `json:"stores"`
	BytesLoaded uint64 `json:"bytes_loaded"`
	BytesStored uint64 `json:"bytes_stored"`
	// These count single-precision instructions.
	FMAs       uint64 `json:"fmas"`
	Adds       uint64 `json:"adds"`
	Multiplies uint64 `json:"multiplies"`
	// OtherInstructions, if not zero, bounds the instructions besides that arithmetic. Their exact number is up to
	// the compiler.
	OtherInstructions uint64 `json:"other_instructions,omitempty"`
}

// The work of the kernels in kernels/counters.cpp. The workload predicts their results from these figures, so a run
// that passes has proved them.
var (
	CountedWrite      = ThreadWork{Stores: 16, BytesStored: 256}
	CountedRead       = ThreadWork{Loads: 16, BytesLoaded: 256, Stores: 1, BytesStored: 4}
	CountedArithmetic = ThreadWork{
		Stores: 1, BytesStored: 4, FMAs: 1024, Adds: 512, Multiplies: 256, OtherInstructions: 48,
	}
)

var knownWork = map[string]*ThreadWork{
	"counted_write":      &CountedWrite,
	"counted_read":       &CountedRead,
	"counted_arithmetic": &CountedArithmetic,
}

// loadedCode follows the code that a process loads. One thread may load a kernel that another launches.
type loadedCode struct {
	// images holds the code of each hipc.Module, and facts the KernelFacts of each kernel's handle.
	images, facts sync.Map
}

// note takes in a call that has succeeded.
func (l *loadedCode) note(c *hipc.Call, role codeRole) {
	switch role {
	case loadsModule:
		l.images.Store(c.Module, c.Image)
	case unloadsModule:
		l.images.Delete(c.Module)
	case findsKernel:
		image, _ := l.images.Load(c.Module)
		loaded, _ := image.(*hipc.Image)
		l.facts.Store(c.Kernel.Handle, factsOf(loaded, c.Kernel.Name))
	case registersKernel:
		l.facts.Store(c.Kernel.Handle, factsOf(c.Image, c.Kernel.Name))
	case noCode:
	}
}

func (l *loadedCode) factsOf(k *hipc.Kernel) KernelFacts {
	stored, _ := l.facts.Load(k.Handle)
	facts, _ := stored.(KernelFacts)
	return facts
}

func factsOf(image *hipc.Image, kernel string) KernelFacts {
	facts := KernelFacts{Work: knownWork[kernel]}
	if strings.HasPrefix(kernel, "_Z") {
		facts.Symbol = kernel
	}
	switch {
	case image == nil:
	case bytes.HasPrefix(image.Code, []byte(elf.ELFMAG)):
		facts.SharedBytes, facts.ScratchBytes = sizesInCodeObject(image.Code, kernel)
	default:
		// The driver decides on a kernel's private memory as it compiles the PTX.
		facts.SharedBytes = sharedBytesInPTX(image.Code, kernel)
	}
	return facts
}

// sizesInCodeObject reads the first two words of an AMD kernel's descriptor.
func sizesInCodeObject(code []byte, kernel string) (shared, scratch *uint32) {
	file, err := elf.NewFile(bytes.NewReader(code))
	if err != nil {
		return nil, nil
	}
	symbols, _ := file.DynamicSymbols() // Without them, nothing is known.
	for _, symbol := range symbols {
		if symbol.Name != kernel+".kd" || int(symbol.Section) >= len(file.Sections) {
			continue
		}
		section := file.Sections[symbol.Section]
		var words [8]byte
		if _, err := section.ReadAt(words[:], int64(symbol.Value-section.Addr)); err == nil {
			return new(binary.LittleEndian.Uint32(words[:])), new(binary.LittleEndian.Uint32(words[4:]))
		}
	}
	return nil, nil
}

// ptxShared matches the declaration of a shared variable: the bits of its type, its name, and its length if it is an
// array. One that is declared .extern has its size given at the launch, and does not match.
var ptxShared = regexp.MustCompile(
	`(?m)^\s*(?:\.visible |\.weak )?\.shared \.align \d+ \.[a-z](\d+) ([\w$]+)(?:\[(\d+)\])?;`)

// sharedBytesInPTX returns the size of the shared variable that a kernel names. With several, the padding between
// them is up to the driver, so the size is not known.
func sharedBytesInPTX(ptx []byte, kernel string) *uint32 {
	_, rest, found := bytes.Cut(ptx, []byte(".entry "+kernel+"("))
	if !found {
		return nil
	}
	body, _, _ := bytes.Cut(rest, []byte(".entry "))
	var size uint32
	for _, declaration := range ptxShared.FindAllSubmatch(ptx, -1) {
		if !bytes.Contains(body, declaration[2]) {
			continue
		}
		if size != 0 {
			return nil
		}
		// Both are digits alone, but for a variable that is no array and has no length.
		bits, _ := strconv.Atoi(string(declaration[1]))
		length, _ := strconv.Atoi(string(declaration[3]))
		size = uint32(bits / 8 * max(length, 1))
	}
	return &size
}
