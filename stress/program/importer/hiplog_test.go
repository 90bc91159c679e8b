package importer

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var threadLabel = regexp.MustCompile(`\[pid:[^]]*]`)

const (
	twoStreams = `
		a hipStreamCreate 0x1 = 0x50
		a hipStreamCreate 0x1 = 0x51
		a hipEventCreate 0x1 = 0x60
	`
	twoStreamsProgram = `
		stream-create stream0
		stream-create stream1
		event-create event0
	`
	moduleLaunchCall = " hipModuleLaunchKernel 0x1 4 1 1 64 1 1 0 "
)

// HIP 7.2 logs no return for a launch from a module that it captures, and no handle for the graph.
func TestCapturedLaunchesDoNotHangAndKeepTheirGraphs(t *testing.T) {
	log := hipLog(twoStreams + `
		a hipStreamBeginCapture 0x50 2
		a hipEventRecord 0x60 0x50
		a hipStreamWaitEvent 0x51 0x60 0
		a` + moduleLaunchCall + `0x51 = ...
		a hipEventRecord 0x60 0x51
		a hipStreamWaitEvent 0x50 0x60 0
		a hipStreamEndCapture 0x50 0x1
		a hipStreamBeginCapture 0x50 2
		a` + moduleLaunchCall + `0x50 = ...
		a hipStreamEndCapture 0x50 0x1
		a hipGraphInstantiate 0x1 0x70 = 0x80
		a hipGraphInstantiate 0x1 0x71 = 0x81
		a` + moduleLaunchCall + `0x51 = ...
	`)
	for _, log := range []string{log, threadLabel.ReplaceAllString(log, "")} {
		imported := importLog(t, log, 0)
		expectProgram(t, imported.Program, "thread t0"+twoStreamsProgram+`
			capture-begin stream0 relaxed
			record event0 stream0
			wait stream1 event0
			kernel stream1 20us grid=4 block=64
			record event0 stream1
			wait stream0 event0
			capture-end graph0 stream0
			capture-begin stream0 relaxed
			kernel stream0 20us grid=4 block=64
			capture-end graph1 stream0
			graph-instantiate exec0 graph0
			graph-instantiate exec1 graph1
			kernel stream1 20us grid=4 block=64  # this call never returned`)
		if !slices.ContainsFunc(imported.Account.Guessed(), func(e Entry) bool {
			return strings.Contains(e.What, "several captured graphs")
		}) {
			t.Errorf("the choice of a graph is not among the guesses: %v", imported.Account.Guessed())
		}
	}
}

func TestEveryKindOfHangIsReported(t *testing.T) {
	const notReady = "a hipStreamQuery 0x50 = hipErrorNotReady\n"
	for end, want := range map[string]string{
		"a hipMemcpyWithStream 0x1 0x2 4 hipMemcpyDeviceToHost 0x50 = ...": "thread t0: stream-sync stream0",

		notReady + notReady + notReady: "thread t0: stream-poll stream0",
		notReady:                       "",
		notReady + notReady + "a hipStreamQuery 0x50":   "",
		notReady + notReady + "a hipDeviceSynchronize":  "",
		notReady + notReady + "b hipStreamDestroy 0x50": "",
		"a hipEventSynchronize 0x61 = ...":              "event-sync, which the program lacks",
		"a hipIpcOpenMemHandle 0x1 0x2 1 = ...":         "hipIpcOpenMemHandle, which the program lacks",
		"a hipIpcOpenMemHandle 0x1 0x2 1":               "",
		"a hipGetLastError = ...":                       "",
		"a hipMemGetInfo 0x1\n a hipMemGetInfo 1 = ...": "hipMemGetInfo, which the program lacks",
	} {
		log := hipLog(twoStreams + end)
		for _, log := range []string{log, threadLabel.ReplaceAllString(log, "")} {
			if got := strings.Join(importLog(t, log, 0).Unreturned, "\n"); got != want {
				t.Errorf("after %s: got %q, want %q", end, got, want)
			}
		}
	}
}

func TestALaunchRecordsItsEvents(t *testing.T) {
	expectProgram(t, importLog(t, hipLog(twoStreams+`
		a hipExtLaunchKernel 0x1 {4,1,1} {64,1,1} 0x2 0 0x50 event:<null> event:0x60 0
		a hipStreamWaitEvent 0x51 0x60 0
		a hipExtModuleLaunchKernel 0x1 128 1 1 64 1 1 0 0x51 0x2 0x3 event:0x60 event:<null> 0
		a hipLaunchKernelExC 0x1 0x2 0x3
	`), 0).Program, "thread t0"+twoStreamsProgram+`
		kernel stream0 20us grid=4 block=64
		record event0 stream0
		wait stream1 event0
		record event0 stream1
		kernel stream1 20us grid=2 block=64
		kernel stream1 20us`)
}

func TestTheLastCallsKeepTheHangAndTheRecordThatItAwaits(t *testing.T) {
	watchdog := strings.Repeat("b hipSetDevice 0\n", 5)
	expectProgram(t, importLog(t, hipLog(twoStreams+`
		a hipEventRecord 0x60 0x50
		a hipEventRecord 0x60 0x51
		a hipEventSynchronize 0x60 = ...
	`+watchdog), 1).Program, `
		setup
		stream-create stream0
		event-create event0
		record event0 stream0
		thread t0
		event-sync event0  # this call never returned
		thread t1
		repeat 5
		set-device 0
		end`)
}

func TestAFailedCaptureEnds(t *testing.T) {
	expectProgram(t, importLog(t, hipLog(twoStreams+`
		a hipStreamBeginCapture 0x50 2
		b hipDeviceSynchronize = ...
		a hipStreamEndCapture 0x50 0x1 = hipErrorStreamCaptureInvalidated
		a hipStreamSynchronize 0x50
		a hipStreamBeginCapture 0x50 2
		a hipStreamEndCapture 0x50 0x1
		a hipGraphInstantiate 0x1 0x70 = 0x80
	`), 0).Program, "thread t0"+twoStreamsProgram+`
		capture-begin stream0 relaxed
		capture-end graph0 stream0
		stream-sync stream0
		capture-begin stream0 relaxed
		capture-end graph1 stream0
		graph-instantiate exec0 graph1`)
}

func TestAWaitForAValueIsKeptOnlyWithItsWrite(t *testing.T) {
	log := hipLog(twoStreams + `
		a hipStreamWaitValue32 0x51 0x9000 3 4294967295 1
		a hipStreamWaitValue32 0x51 0x9004 1 4294967295 0
		a hipStreamWriteValue32 0x50 0x9000 3 0
		a hipStreamWriteValue32 0x50 0x9000 0 0
		a hipStreamWaitValue64 0x51 0x9000 2 4294967295 0
		a hipStreamSynchronize 0x51
	`)
	expectProgram(t, importLog(t, log, 0).Program, "thread t0"+twoStreamsProgram+`
		wait-value flag0 stream1 value=3
		write-value flag0 stream0 value=3
		wait-value flag0 stream1 value=2
		stream-sync stream1`)
	expectProgram(t, importLog(t, log, 2).Program, `
		setup
		stream-create stream0
		thread t0
		stream-sync stream0`)

	// The host released this wait, as the only write comes after its end.
	expectProgram(t, importLog(t, hipLog(twoStreams+`
		a hipStreamWaitValue32 0x51 0x9000 3 4294967295 0
		a hipStreamSynchronize 0x51
		a hipStreamWriteValue32 0x50 0x9000 4 0
	`), 0).Program, "thread t0"+twoStreamsProgram+`
		stream-sync stream1
		write-value flag0 stream0 value=4`)
}

func TestALogOfWhichNothingIsKeptSaysWhatItHad(t *testing.T) {
	var reader LogReader
	if err := reader.Read(strings.NewReader(hipLog("a hipMemMap 0x1 4096 0 0x2 0"))); err != nil {
		t.Fatal(err)
	}
	if _, err := Import(reader.Recordings()[0], 0); err == nil || !strings.Contains(err.Error(), "hipMemMap") {
		t.Errorf("got %v", err)
	}
}
