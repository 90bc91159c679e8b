package check

import (
	"strings"

	"hipstress/hipc"
	"hipstress/stress/trace"
)

// effect is what a call means for the records that a trace should hold.
type effect uint8

const (
	// unpredictable is the effect of a call whose records the checker cannot work out, such as one that edits a graph.
	// A ledger with such a call gets no verdict.
	unpredictable effect = iota + 1
	// noEffect is that of a call which gives the device no traced work, and orders none.
	noEffect
	submitsKernel
	submitsCopy
	submitsMemset
	launchesGraph
	beginsCapture
	endsCapture
	recordsEvent
	// waitsForEvent makes a stream wait. The three after it return only once the work is done.
	waitsForEvent
	syncsStream
	syncsEvent
	syncsDevice
	measuresElapsed
)

//exhaustive:ignore // The other effects submit no work.
var workKinds = map[effect]trace.Kind{
	submitsKernel: trace.Kernel,
	submitsCopy:   trace.Copy,
	submitsMemset: trace.Memset,
	launchesGraph: trace.Graph,
}

// work returns the kind of work that the effect gives a device.
func (e effect) work() (kind trace.Kind, isWork bool) {
	kind, isWork = workKinds[e]
	return kind, isWork
}

// callRule is what the checker knows of an operation.
type callRule struct {
	effect effect
	// functions lists the names under which tracers show the call, without "hip", "cu" or "cuda" before them or a
	// version after them. A final * stands for any ending. Where an operation's own name is in no list, its API
	// records are not checked: tracers leave out queries and the like, and the binding makes set-up calls of its own.
	functions string
}

// callRules has a row for every operation.
var callRules = [hipc.NumOps]callRule{
	hipc.OpSetDevice:        {noEffect, ""},
	hipc.OpDeviceSync:       {syncsDevice, "DeviceSynchronize CtxSynchronize"},
	hipc.OpMemInfo:          {noEffect, ""},
	hipc.OpCanAccessPeer:    {noEffect, ""},
	hipc.OpEnablePeer:       {noEffect, ""},
	hipc.OpDisablePeer:      {noEffect, ""},
	hipc.OpPeerLink:         {noEffect, ""},
	hipc.OpPriorityRange:    {noEffect, ""},
	hipc.OpStreamCreate:     {noEffect, "StreamCreate StreamCreateWithFlags StreamCreateWithPriority"},
	hipc.OpStreamDestroy:    {noEffect, "StreamDestroy"},
	hipc.OpStreamSync:       {syncsStream, "StreamSynchronize"},
	hipc.OpStreamQuery:      {syncsStream, ""},
	hipc.OpStreamWait:       {waitsForEvent, "StreamWaitEvent"},
	hipc.OpEventCreate:      {noEffect, ""},
	hipc.OpEventDestroy:     {noEffect, ""},
	hipc.OpEventRecord:      {recordsEvent, "EventRecord"},
	hipc.OpEventSync:        {syncsEvent, "EventSynchronize"},
	hipc.OpEventQuery:       {syncsEvent, ""},
	hipc.OpEventElapsed:     {measuresElapsed, ""},
	hipc.OpMalloc:           {noEffect, "Malloc MemAlloc"},
	hipc.OpFree:             {noEffect, "Free MemFree"},
	hipc.OpMallocAsync:      {noEffect, "MallocAsync MallocFromPoolAsync MemAllocAsync MemAllocFromPoolAsync"},
	hipc.OpFreeAsync:        {noEffect, "FreeAsync MemFreeAsync"},
	hipc.OpPoolCreate:       {noEffect, ""},
	hipc.OpPoolDestroy:      {noEffect, ""},
	hipc.OpPoolThreshold:    {noEffect, ""},
	hipc.OpHostAlloc:        {noEffect, ""},
	hipc.OpHostFree:         {noEffect, ""},
	hipc.OpHostRegister:     {noEffect, ""},
	hipc.OpHostUnregister:   {noEffect, ""},
	hipc.OpCopy:             {submitsCopy, "Memcpy*"},
	hipc.OpCopyAsync:        {submitsCopy, ""},
	hipc.OpMemset:           {submitsMemset, "Memset*"},
	hipc.OpMemsetAsync:      {submitsMemset, ""},
	hipc.OpModuleLoad:       {noEffect, ""},
	hipc.OpModuleUnload:     {noEffect, ""},
	hipc.OpModuleKernel:     {noEffect, ""},
	hipc.OpRegisteredKernel: {noEffect, ""},
	hipc.OpLaunch:           {submitsKernel, "LaunchKernel LaunchKernelEx ModuleLaunchKernel DrvLaunchKernelEx"},
	hipc.OpHostFunc:         {noEffect, "LaunchHostFunc StreamAddCallback"},

	hipc.OpCommID:     {unpredictable, ""},
	hipc.OpCommCreate: {unpredictable, ""},
	hipc.OpCollective: {unpredictable, ""},
	hipc.OpCommCheck:  {unpredictable, ""},
	hipc.OpCommAbort:  {unpredictable, ""},

	hipc.OpCaptureBegin:     {beginsCapture, ""},
	hipc.OpCaptureEnd:       {endsCapture, ""},
	hipc.OpCaptureMode:      {noEffect, ""},
	hipc.OpGraphInstantiate: {noEffect, ""},
	hipc.OpGraphDestroy:     {noEffect, ""},
	hipc.OpGraphLaunch:      {launchesGraph, "GraphLaunch"},
	hipc.OpGraphExecDestroy: {noEffect, ""},

	hipc.OpStreamCallback:  {noEffect, ""},
	hipc.OpWriteValue:      {unpredictable, ""},
	hipc.OpWaitValue:       {unpredictable, ""},
	hipc.OpCopy2D:          {unpredictable, ""},
	hipc.OpCopyBatch:       {unpredictable, ""},
	hipc.OpGraphCreate:     {unpredictable, ""},
	hipc.OpAddKernelNode:   {unpredictable, ""},
	hipc.OpAddCopyNode:     {unpredictable, ""},
	hipc.OpAddMemsetNode:   {unpredictable, ""},
	hipc.OpAddHostNode:     {unpredictable, ""},
	hipc.OpAddEmptyNode:    {unpredictable, ""},
	hipc.OpAddChildNode:    {unpredictable, ""},
	hipc.OpAddMallocNode:   {unpredictable, ""},
	hipc.OpAddFreeNode:     {unpredictable, ""},
	hipc.OpAddEdge:         {unpredictable, ""},
	hipc.OpNodeSetEnabled:  {unpredictable, ""},
	hipc.OpGraphExecUpdate: {unpredictable, ""},
	hipc.OpGranularity:     {noEffect, ""},
	hipc.OpAddressReserve:  {noEffect, ""},
	hipc.OpAddressFree:     {noEffect, ""},
	hipc.OpMemCreate:       {noEffect, ""},
	hipc.OpMemRelease:      {noEffect, ""},
	hipc.OpMemMap:          {noEffect, ""},
	hipc.OpMemUnmap:        {noEffect, ""},
	hipc.OpMemSetAccess:    {noEffect, ""},
	hipc.OpMemExport:       {noEffect, ""},
	hipc.OpMemImport:       {noEffect, ""},
	hipc.OpIPCMemGet:       {noEffect, ""},
	hipc.OpIPCMemOpen:      {noEffect, ""},
	hipc.OpIPCMemClose:     {noEffect, ""},
	hipc.OpIPCEventGet:     {noEffect, ""},
	hipc.OpIPCEventOpen:    {unpredictable, ""},

	hipc.OpGemmCreate:  {unpredictable, ""},
	hipc.OpGemm:        {unpredictable, ""},
	hipc.OpGemmDestroy: {unpredictable, ""},
}

// callNamed returns the operation that a function of HIP or CUDA stands for, or OpNone if its calls are not checked.
// The variants of a function, such as all those that copy, stand for one operation.
func callNamed(function string) hipc.Op {
	withoutVendor := strings.TrimLeft(function, "abcdefghijklmnopqrstuvwxyz")
	name, _, _ := strings.Cut(withoutVendor, "_")
	for op, rule := range callRules {
		for pattern := range strings.FieldsSeq(rule.functions) {
			prefix, anyEnding := strings.CutSuffix(pattern, "*")
			if name == pattern || anyEnding && strings.HasPrefix(name, prefix) {
				return hipc.Op(op)
			}
		}
	}
	return hipc.OpNone
}
