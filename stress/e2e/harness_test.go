package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"hipstress/stress/report"
)

// program is a run of the real binary on the emulator, in a process group of its own.
type program struct {
	t *testing.T
	*exec.Cmd
	json   string
	output bytes.Buffer
}

func startProgram(t *testing.T, args string) *program {
	t.Helper()
	p := &program{t: t, json: filepath.Join(t.TempDir(), "run.json")}
	p.Cmd = exec.Command("hipstress", append(strings.Fields(args), "--backend", "cpu", "--json", p.json)...)
	p.Stdout = &p.output
	p.Stderr = &p.output
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Kill(-p.Process.Pid, syscall.SIGKILL) })
	return p
}

// finish waits for the program, demands a verdict and its exit code, and returns the report.
func (p *program) finish(want report.Verdict) *report.Report {
	p.t.Helper()
	_ = p.Wait()
	r := p.report()
	if code := p.ProcessState.ExitCode(); r == nil || r.Verdict != want || code != want.ExitCode() {
		p.t.Fatalf("%v: exit code %d, want verdict %s\n%s", p.Args, code, want, &p.output)
	}
	return r
}

// report returns what the JSON file holds now, or nil.
func (p *program) report() *report.Report {
	f, err := os.Open(p.json)
	if err != nil {
		return nil
	}
	defer f.Close()
	r, err := report.Read(f)
	if err != nil {
		p.t.Fatal(err)
	}
	return r
}

func (p *program) signalAll(signal syscall.Signal) {
	p.t.Helper()
	if err := syscall.Kill(-p.Process.Pid, signal); err != nil {
		p.t.Fatal(err)
	}
}

// worker waits for a worker process that has got as far as naming itself, and returns its id.
func (p *program) worker() (pid int) {
	p.t.Helper()
	eventually(p.t, "a worker starts", func() bool {
		stats, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, file := range stats {
			stat, _ := os.ReadFile(file)
			f := strings.Fields(string(stat))
			if len(f) > 3 && f[1] == "(hipstress-work)" && f[3] == strconv.Itoa(p.Process.Pid) {
				pid, _ = strconv.Atoi(f[0])
			}
		}
		return pid != 0
	})
	return pid
}

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !bytes.Contains(stat, []byte(") Z "))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}
