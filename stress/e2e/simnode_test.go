package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hipstress/stress/e2e/simnode"
	"hipstress/stress/report"
)

// A nodeRun is what the real program made of a simulated node.
type nodeRun struct {
	*report.Report
	output string
}

// runOnNode runs the program in the environment of an installed node. A scenario, unless it is empty, is saved as
// scenario.yaml, which the arguments can name. The exit code must be that of the report's verdict.
func runOnNode(t *testing.T, node []string, scenario, args string) nodeRun {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "scenario.yaml"), []byte(scenario), 0o600); err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "hipstress", append(strings.Fields(args), "--json", "run.json")...)
	command.Dir = dir
	command.Env = append(os.Environ(), node...)
	output, _ := command.CombinedOutput()
	file, err := os.Open(filepath.Join(dir, "run.json"))
	if err != nil {
		t.Fatalf("hipstress %s: %v\n%s", args, err, output)
	}
	defer file.Close()
	r, err := report.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	if code := command.ProcessState.ExitCode(); code != r.Verdict.ExitCode() {
		t.Fatalf("hipstress %s: exit code %d for the verdict %s\n%s", args, code, r.Verdict, output)
	}
	return nodeRun{Report: r, output: string(output)}
}

// TestSimulatedNodesRunCheckedWork proves the rig: both stand-in runtimes carry real work on every device.
func TestSimulatedNodesRunCheckedWork(t *testing.T) {
	slow(t)
	const scenario = `
version: 1
threads-per-device: 1
streams: 1
elements: 1024
iterations: 1
workloads: [vector-ops, compute, {memory: {size: 64KiB}}, {transfer: {mebibytes: 1}}]
`
	for backend, node := range map[string]*simnode.Node{"cuda": simnode.H100(8), "hip": simnode.MI300X(8)} {
		run := runOnNode(t, node.Install(t), scenario, "scenario.yaml")
		if run.Verdict != report.Pass || run.Backend != backend || len(run.Devices) != 8 {
			t.Fatalf("%s:\n%s", backend, run.output)
		}
		for _, d := range run.Devices {
			for _, work := range d.Work {
				if work.BytesVerified == 0 {
					t.Errorf("%s: device %d checked nothing in %s", backend, d.Index, work.Workload)
				}
			}
		}
	}
}

// Hardened systems bind every symbol at start-up, when NVML is not loaded yet.
func TestSensorsAreReadUnderBindNow(t *testing.T) {
	run := runOnNode(t, append(simnode.H100(1).Install(t), "LD_BIND_NOW=1"), "", "inspect")
	if run.Verdict != report.Pass || run.Devices[0].KnownHealth().Inventory.Serial == "" {
		t.Error(run.output)
	}
}
