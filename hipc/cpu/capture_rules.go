package cpu

import (
	"slices"

	"hipstress/hipc"
)

// A captureRule says how a capture that is under way treats an operation. A refusal also invalidates the capture.
type captureRule uint8

const (
	// allowed operations are recorded if their stream is being captured, and are otherwise carried out as usual.
	allowed captureRule = 1 << iota
	// refusedByMode marks the calls that the runtimes call unsafe. The capture modes say whose captures bar them.
	refusedByMode
	// refusedOnItsStreams marks what cannot be recorded in a graph.
	refusedOnItsStreams
	// refusedOnItsDevice marks what would wait for the capturing streams of the current device.
	refusedOnItsDevice
	// endsCapture is accepted even by a capture that is invalid.
	endsCapture
)

// captureRules has a rule for every operation. The emulator does not carry out one that has none.
var captureRules = [hipc.NumOps]captureRule{
	hipc.OpSetDevice:        allowed,
	hipc.OpDeviceSync:       refusedOnItsDevice,
	hipc.OpMemInfo:          allowed,
	hipc.OpCanAccessPeer:    allowed,
	hipc.OpEnablePeer:       allowed,
	hipc.OpDisablePeer:      allowed,
	hipc.OpPeerLink:         allowed,
	hipc.OpCommID:           allowed,
	hipc.OpCommCreate:       allowed,
	hipc.OpCollective:       allowed,
	hipc.OpCommCheck:        allowed,
	hipc.OpCommAbort:        allowed,
	hipc.OpPriorityRange:    allowed,
	hipc.OpStreamCreate:     allowed,
	hipc.OpStreamDestroy:    refusedOnItsStreams,
	hipc.OpStreamSync:       refusedByMode | refusedOnItsStreams,
	hipc.OpStreamQuery:      refusedByMode | refusedOnItsStreams,
	hipc.OpStreamWait:       allowed,
	hipc.OpEventCreate:      allowed,
	hipc.OpEventDestroy:     allowed,
	hipc.OpEventRecord:      allowed,
	hipc.OpEventSync:        refusedByMode,
	hipc.OpEventQuery:       refusedByMode,
	hipc.OpEventElapsed:     allowed,
	hipc.OpMalloc:           refusedByMode,
	hipc.OpFree:             refusedByMode,
	hipc.OpMallocAsync:      allowed,
	hipc.OpFreeAsync:        allowed,
	hipc.OpPoolCreate:       allowed,
	hipc.OpPoolDestroy:      allowed,
	hipc.OpPoolThreshold:    allowed,
	hipc.OpHostAlloc:        refusedByMode,
	hipc.OpHostFree:         refusedByMode,
	hipc.OpHostRegister:     refusedByMode,
	hipc.OpHostUnregister:   refusedByMode,
	hipc.OpCopy:             allowed,
	hipc.OpCopyAsync:        allowed,
	hipc.OpMemset:           allowed,
	hipc.OpMemsetAsync:      allowed,
	hipc.OpModuleLoad:       allowed,
	hipc.OpModuleUnload:     allowed,
	hipc.OpModuleKernel:     allowed,
	hipc.OpRegisteredKernel: allowed,
	hipc.OpLaunch:           allowed,
	hipc.OpHostFunc:         allowed,
	hipc.OpCaptureBegin:     allowed,
	hipc.OpCaptureEnd:       endsCapture,
	hipc.OpCaptureMode:      allowed,
	hipc.OpGraphInstantiate: allowed,
	hipc.OpGraphDestroy:     allowed,
	hipc.OpGraphLaunch:      refusedOnItsStreams,
	hipc.OpGraphExecDestroy: allowed,

	hipc.OpStreamCallback:  refusedOnItsStreams,
	hipc.OpWriteValue:      refusedOnItsStreams,
	hipc.OpWaitValue:       refusedOnItsStreams,
	hipc.OpCopy2D:          allowed,
	hipc.OpCopyBatch:       refusedOnItsStreams,
	hipc.OpGraphCreate:     allowed,
	hipc.OpAddKernelNode:   allowed,
	hipc.OpAddCopyNode:     allowed,
	hipc.OpAddMemsetNode:   allowed,
	hipc.OpAddHostNode:     allowed,
	hipc.OpAddEmptyNode:    allowed,
	hipc.OpAddChildNode:    allowed,
	hipc.OpAddMallocNode:   allowed,
	hipc.OpAddFreeNode:     allowed,
	hipc.OpAddEdge:         allowed,
	hipc.OpNodeSetEnabled:  allowed,
	hipc.OpGraphExecUpdate: allowed,
	hipc.OpGranularity:     allowed,
	hipc.OpAddressReserve:  allowed,
	hipc.OpAddressFree:     allowed,
	hipc.OpMemCreate:       allowed,
	hipc.OpMemRelease:      allowed,
	hipc.OpMemMap:          allowed,
	hipc.OpMemUnmap:        allowed,
	hipc.OpMemSetAccess:    allowed,
	hipc.OpMemExport:       allowed,
	hipc.OpMemImport:       allowed,
	hipc.OpIPCMemGet:       allowed,
	hipc.OpIPCMemOpen:      allowed,
	hipc.OpIPCMemClose:     allowed,
	hipc.OpIPCEventGet:     allowed,
	hipc.OpIPCEventOpen:    allowed,

	hipc.OpGemmCreate:  allowed,
	hipc.OpGemm:        allowed,
	hipc.OpGemmDestroy: allowed,
}

const notDuringCapture = "operation not permitted when stream is capturing"

// allowedDuringCaptures refuses the calls that a capture forbids away from its own streams.
func (b *Backend) allowedDuringCaptures(t *thread, op hipc.Op) (err error) {
	rule := captureRules[op]
	for _, c := range b.captures {
		byDevice := rule&refusedOnItsDevice != 0 && c.streams[0].device == t.device
		byMode := rule&refusedByMode != 0 && c.barsUnsafeCalls(t)
		if byDevice || byMode {
			err = c.invalidate(hipc.CodeCaptureUnsupported, notDuringCapture)
		}
	}
	return err
}

// barsUnsafeCalls reports whether the modes of the capture and of a thread forbid that thread's unsafe calls.
func (c *capture) barsUnsafeCalls(t *thread) bool {
	if t.captureMode == hipc.CaptureRelaxed || c.mode == hipc.CaptureRelaxed {
		return false
	}
	return c.thread == t || t.captureMode == hipc.CaptureGlobal && c.mode == hipc.CaptureGlobal
}

// allowedOnStream refuses what cannot be captured, and work on the null stream that would have to wait
// for a capturing stream.
func (b *Backend) allowedOnStream(s *stream, op hipc.Op) error {
	if s == s.device.null {
		for _, c := range b.captures {
			if slices.ContainsFunc(c.streams, func(o *stream) bool { return o.blocking && o.device == s.device }) {
				return c.invalidate(hipc.CodeCaptureImplicit, "the null stream would depend on a capturing stream")
			}
		}
	}
	rule := captureRules[op]
	switch {
	case s.capture == nil || rule&endsCapture != 0:
		return nil
	case rule&refusedOnItsStreams != 0:
		return s.capture.invalidate(hipc.CodeCaptureUnsupported, notDuringCapture)
	case s.capture.invalid:
		return errInvalidated
	default:
		return nil
	}
}
