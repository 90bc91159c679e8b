package gpu

import (
	"fmt"
	"unsafe"

	"hipstress/hipc"
	chips "hipstress/kernels/target"
)

// An ltDialect holds what differs between cuBLASLt and hipBLASLt, whose functions are the same but for a prefix.
type ltDialect struct {
	prefix string
	// These are attributes of a product's description.
	transposeA, scalesA, scalesB uint64
	// transposed is the value for transposeA.
	transposed uint64
	// These are the types of computation.
	float32, tf32, float64, int32 uint64
	// limitsReduction is set where the library may add partial sums in the result's type, unless it is told not to.
	limitsReduction bool
}

var (
	cublasLtDialect = ltDialect{
		prefix:     "cublasLt",
		transposeA: 3, scalesA: 17, scalesB: 18, transposed: 1,
		float32: 68, tf32: 77, float64: 70, int32: 72,
		limitsReduction: true,
	}
	hipblasLtDialect = ltDialect{
		prefix:     "hipblasLt",
		transposeA: 0, scalesA: 5, scalesB: 6, transposed: 112,
		float32: 2, tf32: 6, float64: 7, int32: 9,
	}
)

// Attributes of a description and of a preference, and the one value that is not [hipc.Gemm]'s own.
const (
	ltScalingA         = 31
	ltScalingB         = 32
	ltWorkspaceBytes   = 1
	ltReductionSchemes = 3
	ltReduceInSumType  = 2
)

var cublasLt = &blasKind{
	companion: companion{
		title:    "cuBLASLt",
		variable: blasVariable,
		sonames:  []string{"libcublasLt.so.13", "libcublasLt.so.12", "libcublasLt.so.11"},
		wheel:    "cublas",
	},
	functions:   append(cublasLtDialect.functions(), symbol{"cublasLtGetVersion", ""}),
	outOfMemory: 3,
	unsupported: []int32{7, 8, 15}, // An invalid value, the wrong architecture, and not supported.
	prepare:     cublasLtDialect.prepare,
}

var hipblasLt = &blasKind{
	companion: companion{
		title:    "hipBLASLt",
		variable: blasVariable,
		sonames:  []string{"libhipblaslt.so.1", "libhipblaslt.so.0", "libhipblaslt.so"},
	},
	functions:      hipblasLtDialect.functions(),
	outOfMemory:    2,
	unsupported:    []int32{3, 7, 8, 10}, // The same three, and an invalid enumerator.
	kernelFolder:   "hipblaslt",
	kernelVariable: "HIPBLASLT_TENSILE_LIBPATH",
	prepare:        hipblasLtDialect.prepare,
}

func (d ltDialect) functions() []symbol {
	functions := []symbol{
		{"Create", "W"},
		{"Destroy", "w"},
		{"MatrixLayoutCreate", "Wiwww"},
		{"MatrixLayoutDestroy", "w"},
		{"MatmulDescCreate", "Wii"},
		{"MatmulDescSetAttribute", "wiww"},
		{"MatmulDescDestroy", "w"},
		{"MatmulPreferenceCreate", "W"},
		{"MatmulPreferenceSetAttribute", "wiww"},
		{"MatmulPreferenceDestroy", "w"},
		{"MatmulAlgoGetHeuristic", "wwwwwwwiwI"},
		{"Matmul", "wwwwwwwwwwwwwwww"},
	}
	for i := range functions {
		functions[i].name = d.prefix + functions[i].name
	}
	return functions
}

func (d ltDialect) computation(g *hipc.Gemm) uint64 {
	switch {
	case g.TF32:
		return d.tf32
	case sumType(g) == hipc.Float64:
		return d.float64
	case sumType(g) == hipc.Int32:
		return d.int32
	default:
		return d.float32
	}
}

// prepare takes the kernel that the library's heuristic ranks first, as the frameworks do.
func (d ltDialect) prepare(p *gemmPlan, g *hipc.Gemm) {
	create := func(thing string, args ...uint64) uint64 {
		return p.create(d.prefix+thing+"Create", d.prefix+thing+"Destroy", args...)
	}
	set := func(thing string, handle, attribute, value uint64, bytes uintptr) {
		p.host.word = value
		p.call(d.prefix+thing+"SetAttribute", handle, attribute, addressOf(&p.host.word), uint64(bytes))
	}
	const intBytes, wordBytes = unsafe.Sizeof(int32(0)), unsafe.Sizeof(uint64(0))

	handle := create("")
	product := create("MatmulDesc", d.computation(g), uint64(sumType(g)))
	set("MatmulDesc", product, d.transposeA, d.transposed, intBytes)
	if g.Scaling != hipc.Unscaled {
		set("MatmulDesc", product, ltScalingA, uint64(g.Scaling), intBytes)
		set("MatmulDesc", product, ltScalingB, uint64(g.Scaling), intBytes)
		set("MatmulDesc", product, d.scalesA, g.Scales, wordBytes)
		set("MatmulDesc", product, d.scalesB, g.Scales, wordBytes)
	}
	layoutA := create("MatrixLayout", uint64(g.TypeA), g.Size, g.Size, g.Size)
	layoutB := create("MatrixLayout", uint64(g.TypeB), g.Size, g.Size, g.Size)
	layoutD := create("MatrixLayout", uint64(g.TypeD), g.Size, g.Size, g.Size)

	preference := create("MatmulPreference")
	set("MatmulPreference", preference, ltWorkspaceBytes, g.WorkspaceBytes, wordBytes)
	if d.limitsReduction {
		// A result has to be rounded only once, or it could not be predicted.
		set("MatmulPreference", preference, ltReductionSchemes, ltReduceInSumType, intBytes)
	}
	choice := addressOf(&p.host.choice)
	p.host.word = 0
	p.call(d.prefix+"MatmulAlgoGetHeuristic", handle, product, layoutA, layoutB, layoutD, layoutD, preference,
		1, choice, addressOf(&p.host.word))
	if p.host.word == 0 {
		p.refuse(d.prefix + "MatmulAlgoGetHeuristic")
	}

	matmul := d.prefix + "Matmul"
	p.multiply = func(stream hipc.Stream) {
		p.call(matmul, handle, product, addressOf(&p.host.one), g.A, layoutA, g.B, layoutB, addressOf(&p.host.zero),
			g.D, layoutD, g.D, layoutD, choice, g.Workspace, g.WorkspaceBytes, uint64(stream))
	}
}

// checkCublasVersion refuses a library that the driver cannot run, or that predates the chip's matrix instructions.
func (b *backend) checkCublasVersion(lib *blas, arch string) error {
	driver, err := get[int32](b, fnVersion)
	if err != nil {
		return err
	}
	const firstForBlackwell = 12_08_00
	version := callWide(lib.addresses["cublasLtGetVersion"])
	if major := version / 1_00_00; major > int64(driver/1000) {
		return fmt.Errorf("needs a driver for CUDA %d", major)
	}
	if chips.Target(arch).SM() >= 100 && version < firstForBlackwell {
		return fmt.Errorf("is older than 12.8, the first with kernels for %s", arch)
	}
	return nil
}
