package gpu

import (
	"errors"
	"math"
	"time"
	"unsafe"

	"hipstress/hipc"
)

// Do makes the runtime call that c stands for.
func (b *backend) Do(c *hipc.Call) (err error) {
	stream := uint64(c.Stream)
	event := uint64(c.Event)
	switch c.Op {
	case hipc.OpLaunch:
		if c.Kernel.Registered {
			return b.launchRegistered(c)
		}
		f := fnLaunch
		if c.Cluster != 0 {
			f = fnLaunchCluster
		}
		return b.attempt(f, func(t target) int64 { return t.launch(c) })
	case hipc.OpHostFunc:
		return b.run(fnHostFunc, stream, hostTaskFunction(), c.Dst)

	case hipc.OpSetDevice:
		return b.setDevice(c.Device)
	case hipc.OpDeviceSync:
		return b.run(fnDeviceSync)
	case hipc.OpMemInfo:
		out, err := b.call(fnMemInfo, nil)
		c.Bytes = out[0]
		c.Total = out[1]
		return err
	case hipc.OpCanAccessPeer:
		c.Done, err = b.canAccessPeer(c.Device, c.SrcDevice)
	case hipc.OpEnablePeer:
		return b.enablePeer(c.Device)
	case hipc.OpCommID, hipc.OpCommCreate, hipc.OpCollective, hipc.OpCommCheck, hipc.OpCommAbort:
		return b.doCollective(c)
	case hipc.OpDisablePeer:
		return b.disablePeer(c.Device)
	case hipc.OpPeerLink:
		return b.describePeerLink(c)
	case hipc.OpPriorityRange:
		out, err := b.call(fnPriorityRange, nil)
		c.LowPriority = int(int32(out[0]))
		c.Priority = int(int32(out[1]))
		return err

	case hipc.OpStreamCreate:
		c.Stream, err = b.createStream(c.Flags, c.Priority)
	case hipc.OpStreamDestroy:
		return b.run(fnStreamDestroy, stream)
	case hipc.OpStreamSync:
		return b.run(fnStreamSync, stream)
	case hipc.OpStreamQuery:
		c.Done, err = b.query(fnStreamQuery, stream)
	case hipc.OpStreamWait:
		return b.run(fnStreamWait, stream, event, 0)

	case hipc.OpEventCreate:
		c.Event, err = get[hipc.Event](b, fnEventCreate, uint64(c.Flags))
	case hipc.OpEventDestroy:
		return b.run(fnEventDestroy, event)
	case hipc.OpEventRecord:
		return b.run(fnEventRecord, event, stream)
	case hipc.OpEventSync:
		return b.run(fnEventSync, event)
	case hipc.OpEventQuery:
		c.Done, err = b.query(fnEventQuery, event)
	case hipc.OpEventElapsed:
		milliseconds, err := get[uint64](b, fnEventElapsed, event, uint64(c.EndEvent))
		c.Elapsed = time.Duration(float64(math.Float32frombits(uint32(milliseconds))) * float64(time.Millisecond))
		return err

	case hipc.OpMalloc:
		c.Dst, err = b.allocate(fnMalloc, c.Bytes)
	case hipc.OpFree:
		return b.run(fnFree, c.Dst)
	case hipc.OpMallocAsync:
		c.Dst, err = b.mallocAsync(c.Bytes, c.Pool, stream)
	case hipc.OpFreeAsync:
		return b.run(fnFreeAsync, c.Dst, stream)
	case hipc.OpPoolCreate:
		c.Pool, err = b.createPool(c.Device)
	case hipc.OpPoolDestroy:
		return b.run(fnPoolDestroy, uint64(c.Pool))
	case hipc.OpPoolThreshold:
		return b.setThreshold(c.Pool, c.Bytes)
	case hipc.OpHostAlloc:
		c.Dst, err = b.allocate(fnHostAlloc, c.Bytes, hostPortable|hostMapped)
	case hipc.OpHostFree:
		return b.run(fnHostFree, c.Dst)
	case hipc.OpHostRegister:
		return b.run(fnHostRegister, c.Dst, c.Bytes, hostPortable)
	case hipc.OpHostUnregister:
		return b.run(fnHostUnregister, c.Dst)
	case hipc.OpCopy:
		return b.copy(fnCopyHostToHost, c)
	case hipc.OpCopyAsync:
		return b.copy(fnCopyHostToHostAsync, c)
	case hipc.OpMemset:
		return b.run(fnMemset, c.Dst, uint64(c.Byte), c.Bytes)
	case hipc.OpMemsetAsync:
		return b.run(fnMemsetAsync, c.Dst, uint64(c.Byte), c.Bytes, stream)

	case hipc.OpModuleLoad:
		out, err := b.call(fnModuleLoad, c.Image.Code)
		c.Module = hipc.Module(out[0])
		return err
	case hipc.OpModuleUnload:
		return b.run(fnModuleUnload, uint64(c.Module))
	case hipc.OpRegisteredKernel:
		return b.registeredKernel(c.Image, c.Kernel)
	case hipc.OpModuleKernel:
		out, err := b.call(fnModuleKernel, cString(c.Kernel.Name), uint64(c.Module))
		c.Kernel.Handle = uintptr(out[0])
		return err

	case hipc.OpCaptureBegin:
		return b.run(fnCaptureBegin, stream, uint64(c.Flags))
	case hipc.OpCaptureEnd:
		c.Graph, err = get[hipc.Graph](b, fnCaptureEnd, stream)
	case hipc.OpCaptureMode:
		_, err = b.call(fnCaptureMode, bytesOf(&c.Flags))
	case hipc.OpGraphInstantiate:
		c.Exec, err = get[hipc.GraphExec](b, fnGraphInstantiate, uint64(c.Graph), 0)
	case hipc.OpGraphDestroy:
		return b.run(fnGraphDestroy, uint64(c.Graph))
	case hipc.OpGraphLaunch:
		return b.run(fnGraphLaunch, uint64(c.Exec), stream)
	case hipc.OpGraphExecDestroy:
		return b.run(fnGraphExecDestroy, uint64(c.Exec))

	case hipc.OpStreamCallback:
		return b.run(fnStreamCallback, stream, callbackFunction(), c.Dst, 0)
	case hipc.OpWriteValue:
		return b.run(fnWriteValue, stream, c.Dst, uint64(c.Value), 0)
	case hipc.OpWaitValue:
		return b.run(fnWaitValue, stream, c.Dst, uint64(c.Value), waitAtLeast, math.MaxUint32)
	case hipc.OpCopy2D:
		return b.copy2D(c)
	case hipc.OpCopyBatch:
		return b.copyBatch(c)

	case hipc.OpGraphCreate:
		c.Graph, err = get[hipc.Graph](b, fnGraphCreate, 0)
	case hipc.OpAddKernelNode:
		return b.addKernelNode(c)
	case hipc.OpAddCopyNode:
		return b.addCopyNode(c)
	case hipc.OpAddMemsetNode:
		return b.addMemsetNode(c)
	case hipc.OpAddHostNode:
		return b.addHostNode(c)
	case hipc.OpAddEmptyNode:
		return b.addNode(fnAddEmptyNode, c)
	case hipc.OpAddChildNode:
		return b.addNode(fnAddChildNode, c, uint64(c.Child))
	case hipc.OpAddMallocNode:
		return b.addMallocNode(c)
	case hipc.OpAddFreeNode:
		return b.addNode(fnAddFreeNode, c, c.Dst)
	case hipc.OpAddEdge:
		return b.addEdge(c)
	case hipc.OpNodeSetEnabled:
		return b.run(fnNodeSetEnabled, uint64(c.Exec), uint64(c.Node), uint64(c.Value))
	case hipc.OpGraphExecUpdate:
		return b.run(fnGraphExecUpdate, uint64(c.Exec), uint64(c.Graph))

	case hipc.OpGranularity:
		c.Bytes, err = b.granularity(c.Device)
	case hipc.OpAddressReserve:
		c.Dst, err = get[hipc.Ptr](b, fnAddressReserve, c.Bytes, 0, 0, 0)
	case hipc.OpAddressFree:
		return b.run(fnAddressFree, c.Dst, c.Bytes)
	case hipc.OpMemCreate:
		return b.createPhysical(c)
	case hipc.OpMemRelease:
		return b.run(fnMemRelease, uint64(c.Physical))
	case hipc.OpMemMap:
		return b.run(fnMemMap, c.Dst, c.Bytes, 0, uint64(c.Physical), 0)
	case hipc.OpMemUnmap:
		return b.run(fnMemUnmap, c.Dst, c.Bytes)
	case hipc.OpMemSetAccess:
		return b.setAccess(c)
	case hipc.OpMemExport:
		_, err = b.call(fnMemExport, bytesOf(&c.Value), uint64(c.Physical), handleFileDescriptor, 0)
	case hipc.OpMemImport:
		c.Physical, err = b.importPhysical(c.Value)

	case hipc.OpIPCMemGet:
		_, err = b.call(fnIPCMemGet, bytesOf(c.IPCHandle()), c.Dst)
	case hipc.OpIPCMemOpen:
		c.Dst, err = openIPC[hipc.Ptr](b, fnIPCMemOpen, c)
	case hipc.OpIPCMemClose:
		return b.run(fnIPCMemClose, c.Dst)
	case hipc.OpIPCEventGet:
		_, err = b.call(fnIPCEventGet, bytesOf(c.IPCHandle()), event)
	case hipc.OpIPCEventOpen:
		c.Event, err = openIPC[hipc.Event](b, fnIPCEventOpen, c)

	case hipc.OpGemmCreate:
		return b.createGemm(c.Gemm, c.Stream)
	case hipc.OpGemm:
		return c.Gemm.Plan.(*gemmPlan).run(c.Stream)
	case hipc.OpGemmDestroy:
		return c.Gemm.Plan.(*gemmPlan).release()

	case hipc.OpNone, hipc.NumOps:
		fallthrough
	default:
		return &hipc.UnknownOpError{Op: c.Op, Where: "the " + b.name + " back end"}
	}
	return err
}

func (b *backend) query(f function, handle uint64) (done bool, err error) {
	if err = b.run(f, handle); errors.Is(err, errNotReady) {
		return false, nil
	}
	return err == nil, err
}

func (b *backend) canAccessPeer(device, peer int) (bool, error) {
	from, to, err := bothHandles(b.deviceHandle, device, peer)
	if err != nil {
		return false, err
	}
	can, err := get[int32](b, fnCanAccessPeer, from, to)
	return can != 0, err
}

// bothHandles looks up the handles of two devices.
func bothHandles(handle func(int) (uint64, error), first, second int) (a, b uint64, err error) {
	if a, err = handle(first); err == nil {
		b, err = handle(second)
	}
	return a, b, err
}

func (b *backend) enablePeer(peer int) error {
	context, err := b.contextHandle(peer)
	if err == nil {
		err = b.run(fnEnablePeer, context, 0)
	}
	if hipc.CodeOf(err) == codePeerEnabled {
		return nil
	}
	return err
}

func (b *backend) createStream(flags uint32, priority int) (hipc.Stream, error) {
	if priority == 0 {
		return get[hipc.Stream](b, fnStreamCreate, uint64(flags))
	}
	return get[hipc.Stream](b, fnStreamCreatePriority, uint64(flags), uint64(priority))
}

func (b *backend) mallocAsync(bytes uint64, pool hipc.Pool, stream uint64) (hipc.Ptr, error) {
	if pool == 0 {
		return b.allocate(fnMallocAsync, bytes, stream)
	}
	return b.allocate(fnMallocFromPool, bytes, uint64(pool), stream)
}

func (b *backend) createPool(device int) (hipc.Pool, error) {
	properties := poolProperties{AllocationType: allocationPinned, LocationType: locationDevice, Device: int32(device)}
	out, err := b.call(fnPoolCreate, bytesOf(&properties))
	return hipc.Pool(out[0]), err
}

func (b *backend) setThreshold(pool hipc.Pool, bytes uint64) error {
	if pool == 0 {
		device, err := get[uint64](b, fnGetDevice)
		if err != nil {
			return err
		}
		if pool, err = get[hipc.Pool](b, fnDefaultPool, device); err != nil {
			return err
		}
	}
	_, err := b.call(fnPoolSetAttribute, bytesOf(&bytes), uint64(pool), poolReleaseThreshold)
	return err
}

// copy calls the function for c's direction. The copy functions follow first in the order of [hipc.CopyKind].
func (b *backend) copy(first function, c *hipc.Call) error {
	f := first + function(c.Kind)
	if c.Kind != hipc.PeerToPeer {
		return b.run(f, c.Dst, c.Src, c.Bytes, uint64(c.Kind), uint64(c.Stream))
	}
	to, from, err := bothHandles(b.contextHandle, c.Device, c.SrcDevice)
	if err != nil {
		return err
	}
	return b.run(f, c.Dst, to, c.Src, from, c.Bytes, uint64(c.Stream))
}

func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }
