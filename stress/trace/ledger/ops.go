package ledger

import "hipstress/hipc"

// handleKind is a kind of value that a call takes or returns.
type handleKind uint8

const (
	noHandle handleKind = iota
	streamHandle
	eventHandle
	graphHandle
	graphExecHandle
	// elapsedTime is no handle, but it is stored in the same place: it is the result of hipEventElapsedTime.
	elapsedTime
)

// of returns the field of a call that holds a value of this kind.
func (k handleKind) of(c *hipc.Call) uint64 {
	switch k {
	case noHandle:
		return 0
	case streamHandle:
		return uint64(c.Stream)
	case eventHandle:
		return uint64(c.Event)
	case graphHandle:
		return uint64(c.Graph)
	case graphExecHandle:
		return uint64(c.Exec)
	case elapsedTime:
		return uint64(c.Elapsed)
	}
	panic("ledger: unknown kind of handle")
}

// opRule says what the ledger stores of a call, beyond what it stores of all: the stream if [hipc.Op.OnStream]
// says so, the bytes, the direction and the devices.
type opRule struct {
	// takes is the event or graph that the call is given, and returns is what it gives back.
	takes, returns handleKind
	// onNullStream is set for a call that has no stream parameter and works on the null stream.
	onNullStream bool
	// recordsEvent is set if the call changes what its event stands for, and readsEvent if it depends on that.
	recordsEvent, readsEvent bool
	// polls is set if the call reports in [hipc.Call.Done] whether work has finished.
	polls bool
	code  codeRole
}

// codeRole is the part that a call plays in loading kernels, from whose code the ledger takes its [KernelFacts].
type codeRole uint8

const (
	noCode codeRole = iota
	loadsModule
	unloadsModule
	findsKernel
	registersKernel
)

// plainCall is the rule for a call that neither takes nor returns an event or a graph, and returns no stream.
var plainCall = &opRule{}

// opRules has a row for every operation. Recording a call that has none is an error, and so is reading one.
var opRules = [hipc.NumOps]*opRule{
	hipc.OpSetDevice:        plainCall,
	hipc.OpDeviceSync:       plainCall,
	hipc.OpMemInfo:          plainCall,
	hipc.OpCanAccessPeer:    plainCall,
	hipc.OpEnablePeer:       plainCall,
	hipc.OpDisablePeer:      plainCall,
	hipc.OpPeerLink:         plainCall,
	hipc.OpCommID:           plainCall,
	hipc.OpCommCreate:       plainCall,
	hipc.OpCollective:       plainCall,
	hipc.OpCommCheck:        plainCall,
	hipc.OpCommAbort:        plainCall,
	hipc.OpPriorityRange:    plainCall,
	hipc.OpStreamCreate:     {returns: streamHandle},
	hipc.OpStreamDestroy:    plainCall,
	hipc.OpStreamSync:       plainCall,
	hipc.OpStreamQuery:      {polls: true},
	hipc.OpStreamWait:       {takes: eventHandle, readsEvent: true},
	hipc.OpEventCreate:      {returns: eventHandle},
	hipc.OpEventDestroy:     {takes: eventHandle},
	hipc.OpEventRecord:      {takes: eventHandle, recordsEvent: true},
	hipc.OpEventSync:        {takes: eventHandle, readsEvent: true},
	hipc.OpEventQuery:       {takes: eventHandle, readsEvent: true, polls: true},
	hipc.OpEventElapsed:     {takes: eventHandle, readsEvent: true, returns: elapsedTime},
	hipc.OpMalloc:           plainCall,
	hipc.OpFree:             plainCall,
	hipc.OpMallocAsync:      plainCall,
	hipc.OpFreeAsync:        plainCall,
	hipc.OpPoolCreate:       plainCall,
	hipc.OpPoolDestroy:      plainCall,
	hipc.OpPoolThreshold:    plainCall,
	hipc.OpHostAlloc:        plainCall,
	hipc.OpHostFree:         plainCall,
	hipc.OpHostRegister:     plainCall,
	hipc.OpHostUnregister:   plainCall,
	hipc.OpCopy:             {onNullStream: true},
	hipc.OpCopyAsync:        plainCall,
	hipc.OpMemset:           {onNullStream: true},
	hipc.OpMemsetAsync:      plainCall,
	hipc.OpModuleLoad:       {code: loadsModule},
	hipc.OpModuleUnload:     {code: unloadsModule},
	hipc.OpModuleKernel:     {code: findsKernel},
	hipc.OpRegisteredKernel: {code: registersKernel},
	hipc.OpLaunch:           plainCall,
	hipc.OpHostFunc:         plainCall,
	hipc.OpCaptureBegin:     plainCall,
	hipc.OpCaptureEnd:       {returns: graphHandle},
	hipc.OpCaptureMode:      plainCall,
	hipc.OpGraphInstantiate: {takes: graphHandle, returns: graphExecHandle},
	hipc.OpGraphDestroy:     {takes: graphHandle},
	hipc.OpGraphLaunch:      {takes: graphExecHandle},
	hipc.OpGraphExecDestroy: {takes: graphExecHandle},

	hipc.OpStreamCallback:  plainCall,
	hipc.OpWriteValue:      plainCall,
	hipc.OpWaitValue:       plainCall,
	hipc.OpCopy2D:          plainCall,
	hipc.OpCopyBatch:       plainCall,
	hipc.OpGraphCreate:     {returns: graphHandle},
	hipc.OpAddKernelNode:   {takes: graphHandle},
	hipc.OpAddCopyNode:     {takes: graphHandle},
	hipc.OpAddMemsetNode:   {takes: graphHandle},
	hipc.OpAddHostNode:     {takes: graphHandle},
	hipc.OpAddEmptyNode:    {takes: graphHandle},
	hipc.OpAddChildNode:    {takes: graphHandle},
	hipc.OpAddMallocNode:   {takes: graphHandle},
	hipc.OpAddFreeNode:     {takes: graphHandle},
	hipc.OpAddEdge:         {takes: graphHandle},
	hipc.OpNodeSetEnabled:  {takes: graphExecHandle},
	hipc.OpGraphExecUpdate: {takes: graphExecHandle},
	hipc.OpGranularity:     plainCall,
	hipc.OpAddressReserve:  plainCall,
	hipc.OpAddressFree:     plainCall,
	hipc.OpMemCreate:       plainCall,
	hipc.OpMemRelease:      plainCall,
	hipc.OpMemMap:          plainCall,
	hipc.OpMemUnmap:        plainCall,
	hipc.OpMemSetAccess:    plainCall,
	hipc.OpMemExport:       plainCall,
	hipc.OpMemImport:       plainCall,
	hipc.OpIPCMemGet:       plainCall,
	hipc.OpIPCMemOpen:      plainCall,
	hipc.OpIPCMemClose:     plainCall,
	hipc.OpIPCEventGet:     {takes: eventHandle},
	hipc.OpIPCEventOpen:    {returns: eventHandle},

	hipc.OpGemmCreate:  plainCall,
	hipc.OpGemm:        plainCall,
	hipc.OpGemmDestroy: plainCall,
}

// opsNamed turns the names that a ledger lists into this release's operations, whose numbers may differ.
// A name that this release does not know becomes [hipc.OpNone].
func opsNamed(names []string) []hipc.Op {
	known := map[string]hipc.Op{}
	for op := range hipc.NumOps {
		if opRules[op] != nil {
			known[op.String()] = op
		}
	}
	ops := make([]hipc.Op, len(names))
	for i, name := range names {
		ops[i] = known[name]
	}
	return ops
}
