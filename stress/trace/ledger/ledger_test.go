package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hipstress/hipc"
)

// reuser is a runtime that gives every new object the same handle.
var reuser = hipc.DoerFunc(func(c *hipc.Call) error {
	//exhaustive:ignore // The other calls return no handle that the tests use.
	switch c.Op {
	case hipc.OpStreamCreate:
		c.Stream = 0x7f0012345678
	case hipc.OpEventCreate:
		c.Event = 0x7f0012345678
	case hipc.OpCaptureEnd:
		c.Graph = 0x7f0012345678
	case hipc.OpGraphInstantiate:
		c.Exec = 0x7f0012345678
	case hipc.OpEventElapsed:
		c.Elapsed = 1234
	case hipc.OpMalloc:
		return &hipc.Error{Code: hipc.CodeOutOfMemory}
	default:
	}
	return nil
})

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// record returns the ledger that f leaves.
func record(t interface{ Fatal(...any) }, path string, f func(*Writer)) []byte {
	must(t, os.WriteFile(path, Empty(), 0o600))
	w, err := Open(path, Process{Scenario: "test"})
	must(t, err)
	f(w)
	must(t, w.Close())
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func callsOf(p *Process) (calls []Call) {
	for c := range p.Calls() {
		calls = append(calls, *c)
	}
	return calls
}

func readOne(t interface{ Fatal(...any) }, data []byte) *Process {
	processes, err := Read(bytes.NewReader(data))
	must(t, err)
	if len(processes) != 1 {
		t.Fatal("processes:", len(processes))
	}
	return processes[0]
}

func story(w *Writer) {
	r := w.Recorder("teller")
	defer r.Close()
	t := hipc.NewThread(r.Wrap(reuser))
	r.Begin("outer")
	t.SetDevice(1)
	s := t.StreamCreate(0, 0)
	e := t.EventCreate(0)
	t.SetDevice(0)
	r.Begin("inner")
	t.Launch(&hipc.Kernel{Name: "k" + TimedSuffix}, hipc.Linear(3, 64), s, 0, 5000)
	t.EventRecord(e, s)
	r.End()
	t.StreamQuery(s)
	t.StreamDestroy(s)
	s = t.StreamCreate(0, 0)
	t.StreamWait(s, e)
	t.CopyPeerAsync(0, 1, 0, 0, 99, s)
	t.Memset(0, 1, 7)
	t.GraphLaunch(t.GraphInstantiate(t.CaptureEnd(s)), s)
	t.EventElapsed(e, e)
	t.Malloc(1 << 40)
	r.End()
}

func TestHandlesAreResolved(t *testing.T) {
	p := readOne(t, record(t, filepath.Join(t.TempDir(), "l"), story))
	var got []string
	for _, c := range callsOf(p) {
		got = append(got, fmt.Sprintf("%v d%d s%d e%d g%d after%d %s%v %d code%d",
			c.Op, c.Device, c.Stream, c.Event, c.Graph, c.After, c.Kernel, c.Duration, c.Bytes, c.Code))
	}
	want := []string{
		"hipSetDevice d1 s0 e0 g0 after0 0s 0 code0",
		"hipStreamCreateWithFlags d1 s1 e0 g0 after0 0s 0 code0",
		"hipEventCreateWithFlags d1 s0 e1 g0 after0 0s 0 code0",
		"hipSetDevice d0 s0 e0 g0 after0 0s 0 code0",
		"hipModuleLaunchKernel d1 s1 e0 g0 after0 k_timed5µs 0 code0",
		"hipEventRecord d1 s1 e1 g0 after0 0s 0 code0",
		"hipStreamDestroy d1 s1 e0 g0 after0 0s 0 code0",
		"hipStreamCreateWithFlags d0 s2 e0 g0 after0 0s 0 code0",
		"hipStreamWaitEvent d0 s2 e1 g0 after6 0s 0 code0",
		"hipMemcpyAsync d0 s2 e0 g0 after0 0s 99 code0",
		"hipMemset d0 s3 e0 g0 after0 0s 7 code0",
		"hipStreamEndCapture d0 s2 e0 g1 after0 0s 0 code0",
		"hipGraphInstantiate d0 s0 e0 g1 after0 0s 0 code0",
		"hipGraphLaunch d0 s2 e0 g1 after0 0s 0 code0",
		"hipEventElapsedTime d0 s0 e1 g0 after6 1.234µs 0 code0",
		"hipMalloc d0 s0 e0 g0 after0 0s 1099511627776 code2",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	r := p.Threads[0].Ranges
	if !p.Closed || p.Threads[0].Name != "teller" || len(r) != 2 || r[1].Name != "inner" || r[1].Start < r[0].Start ||
		r[1].End > r[0].End {
		t.Errorf("closed: %v; thread: %+v", p.Closed, r)
	}
}

func TestLaunchesSurviveAnyChunking(t *testing.T) {
	path := filepath.Join(t.TempDir(), "l")
	rapid.Check(t, func(t *rapid.T) {
		dim := rapid.Custom(func(t *rapid.T) hipc.Dim {
			return hipc.Dim{X: rapid.Uint32Min(1).Draw(t, "x"), Y: rapid.Uint32Min(1).Draw(t, "y")}
		})
		launches := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Call {
			name := strings.Repeat("k", rapid.IntRange(1, maxName).Draw(t, "name"))
			return Call{Kernel: name, Geometry: hipc.Geometry{Grid: dim.Draw(t, "grid"), Block: dim.Draw(t, "block")}}
		}), 1, 20).Draw(t, "launches")
		launches = slices.Repeat(launches, rapid.IntRange(1, 100).Draw(t, "repeats"))
		got := callsOf(readOne(t, record(t, path, func(w *Writer) {
			r := w.Recorder("")
			defer r.Close()
			thread := hipc.NewThread(r.Wrap(reuser))
			for _, l := range launches {
				thread.Launch(&hipc.Kernel{Name: l.Kernel}, l.Geometry, 8)
			}
		})))
		same := func(a, b Call) bool { return a.Kernel == b.Kernel && a.Geometry == b.Geometry && a.End >= a.Start }
		if !slices.EqualFunc(got, launches, same) {
			t.Fatalf("read %d launches of %d, or other ones", len(got), len(launches))
		}
	})
}

// TestFieldsStayWithTheirCalls mixes calls whose fields overlap with queries that are taken back.
func TestFieldsStayWithTheirCalls(t *testing.T) {
	calls := callsOf(readOne(t, record(t, filepath.Join(t.TempDir(), "l"), func(w *Writer) {
		r := w.Recorder("")
		defer r.Close()
		thread := hipc.NewThread(r.Wrap(reuser))
		k := &hipc.Kernel{Name: "k"}
		thread.CopyAsync(0, 0, 99, hipc.HostToDevice, 8)
		thread.StreamQuery(9)
		thread.Launch(k, hipc.Linear(3, 4), 9)
		thread.Launch(k, hipc.Linear(3, 5), 9)
		thread.StreamSync(8)
	})))
	var got []string
	for _, c := range calls {
		got = append(got, fmt.Sprint(c.Stream, c.Bytes, c.Grid.X, c.Block.X))
	}
	want := []string{"1 99 0 0", "2 0 3 4", "2 0 3 5", "1 0 0 0"}
	if !slices.Equal(got, want) || calls[2].Start != calls[1].End {
		t.Errorf("got %q, want %q: %+v", got, want, calls)
	}
}

// TestClockFollowsTheSystems holds however long the thread is kept waiting, as it takes both bounds itself.
func TestClockFollowsTheSystems(t *testing.T) {
	const slack = 5 * time.Microsecond
	c := clock{started: time.Now()}
	for i := range 200_000 {
		if i%50_000 == 0 {
			time.Sleep(2 * time.Millisecond)
		}
		before := time.Since(c.started)
		now := c.now()
		after := time.Since(c.started)
		if now < before-slack || now > after+slack {
			t.Fatalf("read %v between %v and %v", now, before, after)
		}
	}
}

func TestClockIsCarriedOnlyFromSoundReadings(t *testing.T) {
	const ms = time.Millisecond
	var c clock
	for _, step := range []struct {
		why         string
		r           reading
		took, reach uint64
	}{
		{"no rate yet", reading{ms, 5_000_000}, 100, 0},
		{"2 GHz", reading{2 * ms, 7_000_000}, 100, 100_000},
		{"an interrupted reading", reading{4 * ms, 7_100_000}, 3_900_000, 0},
		{"the rate is as before", reading{5 * ms, 13_000_000}, 100, 100_000},
		{"a counter that went back", reading{7 * ms, 1_000}, 100, 0},
		{"a long pause", reading{time.Minute, 9_000_000}, 100, 0},
	} {
		c.anchor(step.r, step.r.ticks+step.took)
		if c.reach != step.reach {
			t.Errorf("%s: reach %d, want %d", step.why, c.reach, step.reach)
		}
	}
}

const victimLaunches = 20_000

// TestKilledProcesses has three processes write at once. Each is killed inside a call.
func TestKilledProcesses(t *testing.T) {
	const variable = "LEDGER_TEST_VICTIM"
	if path := os.Getenv(variable); path != "" {
		beVictim(t, path)
	}
	path := filepath.Join(t.TempDir(), "l")
	must(t, os.WriteFile(path, Empty(), 0o600))
	var victims sync.WaitGroup
	for range 3 {
		victims.Go(func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledProcesses$")
			cmd.Env = append(os.Environ(), variable+"="+path)
			if err := cmd.Run(); err == nil || !strings.Contains(err.Error(), "killed") {
				t.Error("the victim ended with", err)
			}
		})
	}
	victims.Wait()
	data, err := os.ReadFile(path)
	must(t, err)
	processes, err := Read(bytes.NewReader(data))
	must(t, err)
	if len(processes) != 3 {
		t.Fatal("processes:", len(processes))
	}
	for _, p := range processes {
		calls := callsOf(p)
		last := calls[len(calls)-1]
		if p.Closed || len(p.Threads) != 3 || len(calls) != 2*victimLaunches+1 || last.Op != hipc.OpDeviceSync ||
			last.End != 0 {
			t.Errorf("closed: %v; %d threads; %d calls; the last: %+v", p.Closed, len(p.Threads), len(calls), last)
		}
	}
}

func beVictim(t *testing.T, path string) {
	w, err := Open(path, Process{})
	must(t, err)
	var threads sync.WaitGroup
	for range 2 {
		threads.Go(func() {
			runtime.LockOSThread()
			thread := hipc.NewThread(w.Recorder("").Wrap(reuser))
			k := &hipc.Kernel{Name: "k"}
			for range victimLaunches {
				thread.Launch(k, hipc.Linear(1, 1), 8)
			}
		})
	}
	threads.Wait()
	hipc.NewThread(w.Recorder("").Wrap(hipc.DoerFunc(func(*hipc.Call) error {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		time.Sleep(time.Minute)
		return nil
	}))).DeviceSync()
}

func TestAFailedWriteStopsNoCall(t *testing.T) {
	path := filepath.Join(t.TempDir(), "l")
	must(t, os.WriteFile(path, Empty(), 0o600))
	w, err := Open(path, Process{})
	must(t, err)
	r := w.Recorder("")
	made := 0
	must(t, w.file.Close())
	thread := hipc.NewThread(r.Wrap(hipc.DoerFunc(func(*hipc.Call) error { made++; return nil })))
	for range 10_000 {
		thread.DeviceSync()
	}
	if err := w.Close(); made != 10_000 || !errors.Is(err, os.ErrClosed) {
		t.Errorf("%d calls made; Close: %v", made, err)
	}
}

func TestBadFiles(t *testing.T) {
	good := record(t, filepath.Join(t.TempDir(), "l"), story)
	for want, data := range map[string][]byte{
		"not a hipstress ledger": []byte("Kind,Name\n"),
		"version 9":              bytes.Replace(good, []byte("ledger 2"), []byte("ledger 9"), 1),
		"cut off":                good[:len(good)-100],
		"damaged at byte 4096":   slices.Concat(good[:page], bytes.Repeat([]byte{1}, page)),
	} {
		if _, err := Read(bytes.NewReader(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	// Whatever one byte of a thread's chunk becomes, the ledger is refused or can be printed.
	for at := 2 * page; at < 2*page+400; at++ {
		for _, v := range []byte{0, 0x7f, tagKernel, 0xff} {
			data := slices.Clone(good)
			data[at] = v
			if processes, err := Read(bytes.NewReader(data)); err == nil {
				must(t, Print(io.Discard, processes))
			}
		}
	}
}

// BenchmarkLaunch gives the ledger's cost for one launch. A launch on a GPU takes about 3,000 ns.
func BenchmarkLaunch(b *testing.B) {
	record(b, filepath.Join(b.TempDir(), "l"), func(w *Writer) {
		r := w.Recorder("")
		defer r.Close()
		d := r.Wrap(reuser)
		c := &hipc.Call{
			Op:       hipc.OpLaunch,
			Kernel:   &hipc.Kernel{Name: "k"},
			Geometry: hipc.Linear(1, 64),
			Stream:   0x7f0012345678,
		}
		b.ReportAllocs()
		for b.Loop() {
			_ = d.Do(c)
		}
	})
}
