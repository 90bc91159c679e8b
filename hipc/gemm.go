package hipc

// Number is the type of a matrix's elements. The values are those of hipDataType, which cudaDataType shares.
type Number int32

// The types. A small float is named for the bits of its exponent and mantissa, and gfx942 has variants of its own.
const (
	Float32  Number = 0
	Float64  Number = 1
	Float16  Number = 2
	Int8     Number = 3
	Int32    Number = 10
	BFloat16 Number = 14
	E4M3     Number = 28
	E5M2     Number = 29
	E2M3     Number = 31
	E2M1     Number = 33
	E4M3FNUZ Number = 1000
	E5M2FNUZ Number = 1001
)

// Scaling says which factors the operands of a product come with. The values are those that cuBLASLt and hipBLASLt
// share.
type Scaling int32

// The kinds of scaling.
const (
	Unscaled Scaling = 0
	// E4M3Per16 has a factor of one byte, an E4M3, for every 16 elements of a row.
	E4M3Per16 Scaling = 1
	// E8M0Per32 has a factor of one byte, which is the exponent field of a Float32, for every 32.
	E8M0Per32 Scaling = 2
)

// Gemm is a product of square matrices, for the vendor's own library to work out. Element i + j*Size of D becomes the
// dot product of row i of A and row j of B. Rows are contiguous, which is the one layout that every type allows.
type Gemm struct {
	// Arch is that of the current device, for which the library needs kernels.
	Arch                string
	Size                uint64
	TypeA, TypeB, TypeD Number
	// TF32 lets the library round Float32 operands to 11 bits, for the matrix cores.
	TF32    bool
	Scaling Scaling

	// These are in device memory. A and B share the factors at Scales.
	A, B, D, Scales, Workspace Ptr
	WorkspaceBytes             uint64

	// Library describes the library that took the product on, and Plan is the back end's own state.
	// [OpGemmCreate] sets both.
	Library string
	Plan    any
}

// GemmCreate has a library choose its kernel for a product, and runs that once on whatever the buffers hold. It fails
// with a [NoLibraryError], or with [CodeNotSupported] if no library has the product's types for this device.
// For a product of size 0 it only loads the library, and there is nothing to destroy.
func (t *Thread) GemmCreate(g *Gemm, s Stream) { t.do(Call{Op: OpGemmCreate, Gemm: g, Stream: s}) }

// Gemm queues a product.
func (t *Thread) Gemm(g *Gemm, s Stream) { t.do(Call{Op: OpGemm, Gemm: g, Stream: s}) }

// GemmDestroy releases what [Thread.GemmCreate] took.
func (t *Thread) GemmDestroy(g *Gemm) { t.do(Call{Op: OpGemmDestroy, Gemm: g}) }
