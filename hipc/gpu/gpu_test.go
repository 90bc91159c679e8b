package gpu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"hipstress/hipc"
)

// handle is what the stand-in writes to a first parameter that is an output.
const handle = 1 << 40

var (
	kernel    = &hipc.Kernel{Name: "k", Handle: 9}
	geometry  = hipc.Geometry{Grid: hipc.Dim{X: 8, Y: 3}, Block: hipc.Dim{X: 64, Y: 2}}
	clustered = hipc.Geometry{Grid: geometry.Grid, Block: geometry.Block, Cluster: 4}
	arguments = []uint64{21, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 22}
)

func TestArgumentsReachEachRuntimeInItsOwnOrder(t *testing.T) {
	type thread = *hipc.Thread
	cases := []struct {
		do        func(thread)
		hip, cuda string
	}{
		{
			func(th thread) { th.SetDevice(1) },
			"hipSetDevice 1;",
			"cuInit 0;cuDeviceGet 1;cuDevicePrimaryCtxRetain 11;cuCtxSetCurrent 111;",
		},
		{
			func(th thread) { th.CanAccessPeer(0, 1) },
			"hipDeviceCanAccessPeer 0 1;",
			"cuInit 0;cuDeviceGet 0;cuInit 0;cuDeviceGet 1;cuDeviceCanAccessPeer 10 11;",
		},
		{
			func(th thread) { th.EnablePeer(0) },
			"hipDeviceEnablePeerAccess 0 0;",
			"cuInit 0;cuDeviceGet 0;cuDevicePrimaryCtxRetain 10;cuCtxEnablePeerAccess 110 0;",
		},
		{func(th thread) { th.StreamCreate(1, 0) }, "hipStreamCreateWithFlags 1;", "cuStreamCreate 1;"},
		{
			func(th thread) { th.StreamCreate(1, -2) },
			"hipStreamCreateWithPriority 1 -2;",
			"cuStreamCreateWithPriority 1 -2;",
		},
		{func(th thread) { th.StreamWait(5, 6) }, "hipStreamWaitEvent 5 6 0;", "cuStreamWaitEvent 5 6 0;"},
		{func(th thread) { th.EventRecord(6, 5) }, "hipEventRecord 6 5;", "cuEventRecord 6 5;"},
		{func(th thread) { th.Malloc(5 << 32) }, "hipMalloc 21474836480;", "cuMemAlloc_v2 21474836480;"},
		{func(th thread) { th.MallocAsync(64, 5) }, "hipMallocAsync 64 5;", "cuMemAllocAsync 64 5;"},
		{
			func(th thread) { th.MallocFromPool(7, 64, 5) },
			"hipMallocFromPoolAsync 64 7 5;",
			"cuMemAllocFromPoolAsync 64 7 5;",
		},
		{
			func(th thread) { th.PoolThreshold(0, 64) },
			"hipGetDevice;hipDeviceGetDefaultMemPool 1;hipMemPoolSetAttribute 1099511627776 4;",
			"cuCtxGetDevice;cuDeviceGetDefaultMemPool 1;cuMemPoolSetAttribute 1099511627776 4;",
		},
		{func(th thread) { th.HostAlloc(64) }, "hipHostMalloc 64 3;", "cuMemHostAlloc 64 3;"},
		{func(th thread) { th.Copy(7, 8, 64, hipc.HostToHost) }, "hipMemcpy 7 8 64 0;", "cuMemcpy 7 8 64;"},
		{func(th thread) { th.Copy(7, 8, 64, hipc.HostToDevice) }, "hipMemcpy 7 8 64 1;", "cuMemcpyHtoD_v2 7 8 64;"},
		{
			func(th thread) { th.CopyAsync(7, 8, 64, hipc.DeviceToHost, 5) },
			"hipMemcpyAsync 7 8 64 2 5;",
			"cuMemcpyDtoHAsync_v2 7 8 64 5;",
		},
		{
			func(th thread) { th.CopyAsync(7, 8, 64, hipc.DeviceToDevice, 5) },
			"hipMemcpyAsync 7 8 64 3 5;",
			"cuMemcpyDtoDAsync_v2 7 8 64 5;",
		},
		{func(th thread) { th.CopyPeer(7, 1, 8, 0, 64) }, "hipMemcpyPeer 7 1 8 0 64;", "cuMemcpyPeer 7 111 8 110 64;"},
		{
			func(th thread) { th.CopyPeerAsync(7, 0, 8, 1, 64, 5) },
			"hipMemcpyPeerAsync 7 0 8 1 64 5;",
			"cuMemcpyPeerAsync 7 110 8 111 64 5;",
		},
		{
			func(th thread) { th.MemsetAsync(7, 255, 64, 5) },
			"hipMemsetAsync 7 255 64 5;",
			"cuMemsetD8Async 7 255 64 5;",
		},
		{func(th thread) { th.GraphLaunch(6, 5) }, "hipGraphLaunch 6 5;", "cuGraphLaunch 6 5;"},
		{
			func(th thread) { th.Launch(kernel, geometry, 5, arguments...) },
			"hipModuleLaunchKernel 9 8 3 1 64 2 1 0 5 first=21 last=22;",
			"cuLaunchKernel 9 8 3 1 64 2 1 0 5 first=21 last=22;",
		},
		{
			func(th thread) { th.Launch(kernel, clustered, 5, arguments...) },
			"hipDrvLaunchKernelEx 8 3 1 64 2 1 0 5 attributes=1 id=4 4 1 1 kernel=9 first=21 last=22;",
			"cuLaunchKernelEx 8 3 1 64 2 1 0 5 attributes=1 id=4 4 1 1 kernel=9 first=21 last=22;",
		},
	}
	forEachVendor(t, func(t *testing.T, s standIn) {
		for _, c := range cases {
			c.do(s.Thread)
			want := map[*vendor]string{hip: c.hip, cuda: c.cuda}[s.vendor]
			if got := s.calls(); got != want || s.Err() != nil {
				t.Errorf("got %q and error %v, want %q", got, s.TakeErr(), want)
			}
		}
	})
}

func forEachVendor(t *testing.T, test func(*testing.T, standIn)) {
	t.Helper()
	for _, v := range []*vendor{hip, cuda} {
		t.Run(v.name, func(t *testing.T) { test(t, newStandIn(t, v)) })
	}
}

func TestEveryOperation(t *testing.T) {
	forEachVendor(t, func(t *testing.T, s standIn) {
		task := hostTask(t)
		for _, op := range hipc.Ops() {
			if op == hipc.OpRegisteredKernel {
				continue // It goes to the runtime API, and has tests of its own.
			}
			if strings.HasPrefix(op.String(), "hipblasLt") || op.IsCollective() {
				continue // These go to optional libraries, and have tests of their own.
			}
			c := hipc.Call{Op: op, Dst: task, Kernel: &hipc.Kernel{}, Image: &hipc.Image{Code: []byte{0}}}
			err := s.Do(&c)
			if calls := s.calls(); err != nil || calls == "" ||
				s.vendor == hip && !strings.Contains(calls, op.String()) {
				t.Errorf("%v made the calls %q, with error %v", op, calls, err)
			}
		}
		err := s.Do(&hipc.Call{Op: hipc.NumOps})
		if _, ok := errors.AsType[*hipc.UnknownOpError](err); !ok {
			t.Errorf("an unknown operation gave %v", err)
		}
	})
}

func hostTask(t *testing.T) hipc.Ptr {
	t.Helper()
	p, err := hipc.MapHost(4096)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestResults(t *testing.T) {
	forEachVendor(t, func(t *testing.T, s standIn) {
		free, total := s.MemInfo()
		lowest, highest := s.PriorityRange()
		got := fmt.Sprint(free, total, lowest, highest, s.EventElapsed(1, 2), s.CaptureEnd(5), s.StreamQuery(5))
		if want := fmt.Sprint(handle, handle+1, 1, -3, 1500*time.Microsecond, handle+1, true); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		s.failNext(hipc.CodeNotReady)
		if s.EventQuery(6) || s.Err() != nil {
			t.Errorf("an event that is not ready is done, or gave %v", s.Err())
		}
		s.EnablePeer(0)
		s.failNext(codePeerEnabled)
		s.EnablePeer(0)
		if s.Err() != nil {
			t.Errorf("enabling a peer twice: %v", s.Err())
		}
		s.failNext(hipc.CodeOutOfMemory)
		s.Malloc(1)
		call := map[*vendor]string{hip: "hipMalloc", cuda: "cuMemAlloc"}[s.vendor]
		want := call + " failed with error 2: NAME (description)"
		if got := fmt.Sprint(s.TakeErr()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestHostFunction(t *testing.T) {
	s := newStandIn(t, hip)
	p := hostTask(t)
	task := &hipc.View[hipc.HostTask](p, 1)[0]
	words := hipc.View[uint64](p+1024, 3)
	words[0] = 77
	words[2] = 41
	*task = hipc.HostTask{Delay: 2 * time.Millisecond, Src: p + 1024, Dst: p + 1032, Bytes: 8, Counter: p + 1040}
	start := time.Now()
	s.HostFunc(p, 5)
	if took := time.Since(start); words[1] != 77 || words[2] != 42 || task.Stamp != 42 || took < task.Delay {
		t.Errorf("after %v the words are %v and the stamp is %d", took, words, task.Stamp)
	}
}

func TestCUDAStartsLazily(t *testing.T) {
	s := newStandIn(t, cuda)
	if calls := s.calls(); calls != "" {
		t.Errorf("opening made the calls %q", calls)
	}
	if _, err := s.System(); err != nil {
		t.Fatal(err)
	}
	if calls := s.calls(); strings.Contains(calls, "Ctx") {
		t.Errorf("System touched a context: %q", calls)
	}
	s.failNext(hipc.CodeNoDevice)
	s.DeviceSync()
	if hipc.CodeOf(s.TakeErr()) != hipc.CodeNoDevice {
		t.Error("the first call did not report that the driver failed to start")
	}
	s.DeviceSync()
	s.DeviceSync()
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- s.Do(&hipc.Call{Op: hipc.OpLaunch, Kernel: kernel})
	}()
	err := <-done
	want := "cuInit 0;cuInit 0;cuDeviceGet 0;cuDevicePrimaryCtxRetain 10;cuCtxSetCurrent 110;" +
		"cuCtxSynchronize;cuCtxSynchronize;" +
		"cuCtxSetCurrent 110;cuLaunchKernel 9 "
	if got := s.calls(); !strings.HasPrefix(got, want) || err != nil {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
}

func TestExitRunsHandlersOnTheThreadThatLoaded(t *testing.T) {
	const variable, code = "HIPSTRESS_TEST_EXIT", 42
	if file := os.Getenv(variable); file != "" {
		runtime.LockOSThread()
		b, err := hip.bind(file)
		if err != nil {
			t.Fatal(err)
		}
		target{address: b.library.symbol("standin_arm")}.call("", 0, nil, nil)
		go Exit(code)
		select {}
	}
	file := filepath.Join(t.TempDir(), "standin.so")
	buildStandIn(t, hip, file)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+file)
	if out, err := child.CombinedOutput(); child.ProcessState.ExitCode() != code ||
		!strings.Contains(string(out), "exit handler ran") {
		t.Errorf("%v, want exit code %d from a handler that ran:\n%s", err, code, out)
	}
}

func TestHotCallsDoNotAllocate(t *testing.T) {
	forEachVendor(t, func(t *testing.T, s standIn) {
		s.SetDevice(0)
		log := hipc.View[byte](s.variable("log"), 1)
		status := hipc.View[int32](s.variable("status"), 1)
		allocations := testing.AllocsPerRun(20, func() {
			s.Launch(kernel, geometry, 5, 1, 2, 3)
			s.Launch(kernel, clustered, 5, 1, 2, 3)
			s.CopyAsync(7, 8, 64, hipc.HostToDevice, 5)
			s.FreeAsync(s.MallocAsync(64, 5), 5)
			status[0] = int32(hipc.CodeNotReady)
			s.EventQuery(6)
			log[0] = 0
		})
		if allocations != 0 || s.Err() != nil {
			t.Errorf("%v allocations, error %v", allocations, s.Err())
		}
	})
}

// properties is a hipDeviceProp_t of a chip on which the runtime reports clusters.
func properties(layout propertyLayout, arch string, asicRevision uint32) []byte {
	p := make([]byte, layout.size)
	binary.NativeEndian.PutUint64(p[layout.memory:], 192<<30)
	for offset, value := range map[int]uint32{
		layout.warpSize: 64, layout.units: 304, layout.l2: 4 << 20, layout.integrated: 1,
		layout.asic: asicRevision, layout.clusters: 1,
	} {
		binary.NativeEndian.PutUint32(p[offset:], value)
	}
	copy(p, "Instinct\x00")
	copy(p[layout.arch:], arch+":sramecc+:xnack-")
	return p
}

func TestHIPDevices(t *testing.T) {
	for _, c := range []struct {
		name, arch          string
		asicRevision        uint32
		layout              propertyLayout
		leftOut             function
		noClusters, noPools string
	}{
		{"clusters", "gfx1250", 1, hip6Properties, fnProperties5, "", ""},
		{
			"first silicon", "gfx1250", 0, hip6Properties, fnProperties5,
			"this gfx1250 has asicRevision 0, which lacks cluster loads", "",
		},
		{
			"no cluster launch", "gfx1250", 1, hip6Properties, fnLaunchCluster,
			"this HIP runtime has no hipDrvLaunchKernelEx", "",
		},
		{"no pools", "gfx1250", 1, hip6Properties, fnFreeAsync, "", "this HIP runtime has no hipFreeAsync"},
		{"HIP 5", "gfx942", 1, hip5Properties, fnProperties6, "gfx942 has no clusters", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			// The stand-in answers every buffer alike, so only the properties can be asked for.
			s := newStandIn(t, hip, c.leftOut)
			s.targets[fnDeviceUUID] = target{}
			s.targets[fnDevicePCI] = target{}
			s.answer(properties(c.layout, c.arch, c.asicRevision))
			system, err := s.System()
			want := hipc.Device{
				Name: "Instinct", Arch: c.arch, MemoryBytes: 192 << 30, Units: 304, WarpSize: 64, L2Bytes: 4 << 20,
				Integrated: true, NoClusters: c.noClusters, NoPools: c.noPools,
			}
			if err != nil || len(system.Devices) != 1 || system.Devices[0] != want {
				t.Errorf("got %+v and error %v, want %+v", system.Devices, err, want)
			}
		})
	}
}

func TestIdentifiers(t *testing.T) {
	s := newStandIn(t, cuda)
	s.answer([]byte("00000000:1B:00.0"))
	d, err := s.device(0)
	if err != nil {
		t.Fatal(err)
	}
	hipRuntime, _ := hipVersions(60342134, "")
	cudaRuntime, cudaDriver := cudaVersions(12080, "/usr/lib/libcuda.so.580.95.05")
	for _, c := range [][2]string{
		{d.PCI, "0000:1b:00.0"},
		{d.UUID, "GPU-30303030-3030-3030-3a31-423a30302e30"},
		{hipUUID([16]byte([]byte("6f1c2b0a99d4e871"))), "GPU-6f1c2b0a99d4e871"},
		{hipUUID([16]byte{'X', 'X'}), ""},
		{hipRuntime, "6.3.42134"},
		{cudaRuntime, "12.8"},
		{cudaDriver, "580.95.05"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestMissingOptionalFunctionsTurnOffOnlyThemselves(t *testing.T) {
	var leftOut []function
	for f := range numFunctions {
		if functions[f].traits&optional != 0 {
			leftOut = append(leftOut, f)
		}
	}
	for _, v := range []*vendor{hip, cuda} {
		s := newStandIn(t, v, leftOut...)
		for f, do := range map[function]func(){ //nolint:exhaustive // Only these may be left out.
			fnLaunchCluster: func() { s.Launch(kernel, clustered, 5) },
			fnHostFunc:      func() { s.HostFunc(0, 5) },
			fnMallocAsync:   func() { s.MallocAsync(64, 5) },
			fnCaptureBegin:  func() { s.CaptureBegin(5, 0) },
		} {
			do()
			if err := s.TakeErr(); hipc.CodeOf(err) != hipc.CodeNotSupported ||
				!strings.Contains(err.Error(), v.symbol(f).name) {
				t.Errorf("without %s: %v", v.symbol(f).name, err)
			}
		}
		s.Launch(kernel, geometry, 5)
		if s.Err() != nil {
			t.Errorf("a plain launch on %s: %v", v.name, s.Err())
		}
	}
}
