package stacks

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// symbols names the addresses of another process that runs this same program.
type symbols struct {
	pid      int
	mappings []mapping
	// files holds each file that has been read, by its path. One that cannot be read is nil.
	files map[string]*objectFile
}

// mapping is a stretch of a process's addresses that holds part of a file.
type mapping struct {
	start, end, offset uint64
	path               string
}

type objectFile struct {
	segments []elf.ProgHeader
	// functions is in the order of their addresses.
	functions []elf.Symbol
}

func readSymbols(pid int) *symbols {
	return &symbols{pid: pid, mappings: readMappings(fmt.Sprint(pid)), files: map[string]*objectFile{}}
}

func readMappings(process string) []mapping {
	maps, _ := os.ReadFile("/proc/" + process + "/maps")
	var mappings []mapping
	for line := range strings.Lines(string(maps)) {
		var m mapping
		var permissions string
		_, err := fmt.Sscanf(line, "%x-%x %s %x", &m.start, &m.end, &permissions, &m.offset)
		if path := strings.IndexByte(line, '/'); err == nil && path >= 0 && strings.Contains(permissions, "x") {
			m.path = strings.TrimSpace(line[path:])
			mappings = append(mappings, m)
		}
	}
	return mappings
}

// locate returns the file that holds an address, and the offset in it.
func (s *symbols) locate(address uint64) (path string, offset uint64, found bool) {
	for _, m := range s.mappings {
		if m.start <= address && address < m.end {
			return m.path, address - m.start + m.offset, true
		}
	}
	return "", 0, false
}

// inGo reports whether an address is in the program's Go code.
func (s *symbols) inGo(address uint64) bool {
	path, offset, found := s.locate(address)
	if !found {
		return false
	}
	// This process has the same code, though perhaps at other addresses, and Go knows it even without symbols.
	for _, m := range readMappings("self") {
		if m.path == path && m.offset <= offset && offset < m.offset+m.end-m.start {
			return runtime.FuncForPC(uintptr(m.start+offset-m.offset)) != nil
		}
	}
	return false
}

// describe words each frame as "FILE+0xADDRESS FUNCTION". The address is the one that addr2line takes.
func (s *symbols) describe(addresses []uint64) []string {
	var frames []string
	for depth, address := range addresses {
		if depth > 0 {
			address-- // A return address is that of the instruction after the call.
		}
		frames = append(frames, s.describeAddress(address))
	}
	return frames
}

func (s *symbols) describeAddress(address uint64) string {
	path, offset, found := s.locate(address)
	if !found {
		return fmt.Sprintf("%#x", address)
	}
	file, read := s.files[path]
	if !read {
		file = readObjectFile(fmt.Sprintf("/proc/%d/root%s", s.pid, path))
		s.files[path] = file
	}
	if file == nil {
		return fmt.Sprintf("%s+%#x", filepath.Base(path), offset)
	}
	linked := file.linkedAddress(offset)
	return strings.TrimSpace(fmt.Sprintf("%s+%#x %s", filepath.Base(path), linked, file.functionAt(linked)))
}

func readObjectFile(path string) *objectFile {
	f, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	file := &objectFile{}
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_LOAD {
			file.segments = append(file.segments, segment.ProgHeader)
		}
	}
	// A stripped library has only the second table.
	all, _ := f.Symbols()
	exported, _ := f.DynamicSymbols()
	for _, symbol := range slices.Concat(all, exported) {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && symbol.Size > 0 {
			file.functions = append(file.functions, symbol)
		}
	}
	slices.SortStableFunc(file.functions, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	return file
}

// linkedAddress converts an offset in the file to the address that the file's symbols use.
func (f *objectFile) linkedAddress(offset uint64) uint64 {
	for _, segment := range f.segments {
		if segment.Off <= offset && offset < segment.Off+segment.Filesz {
			return offset - segment.Off + segment.Vaddr
		}
	}
	return offset
}

// functionAt names the function that holds an address. It is empty if no symbol covers it.
func (f *objectFile) functionAt(address uint64) string {
	after, _ := slices.BinarySearchFunc(f.functions, address+1, func(s elf.Symbol, target uint64) int {
		return cmp.Compare(s.Value, target)
	})
	if after == 0 {
		return ""
	}
	if function := f.functions[after-1]; address < function.Value+function.Size {
		return demangle.Filter(function.Name, demangle.NoParams, demangle.NoTemplateParams)
	}
	return ""
}
