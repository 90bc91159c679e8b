package report

import (
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"hipstress/stress/plan"
)

// New starts the report of a run. Version is that of hipstress, and replay the command that repeats the run.
func New(p *plan.Plan, version, replay string) *Report {
	r := &Report{
		SchemaVersion:  SchemaVersion,
		Verdict:        Incomplete,
		Version:        version,
		Host:           HostName(),
		Scenario:       p.Scenario,
		Settings:       maps.Clone(p.Settings),
		Environment:    runtimeVariables(os.Environ(), p.Env),
		Seed:           p.Seed,
		Replay:         replay,
		Started:        time.Now(),
		PlannedSeconds: plannedSeconds(p.Phases),
		phaseCount:     len(p.Phases),
		policy:         policyOf(p),
	}
	if p.Expect != nil {
		for _, name := range p.Expect.MayDiffer {
			r.MayDiffer = append(r.MayDiffer, Trait(name))
		}
	}
	if p.Inject != "" {
		r.Injection = &Injection{Kind: p.Inject}
	}
	if r.Settings == nil {
		r.Settings = map[string]string{}
	}
	for i := range p.Cells {
		cell := &p.Cells[i]
		r.Matrix = append(r.Matrix, Cell{
			Name:     cell.Name,
			Settings: cell.Settings,
			Verdict:  Incomplete,
			Replay:   cell.Replay,
		})
		for name, value := range cell.Plan.Settings {
			r.Settings[cell.Name+": "+name] = value
		}
	}
	return r
}

func plannedSeconds(phases []plan.Phase) float64 {
	total := 0.0
	for i := range phases {
		if phases[i].Duration == 0 {
			return 0
		}
		total += phases[i].Duration.Seconds()
	}
	return total
}

var (
	runtimePrefixes = []string{
		"HIP_", "HSA_", "ROC_", "ROCR_", "ROCM_", "AMD_", "GPU_", "DEBUG_CLR_", "DEBUG_HIP_",
		"CUDA_", "NVIDIA_VISIBLE_DEVICES", "HIPSTRESS_",
	}
	credentialWords = []string{"KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH"}
)

// runtimeVariables picks the variables that steer a GPU runtime. Reports are passed around, so it leaves out
// all others, and any that may hold a credential.
func runtimeVariables(process []string, added map[string]string) map[string]string {
	picked := map[string]string{}
	pick := func(name, value string) {
		steers := slices.ContainsFunc(runtimePrefixes, func(p string) bool { return strings.HasPrefix(name, p) })
		secret := slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(name, word) })
		if steers && !secret && !strings.Contains(value, "://") {
			picked[name] = value
		}
	}
	for _, entry := range process {
		name, value, _ := strings.Cut(entry, "=")
		pick(name, value)
	}
	for name, value := range added {
		pick(name, value)
	}
	return picked
}
