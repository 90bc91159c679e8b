package isa

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"hipstress/hipc/toolkit"
	"hipstress/kernels"
	"hipstress/kernels/target"
)

// A kernel is what a target's object says of one kernel.
type kernel struct {
	// code is disassembly or PTX, one instruction to a line, with single spaces.
	code       string
	params     []param
	maxThreads uint64
	// spilled counts registers and bytes of stack: anything that is not zero is memory traffic.
	spilled int
	// registers is known only for PTX.
	registers int
}

type param struct{ offset, size int }

// A listing holds a target's kernels, by module and name.
type listing map[string]map[string]*kernel

func read(t *testing.T, chip target.Target) listing {
	t.Helper()
	l := listing{}
	folder := t.TempDir()
	for _, module := range kernels.Modules() {
		image, err := kernels.Image(module, chip)
		if err != nil {
			t.Fatal(err)
		}
		file := filepath.Join(folder, module)
		code := image.Code
		if chip.SM() > 0 {
			code = bytes.TrimSuffix(code, []byte{0})
		}
		if err := os.WriteFile(file, code, 0o600); err != nil {
			t.Fatal(err)
		}
		if chip.SM() > 0 {
			l[module] = readPTX(t, file, string(code), chip)
		} else {
			l[module] = readCodeObject(t, file, chip)
		}
	}
	return l
}

func tool(t *testing.T, program string, args ...string) string {
	t.Helper()
	return toolkit.Output(t, exec.CommandContext(t.Context(), program, args...))
}

// instructions strips comments and evens out spaces.
func instructions(text string) string {
	var code strings.Builder
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "//")
		code.WriteString(strings.Join(strings.Fields(line), " ") + "\n")
	}
	return code.String()
}

type metadata struct {
	Target  string `yaml:"amdhsa.target"`
	Kernels []struct {
		Name string `yaml:".name"`
		Args []struct {
			Offset int    `yaml:".offset"`
			Size   int    `yaml:".size"`
			Kind   string `yaml:".value_kind"`
		} `yaml:".args"`
		MaxThreads   uint64 `yaml:".max_flat_workgroup_size"`
		Stack        int    `yaml:".private_segment_fixed_size"`
		VectorSpills int    `yaml:".vgpr_spill_count"`
		ScalarSpills int    `yaml:".sgpr_spill_count"`
	} `yaml:"amdhsa.kernels"`
}

// servedByRuntime are hidden arguments whose presence makes HIP start a service, which needs PCIe atomics.
var servedByRuntime = regexp.MustCompile("hostcall|heap|printf")

func readCodeObject(t *testing.T, file string, chip target.Target) map[string]*kernel {
	t.Helper()
	llvm := toolkit.LLVM.Need(t)
	_, notes, _ := strings.Cut(tool(t, filepath.Join(llvm, "llvm-readelf"), "--notes", file), "---\n")
	notes, _, _ = strings.Cut(notes, "\n...")
	var m metadata
	if err := yaml.Unmarshal([]byte(notes), &m); err != nil {
		t.Fatal(err)
	}
	// With no suffix, the object loads whatever the device's ECC and XNACK settings.
	if want := "amdgcn-amd-amdhsa--" + string(chip); m.Target != want {
		t.Errorf("%s is built for %s, not %s", filepath.Base(file), m.Target, want)
	}
	disassembly := tool(t, filepath.Join(llvm, "llvm-objdump"), "--disassemble", file)
	found := map[string]*kernel{}
	for _, info := range m.Kernels {
		_, code, _ := strings.Cut(disassembly, "<"+info.Name+">:\n")
		code, _, _ = strings.Cut(code, "\n\n")
		k := &kernel{
			code:       instructions(code),
			maxThreads: info.MaxThreads,
			spilled:    info.Stack + info.VectorSpills + info.ScalarSpills,
		}
		for _, arg := range info.Args {
			if !strings.HasPrefix(arg.Kind, "hidden_") {
				k.params = append(k.params, param{arg.Offset, arg.Size})
			} else if servedByRuntime.MatchString(arg.Kind) {
				t.Errorf("%s needs %s", info.Name, arg.Kind)
			}
		}
		if !strings.Contains(k.code, "s_endpgm") {
			t.Errorf("no disassembly of %s", info.Name)
		}
		found[info.Name] = k
	}
	return found
}

var (
	ptxParam   = regexp.MustCompile(`\.param \.[a-z](\d+)`)
	ptxThreads = regexp.MustCompile(`\.maxntid (\d+)`)
	ptxasUsage = regexp.MustCompile(
		`properties for (\w+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores.*\s.*Used (\d+) registers`,
	)
)

func readPTX(t *testing.T, file, ptx string, chip target.Target) map[string]*kernel {
	t.Helper()
	found := map[string]*kernel{}
	for _, entry := range strings.Split(ptx, ".entry ")[1:] {
		name, rest, _ := strings.Cut(entry, "(")
		params, body, _ := strings.Cut(rest, ")")
		k := &kernel{code: instructions(body), spilled: -1}
		end := 0
		for _, m := range ptxParam.FindAllStringSubmatch(params, -1) {
			k.params = append(k.params, param{end, number(m[1]) / 8})
			end += number(m[1]) / 8
		}
		if m := ptxThreads.FindStringSubmatch(body); m != nil {
			k.maxThreads = uint64(number(m[1]))
		}
		found[name] = k
	}
	for _, m := range ptxasUsage.FindAllStringSubmatch(assemble(t, file, string(chip)), -1) {
		found[m[1]].spilled = number(m[2]) + number(m[3])
		found[m[1]].registers = number(m[4])
	}
	// Drivers compile the newest PTX for later chips too.
	const later = "sm_120"
	if best, _ := target.For(later); best == chip {
		assemble(t, file, later)
	}
	return found
}

func assemble(t *testing.T, file, arch string) string {
	t.Helper()
	return tool(
		t,
		toolkit.Ptxas.Need(t),
		"--verbose",
		"--gpu-name",
		arch,
		"--output-file",
		fmt.Sprintf("%s.%s.cubin", file, arch),
		file,
	)
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
