package workload_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
)

// transcript writes down a thread's calls, naming streams and buffers in the order of their creation.
type transcript struct {
	lines []string
	names map[uint64]string
	made  map[string]int
}

func (s *transcript) record(c *hipc.Call) {
	create := func(kind string, handle uint64) string {
		s.names[handle] = fmt.Sprint(kind, s.made[kind])
		s.made[kind]++
		return s.names[handle]
	}
	words := []any{c.Op}
	stream := s.names[uint64(c.Stream)]
	//exhaustive:ignore // The test is about these calls only.
	switch c.Op {
	case hipc.OpModuleLoad, hipc.OpModuleKernel, hipc.OpRegisteredKernel:
		return // A program that hipcc built has its runtime do this.
	case hipc.OpSetDevice:
		words = append(words, c.Device)
	case hipc.OpStreamCreate:
		words = append(words, create("s", uint64(c.Stream)), c.Flags, c.Priority)
	case hipc.OpHostAlloc:
		words = append(words, create("h", c.Dst), c.Bytes)
	case hipc.OpMallocAsync:
		words = append(words, create("d", c.Dst), c.Bytes, c.Pool)
	case hipc.OpCopyAsync:
		words = append(words, s.names[c.Dst], s.names[c.Src], c.Bytes, c.Kind)
	case hipc.OpLaunch:
		words = append(words, c.Kernel.Name, c.Grid, c.Block, s.names[c.Args[0]], s.names[c.Args[1]],
			s.names[c.Args[2]])
	case hipc.OpFree, hipc.OpHostFree:
		words = append(words, s.names[c.Dst])
	default:
	}
	if c.Op.OnStream() {
		words = append(words, stream)
	}
	s.lines = append(s.lines, strings.TrimSpace(fmt.Sprintln(words...)))
}

// referenceCalls is what one thread of rocprofiler's vector-ops program does with two streams.
const referenceCalls = `hipSetDevice DEVICE
hipStreamCreateWithFlags s0 1 0
hipHostMalloc h0 BYTES
hipHostMalloc h1 BYTES
hipHostMalloc h2 BYTES
hipMallocAsync d0 BYTES 0 s0
hipMallocAsync d1 BYTES 0 s0
hipMallocAsync d2 BYTES 0 s0
hipMemcpyAsync d1 h1 BYTES host-to-device s0
hipMemcpyAsync d2 h2 BYTES host-to-device s0
hipStreamCreateWithFlags s1 1 0
hipHostMalloc h3 BYTES
hipHostMalloc h4 BYTES
hipHostMalloc h5 BYTES
hipMallocAsync d3 BYTES 0 s1
hipMallocAsync d4 BYTES 0 s1
hipMallocAsync d5 BYTES 0 s1
hipMemcpyAsync d4 h4 BYTES host-to-device s1
hipMemcpyAsync d5 h5 BYTES host-to-device s1
hipStreamSynchronize s0
hipStreamSynchronize s1
hipModuleLaunchKernel addition_kernel GRID {64 1} d0 d1 d2 s0
hipModuleLaunchKernel subtract_kernel GRID {64 1} d0 d1 d2 s0
hipModuleLaunchKernel multiply_kernel GRID {64 1} d0 d1 d2 s0
hipModuleLaunchKernel divide_kernel GRID {64 1} d1 d0 d2 s0
hipModuleLaunchKernel addition_kernel GRID {64 1} d3 d4 d5 s1
hipModuleLaunchKernel subtract_kernel GRID {64 1} d3 d4 d5 s1
hipModuleLaunchKernel multiply_kernel GRID {64 1} d3 d4 d5 s1
hipModuleLaunchKernel divide_kernel GRID {64 1} d4 d3 d5 s1
hipStreamSynchronize s0
hipStreamSynchronize s1
hipMemcpyAsync h0 d0 BYTES device-to-host s0
hipStreamSynchronize s0
hipFree d0
hipFree d1
hipFree d2
hipHostFree h0
hipHostFree h1
hipHostFree h2
hipStreamDestroy s0
hipMemcpyAsync h3 d3 BYTES device-to-host s1
hipStreamSynchronize s1
hipFree d3
hipFree d4
hipFree d5
hipHostFree h3
hipHostFree h4
hipHostFree h5
hipStreamDestroy s1`

func TestReferenceMakesExactlyTheReferenceCalls(t *testing.T) {
	for _, c := range []struct {
		threads, devices int
		elements         uint64
		bytes, grid      string
	}{
		{threads: 1, devices: 1, elements: 1 << 23, bytes: "33554432", grid: "{64 2048}"},
		{threads: 3, devices: 2, elements: 4097, bytes: "16388", grid: "{64 2}"},
	} {
		t.Run(fmt.Sprint(c.threads), func(t *testing.T) {
			threads := make([]transcript, c.threads)
			flags := scenario.Flags{
				"threads":  fmt.Sprint(c.threads),
				"streams":  "2",
				"elements": fmt.Sprint(c.elements),
			}
			o := scenario.Overrides{Flags: flags}
			r, printed := runTapped(t, "reference", o, func(thread int, next hipc.Doer) hipc.Doer {
				threads[thread] = transcript{names: map[uint64]string{}, made: map[string]int{}}
				return hipc.DoerFunc(func(c *hipc.Call) error {
					defer threads[thread].record(c)
					return next.Do(c)
				})
			})
			if r.Verdict != report.Pass || len(r.Devices) != c.devices {
				t.Errorf("%s, on %d devices", r.Summary(), len(r.Devices))
			}
			if !slices.ContainsFunc(r.Notes(),
				func(note string) bool { return strings.Contains(note, "checks only the product") }) {
				t.Errorf("the report does not say how little is checked: %q", r.Notes())
			}
			for i, thread := range threads {
				want := strings.NewReplacer("DEVICE", fmt.Sprint(i%c.devices), "BYTES", c.bytes, "GRID",
					c.grid).Replace(
					referenceCalls,
				)
				if got := strings.Join(thread.lines, "\n"); got != want {
					t.Errorf("thread %d made these calls:\n%s", i, got)
				}
			}
			runtimeLines := regexp.MustCompile(
				fmt.Sprintf(`^(\[vector-ops\] Runtime of vector-ops is [0-9.e-]+ sec\n){%d}$`, c.threads),
			)
			if !runtimeLines.MatchString(strings.Join(printed, "\n") + "\n") {
				t.Errorf("printed %q", printed)
			}
		})
	}
}

func TestReferenceNamesTheStreamWhoseDataItGot(t *testing.T) {
	r, _ := runTapped(
		t,
		"reference",
		scenario.Overrides{Flags: scenario.Flags{"threads": "1", "streams": "2", "elements": "100"}},
		func(_ int, next hipc.Doer) hipc.Doer {
			var products []hipc.Ptr
			return hipc.DoerFunc(func(c *hipc.Call) error {
				if c.Op == hipc.OpLaunch && c.Kernel.Name == "multiply_kernel" {
					products = append(products, c.Args[0])
				} else if c.Op == hipc.OpCopyAsync && c.Src == append(products, 0)[0] {
					c.Src = products[1]
				}
				return next.Do(c)
			})
		},
	)
	if len(r.Faults) != 1 || r.Faults[0].Stream != 0 ||
		!strings.Contains(r.Faults[0].Message, "another stream's data: thread 0, stream 1") {
		t.Errorf("got %+v", r.Faults)
	}
}
