package fuzz

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"hipstress/stress/internal/display"
)

// A control is a setting under which a failure may go away, and so point at its cause.
type control struct{ what, name, value string }

func controlsFor(backend string) []control {
	if backend == "cuda" {
		return []control{
			{"one hardware queue", "CUDA_DEVICE_MAX_CONNECTIONS", "1"},
			{"kernels serialised", "CUDA_LAUNCH_BLOCKING", "1"},
			{"modules loaded eagerly", "CUDA_MODULE_LOADING", "EAGER"},
		}
	}
	return []control{
		{"one hardware queue", "GPU_MAX_HW_QUEUES", "1"},
		{"SDMA off", "HSA_ENABLE_SDMA", "0"},
		{"interrupts off", "HSA_ENABLE_INTERRUPT", "0"},
		{"kernels serialised", "AMD_SERIALIZE_KERNEL", "3"},
		{"copies serialised", "AMD_SERIALIZE_COPY", "3"},
		{"direct dispatch off", "AMD_DIRECT_DISPATCH", "0"},
	}
}

// Controls reruns a shrunk finding under each of the user's settings, given as NAME=VALUE, and then each of the
// runtime's usual ones. With an error, the table holds the rows that were reached.
func (l *Lab) Controls(ctx context.Context, f Finding, own []string) (display.Table, error) {
	t := display.NewTable("Control runs, each in a fresh process", "control", "setting", "hits", "tries", "failure")
	row := func(what, setting string, r rate) {
		verdict := "stays"
		if r.Hits == 0 {
			verdict = cmp.Or(r.instead, "not seen")
		}
		t.Add(what, setting, fmt.Sprint(r.Hits), fmt.Sprint(r.Tries), verdict)
	}
	row("as it is", "", f.rate)
	if l.backend == "cpu" {
		t.Notes = []string{"The emulator heeds only the two settings that serialise."}
	}
	var controls []control
	for _, setting := range own {
		name, value, _ := strings.Cut(setting, "=")
		controls = append(controls, control{"yours", name, value})
	}
	controls = append(controls, controlsFor(l.backend)...)
	if l.Plan.Inject != "" {
		controls = append(controls, control{what: "nothing planted"})
	}
	for _, c := range controls {
		setting := c.name + "=" + c.value
		run := trial{env: map[string]string{c.name: c.value}}
		if c.name == "" {
			setting = "no --inject"
			run = trial{healthy: true}
		}
		r, err := l.measure(ctx, &f, run, f.Tries)
		if r != (rate{}) {
			row(c.what, setting, r)
		}
		if err != nil || ctx.Err() != nil {
			return t, err
		}
	}
	return t, nil
}
