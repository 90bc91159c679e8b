package worker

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
	//exhaustive:ignore // These stand for each kind of code.
	wants := map[hipc.Code]string{
		hipc.CodeIllegalAddress: "", hipc.CodeLaunchFailure: "", 214: "", 999: "",
		hipc.CodeOutOfMemory: "of the device's 1.0 GiB", hipc.CodeNotSupported: "801",
		46: "46", 303: "303", 304: "304", 808: "808",
	}
	for code, want := range wants {
		var out bytes.Buffer
		w := &Worker{
			Plan:         p,
			out:          json.NewEncoder(&out),
			sentFindings: map[findingKey]bool{},
			floods:       map[floodKey]*flood{},
		}
		thread := &phaseThread{phase: &phase{Layout: layout}, own: &layout.ThreadLayouts[0]}
		w.Blame(thread.explain(&hipc.Error{Call: "hipStreamCreate", Code: code}), new(Driver).Place)
		var m Message
		if err := json.Unmarshal(out.Bytes(), &m); err != nil {
			t.Fatal(err)
		}
		right := m.Fault != nil && m.Fault.Kind == report.KindAPIError
		if want != "" {
			right = m.Finding != nil && strings.Contains(m.Finding.Message, want) &&
				strings.Contains(m.Finding.Message, "hipStreamCreate")
		}
		if !right {
			t.Errorf("error %d gave %s", code, &out)
		}
	}
}
