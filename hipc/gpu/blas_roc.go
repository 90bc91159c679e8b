package gpu

import "hipstress/hipc"

var rocblas = &blasKind{
	companion: companion{
		title:    "rocBLAS",
		variable: blasVariable,
		sonames:  []string{"librocblas.so.5", "librocblas.so.4", "librocblas.so.3", "librocblas.so"},
	},
	functions: []symbol{
		{"rocblas_create_handle", "W"},
		{"rocblas_destroy_handle", "w"},
		{"rocblas_set_stream", "ww"},
		{"rocblas_set_workspace", "www"},
		{"rocblas_gemm_ex", "wiiiiiwwiiwiiwwiiwiiiiii"},
	},
	outOfMemory:    5,
	unsupported:    []int32{2, 14, 15}, // Not implemented, left out of the build, and the wrong architecture.
	kernelFolder:   "rocblas",
	kernelVariable: "ROCBLAS_TENSILE_LIBPATH",
	prepare:        prepareRocblas,
}

// Values of rocblas_operation.
const (
	rocblasAsItIs     = 111
	rocblasTransposed = 112
)

// rocblasTypes has the values of rocblas_datatype.
//
//exhaustive:ignore // rocBLAS has no float of under 16 bits.
var rocblasTypes = map[hipc.Number]uint64{
	hipc.Float16:  150,
	hipc.Float32:  151,
	hipc.Float64:  152,
	hipc.Int8:     160,
	hipc.Int32:    162,
	hipc.BFloat16: 168,
}

func prepareRocblas(p *gemmPlan, g *hipc.Gemm) {
	operands, known := rocblasTypes[g.TypeA]
	// Where a chip has no TF32, rocBLAS would run plain fp32 under that name.
	if !known || g.TF32 {
		p.refuse("rocblas_gemm_ex")
	}
	result := rocblasTypes[g.TypeD]
	sum := rocblasTypes[sumType(g)]
	handle := p.create("rocblas_create_handle", "rocblas_destroy_handle")
	p.call("rocblas_set_workspace", handle, g.Workspace, g.WorkspaceBytes)
	p.multiply = func(stream hipc.Stream) {
		const standardAlgorithm, anySolution, noFlags = 0, 0, 0
		p.call("rocblas_set_stream", handle, uint64(stream))
		p.call("rocblas_gemm_ex", handle, rocblasTransposed, rocblasAsItIs, g.Size, g.Size, g.Size,
			addressOf(&p.host.one), g.A, operands, g.Size, g.B, operands, g.Size,
			addressOf(&p.host.zero), g.D, result, g.Size, g.D, result, g.Size,
			sum, standardAlgorithm, anySolution, noFlags)
	}
}
