package mutate

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "hooks/hooks.h"

static emu_kernel* call_kernels(void* f) { return ((emu_kernel* (*)(void))f)(); }
static int call_run(void* f, const emu_kernel* kernel, const emu_launch* launch, uint64_t blocks) {
	return ((int (*)(const emu_kernel*, const emu_launch*, uint64_t))f)(kernel, launch, blocks);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"unsafe"

	"hipstress/hipc"
)

// Compiler is the program that the package needs.
const Compiler = "clang-22"

// The program has the emulator's core too, so the library's copy gets a namespace of its own.
var compilerFlags = []string{
	"-std=c++17", "-fPIC", "-w", "-fno-strict-aliasing", "-fno-exceptions", "-fno-rtti", "-ffp-contract=off",
	"-Demu=mutant_emu",
}

type siteState = C.mutant_site

// A Library holds the instrumented modules. A process can have only one, and it runs one launch at a time.
type Library struct {
	sources, scratch string
	core             unsafe.Pointer
	state            *C.mutant_state
	modules          map[string][]*Site
}

// Open builds the hooks. Sources is the folder of the kernels, and scratch one for what is built.
func Open(sources, scratch string) (*Library, error) {
	lib := &Library{sources: sources, scratch: scratch, modules: map[string][]*Site{}}
	// The fibers rely on the builtins of GCC.
	err := compile("g++", "-O2", "-fno-semantic-interposition", "-shared", "-Wl,-Bsymbolic", "-U_FORTIFY_SOURCE",
		"-o", lib.built("core.so"), filepath.Join(sources, "emulator.cpp"),
		filepath.Join(sources, "mutate", "hooks", "hooks.cpp"))
	if err != nil {
		return nil, err
	}
	if lib.core, err = load(lib.built("core.so")); err != nil {
		return nil, err
	}
	lib.state = (*C.mutant_state)(symbol(lib.core, "mutant"))
	return lib, nil
}

func (lib *Library) built(name string) string { return filepath.Join(lib.scratch, name) }

func compile(compiler string, args ...string) error {
	if output, err := exec.Command(compiler, slices.Concat(compilerFlags, args)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", compiler, err, output)
	}
	return nil
}

func load(path string) (unsafe.Pointer, error) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	handle := C.dlopen(name, C.RTLD_NOW)
	if handle == nil {
		return nil, errors.New(C.GoString(C.dlerror()))
	}
	return handle, nil
}

func symbol(handle unsafe.Pointer, name string) unsafe.Pointer {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return C.dlsym(handle, text)
}

// build compiles a module with hooks, and loads it.
func (lib *Library) build(module, source string) error {
	irPath := lib.built(module + ".ll")
	// Without builtins, no loop becomes a call of memset, in which no fault could strike.
	err := compile(Compiler, "-O1", "-fno-builtin", "-fno-jump-tables", "-gline-tables-only", "-S", "-emit-llvm",
		"-I", lib.sources, "-o", irPath, source)
	if err != nil {
		return err
	}
	ir, err := os.ReadFile(irPath)
	if err != nil {
		return err
	}
	hooked, sites := instrument(string(ir))
	if err := os.WriteFile(irPath, []byte(hooked), 0o600); err != nil {
		return err
	}
	// An optimiser would take for granted that no value is damaged.
	if err := compile(Compiler, "-O0", "-fno-plt", "-shared", "-o", lib.built(module+".so"), irPath,
		lib.built("core.so")); err != nil {
		return err
	}
	handle, err := load(lib.built(module + ".so"))
	if err != nil {
		return err
	}
	states := unsafe.Slice((*siteState)(symbol(handle, "mutant_sites")), len(sites))
	for i, site := range sites {
		site.state = &states[i]
	}
	lib.modules[module] = sites
	return nil
}

// A Kernel is a kernel with hooks.
type Kernel struct {
	Name string
	// Params and MaxThreads are as in [hipc.HostKernel].
	Params     int
	MaxThreads uint64

	code *C.emu_kernel
}

// Kernels returns the kernels of the module in a source file, and builds it if need be. A relative path starts in the
// folder of the kernels.
func (lib *Library) Kernels(source string) (kernels []Kernel, err error) {
	if !filepath.IsAbs(source) {
		source = filepath.Join(lib.sources, source)
	}
	if module := filepath.Base(source); lib.modules[module] == nil {
		if err := lib.build(module, source); err != nil {
			return nil, err
		}
	}
	for k := C.call_kernels(symbol(lib.core, "mutant_kernels")); k != nil; k = k.next {
		if C.GoString(k.file) == source {
			kernels = append(kernels, Kernel{
				Name: C.GoString(k.name), Params: int(k.params), MaxThreads: uint64(k.max_threads), code: k,
			})
		}
	}
	return kernels, nil
}

// Sites returns the sites, of all modules built so far, that have been executed since the last [Library.Arm].
func (lib *Library) Sites() (executed []*Site) {
	for _, module := range slices.Sorted(maps.Keys(lib.modules)) {
		for _, site := range lib.modules[module] {
			if site.Kind != "" && site.Executions() > 0 {
				executed = append(executed, site)
			}
		}
	}
	return executed
}

// Executions counts how often the site was reached since the last [Library.Arm].
func (s *Site) Executions() uint64 { return uint64(s.state.executions) }

// Shared reports whether the site has accessed shared memory.
func (s *Site) Shared() bool { return s.state.spaces&C.MUTANT_SHARED != 0 }

// Struck reports whether the armed fault has changed anything at the site.
func (s *Site) Struck() bool { return s.state.struck != 0 }

// Arm puts a fault in place of the one before, and starts all counts again. The zero fault strikes nowhere.
func (lib *Library) Arm(f Fault) {
	for _, sites := range lib.modules {
		for _, site := range sites {
			*site.state = siteState{spaces: site.state.spaces}
		}
	}
	for _, site := range f.Sites {
		site.state.armed = 1
	}
	*lib.state = C.mutant_state{
		damage: C.uint32_t(f.Damage), reach: C.uint32_t(f.Reach), bit: C.uint32_t(f.Bit),
		wait: C.uint64_t(f.Wait), rarity: C.uint64_t(max(f.Rarity, 1)),
	}
}

// A Region is memory that a launch may touch.
type Region struct {
	Start hipc.Ptr
	Bytes uint64
}

// A Launch is a whole launch of a kernel with hooks.
type Launch struct {
	*hipc.HostLaunch
	Kernel Kernel
	// Regions has at most one entry for each argument.
	Regions []Region
	// MostSteps bounds the comparisons that the launch may make before it counts as endless.
	MostSteps uint64
	// Sound keeps the armed fault from striking.
	Sound bool
}

// The ways in which a launch can go so wrong that a GPU's runtime, or a watchdog, would notice.
var (
	ErrIllegalAddress = errors.New("the kernel used an illegal address")
	ErrEndless        = errors.New("the kernel did not end")
)

// Counts are the comparisons that a launch has made, and the times that the fault has changed something in it.
type Counts struct{ Steps, Strikes uint64 }

// Run runs a launch on the calling thread.
func (lib *Library) Run(l Launch) (_ Counts, err error) {
	launch := C.emu_launch{
		grid_x: C.uint32_t(l.Grid.X), grid_y: C.uint32_t(l.Grid.Y),
		block_x: C.uint32_t(l.Block.X), block_y: C.uint32_t(l.Block.Y),
		cluster: C.uint32_t(max(l.Cluster, 1)), warp_size: C.uint32_t(l.WarpSize), units: C.uint32_t(l.Units),
	}
	for i, arg := range l.Args {
		launch.args[i] = C.uint64_t(arg)
	}
	for i, region := range l.Regions {
		lib.state.regions[i] = C.mutant_region{start: C.uint64_t(region.Start), bytes: C.uint64_t(region.Bytes)}
	}
	lib.state.region_count = C.uint32_t(len(l.Regions))
	lib.state.most_steps = C.uint64_t(l.MostSteps)
	lib.state.enabled = 1
	if l.Sound {
		lib.state.enabled = 0
	}
	switch C.call_run(symbol(lib.core, "mutant_run"), l.Kernel.code, &launch, C.uint64_t(l.Grid.Count())) {
	case C.MUTANT_ILLEGAL_ADDRESS:
		err = ErrIllegalAddress
	case C.MUTANT_ENDLESS:
		err = ErrEndless
	case C.MUTANT_NO_MEMORY:
		err = errors.New("no memory for the stacks of emulated threads")
	}
	return Counts{Steps: uint64(lib.state.steps), Strikes: uint64(lib.state.strikes)}, err
}
