package importer

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func importFile(t *testing.T, path string) *Imported {
	t.Helper()
	recordings, err := Read(path)
	if err != nil {
		t.Fatal(err)
	}
	imported, err := Import(recordings[0], 0)
	if err != nil {
		t.Fatal(err)
	}
	return imported
}

// importOpenTrace imports a trace in the open format. Each step is a call's name, and may go on with the fields of
// the work that the call put on the device.
func importOpenTrace(t *testing.T, steps ...string) *Imported {
	t.Helper()
	var text strings.Builder
	text.WriteString(`{"format": "hipstress-trace", "version": 1, "clock": "own", "grid": "threads", `)
	text.WriteString(`"covers": ["kernel", "copy", "call"]}` + "\n")
	for i, step := range steps {
		function, work, _ := strings.Cut(step, " ")
		start := 10_000 * (i + 1)
		const common = `"start": %d, "end": %d, "correlation": %d}` + "\n"
		if function != "-" {
			fmt.Fprintf(&text, `{"kind": "call", "name": %q, "thread": 7, `+common, function, start, start+10, i+1)
		}
		if work != "" {
			fmt.Fprintf(&text, `{%s, "device": 0, `+common, work, start+100, start+3100, i+1)
		}
	}
	path := filepath.Join(t.TempDir(), "trace.jsonl")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return importFile(t, path)
}

const (
	tracedKernel = ` "kind": "kernel", "name": "step", "stream": 6, "grid": [256, 2, 1], "block": [64, 1, 1]`
	tracedUpload = ` "kind": "copy", "direction": "host-to-device", "stream": 5, "bytes": 512`
)

func TestATraceShowsItsCallsThroughTheirWork(t *testing.T) {
	imported := importOpenTrace(t,
		"hipGetDevice",
		"hipStreamCreateWithFlags",
		"hipStreamCreateWithFlags",
		"hipEventCreate",
		"hipMemcpyAsync"+tracedUpload,
		"hipEventRecord",
		"hipStreamWaitEvent",
		"hipLaunchKernel"+tracedKernel,
		"hipStreamSynchronize",
	)
	expectProgram(t, imported.Program, `
		setup
		malloc device0 512B
		malloc-pinned pinned1 512B
		thread t0
		stream-create stream0 nonblocking
		stream-create stream1 nonblocking
		event-create event0
		copy-async device0 pinned1 stream0 bytes=512B
		record event0 stream0
		wait stream1 event0
		kernel stream1 3us grid=4x2 block=64  # step
		stream-sync stream1`)
	if account := &imported.Account; account.Kept() != 8 || len(account.Guessed()) == 0 {
		t.Errorf("%+v", account)
	}
}

func TestWorkWithoutItsCallIsStillImported(t *testing.T) {
	expectProgram(t, importOpenTrace(t, "-"+tracedKernel).Program, `
		setup
		stream-create stream0 nonblocking
		thread t0
		kernel stream0 3us grid=4x2 block=64  # step`)
}

func TestACaptureTakesItsKernelsFromTheGraphsLaunch(t *testing.T) {
	expectProgram(t, importOpenTrace(t,
		"hipStreamCreateWithFlags",
		"hipStreamBeginCapture",
		"hipLaunchKernel",
		"hipStreamEndCapture",
		"hipGraphInstantiate",
		"hipGraphLaunch"+tracedKernel,
	).Program, `
		setup
		stream-create stream1 nonblocking
		thread t0
		stream-create stream0 nonblocking
		capture-begin stream0 relaxed
		kernel stream0 3us grid=4x2 block=64  # step
		capture-end graph0 stream0
		graph-instantiate exec0 graph0
		graph-launch exec0 stream1`)
}

// The guess would be that the wait is on the stream of the next kernel, and that the stream does not block.
const nsysExport = `
CREATE TABLE StringIds AS SELECT 1 id, 'step' value UNION SELECT 2, 'cudaLaunchKernel_v7000'
	UNION SELECT 3, 'cudaStreamCreateWithPriority_v5050' UNION SELECT 4, 'cudaMalloc_v3020'
	UNION SELECT 5, 'cudaEventRecord_v3020' UNION SELECT 6, 'cudaStreamWaitEvent_v3020';
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS
	WITH calls(id, name, result) AS (VALUES (1, 3, 0), (2, 4, 0), (3, 4, 2), (4, 5, 0), (5, 6, 0), (6, 2, 0))
	SELECT 100*id start, 100*id+10 "end", (70<<24)+77 globalTid, id correlationId, name nameId, result returnValue
	FROM calls;
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT 1000 start, 3000 "end", 0 deviceId, 13 streamId, 6 correlationId,
	70<<24 globalPid, 1 demangledName, 1 shortName, 1 mangledName,
	8 gridX, 1 gridY, 1 gridZ, 64 blockX, 1 blockY, 1 blockZ;
CREATE TABLE CUPTI_ACTIVITY_KIND_CUDA_EVENT AS SELECT 70<<24 globalPid, 4 correlationId, 13 streamId, 1 eventId;
CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION AS SELECT 70<<24 globalPid, 5 correlationId, 7 streamId, 1 eventId;
CREATE TABLE CUDA_GPU_MEMORY_USAGE_EVENTS AS SELECT 70<<24 globalPid, 2 correlationId, 4096 address, 2048 bytes;
CREATE TABLE TARGET_INFO_CUDA_STREAM AS SELECT 70 processId, 13 streamId, -2 priority, 1 flag UNION SELECT 70, 7, 0, 3;
`

func TestNsightSystemsArgumentsReplaceGuesses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.sqlite")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.ExecContext(t.Context(), nsysExport); err != nil {
		t.Fatal(err)
	}
	imported := importFile(t, path)
	expectProgram(t, imported.Program, `
		runtime cuda
		setup
		event-create event0
		thread t0
		stream-create stream0 priority=-2
		malloc buffer0 2KiB
		record event0 stream0
		wait null event0
		kernel stream0 2us grid=8 block=64  # step`)
	if dropped := imported.Account.Dropped(); len(dropped) != 1 || !strings.Contains(dropped[0].What, "failed") {
		t.Errorf("dropped %v", dropped)
	}
}
