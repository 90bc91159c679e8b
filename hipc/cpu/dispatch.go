package cpu

import (
	"slices"

	"hipstress/hipc"
)

func (b *Backend) dispatch(t *thread, c *hipc.Call) (err error) {
	if err := b.allowedDuringCaptures(t, c.Op); err != nil {
		return err
	}
	if c.Op.OnStream() {
		s, err := b.stream(t, c.Stream)
		if err != nil {
			return err
		}
		return b.dispatchOnStream(t, s, c)
	}
	switch d := t.device; c.Op {
	case hipc.OpSetDevice:
		if d, err = b.device(c.Device); err == nil {
			t.device = d
		}
	case hipc.OpDeviceSync:
		err = b.syncDevice(d)
	case hipc.OpMemInfo:
		c.Bytes = d.MemoryBytes - d.used
		c.Total = d.MemoryBytes
	case hipc.OpCanAccessPeer, hipc.OpEnablePeer:
		_, err = b.device(c.Device)
		c.Done = c.Device != c.SrcDevice
	case hipc.OpPriorityRange:
		c.LowPriority = 1
		c.Priority = -1
	case hipc.OpStreamCreate:
		c.Stream = register[hipc.Stream](b, &stream{device: d, blocking: c.Flags&hipc.StreamNonBlocking == 0})
	case hipc.OpEventCreate:
		c.Event = register[hipc.Event](b, &event{device: d, timed: c.Flags&hipc.EventDisableTiming == 0})
	case hipc.OpEventDestroy:
		_, err = unregister[event](b, c.Event)
	case hipc.OpEventSync, hipc.OpEventQuery:
		err = b.awaitEvent(c)
	case hipc.OpEventElapsed:
		err = b.elapsed(c)
	case hipc.OpMalloc:
		c.Dst, err = b.allocate(&region{kind: deviceMemory, device: d, size: c.Bytes})
	case hipc.OpHostAlloc:
		c.Dst, err = b.allocate(&region{kind: pinnedMemory, size: c.Bytes})
	case hipc.OpHostRegister:
		err = b.regions.add(&region{kind: registeredMemory, start: c.Dst, size: c.Bytes})
	case hipc.OpFree:
		err = b.free(c.Dst, deviceMemory)
	case hipc.OpHostFree:
		err = b.free(c.Dst, pinnedMemory)
	case hipc.OpHostUnregister:
		err = b.free(c.Dst, registeredMemory)
	case hipc.OpPoolCreate, hipc.OpPoolDestroy, hipc.OpPoolThreshold:
		err = b.managePool(d, c)
	case hipc.OpCopy, hipc.OpMemset:
		err = b.dispatchOnStream(t, d.null, c)
	case hipc.OpModuleLoad, hipc.OpModuleUnload, hipc.OpModuleKernel:
		err = b.manageModule(d, c)
	case hipc.OpCaptureMode:
		t.captureMode, c.Flags = c.Flags, t.captureMode
	case hipc.OpGraphInstantiate:
		var g *graph
		if g, err = lookup[graph](b, c.Graph); err == nil {
			c.Exec = register[hipc.GraphExec](b, &graphExec{nodes: slices.Clone(g.nodes)})
		}
	case hipc.OpGraphDestroy:
		_, err = unregister[graph](b, c.Graph)
	case hipc.OpGraphExecDestroy:
		_, err = unregister[graphExec](b, c.Exec)
	default:
		err = refuse(hipc.CodeNotSupported, "the emulator has no such call")
	}
	return err
}

func (b *Backend) dispatchOnStream(t *thread, s *stream, c *hipc.Call) (err error) {
	if err := b.allowedOnStream(s, c.Op); err != nil {
		return err
	}
	switch c.Op {
	case hipc.OpStreamDestroy:
		_, err = unregister[stream](b, c.Stream)
	case hipc.OpStreamSync:
		err = b.wait(s.device, s.pending()...)
	case hipc.OpStreamQuery:
		c.Done = len(s.pending()) == 0
		err = s.device.failure
	case hipc.OpStreamWait:
		err = b.waitEvent(s, c.Event)
	case hipc.OpEventRecord:
		err = b.recordEvent(s, c.Event)
	case hipc.OpMallocAsync:
		err = b.mallocAsync(s, c)
	case hipc.OpFreeAsync:
		err = b.freeAsync(s, c.Dst)
	case hipc.OpCopy, hipc.OpCopyAsync:
		err = b.copy(s, c)
	case hipc.OpMemset, hipc.OpMemsetAsync:
		err = b.memset(s, c)
	case hipc.OpLaunch:
		err = b.launch(s, c)
	case hipc.OpHostFunc:
		task := &hipc.View[hipc.HostTask](c.Dst, 1)[0]
		b.submit(s, func() error { return runHostTask(task) })
	case hipc.OpCaptureBegin:
		err = b.beginCapture(t, s, c.Flags)
	case hipc.OpCaptureEnd:
		c.Graph, err = b.endCapture(t, s)
	case hipc.OpGraphLaunch:
		err = b.launchGraph(s, c.Exec)
	default:
		err = refuse(hipc.CodeNotSupported, "the emulator has no such call")
	}
	if err == nil && b.serialised[c.Op] && s.capture == nil {
		err = b.wait(s.device, s.pending()...)
	}
	return err
}
