package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"hipstress/stress/report"
)

// A collectiveJob is three processes of the real program, as the nodes n0, n1 and n2, with two emulated devices each.
type collectiveJob struct {
	dir       string
	processes []*exec.Cmd
}

// startCollective gives all processes the same arguments, and one of them some more.
func startCollective(t *testing.T, args string, odd int, more string) *collectiveJob {
	slow(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = listener.Close()
	job := &collectiveJob{dir: t.TempDir()}
	for process := range 3 {
		const common = "--backend cpu --workload collective --elements 64 --option collective.streams=2 "
		words := common + "--json {host}.json " + args
		if process == odd {
			words += " " + more
		}
		command := exec.CommandContext(t.Context(), "hipstress", strings.Fields(words)...)
		command.Dir = job.dir
		command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		command.Env = append(
			os.Environ(),
			fmt.Sprint("NODE_NAME=n", process),
			fmt.Sprint("HIPSTRESS_PROCESS=", process),
			"HIPSTRESS_PROCESSES=3",
			"HIPSTRESS_RENDEZVOUS="+listener.Addr().String(),
		)
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		job.processes = append(job.processes, command)
	}
	return job
}

// saved returns a process's report as it is now, or an empty one.
func (job *collectiveJob) saved(process int) *report.Report {
	text, _ := os.ReadFile(filepath.Join(job.dir, fmt.Sprint("n", process, ".json")))
	r, err := report.Read(strings.NewReader(string(text)))
	if err != nil {
		return new(report.Report)
	}
	return r
}

// signalAtWork signals all of one process's group, once the job is under way.
func (job *collectiveJob) signalAtWork(t *testing.T, process int, signal syscall.Signal) {
	for deadline := time.Now().Add(time.Minute); job.saved(process).Total().Iterations == 0; {
		if time.Now().After(deadline) {
			t.Fatal("the job did not start")
		}
		time.Sleep(50 * time.Millisecond)
	}
	if err := syscall.Kill(-job.processes[process].Process.Pid, signal); err != nil {
		t.Fatal(err)
	}
}

// expect waits for a process, and checks its verdict and its summary, and which of its devices have failed.
func (job *collectiveJob) expect(t *testing.T, process int, verdict report.Verdict, summary string, failed int) {
	t.Helper()
	_ = job.processes[process].Wait()
	r := job.saved(process)
	failures := 0
	for _, d := range r.Devices {
		if d.Verdict == report.Fail {
			failures++
		}
	}
	said := r.Summary() + strings.Join(r.Errors(), "\n")
	for _, f := range r.Faults {
		said += "\n" + f.Message
	}
	if r.Verdict != verdict || !strings.Contains(said, summary) || failures != failed {
		t.Errorf("process %d, with %d failed devices: %s", process, failures, said)
	}
}

func TestCollectiveSpansProcessesThatEndAtDifferentTimes(t *testing.T) {
	job := startCollective(t, "--duration 200ms", 1, "--iterations 1")
	for process := range 3 {
		job.expect(t, process, report.Pass, "no fault", 0)
		if notes := fmt.Sprint(job.saved(process).Notes()); !strings.Contains(notes, "ran on 6 ranks") {
			t.Error(notes)
		}
	}
}

func TestCollectiveBlamesOnlyTheRankWithAFlippedBit(t *testing.T) {
	// With some seeds the bit is rounded away in the sum, and only its own rank finds it.
	job := startCollective(t, "--iterations 1 --seed 1", 1, "--inject flip --seed 1")
	job.expect(t, 1, report.Fail, "its own input was wrong", 1)
	job.expect(t, 0, report.Fail, "(node n1, device", 0)
	job.expect(t, 2, report.Fail, "(node n1, device", 0)
	output, _ := exec.Command("hipstress", "compare", job.dir, "--allow-emulated").CombinedOutput()
	if !strings.Contains(string(output), "nodes that failed:    n1\n") {
		t.Errorf("%s", output)
	}
}

func TestCollectiveReportsAKilledProcess(t *testing.T) {
	for _, killed := range []int{0, 2} {
		t.Run(fmt.Sprint(killed), func(t *testing.T) {
			job := startCollective(t, "--duration 2m --pulse 100ms", -1, "")
			job.signalAtWork(t, killed, syscall.SIGKILL)
			job.expect(t, killed, report.Incomplete, "", 0)
			for _, process := range []int{1, 2 - killed} {
				job.expect(t, process, report.Fail, fmt.Sprintf("(node n%d, device", killed), 0)
			}
		})
	}
}

func TestCollectiveBlamesNobodyForASignal(t *testing.T) {
	job := startCollective(t, "--duration 2m --pulse 100ms", -1, "")
	job.signalAtWork(t, 1, syscall.SIGTERM)
	job.expect(t, 1, report.Interrupted, "", 0)
	job.expect(t, 0, report.Error, "was stopped", 0)
	job.expect(t, 2, report.Error, "was stopped", 0)
}

func TestCollectiveNamesTheRankThatHangs(t *testing.T) {
	job := startCollective(t, "--iterations 1 --timeout 4s", 2, "--inject hang")
	job.expect(t, 0, report.Fail, "the others wait for rank", 0)
	job.expect(t, 1, report.Fail, "(node n2, device", 0)
	job.expect(t, 2, report.Fail, "hang", 1)
}

func TestCollectiveOnSixtyFourDevices(t *testing.T) {
	slow(t)
	node := hive().Each(func(g *card) { g.Partitions = 8 })
	const args = "--workload collective --iterations 1 --elements 32 --option collective.sizes=1 " +
		"--option collective.streams=1 --inject flip"
	run := runOnNode(t, node.Install(t), "", args)
	if culprit := blamed(run.Report); run.Verdict != report.Fail || strings.ContainsAny(culprit, " -") {
		t.Errorf("blamed %s: %s", culprit, run.Summary())
	}
}
