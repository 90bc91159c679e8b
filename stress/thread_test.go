package stress

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
)

func TestBlameSparesTheDeviceForTheHostsTroubles(t *testing.T) {
	p := &plan.Plan{
		Phases: []plan.Phase{{Threads: 1, Streams: 1, Elements: 1 << 20, Workloads: []plan.Use{{Name: "vector-ops"}}}},
	}
	layout, err := NewLayout(p, 0, []hipc.Device{{MemoryBytes: 1 << 30}})
	if err != nil {
		t.Fatal(err)
	}
	for code, want := range map[hipc.Code]string{
		hipc.CodeIllegalAddress: "", hipc.CodeLaunchFailure: "", 214: "", 999: "",
		hipc.CodeOutOfMemory: "of the device's 1.0 GiB", hipc.CodeNotSupported: "801", 46: "46", 303: "303", 304: "304", 808: "808",
	} {
		var out bytes.Buffer
		w := &Worker{Plan: p, out: json.NewEncoder(&out), said: map[Problem]bool{}, faults: map[faultKey]*repeats{}}
		r := &runner{phase: &phase{Worker: w, Layout: layout}, Seat: &layout.Seats[0]}
		r.Blame(r.explain(&hipc.Error{Call: "hipStreamCreate", Code: code}), r.place)
		var m Message
		if err := json.Unmarshal(out.Bytes(), &m); err != nil {
			t.Fatal(err)
		}
		right := m.Fault != nil && m.Fault.Kind == report.KindAPIError
		if want != "" {
			right = m.Problem != nil && strings.Contains(m.Problem.Text, want) &&
				strings.Contains(m.Problem.Text, "hipStreamCreate")
		}
		if !right {
			t.Errorf("error %d gave %s", code, &out)
		}
	}
}
