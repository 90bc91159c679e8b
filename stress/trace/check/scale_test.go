package check

import (
	"bufio"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/trace"
	"hipstress/stress/trace/ledger"
)

var (
	records = flag.Int("records", 1_000_000, "the size of BenchmarkCheck's traces")
	keep    = flag.String("keep", "", "a folder in which BenchmarkCheck leaves its files")
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// launchMany writes a ledger of launches on 4 threads of 12 streams. No two have one geometry, which is the slow case.
func launchMany(tb testing.TB, path string, launches int) {
	must(tb, os.WriteFile(path, ledger.Empty(), 0o600))
	w, err := ledger.Open(path, ledger.Process{})
	must(tb, err)
	var threads sync.WaitGroup
	for thread := range 4 {
		threads.Go(func() {
			runtime.LockOSThread()
			r := w.Recorder("")
			defer r.Close()
			t := hipc.NewThread(r.Wrap(hipc.DoerFunc(func(*hipc.Call) error { return nil })))
			k := &hipc.Kernel{Name: "burst"}
			for i := thread; i < launches; i += 4 {
				t.Launch(k, hipc.Linear(uint32(1+i/64), uint32(1+i%64)), hipc.Stream(16+i%48))
			}
			t.DeviceSync()
		})
	}
	threads.Wait()
	must(tb, w.Close())
}

// A tracer writes a trace in which each kernel runs within its call. Its file holds one record for a
// launch, or two where the calls are there too.
type tracer struct {
	file      string
	perLaunch int
	write     func(tb testing.TB, path string, p *ledger.Process)
}

func textTracer(file, head, between, tail string, row func(p *ledger.Process, c *ledger.Call) string) tracer {
	return tracer{file, 1, func(tb testing.TB, path string, p *ledger.Process) {
		f, err := os.Create(path)
		must(tb, err)
		w := bufio.NewWriter(f)
		before := head
		for c := range p.Calls() {
			if c.Op == hipc.OpLaunch {
				_, _ = w.WriteString(before + row(p, c))
				before = between
			}
		}
		_, _ = w.WriteString(tail)
		must(tb, w.Flush())
		must(tb, f.Close())
	}}
}

var tracers = []tracer{
	textTracer(
		"kernel_trace.csv",
		`"Kind","Agent_Id","Queue_Id","Stream_Id","Thread_Id","Dispatch_Id","Kernel_Id","Kernel_Name",`+
			`"Correlation_Id",`+
			`"Start_Timestamp","End_Timestamp","LDS_Block_Size","Scratch_Size","VGPR_Count",`+
			`"Accum_VGPR_Count","SGPR_Count",`+
			`"Workgroup_Size_X","Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z"`+"\n",
		"\n",
		"\n",
		func(p *ledger.Process, c *ledger.Call) string {
			return fmt.Sprintf(
				`"KERNEL_DISPATCH","Agent 2",1,%d,%d,%d,9,"burst",%[3]d,%d,%d,0,0,8,0,16,%d,1,1,%d,1,1`,
				c.Stream,
				c.Thread.TID,
				c.Order,
				p.BootNanos+c.Start,
				p.BootNanos+c.End+1,
				c.Block.X,
				c.Grid.X*c.Block.X,
			)
		},
	),
	textTracer(
		"results.json",
		`{"rocprofiler-sdk-tool":[{"kernel_symbols":[{"kernel_id":9,"formatted_kernel_name":"burst"}],`+
			`"buffer_records":{"kernel_dispatch":[`,
		",",
		"]}}]}",
		func(p *ledger.Process, c *ledger.Call) string {
			return fmt.Sprintf(
				`{"size":184,"kind":11,"operation":2,"thread_id":%d,"correlation_id":{"internal":%d,"external":0},`+
					`"start_timestamp":%d,"end_timestamp":%d,`+
					`"dispatch_info":{"size":72,"agent_id":{"handle":37946},"queue_id":{"handle":16},`+
					`"kernel_id":9,"dispatch_id":%[2]d,"private_segment_size":0,"group_segment_size":0,`+
					`"workgroup_size":{"x":%[5]d,"y":1,"z":1},`+
					`"grid_size":{"x":%d,"y":1,"z":1}},"stream_id":{"handle":%d}}`,
				c.Thread.TID,
				c.Order,
				p.BootNanos+c.Start,
				p.BootNanos+c.End+1,
				c.Block.X,
				c.Grid.X*c.Block.X,
				c.Stream,
			)
		},
	),
	textTracer(
		"ncu.csv",
		`"ID","Process ID","Process Name","Host Name","Kernel Name","Context","Stream","Block Size","Grid Size",`+
			`"Device","CC","Section Name","Metric Name","Metric Unit","Metric Value"`+"\n",
		"\n",
		"\n",
		func(p *ledger.Process, c *ledger.Call) string {
			return fmt.Sprintf(
				`"%d","%d","hipstress","127.0.0.1","burst","1","%d","(%d, 1, 1)","(%d, 1, 1)","0","9.0",`+
					`"Command line profiler metrics","gpu__time_duration.sum","ns","1,920"`,
				c.Order,
				p.PID,
				c.Stream,
				c.Block.X,
				c.Grid.X,
			)
		},
	),
	{"nsys.sqlite", 2, writeNsys},
	kinetoTracer(),
	openTracer(),
}

// kinetoTracer writes a call and a kernel for each launch, each with the event for its arrow, laid out as PyTorch does.
func kinetoTracer() tracer {
	const launch = `
  {
    "ph": "X", "cat": "cuda_driver", "name": "cuLaunchKernel", "pid": %[1]d, "tid": %[2]d,
    "ts": %[3]s, "dur": %[4]s,
    "args": {
            "cbid": 307, "correlation": %[5]d
    }
  },
  {
    "ph": "s", "id": %[5]d, "pid": %[1]d, "tid": %[2]d, "ts": %[3]s,
    "cat": "ac2g", "name": "ac2g"
  },
  {
    "ph": "X", "cat": "kernel", "name": "burst", "pid": 0, "tid": %[6]d,
    "ts": %[3]s, "dur": %[4]s,
    "args": {
            "queued": 0, "device": 0, "context": 1, "stream": %[6]d, "correlation": %[5]d,
            "registers per thread": 16, "shared memory": 0, "blocks per SM": 0.007576, "warps per SM": 0.030303,
            "grid": [%[7]d, 1, 1], "block": [%[8]d, 1, 1], "est. achieved occupancy %%": 0
    }
  },
  {
    "ph": "f", "id": %[5]d, "pid": 0, "tid": %[6]d, "ts": %[3]s,
    "cat": "ac2g", "name": "ac2g", "bp": "e"
  }`
	t := textTracer("kineto.json", `{"deviceProperties": [], "traceEvents": [`, ",", "]}",
		func(p *ledger.Process, c *ledger.Call) string {
			start := microseconds(p.Started.UnixNano() + c.Start)
			duration := microseconds(c.End + 1 - c.Start)
			return fmt.Sprintf(launch, p.PID, c.Thread.TID, start, duration, c.Order, c.Stream, c.Grid.X, c.Block.X)
		})
	t.perLaunch = 2
	return t
}

func openTracer() tracer {
	const (
		header = `{"format":"hipstress-trace","version":1,"clock":"monotonic","grid":"blocks","covers":["kernel"]}`
		kernel = `{"kind":"kernel","name":"burst","start":%d,"end":%d,"stream":%d,"grid":[%d,1,1],"block":[%d,1,1]}`
	)
	return textTracer("open.jsonl", header+"\n", "\n", "\n", func(p *ledger.Process, c *ledger.Call) string {
		start := p.MonotonicNanos + c.Start
		return fmt.Sprintf(kernel, start, p.MonotonicNanos+c.End+1, c.Stream, c.Grid.X, c.Block.X)
	})
}

func writeNsys(tb testing.TB, path string, p *ledger.Process) {
	db, err := sql.Open("sqlite", path)
	must(tb, err)
	defer db.Close()
	var kernels, calls []string
	flush := func() {
		_, err := db.ExecContext(
			tb.Context(),
			"INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES "+strings.Join(calls, ",")+
				"; INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES "+strings.Join(kernels, ","),
		)
		must(tb, err)
		kernels = kernels[:0]
		calls = calls[:0]
	}
	_, err = db.ExecContext(tb.Context(), `PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;
		CREATE TABLE StringIds AS SELECT 1 id, 'burst' value UNION SELECT 2, 'cuLaunchKernel'
			UNION SELECT 3, 'cuCtxSynchronize';
		CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, "end", globalTid, correlationId, nameId);
		CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, "end", deviceId, streamId, correlationId, globalPid,
			demangledName, shortName, mangledName, gridX, gridY, gridZ, blockX, blockY, blockZ)`)
	must(tb, err)
	for c := range p.Calls() {
		name := 3
		if c.Op == hipc.OpLaunch {
			name = 2
			if len(kernels) == 1000 {
				flush()
			}
			kernels = append(
				kernels,
				fmt.Sprintf(
					"(%d,%d,0,%d,%d,%d,1,1,1,%d,1,1,%d,1,1)",
					c.Start,
					c.End+1,
					c.Stream,
					c.Order,
					p.PID<<24,
					c.Grid.X,
					c.Block.X,
				),
			)
		}
		calls = append(calls, fmt.Sprintf("(%d,%d,%d,%d,%d)", c.Start, c.End, p.PID<<24|c.Thread.TID, c.Order, name))
	}
	flush()
}

// prepare writes a ledger and its trace, and returns a function that checks them.
func (w tracer) prepare(tb testing.TB, dir string, records int) func() {
	ledgerPath := filepath.Join(dir, w.file+".ledger")
	tracePath := filepath.Join(dir, w.file)
	launchMany(tb, ledgerPath, records/w.perLaunch)
	w.write(tb, tracePath, readLedger(tb, ledgerPath)[0])
	return func() {
		traces, _, err := trace.Read(tracePath)
		must(tb, err)
		r, err := Run(readLedger(tb, ledgerPath), traces, DefaultTolerances)
		must(tb, err)
		if r.Verdict != report.Pass || r.Traces[0].Checks[checkGeometry].Checked != records/w.perLaunch {
			tb.Fatal(text(r))
		}
	}
}

func readLedger(tb testing.TB, path string) []*ledger.Process {
	f, err := trace.Open(path)
	must(tb, err)
	defer f.Close()
	processes, err := ledger.Read(f)
	must(tb, err)
	return processes
}

func text(r *Result) string {
	var b strings.Builder
	_ = WriteText(&b, r)
	return b.String()
}

func TestFromFiles(t *testing.T) {
	for _, w := range tracers {
		w.prepare(t, t.TempDir(), 400)()
	}
}

// BenchmarkCheck reads and checks a large trace in each format.
func BenchmarkCheck(b *testing.B) {
	for _, w := range tracers {
		b.Run(w.file, func(b *testing.B) {
			dir := *keep
			if dir == "" {
				dir = b.TempDir()
			}
			check := w.prepare(b, dir, *records)
			debug.FreeOSMemory()
			for b.Loop() {
				check()
			}
		})
	}
}
