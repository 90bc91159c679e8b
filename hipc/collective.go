package hipc

// CommID is what the ranks of a communicator need to find each other. One rank makes it, and hands it to the others.
type CommID [128]byte

// Comm is one rank of a communicator of NCCL's or RCCL's.
type Comm struct {
	ID          CommID
	Rank, Ranks int
	// Library describes the library. [OpCommID] and [OpCommCreate] set it, and the second also sets Handle.
	Library string
	Handle  uintptr
	// Next is what [OpCollective] queues.
	Next Collective
}

// Pattern is the kind of a collective operation.
type Pattern uint8

// The patterns. Those that reduce add.
const (
	AllReduce Pattern = iota
	AllGather
	ReduceScatter
	Broadcast
	AllToAll
)

// ElementType is the type of what a collective carries. The values are those of ncclDataType_t.
type ElementType int32

// The types.
const (
	ElementUint8    ElementType = 1
	ElementInt32    ElementType = 2
	ElementFloat16  ElementType = 6
	ElementFloat32  ElementType = 7
	ElementBFloat16 ElementType = 9
)

// Bytes is the size of one element.
func (t ElementType) Bytes() uint64 {
	switch t {
	case ElementUint8:
		return 1
	case ElementFloat16, ElementBFloat16:
		return 2
	case ElementInt32, ElementFloat32:
	}
	return 4
}

// Collective is one operation, which every rank has to queue in the same order.
type Collective struct {
	Pattern Pattern
	Type    ElementType
	// PartBytes is the size of one rank's part. For [AllReduce] and [Broadcast] that is the whole buffer.
	PartBytes     uint64
	Send, Receive Ptr
	// Root is the rank that a broadcast comes from.
	Root int
}

// CommID gives a communicator a new ID. It fails with a [NoLibraryError] if there is no library to use.
func (t *Thread) CommID(c *Comm) { t.do(Call{Op: OpCommID, Comm: c}) }

// CommCreate joins a communicator with the current device. It returns once all ranks have.
func (t *Thread) CommCreate(c *Comm) { t.do(Call{Op: OpCommCreate, Comm: c}) }

// Collective queues an operation.
func (t *Thread) Collective(c *Comm, operation Collective, s Stream) {
	c.Next = operation
	t.do(Call{Op: OpCollective, Comm: c, Stream: s})
}

// CommCheck fails if the library has met an error in the background, such as a connection that broke.
// For a communicator that has no handle yet, it only loads the library.
func (t *Thread) CommCheck(c *Comm) { t.do(Call{Op: OpCommCheck, Comm: c}) }

// CommAbort ends the communicator's unfinished operations and releases it. It waits for no other rank.
func (t *Thread) CommAbort(c *Comm) { t.do(Call{Op: OpCommAbort, Comm: c}) }

// CommError is a call that the collective library refused. It is no [Error], because its cause is as likely to be the
// network or another rank as this device.
type CommError struct {
	Call, Text string
	// Device is set if the library met an error of the GPU runtime's.
	Device bool
}

func (e *CommError) Error() string { return e.Call + " failed: " + e.Text }

// IsCollective reports whether the operation goes to the collective library, where it may wait for other ranks.
func (op Op) IsCollective() bool { return op >= OpCommID && op <= OpCommAbort }
