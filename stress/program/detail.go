package program

import "time"

// Detail holds the values that few operations have. It is apart from [Op] to keep a long program small.
type Detail struct {
	// Within bounds how long the call may take.
	Within time.Duration
	// Share makes an allocation's size depend on the device.
	Share Share
	// Empty is set by bytes=0, since an [Op.Bytes] of zero reaches to the buffer's end.
	Empty bool
	Rows  Rows
	Shape Shape
	// Text is the name of a kernel or of a file, with its letter case.
	Text string
	// Args holds a kernel's arguments. It is replaced and never changed.
	Args []Arg
	// Above holds the lines of comment above the operation, and Beside the comment on its own line.
	Above, Beside string
}

// Share is a size that is known only when the program runs.
type Share struct {
	// Percent is of the device's memory.
	Percent float64
	// OfFree asks for the memory that is free at the time, less [Op.Bytes].
	OfFree bool
}

// Rows repeats a copy of [Op.Bytes] at equal distances.
type Rows struct {
	Count uint64
	// ToPitch and FromPitch are the distances between the starts of rows. Zero leaves no gap.
	ToPitch, FromPitch uint64
}

// Shape is the geometry of a launch. An extent of zeros leaves it to hipstress.
type Shape struct {
	Grid, Block Extent
	SharedBytes uint64
}

// Extent is a size in three dimensions.
type Extent [3]uint32

// Count is the number of points in the extent.
func (e Extent) Count() uint64 { return uint64(e[0]) * uint64(e[1]) * uint64(e[2]) }

// Limits on a launch, which every supported GPU allows.
const (
	MaxBlockThreads = 1024
	MaxSharedBytes  = 48 << 10
)

// Arg is an argument of a kernel: the operation's next [Argument] operand, or else a number.
type Arg struct {
	IsBuffer bool
	Number   uint64
}

var noDetail Detail

// Detail returns the operation's rarer values. The caller must not change them, but use [Op.Edit].
func (op *Op) Detail() *Detail {
	if op.detail == nil {
		return &noDetail
	}
	return op.detail
}

// Edit returns the operation's rarer values for changing. Earlier copies of the operation keep the old ones.
func (op *Op) Edit() *Detail {
	op.detail = new(*op.Detail())
	return op.detail
}

// Relative reports whether the size of an allocation depends on the device.
func (op *Op) Relative() bool { return op.Detail().Share != Share{} }

// Value is the number that an operation on a flag writes or waits for.
func (op *Op) Value() uint32 { return uint32(max(op.Number, 1)) }
