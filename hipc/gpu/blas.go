package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"hipstress/hipc"
)

// blasVariable names the one matrix library to load.
const blasVariable = "HIPSTRESS_BLAS_LIBRARY"

// A blasKind is one of the vendors' matrix libraries.
type blasKind struct {
	companion
	// functions are all that the binding calls. Tests compare them with the vendor's header.
	functions []symbol
	// outOfMemory and unsupported are the statuses that are no fault of the device's.
	outOfMemory int32
	unsupported []int32
	// kernelFolder and kernelVariable say where one of AMD's libraries keeps its kernels, in files for each chip.
	kernelFolder, kernelVariable string
	// prepare sets the plan's multiply. It leaves any failure in the plan.
	prepare func(p *gemmPlan, g *hipc.Gemm)
}

// A blas is a loaded matrix library.
type blas struct {
	*blasKind
	path      string
	addresses map[string]uintptr
}

// blasKinds lists the libraries to offer a product to, in order.
func (b *backend) blasKinds() []*blasKind {
	if b.contexts {
		return []*blasKind{cublasLt}
	}
	return []*blasKind{hipblasLt, rocblas}
}

func (b *backend) findBLAS(kind *blasKind, arch string) (*blas, error) {
	search, _ := b.blasSearches.LoadOrStore(kind.title+arch, sync.OnceValues(func() (found *blas, err error) {
		err = b.openCompanion(kind.companion, func(lib library) error {
			found, err = b.bindBLAS(kind, lib, arch)
			return err
		})
		return found, err
	}))
	return search.(func() (*blas, error))()
}

func (b *backend) bindBLAS(kind *blasKind, lib library, arch string) (*blas, error) {
	bound := &blas{blasKind: kind, path: lib.path(), addresses: map[string]uintptr{}}
	if file, err := filepath.EvalSymlinks(bound.path); err == nil {
		bound.path = file // The file's own name carries the full version.
	}
	for _, function := range kind.functions {
		bound.addresses[function.name] = lib.symbol(function.name)
		if bound.addresses[function.name] == 0 {
			return nil, fmt.Errorf("lacks %s", function.name)
		}
	}
	if b.contexts {
		return bound, b.checkCublasVersion(bound, arch)
	}
	// AMD's libraries abort the process when they find no kernels for a chip, which would read as the GPU's fault.
	folder := cmp.Or(os.Getenv(kind.kernelVariable), filepath.Join(filepath.Dir(bound.path), kind.kernelFolder))
	if !holdsKernelsFor(folder, arch) {
		return nil, fmt.Errorf("has no kernels for %s in %s", arch, folder)
	}
	return bound, nil
}

func holdsKernelsFor(folder, arch string) (found bool) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, _ error) error {
		found = strings.Contains(name, arch)
		if found {
			return fs.SkipAll
		}
		return nil // A folder that cannot be read holds nothing to load.
	})
	return found
}

// A gemmPlan is a library's state for one product. Its calls have a sticky error.
type gemmPlan struct {
	*blas
	// host is what the library reads and writes through pointers. It lies outside the Go heap.
	host     *gemmScratch
	multiply func(stream hipc.Stream)
	// releases undo the calls that have created something, in reverse.
	releases []func()
	err      error
}

type gemmScratch struct {
	one, zero uint64
	// word carries one output of a call, or one value of an attribute.
	word uint64
	// choice has room for either vendor's result of a heuristic, which starts with the algorithm.
	choice [32]uint64
}

const gemmScratchBytes = uint64(unsafe.Sizeof(gemmScratch{}))

func addressOf[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

func (p *gemmPlan) call(name string, args ...uint64) {
	if p.err != nil {
		return
	}
	status := int32(callWide(p.addresses[name], args...))
	if status == 0 {
		return
	}
	failure := &hipc.Error{Call: name, Code: hipc.CodeLaunchFailure, Text: fmt.Sprint(p.title, "'s status ", status)}
	if status == p.outOfMemory {
		failure.Code = hipc.CodeOutOfMemory
	} else if slices.Contains(p.unsupported, status) {
		failure.Code = hipc.CodeNotSupported
	}
	p.err = failure
}

// create calls a function whose first parameter receives a handle, which destroy releases with the plan.
func (p *gemmPlan) create(name, destroy string, args ...uint64) (handle uint64) {
	p.call(name, append([]uint64{addressOf(&p.host.word)}, args...)...)
	handle = p.host.word
	if p.err == nil {
		p.releases = append(p.releases, func() { p.call(destroy, handle) })
	}
	return handle
}

// refuse stops the plan because the library has nothing for the product.
func (p *gemmPlan) refuse(call string) {
	if p.err == nil {
		p.err = &hipc.Error{Call: call, Code: hipc.CodeNotSupported, Text: "it has no kernel for these types"}
	}
}

func (p *gemmPlan) run(stream hipc.Stream) error {
	p.err = nil
	p.multiply(stream)
	return p.err
}

func (p *gemmPlan) release() error {
	p.err = nil
	for _, release := range slices.Backward(p.releases) {
		release()
	}
	return errors.Join(p.err, hipc.UnmapHost(addressOf(p.host), gemmScratchBytes))
}

// createGemm offers a product to each library in turn. Those of AMD each lack some types on some chips.
func (b *backend) createGemm(g *hipc.Gemm, stream hipc.Stream) error {
	var absences []string
	var refusal error
	for _, kind := range b.blasKinds() {
		lib, err := b.findBLAS(kind, g.Arch)
		if err != nil {
			absences = append(absences, err.Error())
			continue
		}
		if g.Size == 0 {
			return nil
		}
		refusal = b.planGemm(lib, g, stream)
		if hipc.CodeOf(refusal) != hipc.CodeNotSupported {
			return refusal
		}
	}
	absent := &hipc.NoLibraryError{Reason: strings.Join(absences, "; "), Named: os.Getenv(blasVariable) != ""}
	return cmp.Or[error](refusal, absent)
}

func (b *backend) planGemm(lib *blas, g *hipc.Gemm, stream hipc.Stream) error {
	scratch, err := hipc.MapHost(gemmScratchBytes)
	if err != nil {
		return err
	}
	p := &gemmPlan{blas: lib, host: &hipc.View[gemmScratch](scratch, 1)[0]}
	p.host.one = oneIn(sumType(g))
	lib.prepare(p, g)
	err = p.err
	if err == nil {
		// The first product loads the kernel, and is the only way to learn whether rocBLAS has one.
		err = p.run(stream)
	}
	if err == nil {
		err = b.run(fnStreamSync, uint64(stream))
	}
	if err != nil {
		_ = p.release() // The first failure is the one to report.
		return err
	}
	g.Plan = p
	g.Library = lib.path
	return nil
}

// sumType is the type in which a product is added up, and so that of its factors alpha and beta.
func sumType(g *hipc.Gemm) hipc.Number {
	if g.TypeD == hipc.Float64 || g.TypeD == hipc.Int32 {
		return g.TypeD
	}
	return hipc.Float32
}

func oneIn(sum hipc.Number) uint64 {
	if sum == hipc.Int32 {
		return 1
	}
	if sum == hipc.Float64 {
		return math.Float64bits(1)
	}
	return uint64(math.Float32bits(1))
}
