package gpu

/*
#include <stdint.h>
#include <string.h>

// The ID goes by value, which each ABI does in its own way, so this call needs a true prototype.
typedef struct { char bytes[128]; } gpu_comm_id;

static int gpu_comm_create(uintptr_t address, uintptr_t *comm, int ranks, const void *id, int rank) {
  gpu_comm_id value;
  memcpy(&value, id, sizeof value);
  return ((int (*)(uintptr_t *, int, gpu_comm_id, int))address)(comm, ranks, value, rank);
}
*/
import "C"

import (
	"cmp"
	"fmt"
	"unsafe"

	"hipstress/hipc"
)

// collectiveVariable names the one collective library to load.
const collectiveVariable = "HIPSTRESS_COLLECTIVE_LIBRARY"

var (
	nccl = companion{title: "NCCL", variable: collectiveVariable, sonames: []string{"libnccl.so.2"}, wheel: "nccl"}
	rccl = companion{title: "RCCL", variable: collectiveVariable, sonames: []string{"librccl.so.1", "librccl.so"}}
)

// ncclFunctions are all that the binding calls. RCCL has the same. Tests compare them with both headers. A u is
// a [hipc.CommID] that goes by value.
var ncclFunctions = []symbol{
	{"ncclGetVersion", "I"},
	{"ncclGetErrorString", "i"},
	{"ncclGetLastError", "w"},
	{"ncclGetUniqueId", "b"},
	{"ncclCommInitRank", "Wiui"},
	{"ncclCommGetAsyncError", "wI"},
	{"ncclCommAbort", "w"},
	{"ncclAllReduce", "wwwiiww"},
	{"ncclReduceScatter", "wwwiiww"},
	{"ncclAllGather", "wwwiww"},
	{"ncclBroadcast", "wwwiiww"},
	{"ncclGroupStart", ""},
	{"ncclGroupEnd", ""},
	{"ncclSend", "wwiiww"},
	{"ncclRecv", "wwiiww"},
}

// Values of ncclRedOp_t and ncclResult_t.
const (
	ncclSum                = 0
	ncclUnhandledCudaError = 1
)

// collectives is a loaded NCCL or RCCL.
type collectives struct {
	description string
	addresses   map[string]uintptr
}

func (b *backend) findCollectives() (*collectives, error) {
	b.collectivesOnce.Do(func() {
		kind := rccl
		if b.contexts {
			kind = nccl
		}
		b.collectivesErr = b.openCompanion(kind, func(lib library) (err error) {
			b.collectives, err = bindCollectives(kind.title, lib)
			return err
		})
	})
	return b.collectives, b.collectivesErr
}

func bindCollectives(title string, lib library) (*collectives, error) {
	bound := &collectives{addresses: map[string]uintptr{}}
	for _, function := range ncclFunctions {
		bound.addresses[function.name] = lib.symbol(function.name)
		if bound.addresses[function.name] == 0 {
			return nil, fmt.Errorf("lacks %s, so it is older than version 2.13", function.name)
		}
	}
	_, out := target{address: bound.addresses["ncclGetVersion"]}.call("I", 0, nil, nil)
	version := uint32(out[0])
	bound.description = fmt.Sprintf("%s %d.%d.%d (%s)", title, version/10000, version/100%100, version%100, lib.path())
	return bound, nil
}

// doCollective carries out the operations that have a [hipc.Comm].
func (b *backend) doCollective(c *hipc.Call) error {
	lib, err := b.findCollectives()
	if err != nil {
		return err
	}
	comm := c.Comm
	comm.Library = lib.description
	//exhaustive:ignore // Do sends only these here, and any other is refused.
	switch c.Op {
	case hipc.OpCommID:
		status, _ := target{address: lib.addresses["ncclGetUniqueId"]}.call("b", 0, comm.ID[:], nil)
		return lib.check("ncclGetUniqueId", status)
	case hipc.OpCommCreate:
		var handle C.uintptr_t
		id := comm.ID
		address := C.uintptr_t(lib.addresses["ncclCommInitRank"])
		status := C.gpu_comm_create(address, &handle, C.int(comm.Ranks), unsafe.Pointer(&id), C.int(comm.Rank))
		if status == 0 {
			comm.Handle = uintptr(handle)
		}
		return lib.check("ncclCommInitRank", int64(status))
	case hipc.OpCollective:
		return lib.queue(comm, uint64(c.Stream))
	case hipc.OpCommCheck:
		if comm.Handle == 0 {
			return nil
		}
		const name = "ncclCommGetAsyncError"
		status, out := target{address: lib.addresses[name]}.call("wI", 0, nil, []uint64{uint64(comm.Handle)})
		return cmp.Or(lib.check(name, status), lib.check("a collective", int64(out[0])))
	case hipc.OpCommAbort:
		return lib.call("ncclCommAbort", uint64(comm.Handle))
	}
	return &hipc.UnknownOpError{Op: c.Op, Where: "the collective library's binding"}
}

func (lib *collectives) queue(comm *hipc.Comm, stream uint64) error {
	op := &comm.Next
	handle := uint64(comm.Handle)
	count := op.PartBytes / op.Type.Bytes()
	kind := uint64(op.Type)
	switch op.Pattern {
	case hipc.AllReduce:
		return lib.call("ncclAllReduce", op.Send, op.Receive, count, kind, ncclSum, handle, stream)
	case hipc.ReduceScatter:
		return lib.call("ncclReduceScatter", op.Send, op.Receive, count, kind, ncclSum, handle, stream)
	case hipc.AllGather:
		return lib.call("ncclAllGather", op.Send, op.Receive, count, kind, handle, stream)
	case hipc.Broadcast:
		return lib.call("ncclBroadcast", op.Send, op.Receive, count, kind, uint64(op.Root), handle, stream)
	case hipc.AllToAll:
		// Only recent versions have a function for this, and it does the same.
		err := lib.call("ncclGroupStart")
		for peer := uint64(0); peer < uint64(comm.Ranks) && err == nil; peer++ {
			offset := peer * op.PartBytes
			err = cmp.Or(
				lib.call("ncclSend", op.Send+offset, count, kind, peer, handle, stream),
				lib.call("ncclRecv", op.Receive+offset, count, kind, peer, handle, stream),
			)
		}
		return cmp.Or(err, lib.call("ncclGroupEnd"))
	}
	return fmt.Errorf("internal error: there is no collective of pattern %d", op.Pattern)
}

func (lib *collectives) call(name string, args ...uint64) error {
	return lib.check(name, callWide(lib.addresses[name], args...))
}

func (lib *collectives) check(name string, result int64) error {
	status := int32(result)
	if status == 0 {
		return nil
	}
	text := goString(hipc.Ptr(callWide(lib.addresses["ncclGetErrorString"], uint64(status))))
	if detail := goString(hipc.Ptr(callWide(lib.addresses["ncclGetLastError"], 0))); detail != "" {
		text += ": " + detail
	}
	return &hipc.CommError{Call: name, Text: text, Device: status == ncclUnhandledCudaError}
}
