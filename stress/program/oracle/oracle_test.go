package oracle

import (
	"strings"
	"testing"

	"hipstress/stress/program"
)

// common starts each case. Streams a and b block, and n does not.
const common = `setup; stream-create a; stream-create b; stream-create n nonblocking; event-create e; event-create f
malloc d 64; malloc d2 64; malloc-pinned h 64; malloc-pageable p 64; thread t; `

func predictText(t testing.TB, text string) (*Schedule, error) {
	t.Helper()
	p, err := program.Parse(strings.ReplaceAll(common+text, ";", "\n"))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return Predict(p)
}

func TestWhatIsOrderedAndWhatIsRefused(t *testing.T) {
	const valid, race = "", "races on"
	const graph, launch = "capture-begin n relaxed; ", "; capture-end g n; graph-instantiate x g; graph-launch x a"
	const mapped = "address-reserve r 4MiB; physical-create ph 2MiB; map m r ph; "
	const nodes, run = "graph-create g; node-fill w g d; ", "; graph-instantiate x g; graph-launch x a"
	for _, c := range []struct{ text, want string }{
		// Streams and events.
		{"fill d a; check d a", valid},
		{"fill d a; check d b", "buffer d: nothing orders `fill d a` (line 12, thread t) and `check d b` (line 13"},
		{"fill d a; record e a; wait b e; check d b", valid},
		{"record e a; fill d a; wait b e; check d b", race},
		{"fill d a; wait b e; record e a; check d b", race},
		{"fill d a; record e a; record e n; wait b e; check d b", race},
		{"fill d a; record e a; wait b e; check d a; check d b", valid},
		{"fill d a; record e a; wait b e; check d b; fill d a", race},
		{"fill d a; stream-poll a; check d n", valid},
		{"fill d a; stream-query a; check d n", race},
		{"fill d a; stream-destroy a; check d n", race},
		{"fill d a; stream-destroy a; device-sync; check d n", valid},
		{"fill d a; stream-destroy a; check d a", "no longer exists"},
		{"fill d a; flag-set go; flag-wait go b 1s; check d b", race},
		{"record e a; record f a; event-elapsed e f", race},
		// The null stream.
		{"fill d a; transform d d null; check d b", valid},
		{"fill d n; check d null", race},
		{"fill d null; check d n", race},
		{"fill d per-thread; check d null", valid},
		{"fill d a; stream-sync null; check d n", race},
		{"fill d null; malloc-async q 64 a; stream-sync a; check d n", race},
		{"fill d a; wait null e; stream-sync null; check d n", race},
		{"fill d null; record e a; stream-sync a; check d n", race},
		{"fill d null; record e a; event-sync e; check d n", valid},
		{"fill d null; record e a; record f a; stream-sync a; event-elapsed e f", "on the null stream too"},
		{"fill d null; " + graph + "sleep 1us" + launch + "; stream-sync a; check d n", race},
		// Blocking calls.
		{"memset d 1; check d n", race},
		{"fill d a; copy h d; host-check h", valid},
		{"fill d a; copy d2 d; check d2 n", race},
		{"host-fill h; copy d h; check d n", valid},
		{"host-fill p; copy d p; host-fill p; check d a", valid},
		{"host-fill p; copy d p; check d n", race},
		{"host-fill p; copy-async d p a; host-fill p", race},
		{"host-fill h; host-func a to=p from=h; copy-async d p a", race},
		{"fill d a; copy-async p d a; host-check p", race},
		// Memory.
		{"fill d a; free d", valid},
		{"host-fill p; copy d p; free d", valid},
		{"fill d a; fill d2 a; free d; check d2 n", race},
		{"fill d a; barrier m; thread u; free d; barrier m", "races on buffer d"},
		{"malloc-async q 64 a; fill q a; free q", race},
		{"free null; free-async null a; malloc q 0; copy d d2 bytes=0; free q", valid},
		{"event-sync null", "add expect=error"},
		{"fill d a; copy-async d2+1 d+2 a bytes=7; check d2+3 a bytes=5", valid},
		{"transform d+1 d2 a bytes=4", "whole words"},
		{"malloc q 90%; fill q a", "add bytes="},
		{"malloc q 90%; malloc r 20% expect=out-of-memory", valid},
		{"malloc q 20% expect=out-of-memory", "nothing that the vendors document"},
		{"fill d a; copy-2d d2 d a 4 4 to-pitch=8; check d2+8 a bytes=4", valid},
		{"fill d a; copy-2d d2 d a 4 4 to-pitch=8; check d2+4 a bytes=4", "nothing has defined"},
		{"copy-batch d2 d a 4 9 from-pitch=8", "outside"},
		{"fill d a; launch recurse a args=d,3; check d a", "nothing has defined"},
		{"record a e", "a is a stream, and stands in the place of an event; the form is `record EVENT STREAM`"},
		// Flags and values.
		{"flag-wait go a 1s; stream-sync a; flag-set go", "can only expire"},
		{"flag-wait go a 1s expect=released", "can only expire"},
		{"flag-wait go a 1s expect=released; stream-query a expect=not-ready; flag-set go", valid},
		{"flag-wait go a 1s; flag-set go; stream-query a expect=not-ready", "may have ended"},
		{"fill d a; write-value v a; wait-value v n; check d n", valid},
		{"fill d a; write-value v a; write-value v n value=2; wait-value v b", "races on flag v"},
		{"write-value v a; fill d a; write-value v a value=2; wait-value v n; check d n", race},
		{"wait-value v a; write-value v a", "can only expire"},
		{"spin a 1ms; idle-check 1s", "still be running"},
		// Virtual memory.
		{mapped + "fill m a", "no set-access"},
		{mapped + "set-access m; fill m a; unmap m", race},
		{mapped + "set-access m; fill m a; map m2 r+2MiB ph; set-access m2; check m2 a", valid},
		{mapped + "set-access m; map m2 r+2MiB ph; set-access m2; fill m a; check m2 n", race},
		{mapped + "map m2 r+1MiB ph", "mapped there already"},
		{mapped + "address-free r", "still mapped"},
		// Nodes.
		{nodes + "node-check y g d" + run, race},
		{nodes + "node-empty z g after=w; node-check y g d; node-edge g z y" + run, valid},
		{nodes + "node-empty z g after=w; node-edge g z w" + run, "cycle"},
		{nodes + "graph-instantiate x g; node-disable x w; graph-launch x a; check d a", "nothing has defined"},
		{nodes + "graph-create c; node-check y c d; node-child z g c after=w" + run, valid},
		{nodes + "graph-instantiate x g; graph-create c; node-fill y c d2; " +
			"exec-update x c; graph-launch x a; check d2 a", valid},
		{"graph-create g; node-malloc w g q 64; fill q a", "no launch"},
		{"graph-create g; node-malloc w g q 64" + run + "; graph-launch x a", "has not been freed"},
		{"graph-create g; node-malloc w g q 64" + run + "; exec-destroy x; graph-destroy g; fill q a", valid},
		{graph + "malloc-async q 64 n; fill q n; free-async q n" + launch + "; graph-launch x a", valid},
		{"fill d a; signal s; thread u; await s; check d a", valid},
		{"signal s; fill d a; thread u; await s; check d a", race},
		{"await s; signal r; thread u; await r; signal s", "deadlocks"},
		{"malloc-async q 64 a; fill q b", race},
		{"malloc-async q 64 a; fill q a; free-async q b", race},
		{"malloc-async q 64 a; fill q a; free-async q null", valid},
		{"check d a", "nothing has defined"},
		{"fill p a", "cannot address"},
		{"fill d+64 a", "outside"},
		{"fill d a bytes=32; fill d+32 b; device-sync; check d+32 a", valid},
		{"fill d a bytes=36; fill d+32 b", race},
		{"fill d a bytes=32; fill d+32 a; check d a", "check each part"},
		{"copy d+4 d bytes=8", "overlap"},
		{"malloc q 16TiB expect=2", valid},
		{"malloc q 64 expect=error", "nothing that the vendors document"},
		{"memory-mark host; malloc-pinned q 64; memory-check host 1MiB", "itself holds"},
		// Devices.
		{"set-device 1; fill d a", "belongs to device 0"},
		{"fill d a; set-device 1; device-sync; set-device 0; check d n", race},
		{"fill d a; record e a; set-device 1; enable-peer 0; wait null e; check d null", valid},
		// Threads.
		{"fill d a; thread u; check d a", race},
		{"fill d a; barrier m; thread u; barrier m; check d a", valid},
		{"fill d per-thread; barrier m; thread u; barrier m; check d per-thread", race},
		{"fill d a; thread u; device-sync; check d b", race},
		{"fill d a; thread u; fill d2 a", valid},
		{"record e a; thread u; wait b e", "races on event e"},
		{"spin a 1us; thread u; stream-destroy a", "races on stream a"},
		{"fill q a; thread u; malloc q 64", "nothing orders it after `malloc q 64B`"},
		{"barrier x; barrier y; thread u; barrier y; barrier x", "waits for a thread that is waiting at `barrier y`"},
		{"barrier x; barrier x; thread u; barrier x", "has ended"},
		// Graphs.
		{graph + "fill d n" + launch + "; check d a", valid},
		{graph + "fill d n" + launch + "; check d n", race},
		{graph + "record e n; wait b e; fill d b; record e b; wait n e; check d n" + launch, valid},
		{graph + "record e n; wait b e; fill d b; check d n; record e b; wait n e" + launch, race},
		{graph + "record e n; wait b e; fill d b" + launch, "has not been joined"},
		{graph + "fill d n" + launch + "; graph-launch x b", race},
		{"fill d a; " + graph + "check d n; transform d d n" + launch + "; graph-launch x a", valid},
		{graph + "fill d n; free d" + launch, "no longer exists"},
		{graph + "spin n 1us", "never ends"},
		{graph + "device-sync" + launch, "add expect=error"},
		{graph + "device-sync expect=900; capture-end g n expect=901", valid},
		{graph + "capture-end g n; thread u; device-sync", "races on a stream capture"},
		{"device-sync; thread u; " + graph + "capture-end g n", "races on a stream capture"},
		{"capture-begin a relaxed; capture-end g a; thread u; spin null 1us", "races on a stream capture"},
		{"capture-begin n global; capture-end g n; thread u; event-query e", "races on a stream capture"},
		{"capture-begin n global; capture-end g n; thread u; capture-mode thread-local; event-query e", valid},
		// Size.
		{"repeat 1000; repeat 1000; repeat 1000; stamp; end; end; end", "more than 4194304 operations"},
		{"repeat 5000; stream-create s nonblocking; spin s 1us; stream-destroy s; end", "more than 4096"},
	} {
		_, err := predictText(t, c.text)
		if c.want == valid && err != nil || c.want != valid && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s:\n got %v\nwant %q", c.text, err, c.want)
		}
	}
}

func TestDataFollowsCopiesAndTransforms(t *testing.T) {
	s, err := predictText(t, "fill d a; transform d d a; copy-async d2+4 d+12 a bytes=16; check d2+8 a bytes=8")
	if err != nil {
		t.Fatal(err)
	}
	steps := s.Threads[1].Steps
	// Word 2 of d2 is word 4 of d.
	if want := (Content{steps[0].Data.Base + steps[1].Addend + 4, 1, 0}); steps[3].Data != want ||
		steps[3].Writer != &steps[2] {
		t.Errorf("the check expects %v from %s, want %v from the copy", steps[3].Data, steps[3].Writer.Op, want)
	}
}

func TestOnlyOrderedStampsAndFinishedQueriesAreDemanded(t *testing.T) {
	s, err := predictText(t, "host-func a; host-func n; record e a; event-query e; event-sync e; event-query e; stamp")
	if err != nil {
		t.Fatal(err)
	}
	steps := s.Threads[1].Steps
	if len(s.Order) != 1 || s.Order[0] != (Before{&steps[0], &steps[6]}) {
		t.Errorf("got %d orderings, want only the first host function before the stamp", len(s.Order))
	}
	if steps[3].Done || !steps[5].Done || !s.Processes[0].Unobserved {
		t.Errorf(
			"queries must be done: %v then %v; work is unobserved: %v",
			steps[3].Done,
			steps[5].Done,
			s.Processes[0].Unobserved,
		)
	}
}

func TestAnEventOnABlockingStreamMayOutlastThatStream(t *testing.T) {
	for text, done := range map[string]bool{
		"record e a; stream-sync a; event-query e":                     false, // setup is another thread
		"record e n; stream-sync n; event-query e":                     true,
		"spin null 1us; record e a; event-poll e; event-query e":       true,
		"record e a; event-sync e; record e a; sleep 0; event-query e": false,
	} {
		s, err := predictText(t, text)
		if err != nil {
			t.Fatal(err)
		}
		if steps := s.Threads[1].Steps; steps[len(steps)-1].Done != done {
			t.Errorf("%s: the answer must be yes: %v", text, !done)
		}
	}
}

func TestWhichUploadsDependOnTheNullStreamsRule(t *testing.T) {
	for text, safe := range map[string]bool{
		"fill h null; copy-async d h a":                                              false,
		"fill h a; copy-async d h null":                                              false,
		"fill h null; record e a; copy-async d h a":                                  false,
		"fill h null; record e null; wait a e; copy-async d h a":                     true,
		"fill h null; spin a 1us; copy-async d h a":                                  true,
		"fill h a; copy d h":                                                         true,
		"fill d null; copy-async d h a":                                              true,
		"malloc-pinned big 1MiB; malloc to 1MiB; fill big null; copy-async to big a": true,
	} {
		if s, err := predictText(t, text); err != nil || SafeWithEarlyUploads(s.Program) != safe {
			t.Errorf("%s: error %v, or not safe=%v", text, err, safe)
		}
	}
}

func TestWhichWaitsGuardAFree(t *testing.T) {
	const handOver = "fill d a; record e a; wait b e; check d b; "
	for ending, safe := range map[string]bool{
		"stamp": true, "device-sync; free d": true, "stream-sync b; free d": false, "stream-sync b": false,
	} {
		if s, err := predictText(t, handOver+ending); err != nil || SafeWithoutWaits(s.Program) != safe {
			t.Errorf("%s: error %v, or not safe=%v", ending, err, safe)
		}
	}
}

func FuzzPredict(f *testing.F) {
	f.Add("fill d a; record e a; wait b e; copy-async h+4 d b bytes=8")
	f.Add("thread u copies=2; barrier m; repeat 2; stamp; end")
	f.Add("capture-begin n global; record e n; wait a e; check d a; capture-end g n expect=error; graph-launch x null")
	f.Add("malloc-async q[i] 8 a pool=z; host-func a to=h from=p; free-async q[0] null")
	f.Add("memory-check device 0; module-load k")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := program.Parse(strings.ReplaceAll(common+text, ";", "\n"))
		if err != nil {
			return
		}
		q, err := program.Parse(p.String())
		if err != nil || q.String() != p.String() {
			t.Fatalf("the program does not read back: %v\n%s", err, p)
		}
		_, first := Predict(p)
		if _, second := Predict(q); (first == nil) != (second == nil) {
			t.Fatalf("printing changed the verdict from %v to %v", first, second)
		}
	})
}

func TestEveryKindHasARule(t *testing.T) {
	for kind := range program.Steps() {
		if rules[kind] == nil {
			t.Errorf("%s needs a row in rules", kind)
		}
	}
}

func TestWhatIsAskedForInVain(t *testing.T) {
	const capture = "fill d n; capture-begin n relaxed; check d n; "
	const instantiated = capture + "capture-end g n; graph-instantiate x g"
	for text, want := range map[string]int{
		capture + "capture-end g n":                                        1,
		capture + "device-sync expect=error; capture-end g n expect=error": 1,
		instantiated:                        1,
		instantiated + "; graph-launch x n": 0,
	} {
		s, err := predictText(t, text)
		if err != nil || len(s.Omissions()) != want {
			t.Errorf("%s: error %v, or not %d omissions", text, err, want)
		}
	}
	p, _ := program.Parse("max-latency 1ms\nthread t\ndevice-sync")
	if s, _ := Predict(p); len(s.Omissions()) != 1 {
		t.Error("a bound on latency that applies to no call is no omission")
	}
}

func TestDueCountsEachLaunchOfAGraph(t *testing.T) {
	s, err := predictText(t, `fill d n; capture-begin n relaxed; check d n; capture-end g n; graph-instantiate x g
		repeat 3; graph-launch x n; end; stream-sync n; copy h d; host-check h bytes=8`)
	if want := (Due{Launches: 2, BytesCopied: 64, BytesVerified: 3*64 + 8}); err != nil || s.Due() != want {
		t.Errorf("error %v, or not %+v", err, want)
	}
}

func predictWhole(t testing.TB, text string) (*Schedule, error) {
	t.Helper()
	p, err := program.Parse(strings.ReplaceAll(text, ";", "\n"))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return Predict(p)
}

func TestWhatOneRuntimePromisesAndWhatProcessesShare(t *testing.T) {
	const streams = "thread t; stream-create a nonblocking; stream-create b nonblocking; malloc d 64; malloc d2 64; "
	const afterFree = streams + "fill d a; free d2; check d b"
	const twoLaunches = streams + "graph-create g; node-fill n g d; graph-instantiate x g; " +
		"graph-launch x a; graph-launch x b"
	const producer = `process p; thread t; malloc d 64; event-create e no-timing interprocess; ipc-export hd d
		ipc-export-event he e; fill d null; record e null; barrier m; `
	const consumer = "process q; thread u; barrier m; ipc-open o hd; ipc-open-event f he; "
	for text, want := range map[string]string{
		"runtime hip; " + afterFree:                       "",
		"runtime cuda; " + afterFree:                      "races on",
		"runtime cuda; " + twoLaunches:                    "",
		"runtime hip; " + twoLaunches:                     "races on",
		producer + consumer + "wait null f; check o null": "",
		producer + consumer + "check o null":              "races on",
		producer + consumer + "device-sync; check o null": "races on",
		producer + consumer + "check d null":              "belongs to process p",
		producer + "free d; " + consumer:                  "buffer d",
		producer + "record e null; " + consumer:           "races on",
	} {
		_, err := predictWhole(t, text)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s:\n got %v\nwant %q", text, err, want)
		}
	}
}

func TestARaceSpoilsOnlyTheDataThatItTouches(t *testing.T) {
	s, err := predictWhole(t, `allow-races; thread t; stream-create a nonblocking; stream-create b nonblocking
		malloc d 64; malloc copied 64; malloc apart 64; fill apart a
		fill d a; copy-async copied d a; check copied a; check apart a; fill d b`)
	if err != nil {
		t.Fatal(err)
	}
	steps := s.Threads[0].Steps
	if !steps[8].Unchecked || steps[9].Unchecked || len(s.NotChecked()) != 2 || s.Due().BytesVerified != 64 {
		t.Errorf("got %q", s.NotChecked())
	}
}

func TestEachIndependentMistakeIsShownOnce(t *testing.T) {
	_, err := predictText(t, "fill p a; check p a; repeat 3; fill d+64 a; end; wait a nothing")
	if lines := strings.Split(err.Error(), "\n"); len(lines) != 3 {
		t.Errorf("got %v", err)
	}
}

func TestAGraphCanCheckNewInputAtEachLaunch(t *testing.T) {
	s, err := predictText(t, `capture-begin n global; check d n; capture-end g n; graph-instantiate x g
		repeat 3; fill d n; graph-launch x n; end`)
	if err != nil {
		t.Fatal(err)
	}
	steps := s.Threads[1].Steps
	if runs := s.Replays[&steps[1]]; len(runs) != 3 || runs[2] != (Expectation{steps[8].Data, &steps[8]}) {
		t.Errorf("got %v", runs)
	}
}

func TestStandInsLookForWhatTheyFollow(t *testing.T) {
	s, err := predictText(t, "kernel a 0; kernel n 0; record e a; wait n e; kernel n 0")
	if err != nil {
		t.Fatal(err)
	}
	if steps := s.Threads[1].Steps; steps[1].Earlier != [3]int32{} || steps[4].Earlier != [3]int32{1, 2} {
		t.Errorf("got %v and %v", steps[1].Earlier, steps[4].Earlier)
	}
}
