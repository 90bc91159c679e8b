package gpu

import "hipstress/hipc"

// A signature has one letter for each parameter of a function, and for each argument that the other
// vendor's function takes and this one does not. Tests compare it with the vendors' headers.
type signature string

const (
	paramInt       = 'i' // An integer of at most 32 bits.
	paramWord      = 'w' // A pointer, handle or size.
	paramBuffer    = 'b' // A pointer to the call's one Go buffer, which the runtime does not keep.
	paramOutInt    = 'I' // A pointer to a 32-bit integer result.
	paramOutFloat  = 'F' // A pointer to a float result.
	paramOutWord   = 'W' // A pointer to a 64-bit result.
	paramIPCHandle = 'h' // A handle of 64 bytes, by value. Only [target.openIPC] can pass it.
	paramDropped   = '_' // An argument that is not passed.
)

// A symbol is one vendor's form of a function. Its name is empty where the vendor has none.
type symbol struct {
	name      string
	signature signature
}

type trait uint8

const (
	// optional marks a function whose absence turns off only the calls that need it.
	optional trait = 1 << iota
	// contextFree marks a function that CUDA serves on a thread without a context.
	contextFree
)

// A function is an index into [functions].
type function uint8

const (
	fnInit function = iota
	fnErrorName
	fnErrorString
	fnVersion
	fnDeviceCount
	fnDeviceGet
	fnDeviceName
	fnDeviceMemory
	fnDeviceAttribute
	fnDeviceUUID
	fnDevicePCI
	fnProperties5
	fnProperties6
	fnContextRetain
	fnSetDevice
	fnGetDevice
	fnDeviceSync
	fnMemInfo
	fnCanAccessPeer
	fnEnablePeer
	fnDisablePeer
	fnPeerAttribute
	fnPriorityRange
	fnStreamCreate
	fnStreamCreatePriority
	fnStreamDestroy
	fnStreamSync
	fnStreamQuery
	fnStreamWait
	fnEventCreate
	fnEventDestroy
	fnEventRecord
	fnEventSync
	fnEventQuery
	fnEventElapsed
	fnMalloc
	fnFree
	fnMallocAsync
	fnMallocFromPool
	fnFreeAsync
	fnDefaultPool
	fnPoolCreate
	fnPoolDestroy
	fnPoolSetAttribute
	fnHostAlloc
	fnHostFree
	fnHostRegister
	fnHostUnregister
	fnCopyHostToHost // The copies are in the order of [hipc.CopyKind].
	fnCopyHostToDevice
	fnCopyDeviceToHost
	fnCopyDeviceToDevice
	fnCopyPeer
	fnCopyHostToHostAsync
	fnCopyHostToDeviceAsync
	fnCopyDeviceToHostAsync
	fnCopyDeviceToDeviceAsync
	fnCopyPeerAsync
	fnMemset
	fnMemsetAsync
	fnModuleLoad
	fnModuleUnload
	fnModuleKernel
	fnLaunch
	fnLaunchCluster
	fnHostFunc
	fnCaptureBegin
	fnCaptureEnd
	fnCaptureMode
	fnGraphInstantiate
	fnGraphDestroy
	fnGraphLaunch
	fnGraphExecDestroy
	fnStreamCallback
	fnWriteValue
	fnWaitValue
	fnCopy2D
	fnCopyBatch
	fnGetContext
	fnGraphCreate
	fnAddKernelNode
	fnAddCopyNode
	fnAddMemsetNode
	fnAddHostNode
	fnAddEmptyNode
	fnAddChildNode
	fnAddMallocNode
	fnAddFreeNode
	fnAddEdge
	fnNodeSetEnabled
	fnGraphExecUpdate
	fnGranularity
	fnAddressReserve
	fnAddressFree
	fnMemCreate
	fnMemRelease
	fnMemMap
	fnMemUnmap
	fnMemSetAccess
	fnMemExport
	fnMemImport
	fnIPCMemGet
	fnIPCMemOpen
	fnIPCMemClose
	fnIPCEventGet
	fnIPCEventOpen
	numFunctions
)

// functions holds every difference in name and parameters between HIP and CUDA. Where CUDA exports
// several versions of a function, the plain name is the oldest, often with 32-bit sizes.
var functions = [numFunctions]struct {
	hip, cuda symbol
	traits    trait
}{
	fnInit:            {symbol{"hipInit", "i"}, symbol{"cuInit", "i"}, contextFree},
	fnErrorName:       {symbol{"hipGetErrorName", "i"}, symbol{"cuGetErrorName", "iW"}, contextFree},
	fnErrorString:     {symbol{"hipGetErrorString", "i"}, symbol{"cuGetErrorString", "iW"}, contextFree},
	fnVersion:         {symbol{"hipRuntimeGetVersion", "I"}, symbol{"cuDriverGetVersion", "I"}, contextFree},
	fnDeviceCount:     {symbol{"hipGetDeviceCount", "I"}, symbol{"cuDeviceGetCount", "I"}, contextFree},
	fnDeviceGet:       {symbol{}, symbol{"cuDeviceGet", "Ii"}, contextFree},
	fnDeviceName:      {symbol{}, symbol{"cuDeviceGetName", "bii"}, contextFree},
	fnDeviceMemory:    {symbol{}, symbol{"cuDeviceTotalMem_v2", "Wi"}, contextFree},
	fnDeviceAttribute: {symbol{"hipDeviceGetAttribute", "Iii"}, symbol{"cuDeviceGetAttribute", "Iii"}, contextFree},
	fnDeviceUUID:      {symbol{"hipDeviceGetUuid", "bi"}, symbol{"cuDeviceGetUuid_v2", "bi"}, contextFree | optional},
	fnDevicePCI:       {symbol{"hipDeviceGetPCIBusId", "bii"}, symbol{"cuDeviceGetPCIBusId", "bii"}, contextFree},
	fnProperties5:     {symbol{"hipGetDeviceProperties", "bi"}, symbol{}, optional},
	fnProperties6:     {symbol{"hipGetDevicePropertiesR0600", "bi"}, symbol{}, optional},
	fnContextRetain:   {symbol{}, symbol{"cuDevicePrimaryCtxRetain", "Wi"}, contextFree},
	fnSetDevice:       {symbol{"hipSetDevice", "i"}, symbol{"cuCtxSetCurrent", "w"}, contextFree},
	fnGetDevice:       {symbol{"hipGetDevice", "I"}, symbol{"cuCtxGetDevice", "I"}, 0},
	fnDeviceSync:      {symbol{"hipDeviceSynchronize", ""}, symbol{"cuCtxSynchronize", ""}, 0},
	fnMemInfo:         {symbol{"hipMemGetInfo", "WW"}, symbol{"cuMemGetInfo_v2", "WW"}, 0},
	fnCanAccessPeer:   {symbol{"hipDeviceCanAccessPeer", "Iii"}, symbol{"cuDeviceCanAccessPeer", "Iii"}, contextFree},
	fnEnablePeer:      {symbol{"hipDeviceEnablePeerAccess", "ii"}, symbol{"cuCtxEnablePeerAccess", "wi"}, 0},
	fnDisablePeer:     {symbol{"hipDeviceDisablePeerAccess", "i"}, symbol{"cuCtxDisablePeerAccess", "w"}, 0},
	fnPeerAttribute: {
		symbol{"hipDeviceGetP2PAttribute", "Iiii"},
		symbol{"cuDeviceGetP2PAttribute", "Iiii"},
		contextFree,
	},
	fnPriorityRange: {
		symbol{"hipDeviceGetStreamPriorityRange", "II"},
		symbol{"cuCtxGetStreamPriorityRange", "II"},
		0,
	},

	fnStreamCreate: {symbol{"hipStreamCreateWithFlags", "Wi"}, symbol{"cuStreamCreate", "Wi"}, 0},
	fnStreamCreatePriority: {
		symbol{"hipStreamCreateWithPriority", "Wii"},
		symbol{"cuStreamCreateWithPriority", "Wii"},
		0,
	},
	fnStreamDestroy: {symbol{"hipStreamDestroy", "w"}, symbol{"cuStreamDestroy_v2", "w"}, 0},
	fnStreamSync:    {symbol{"hipStreamSynchronize", "w"}, symbol{"cuStreamSynchronize", "w"}, 0},
	fnStreamQuery:   {symbol{"hipStreamQuery", "w"}, symbol{"cuStreamQuery", "w"}, 0},
	fnStreamWait:    {symbol{"hipStreamWaitEvent", "wwi"}, symbol{"cuStreamWaitEvent", "wwi"}, 0},

	fnEventCreate:  {symbol{"hipEventCreateWithFlags", "Wi"}, symbol{"cuEventCreate", "Wi"}, 0},
	fnEventDestroy: {symbol{"hipEventDestroy", "w"}, symbol{"cuEventDestroy_v2", "w"}, 0},
	fnEventRecord:  {symbol{"hipEventRecord", "ww"}, symbol{"cuEventRecord", "ww"}, 0},
	fnEventSync:    {symbol{"hipEventSynchronize", "w"}, symbol{"cuEventSynchronize", "w"}, 0},
	fnEventQuery:   {symbol{"hipEventQuery", "w"}, symbol{"cuEventQuery", "w"}, 0},
	// Only recent drivers have the second version of cuEventElapsedTime, which takes the same parameters.
	fnEventElapsed: {symbol{"hipEventElapsedTime", "Fww"}, symbol{"cuEventElapsedTime", "Fww"}, 0},

	fnMalloc:         {symbol{"hipMalloc", "Ww"}, symbol{"cuMemAlloc_v2", "Ww"}, 0},
	fnFree:           {symbol{"hipFree", "w"}, symbol{"cuMemFree_v2", "w"}, 0},
	fnMallocAsync:    {symbol{"hipMallocAsync", "Www"}, symbol{"cuMemAllocAsync", "Www"}, optional},
	fnMallocFromPool: {symbol{"hipMallocFromPoolAsync", "Wwww"}, symbol{"cuMemAllocFromPoolAsync", "Wwww"}, optional},
	fnFreeAsync:      {symbol{"hipFreeAsync", "ww"}, symbol{"cuMemFreeAsync", "ww"}, optional},
	fnDefaultPool: {
		symbol{"hipDeviceGetDefaultMemPool", "Wi"},
		symbol{"cuDeviceGetDefaultMemPool", "Wi"},
		optional,
	},
	fnPoolCreate:       {symbol{"hipMemPoolCreate", "Wb"}, symbol{"cuMemPoolCreate", "Wb"}, optional},
	fnPoolDestroy:      {symbol{"hipMemPoolDestroy", "w"}, symbol{"cuMemPoolDestroy", "w"}, optional},
	fnPoolSetAttribute: {symbol{"hipMemPoolSetAttribute", "wib"}, symbol{"cuMemPoolSetAttribute", "wib"}, optional},
	fnHostAlloc:        {symbol{"hipHostMalloc", "Wwi"}, symbol{"cuMemHostAlloc", "Wwi"}, 0},
	fnHostFree:         {symbol{"hipHostFree", "w"}, symbol{"cuMemFreeHost", "w"}, 0},
	fnHostRegister:     {symbol{"hipHostRegister", "wwi"}, symbol{"cuMemHostRegister_v2", "wwi"}, 0},
	fnHostUnregister:   {symbol{"hipHostUnregister", "w"}, symbol{"cuMemHostUnregister", "w"}, 0},

	fnCopyHostToHost:          {symbol{"hipMemcpy", "wwwi_"}, symbol{"cuMemcpy", "www__"}, 0},
	fnCopyHostToDevice:        {symbol{"hipMemcpy", "wwwi_"}, symbol{"cuMemcpyHtoD_v2", "www__"}, 0},
	fnCopyDeviceToHost:        {symbol{"hipMemcpy", "wwwi_"}, symbol{"cuMemcpyDtoH_v2", "www__"}, 0},
	fnCopyDeviceToDevice:      {symbol{"hipMemcpy", "wwwi_"}, symbol{"cuMemcpyDtoD_v2", "www__"}, 0},
	fnCopyPeer:                {symbol{"hipMemcpyPeer", "wiwiw_"}, symbol{"cuMemcpyPeer", "wwwww_"}, 0},
	fnCopyHostToHostAsync:     {symbol{"hipMemcpyAsync", "wwwiw"}, symbol{"cuMemcpyAsync", "www_w"}, 0},
	fnCopyHostToDeviceAsync:   {symbol{"hipMemcpyAsync", "wwwiw"}, symbol{"cuMemcpyHtoDAsync_v2", "www_w"}, 0},
	fnCopyDeviceToHostAsync:   {symbol{"hipMemcpyAsync", "wwwiw"}, symbol{"cuMemcpyDtoHAsync_v2", "www_w"}, 0},
	fnCopyDeviceToDeviceAsync: {symbol{"hipMemcpyAsync", "wwwiw"}, symbol{"cuMemcpyDtoDAsync_v2", "www_w"}, 0},
	fnCopyPeerAsync:           {symbol{"hipMemcpyPeerAsync", "wiwiww"}, symbol{"cuMemcpyPeerAsync", "wwwwww"}, 0},
	fnMemset:                  {symbol{"hipMemset", "wiw"}, symbol{"cuMemsetD8_v2", "wiw"}, 0},
	fnMemsetAsync:             {symbol{"hipMemsetAsync", "wiww"}, symbol{"cuMemsetD8Async", "wiww"}, 0},

	fnModuleLoad:   {symbol{"hipModuleLoadData", "Wb"}, symbol{"cuModuleLoadData", "Wb"}, 0},
	fnModuleUnload: {symbol{"hipModuleUnload", "w"}, symbol{"cuModuleUnload", "w"}, 0},
	fnModuleKernel: {symbol{"hipModuleGetFunction", "Wwb"}, symbol{"cuModuleGetFunction", "Wwb"}, 0},
	// The two launches have their own prototypes in binding.c.
	fnLaunch:        {symbol{"hipModuleLaunchKernel", "wiiiiiiiwww"}, symbol{"cuLaunchKernel", "wiiiiiiiwww"}, 0},
	fnLaunchCluster: {symbol{"hipDrvLaunchKernelEx", "bwww"}, symbol{"cuLaunchKernelEx", "bwww"}, optional},
	fnHostFunc:      {symbol{"hipLaunchHostFunc", "www"}, symbol{"cuLaunchHostFunc", "www"}, optional},

	fnCaptureBegin: {symbol{"hipStreamBeginCapture", "wi"}, symbol{"cuStreamBeginCapture_v2", "wi"}, optional},
	fnCaptureEnd:   {symbol{"hipStreamEndCapture", "wW"}, symbol{"cuStreamEndCapture", "wW"}, optional},
	fnCaptureMode: {
		symbol{"hipThreadExchangeStreamCaptureMode", "b"},
		symbol{"cuThreadExchangeStreamCaptureMode", "b"},
		optional,
	},
	fnGraphInstantiate: {
		symbol{"hipGraphInstantiateWithFlags", "Www"},
		symbol{"cuGraphInstantiateWithFlags", "Www"},
		optional,
	},
	fnGraphDestroy:     {symbol{"hipGraphDestroy", "w"}, symbol{"cuGraphDestroy", "w"}, optional},
	fnGraphLaunch:      {symbol{"hipGraphLaunch", "ww"}, symbol{"cuGraphLaunch", "ww"}, optional},
	fnGraphExecDestroy: {symbol{"hipGraphExecDestroy", "w"}, symbol{"cuGraphExecDestroy", "w"}, optional},

	fnStreamCallback: {symbol{"hipStreamAddCallback", "wwwi"}, symbol{"cuStreamAddCallback", "wwwi"}, optional},
	fnWriteValue:     {symbol{"hipStreamWriteValue32", "wwii"}, symbol{"cuStreamWriteValue32_v2", "wwii"}, optional},
	fnWaitValue:      {symbol{"hipStreamWaitValue32", "wwiii"}, symbol{"cuStreamWaitValue32_v2", "wwii_"}, optional},
	fnCopy2D:         {symbol{"hipMemcpy2DAsync", "wwwwwwiw"}, symbol{"cuMemcpy2DAsync_v2", "bw"}, optional},
	fnCopyBatch: {
		symbol{"hipMemcpyBatchAsync", "wwwwwwwWw"},
		symbol{"cuMemcpyBatchAsync", "wwwwwwwWw"},
		optional,
	},
	fnGetContext:    {symbol{}, symbol{"cuCtxGetCurrent", "W"}, optional},
	fnGraphCreate:   {symbol{"hipGraphCreate", "Wi"}, symbol{"cuGraphCreate", "Wi"}, optional},
	fnAddKernelNode: {symbol{"hipGraphAddKernelNode", "Wwwww"}, symbol{"cuGraphAddKernelNode", "Wwwww"}, optional},
	fnAddCopyNode: {
		symbol{"hipGraphAddMemcpyNode1D", "Wwwwwwwi"},
		symbol{"cuGraphAddMemcpyNode", "Wwwwww"},
		optional,
	},
	fnAddMemsetNode: {symbol{"hipGraphAddMemsetNode", "Wwwww_"}, symbol{"cuGraphAddMemsetNode", "Wwwwww"}, optional},
	fnAddHostNode:   {symbol{"hipGraphAddHostNode", "Wwwww"}, symbol{"cuGraphAddHostNode", "Wwwww"}, optional},
	fnAddEmptyNode:  {symbol{"hipGraphAddEmptyNode", "Wwww"}, symbol{"cuGraphAddEmptyNode", "Wwww"}, optional},
	fnAddChildNode: {
		symbol{"hipGraphAddChildGraphNode", "Wwwww"},
		symbol{"cuGraphAddChildGraphNode", "Wwwww"},
		optional,
	},
	fnAddMallocNode: {
		symbol{"hipGraphAddMemAllocNode", "Wwwww"},
		symbol{"cuGraphAddMemAllocNode", "Wwwww"},
		optional,
	},
	fnAddFreeNode:     {symbol{"hipGraphAddMemFreeNode", "Wwwww"}, symbol{"cuGraphAddMemFreeNode", "Wwwww"}, optional},
	fnAddEdge:         {symbol{"hipGraphAddDependencies", "wwww"}, symbol{"cuGraphAddDependencies", "wwww"}, optional},
	fnNodeSetEnabled:  {symbol{"hipGraphNodeSetEnabled", "wwi"}, symbol{"cuGraphNodeSetEnabled", "wwi"}, optional},
	fnGraphExecUpdate: {symbol{"hipGraphExecUpdate", "wwWI"}, symbol{"cuGraphExecUpdate", "wwWI"}, optional},
	fnGranularity: {
		symbol{"hipMemGetAllocationGranularity", "Wbi"},
		symbol{"cuMemGetAllocationGranularity", "Wbi"},
		optional,
	},
	fnAddressReserve: {symbol{"hipMemAddressReserve", "Wwwww"}, symbol{"cuMemAddressReserve", "Wwwww"}, optional},
	fnAddressFree:    {symbol{"hipMemAddressFree", "ww"}, symbol{"cuMemAddressFree", "ww"}, optional},
	fnMemCreate:      {symbol{"hipMemCreate", "Wwbw"}, symbol{"cuMemCreate", "Wwbw"}, optional},
	fnMemRelease:     {symbol{"hipMemRelease", "w"}, symbol{"cuMemRelease", "w"}, optional},
	fnMemMap:         {symbol{"hipMemMap", "wwwww"}, symbol{"cuMemMap", "wwwww"}, optional},
	fnMemUnmap:       {symbol{"hipMemUnmap", "ww"}, symbol{"cuMemUnmap", "ww"}, optional},
	fnMemSetAccess:   {symbol{"hipMemSetAccess", "wwbw"}, symbol{"cuMemSetAccess", "wwbw"}, optional},
	fnMemExport: {
		symbol{"hipMemExportToShareableHandle", "bwiw"},
		symbol{"cuMemExportToShareableHandle", "bwiw"},
		optional,
	},
	fnMemImport: {
		symbol{"hipMemImportFromShareableHandle", "Wwi"},
		symbol{"cuMemImportFromShareableHandle", "Wwi"},
		optional,
	},
	fnIPCMemGet:    {symbol{"hipIpcGetMemHandle", "bw"}, symbol{"cuIpcGetMemHandle", "bw"}, optional},
	fnIPCMemOpen:   {symbol{"hipIpcOpenMemHandle", "Whi"}, symbol{"cuIpcOpenMemHandle_v2", "Whi"}, optional},
	fnIPCMemClose:  {symbol{"hipIpcCloseMemHandle", "w"}, symbol{"cuIpcCloseMemHandle", "w"}, optional},
	fnIPCEventGet:  {symbol{"hipIpcGetEventHandle", "bw"}, symbol{"cuIpcGetEventHandle", "bw"}, optional},
	fnIPCEventOpen: {symbol{"hipIpcOpenEventHandle", "Wh"}, symbol{"cuIpcOpenEventHandle", "Wh"}, optional},
}

// Constants on which HIP and CUDA agree.
const (
	hostPortable         = 1
	hostMapped           = 2
	poolReleaseThreshold = 4
	allocationPinned     = 1
	locationDevice       = 1
	codePeerEnabled      = 704
	codePeerNotEnabled   = 705
)

// Codes that say that the library and the kernel driver do not go together. The second is HIP's, the rest CUDA's.
const (
	codeStubLibrary        hipc.Code = 34
	codeInsufficientDriver hipc.Code = 35
	codeDriverMismatch     hipc.Code = 803
	codeNoCompatibility    hipc.Code = 804
)

const codeSystemNotReady hipc.Code = 802

var driverCodes = []hipc.Code{codeStubLibrary, codeInsufficientDriver, codeDriverMismatch, codeNoCompatibility}

// poolProperties has the layout of hipMemPoolProps and CUmemPoolProps.
type poolProperties struct {
	AllocationType, HandleTypes uint32
	LocationType                uint32
	Device                      int32
	_                           [72]byte
}
