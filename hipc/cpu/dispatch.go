package cpu

import "hipstress/hipc"

// dispatch applies the rules that hold for every call, and then carries it out.
func (b *Backend) dispatch(t *thread, c *hipc.Call) error {
	if c.Op >= hipc.NumOps || captureRules[c.Op] == 0 {
		return unknownOp(c.Op)
	}
	if err := b.allowedDuringCaptures(t, c.Op); err != nil {
		return err
	}
	s, err := b.streamOf(t, c)
	if err != nil {
		return err
	}
	if s == nil {
		return b.perform(t, nil, c)
	}
	if err := b.allowedOnStream(s, c.Op); err != nil {
		return err
	}
	if err := b.perform(t, s, c); err != nil {
		return err
	}
	if b.serialised[c.Op] && s.capture == nil {
		return b.wait(s.device, s.pending()...)
	}
	return nil
}

func unknownOp(op hipc.Op) error { return &hipc.UnknownOpError{Op: op, Where: "the emulator"} }

// streamOf returns the stream that a call works on, or nil if it works on none.
func (b *Backend) streamOf(t *thread, c *hipc.Call) (*stream, error) {
	switch {
	case c.Op.OnStream():
		return b.stream(t, c.Stream)
	case c.Op == hipc.OpCopy || c.Op == hipc.OpMemset:
		return t.device.null, nil
	default:
		return nil, nil
	}
}

// perform has a case for every operation. The stream is the one that [Backend.streamOf] gave.
func (b *Backend) perform(t *thread, s *stream, c *hipc.Call) (err error) {
	d := t.device
	switch c.Op {
	case hipc.OpSetDevice:
		err = b.setDevice(t, c.Device)
	case hipc.OpDeviceSync:
		err = b.syncDevice(d)
	case hipc.OpMemInfo:
		c.Bytes = d.MemoryBytes - d.used
		c.Total = d.MemoryBytes
	case hipc.OpCanAccessPeer, hipc.OpEnablePeer, hipc.OpDisablePeer, hipc.OpPeerLink:
		_, err = b.device(c.Device)
		c.Done = c.Device != c.SrcDevice
	case hipc.OpCommID, hipc.OpCommCreate, hipc.OpCollective, hipc.OpCommCheck, hipc.OpCommAbort:
		err = &hipc.NoLibraryError{Reason: "the emulator has no collective library"}
	case hipc.OpPriorityRange:
		c.LowPriority = 1
		c.Priority = -1

	case hipc.OpStreamCreate:
		c.Stream = register[hipc.Stream](b, &stream{device: d, blocking: c.Flags&hipc.StreamNonBlocking == 0})
	case hipc.OpStreamDestroy:
		_, err = unregister[stream](b, c.Stream)
	case hipc.OpStreamSync:
		err = b.wait(s.device, s.pending()...)
	case hipc.OpStreamQuery:
		c.Done = len(s.pending()) == 0
		err = s.device.failure
	case hipc.OpStreamWait:
		err = b.waitEvent(s, c.Event)

	case hipc.OpEventCreate:
		c.Event, err = b.createEvent(d, c.Flags)
	case hipc.OpEventDestroy:
		err = b.destroyEvent(c.Event)
	case hipc.OpEventRecord:
		err = b.recordEvent(s, c.Event)
	case hipc.OpEventSync, hipc.OpEventQuery:
		err = b.awaitEvent(c)
	case hipc.OpEventElapsed:
		err = b.elapsed(c)

	case hipc.OpMalloc:
		c.Dst, err = b.allocate(&region{kind: deviceMemory, device: d, size: c.Bytes})
	case hipc.OpFree:
		err = b.free(c.Dst, deviceMemory)
	case hipc.OpMallocAsync:
		err = b.mallocAsync(s, c)
	case hipc.OpFreeAsync:
		err = b.freeAsync(s, c.Dst)
	case hipc.OpPoolCreate:
		c.Pool, err = b.createPool(c.Device)
	case hipc.OpPoolDestroy:
		err = b.destroyPool(c.Pool)
	case hipc.OpPoolThreshold:
		err = b.setPoolThreshold(d, c.Pool, c.Bytes)
	case hipc.OpHostAlloc:
		c.Dst, err = b.allocate(&region{kind: pinnedMemory, size: c.Bytes})
	case hipc.OpHostFree:
		err = b.free(c.Dst, pinnedMemory)
	case hipc.OpHostRegister:
		err = b.regions.add(&region{kind: registeredMemory, start: c.Dst, size: c.Bytes})
	case hipc.OpHostUnregister:
		err = b.free(c.Dst, registeredMemory)
	case hipc.OpCopy, hipc.OpCopyAsync:
		err = b.copy(s, c)
	case hipc.OpMemset, hipc.OpMemsetAsync:
		err = b.memset(s, c)

	case hipc.OpModuleLoad:
		c.Module, err = b.loadModule(d, c.Image)
	case hipc.OpModuleUnload:
		err = b.unloadModule(c.Module)
	case hipc.OpModuleKernel:
		err = b.findKernel(c.Module, c.Kernel)
	case hipc.OpRegisteredKernel:
		err = refuse(hipc.CodeNotSupported, "the emulator has no runtime API")
	case hipc.OpLaunch:
		err = b.launch(s, c)
	case hipc.OpHostFunc, hipc.OpStreamCallback:
		b.submit(s, hostWork(c.Dst))
	case hipc.OpWriteValue, hipc.OpWaitValue:
		err = b.streamValue(s, c)
	case hipc.OpCopy2D, hipc.OpCopyBatch:
		err = b.copy(s, c)

	case hipc.OpCaptureBegin:
		err = b.beginCapture(t, s, c.Flags)
	case hipc.OpCaptureEnd:
		c.Graph, err = b.endCapture(t, s)
	case hipc.OpCaptureMode:
		t.captureMode, c.Flags = c.Flags, t.captureMode
	case hipc.OpGraphInstantiate:
		c.Exec, err = b.instantiate(c.Graph)
	case hipc.OpGraphDestroy:
		err = b.destroyGraph(c.Graph)
	case hipc.OpGraphLaunch:
		err = b.launchGraph(s, c.Exec)
	case hipc.OpGraphExecDestroy:
		err = b.destroyExec(c.Exec)

	case hipc.OpGraphCreate:
		c.Graph = register[hipc.Graph](b, &graph{})
	case hipc.OpAddKernelNode, hipc.OpAddCopyNode, hipc.OpAddMemsetNode, hipc.OpAddHostNode, hipc.OpAddEmptyNode,
		hipc.OpAddChildNode, hipc.OpAddMallocNode, hipc.OpAddFreeNode:
		err = b.addNode(d, c)
	case hipc.OpAddEdge:
		err = b.addEdge(c)
	case hipc.OpNodeSetEnabled:
		err = b.setNodeEnabled(c)
	case hipc.OpGraphExecUpdate:
		err = b.updateExec(c)

	case hipc.OpGranularity:
		c.Bytes = granularity
	case hipc.OpAddressReserve:
		c.Dst, err = b.reserve(c.Bytes)
	case hipc.OpAddressFree:
		err = b.freeAddresses(c.Dst, c.Bytes)
	case hipc.OpMemCreate:
		c.Physical, err = b.createPhysical(c)
	case hipc.OpMemRelease:
		err = b.releasePhysical(c.Physical)
	case hipc.OpMemMap:
		err = b.mapPhysical(c)
	case hipc.OpMemUnmap:
		err = b.unmapPhysical(c.Dst, c.Bytes)
	case hipc.OpMemSetAccess:
		err = b.setAccess(c.Dst, c.Bytes)
	case hipc.OpMemExport:
		c.Value, err = b.exportPhysical(c.Physical)
	case hipc.OpMemImport:
		c.Physical, err = b.importPhysical(c.Value)

	case hipc.OpIPCMemGet:
		err = b.shareMemory(c)
	case hipc.OpIPCMemOpen:
		err = b.openMemory(c)
	case hipc.OpIPCMemClose:
		err = b.free(c.Dst, openedMemory)
	case hipc.OpIPCEventGet:
		err = b.shareEvent(c)
	case hipc.OpIPCEventOpen:
		err = b.openEvent(d, c)

	case hipc.OpGemmCreate, hipc.OpGemm, hipc.OpGemmDestroy:
		err = &hipc.NoLibraryError{Reason: "the emulator has no matrix library"}

	case hipc.OpNone, hipc.NumOps:
		fallthrough
	default:
		err = unknownOp(c.Op)
	}
	return err
}

func (b *Backend) setDevice(t *thread, index int) error {
	d, err := b.device(index)
	if err == nil {
		t.device = d
	}
	return err
}
