package hipc

import "fmt"

// Op is the kind of a [Call].
type Op uint8

// The operations. Zero is no call.
const (
	OpNone             Op = iota
	OpSetDevice           // Device
	OpDeviceSync          //
	OpMemInfo             // -> Bytes (free), Total
	OpCanAccessPeer       // Device (the one that accesses), SrcDevice -> Done
	OpEnablePeer          // Device; enabling it twice is no error
	OpDisablePeer         // Device
	OpPeerLink            // Device (the one that accesses), SrcDevice -> Done (atomics), Priority (the rank)
	OpPriorityRange       // -> Priority (the highest), LowPriority
	OpStreamCreate        // Flags, Priority -> Stream
	OpStreamDestroy       // Stream
	OpStreamSync          // Stream
	OpStreamQuery         // Stream -> Done
	OpStreamWait          // Stream, Event
	OpEventCreate         // Flags -> Event
	OpEventDestroy        // Event
	OpEventRecord         // Event, Stream
	OpEventSync           // Event
	OpEventQuery          // Event -> Done
	OpEventElapsed        // Event, EndEvent -> Elapsed
	OpMalloc              // Bytes -> Dst
	OpFree                // Dst
	OpMallocAsync         // Bytes, Stream, Pool -> Dst
	OpFreeAsync           // Dst, Stream
	OpPoolCreate          // Device -> Pool
	OpPoolDestroy         // Pool
	OpPoolThreshold       // Pool, Bytes (what the pool may keep across a synchronisation)
	OpHostAlloc           // Bytes -> Dst; pinned, and the same address on every device
	OpHostFree            // Dst
	OpHostRegister        // Dst, Bytes; pinned for copies on every device
	OpHostUnregister      // Dst
	OpCopy                // Dst, Src, Bytes, Kind; Device and SrcDevice between peers
	OpCopyAsync           // the same, and Stream
	OpMemset              // Dst, Byte, Bytes
	OpMemsetAsync         // the same, and Stream
	OpModuleLoad          // Image -> Module
	OpModuleUnload        // Module
	OpModuleKernel        // Module, Kernel.Name -> Kernel.Handle
	OpRegisteredKernel    // Image, Kernel.Name -> Kernel.Handle, Kernel.Registered
	OpLaunch              // Kernel, Geometry, NumArgs, Args, Stream
	OpHostFunc            // Stream, Dst (a HostTask)
	OpCaptureBegin        // Stream, Flags (the mode)
	OpCaptureEnd          // Stream -> Graph
	OpCaptureMode         // Flags (the calling thread's new mode) -> Flags (its old one)
	OpGraphInstantiate    // Graph -> Exec
	OpGraphDestroy        // Graph
	OpGraphLaunch         // Exec, Stream
	OpGraphExecDestroy    // Exec
	OpGemmCreate          // Gemm, Stream -> Gemm.Library, Gemm.Plan
	OpGemm                // Gemm, Stream
	OpGemmDestroy         // Gemm

	OpStreamCallback  // Stream, Dst (a HostTask)
	OpWriteValue      // Stream, Dst, Value
	OpWaitValue       // Stream, Dst, Value (the least that ends the wait)
	OpCopy2D          // Dst, Src, Bytes (of one row), Rows, Kind, Stream
	OpCopyBatch       // the same, with each row as one copy of the batch
	OpGraphCreate     // -> Graph
	OpAddKernelNode   // Graph, After, Kernel, Geometry, NumArgs, Args -> Node
	OpAddCopyNode     // Graph, After, Dst, Src, Bytes, Kind -> Node
	OpAddMemsetNode   // Graph, After, Dst, Byte, Bytes -> Node
	OpAddHostNode     // Graph, After, Dst (a HostTask) -> Node
	OpAddEmptyNode    // Graph, After -> Node
	OpAddChildNode    // Graph, After, Child -> Node
	OpAddMallocNode   // Graph, After, Device, Bytes -> Node, Dst
	OpAddFreeNode     // Graph, After, Dst -> Node
	OpAddEdge         // Graph, After, Node
	OpNodeSetEnabled  // Exec, Node, Value (0 or 1)
	OpGraphExecUpdate // Exec, Graph
	OpGranularity     // Device -> Bytes
	OpAddressReserve  // Bytes -> Dst
	OpAddressFree     // Dst, Bytes
	OpMemCreate       // Device, Bytes, Flags -> Physical
	OpMemRelease      // Physical
	OpMemMap          // Dst, Bytes, Physical
	OpMemUnmap        // Dst, Bytes
	OpMemSetAccess    // Dst, Bytes, Device, Flags
	OpMemExport       // Physical -> Value (a file descriptor)
	OpMemImport       // Value (a file descriptor) -> Physical
	OpIPCMemGet       // Dst -> Args (an IPCHandle)
	OpIPCMemOpen      // Args (an IPCHandle) -> Dst
	OpIPCMemClose     // Dst
	OpIPCEventGet     // Event -> Args (an IPCHandle)
	OpIPCEventOpen    // Args (an IPCHandle) -> Event
	OpCommID          // Comm -> Comm.ID
	OpCommCreate      // Comm -> Comm.Handle
	OpCollective      // Comm, Stream
	OpCommCheck       // Comm
	OpCommAbort       // Comm

	// NumOps is one more than the last operation.
	NumOps
)

// An Effect is what an operation does to the work that its thread has pending. Wrappers that follow that work
// switch over effects, so they need no change for a new operation.
type Effect uint8

// The effects. None is zero, so an operation cannot be declared without one.
const (
	// NoEffect leaves the pending work as it was, as far as the caller can tell.
	NoEffect Effect = iota + 1
	// QueuesWork puts work on [Call.Stream] that a later synchronisation waits for.
	QueuesWork
	// SyncsStream returns when the work on [Call.Stream] is done.
	SyncsStream
	// QueriesStream sets [Call.Done] if the work on [Call.Stream] is done.
	QueriesStream
	// SyncsDevice returns when the work on all of the device's streams is done.
	SyncsDevice
	CreatesStream
	DestroysStream
	// SelectsDevice may create the device's context, which takes seconds on a healthy machine.
	SelectsDevice
	// LoadsCode may run the driver's compiler, which takes seconds on a healthy machine.
	LoadsCode
)

// Whether an operation reads [Call.Stream].
const (
	noStream = false
	onStream = true
)

// operations has a row for every [Op]. Its fields have no keys, so a row that leaves one out does not compile.
var operations = [NumOps]struct {
	name     string
	onStream bool
	effect   Effect
}{
	OpNone:             {"none", noStream, NoEffect},
	OpSetDevice:        {"hipSetDevice", noStream, SelectsDevice},
	OpDeviceSync:       {"hipDeviceSynchronize", noStream, SyncsDevice},
	OpMemInfo:          {"hipMemGetInfo", noStream, NoEffect},
	OpCanAccessPeer:    {"hipDeviceCanAccessPeer", noStream, NoEffect},
	OpEnablePeer:       {"hipDeviceEnablePeerAccess", noStream, NoEffect},
	OpDisablePeer:      {"hipDeviceDisablePeerAccess", noStream, NoEffect},
	OpCommID:           {"ncclGetUniqueId", noStream, LoadsCode},
	OpCommCreate:       {"ncclCommInitRank", noStream, LoadsCode},
	OpCollective:       {"ncclCollective", onStream, QueuesWork},
	OpCommCheck:        {"ncclCommGetAsyncError", noStream, NoEffect},
	OpCommAbort:        {"ncclCommAbort", noStream, NoEffect},
	OpPeerLink:         {"hipDeviceGetP2PAttribute", noStream, NoEffect},
	OpPriorityRange:    {"hipDeviceGetStreamPriorityRange", noStream, NoEffect},
	OpStreamCreate:     {"hipStreamCreateWithFlags", noStream, CreatesStream},
	OpStreamDestroy:    {"hipStreamDestroy", onStream, DestroysStream},
	OpStreamSync:       {"hipStreamSynchronize", onStream, SyncsStream},
	OpStreamQuery:      {"hipStreamQuery", onStream, QueriesStream},
	OpStreamWait:       {"hipStreamWaitEvent", onStream, NoEffect},
	OpEventCreate:      {"hipEventCreateWithFlags", noStream, NoEffect},
	OpEventDestroy:     {"hipEventDestroy", noStream, NoEffect},
	OpEventRecord:      {"hipEventRecord", onStream, NoEffect},
	OpEventSync:        {"hipEventSynchronize", noStream, NoEffect},
	OpEventQuery:       {"hipEventQuery", noStream, NoEffect},
	OpEventElapsed:     {"hipEventElapsedTime", noStream, NoEffect},
	OpMalloc:           {"hipMalloc", noStream, NoEffect},
	OpFree:             {"hipFree", noStream, NoEffect},
	OpMallocAsync:      {"hipMallocAsync", onStream, NoEffect},
	OpFreeAsync:        {"hipFreeAsync", onStream, NoEffect},
	OpPoolCreate:       {"hipMemPoolCreate", noStream, NoEffect},
	OpPoolDestroy:      {"hipMemPoolDestroy", noStream, NoEffect},
	OpPoolThreshold:    {"hipMemPoolSetAttribute", noStream, NoEffect},
	OpHostAlloc:        {"hipHostMalloc", noStream, NoEffect},
	OpHostFree:         {"hipHostFree", noStream, NoEffect},
	OpHostRegister:     {"hipHostRegister", noStream, NoEffect},
	OpHostUnregister:   {"hipHostUnregister", noStream, NoEffect},
	OpCopy:             {"hipMemcpy", noStream, NoEffect},
	OpCopyAsync:        {"hipMemcpyAsync", onStream, QueuesWork},
	OpMemset:           {"hipMemset", noStream, NoEffect},
	OpMemsetAsync:      {"hipMemsetAsync", onStream, QueuesWork},
	OpModuleLoad:       {"hipModuleLoadData", noStream, LoadsCode},
	OpModuleUnload:     {"hipModuleUnload", noStream, NoEffect},
	OpModuleKernel:     {"hipModuleGetFunction", noStream, LoadsCode},
	OpRegisteredKernel: {"__hipRegisterFunction", noStream, LoadsCode},
	OpLaunch:           {"hipModuleLaunchKernel", onStream, QueuesWork},
	OpHostFunc:         {"hipLaunchHostFunc", onStream, QueuesWork},
	OpCaptureBegin:     {"hipStreamBeginCapture", onStream, NoEffect},
	OpCaptureEnd:       {"hipStreamEndCapture", onStream, NoEffect},
	OpCaptureMode:      {"hipThreadExchangeStreamCaptureMode", noStream, NoEffect},
	OpGraphInstantiate: {"hipGraphInstantiate", noStream, NoEffect},
	OpGraphDestroy:     {"hipGraphDestroy", noStream, NoEffect},
	OpGraphLaunch:      {"hipGraphLaunch", onStream, QueuesWork},
	OpGraphExecDestroy: {"hipGraphExecDestroy", noStream, NoEffect},

	OpStreamCallback:  {"hipStreamAddCallback", onStream, QueuesWork},
	OpWriteValue:      {"hipStreamWriteValue32", onStream, QueuesWork},
	OpWaitValue:       {"hipStreamWaitValue32", onStream, QueuesWork},
	OpCopy2D:          {"hipMemcpy2DAsync", onStream, QueuesWork},
	OpCopyBatch:       {"hipMemcpyBatchAsync", onStream, QueuesWork},
	OpGraphCreate:     {"hipGraphCreate", noStream, NoEffect},
	OpAddKernelNode:   {"hipGraphAddKernelNode", noStream, NoEffect},
	OpAddCopyNode:     {"hipGraphAddMemcpyNode1D", noStream, NoEffect},
	OpAddMemsetNode:   {"hipGraphAddMemsetNode", noStream, NoEffect},
	OpAddHostNode:     {"hipGraphAddHostNode", noStream, NoEffect},
	OpAddEmptyNode:    {"hipGraphAddEmptyNode", noStream, NoEffect},
	OpAddChildNode:    {"hipGraphAddChildGraphNode", noStream, NoEffect},
	OpAddMallocNode:   {"hipGraphAddMemAllocNode", noStream, NoEffect},
	OpAddFreeNode:     {"hipGraphAddMemFreeNode", noStream, NoEffect},
	OpAddEdge:         {"hipGraphAddDependencies", noStream, NoEffect},
	OpNodeSetEnabled:  {"hipGraphNodeSetEnabled", noStream, NoEffect},
	OpGraphExecUpdate: {"hipGraphExecUpdate", noStream, NoEffect},
	OpGranularity:     {"hipMemGetAllocationGranularity", noStream, NoEffect},
	OpAddressReserve:  {"hipMemAddressReserve", noStream, NoEffect},
	OpAddressFree:     {"hipMemAddressFree", noStream, NoEffect},
	OpMemCreate:       {"hipMemCreate", noStream, NoEffect},
	OpMemRelease:      {"hipMemRelease", noStream, NoEffect},
	OpMemMap:          {"hipMemMap", noStream, NoEffect},
	OpMemUnmap:        {"hipMemUnmap", noStream, NoEffect},
	OpMemSetAccess:    {"hipMemSetAccess", noStream, NoEffect},
	OpMemExport:       {"hipMemExportToShareableHandle", noStream, NoEffect},
	OpMemImport:       {"hipMemImportFromShareableHandle", noStream, NoEffect},
	OpIPCMemGet:       {"hipIpcGetMemHandle", noStream, NoEffect},
	OpIPCMemOpen:      {"hipIpcOpenMemHandle", noStream, NoEffect},
	OpIPCMemClose:     {"hipIpcCloseMemHandle", noStream, NoEffect},
	OpIPCEventGet:     {"hipIpcGetEventHandle", noStream, NoEffect},
	OpIPCEventOpen:    {"hipIpcOpenEventHandle", noStream, NoEffect},

	OpGemmCreate:  {"hipblasLtCreate", onStream, LoadsCode},
	OpGemm:        {"hipblasLtMatmul", onStream, QueuesWork},
	OpGemmDestroy: {"hipblasLtDestroy", noStream, NoEffect},
}

// String is the name of the HIP function that the operation stands for, on every back end.
func (op Op) String() string {
	if op >= NumOps {
		return fmt.Sprintf("operation %d", uint8(op))
	}
	return operations[op].name
}

// OnStream reports whether the operation reads [Call.Stream].
func (op Op) OnStream() bool { return op < NumOps && operations[op].onStream }

// Effect is what the operation does to pending work. It is zero for a number that is no operation.
func (op Op) Effect() Effect {
	if op >= NumOps {
		return 0
	}
	return operations[op].effect
}

// Ops returns every operation but [OpNone], for tests that must miss none.
func Ops() []Op {
	var all []Op
	for op := OpNone + 1; op < NumOps; op++ {
		all = append(all, op)
	}
	return all
}

// UnknownOpError is what a back end or wrapper returns for an operation that it has no code for. It is not an
// [Error], because callers take [CodeNotSupported] as a reason to skip a check, and this is a bug in hipstress.
type UnknownOpError struct {
	Op Op
	// Where names the back end or wrapper.
	Where string
}

func (e *UnknownOpError) Error() string {
	return fmt.Sprintf("internal error: %s has no code for the call %v", e.Where, e.Op)
}
