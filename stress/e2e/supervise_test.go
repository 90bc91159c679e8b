package e2e

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"hipstress/stress/report"
)

// light keeps going for as long as it is let, and leaves the cores to other tests half of the time.
const light = "--workload cluster --threads 2 --streams 1 --duration 1h --pulse 100ms "

// timeoutFor gives a short timeout only to a run that has to wait for it, as a busy host can stall any call.
func timeoutFor(stalls bool) string {
	if stalls {
		return " --timeout 3s"
	}
	return ""
}

func writeScenario(t *testing.T, keys string) (file string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "scenario.yaml")
	if err := os.WriteFile(file, []byte("version: 1\n"+keys), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func onlyFault(t *testing.T, r *report.Report, kind report.Kind, title string) *report.Fault {
	t.Helper()
	if len(r.Faults) != 1 || r.Faults[0].Kind != kind || !strings.Contains(r.Faults[0].Title, title) {
		t.Fatalf("want one %s fault with %q, got %+v", kind, title, r.Faults)
	}
	return &r.Faults[0]
}

func TestOneStuckThreadAmongMany(t *testing.T) {
	slow(t)
	// The work is small, so that no healthy thread waits out the timeout for its turn on a busy host.
	crowded := strings.Replace(light, "--threads 2", "--threads 64 --elements 64", 1)
	r := startProgram(t, crowded+"--inject hang --timeout 3s --seed 5").finish(report.Fail)
	f := onlyFault(t, r, report.KindHang, "hang in hip")
	if want := fmt.Sprintf("device %d, thread %d,", f.Device, f.Thread); !strings.HasPrefix(r.Injection.Detail, want) {
		t.Errorf("blamed %s but planted at %s", want, r.Injection.Detail)
	}
	if len(f.Threads) != 64 || !f.Threads[0].Stuck || f.Threads[0].Stream != 0 || f.Threads[1].Stuck {
		t.Errorf("wrong picture: %+v", f.Threads)
	}
	if !slices.ContainsFunc(f.Threads, func(s report.ThreadState) bool { return s.LastKernel != "" }) {
		t.Errorf("no thread knows its last kernel: %+v", f.Threads)
	}
}

func TestHangsAndCrashesAtEveryStage(t *testing.T) {
	slow(t)
	for flags, title := range map[string]string{
		"--inject hang-start":            "hang in start-up",
		"--inject hang-teardown":         "hang in hipStreamDestroy",
		"--inject hang-exit":             "hang in exit",
		"--inject hang --single-process": "hang in hip",
		"--inject crash":                 "crash with SIGSEGV",
		"--inject crash-exit":            "crash with SIGSEGV at exit",
	} {
		p := startProgram(
			t,
			"--workload cluster --threads 2 --streams 1 --iterations 1 "+flags+timeoutFor(
				strings.HasPrefix(title, "hang"),
			),
		)
		defer func() {
			f := onlyFault(t, p.finish(report.Fail), report.Kind(strings.Fields(title)[0]), title)
			if len(f.Threads) == 0 || strings.Contains(p.output.String(), "goroutine ") {
				t.Errorf("%s: want a picture and no dump, got\n%s", flags, &p.output)
			}
		}()
	}
}

func TestBurnInOutlivesADeadDevice(t *testing.T) {
	slow(t)
	file := writeScenario(t, "burn-in: true\nworkloads: cluster\nthreads: 4\nstreams: 2\niterations: 20")
	r := startProgram(t, file+" --inject crash").finish(report.Fail)
	f := onlyFault(t, r, report.KindCrash, "SIGSEGV")
	dead := f.Device
	if !strings.HasPrefix(r.Injection.Detail, fmt.Sprintf("device %d, thread %d,", dead, f.Thread)) {
		t.Fatalf("planted at %s, found %+v", r.Injection.Detail, f)
	}
	if d := r.Devices[1-dead]; r.Devices[dead].Verdict != report.Fail || d.Verdict != report.Pass ||
		d.Work[0].Iterations != 80 {
		t.Errorf("device %d died, and the devices are %+v", dead, r.Devices)
	}
}

func TestSignalsDrain(t *testing.T) {
	slow(t)
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p := startProgram(t, light)
		p.worker()
		p.signalAll(signal)
		if r := p.finish(report.Interrupted); len(r.Faults)+len(r.Errors()) > 0 {
			t.Errorf("%v: faults %v, errors %v", signal, r.Faults, r.Errors())
		}
	}
}

func TestSecondSignalEndsAStuckRunAndSaysWhere(t *testing.T) {
	slow(t)
	p := startProgram(t, light+"--inject hang --timeout 1h")
	var struck float64
	eventually(t, "the thread has been stuck for a while", func() bool {
		r := p.report()
		if r == nil || r.Injection == nil || !r.Injection.Fired {
			return false
		}
		struck = cmp.Or(struck, r.WallSeconds)
		return r.WallSeconds > struck+2
	})
	worker := p.worker()
	eventually(t, "the worker is killed", func() bool {
		_ = p.Process.Signal(syscall.SIGINT)
		time.Sleep(200 * time.Millisecond)
		return !alive(worker)
	})
	if r := p.finish(
		report.Interrupted,
	); len(r.Warnings()) != 1 ||
		!strings.Contains(r.Warnings()[0], "has been in hip") {
		t.Errorf("warnings: %v", r.Warnings())
	}
}

func TestKilledSupervisorLeavesNoProcessAndNoPass(t *testing.T) {
	slow(t)
	p := startProgram(t, light+"--inject hang --timeout 1h")
	worker := p.worker()
	eventually(t, "a report is saved", func() bool { return p.report() != nil })
	_ = p.Process.Kill()
	_ = p.Wait()
	eventually(t, "the worker dies", func() bool { return !alive(worker) })
	if v := p.report().Verdict; v != report.Incomplete {
		t.Errorf("the saved verdict is %s", v)
	}
}

func TestInterferenceIsNotBlamedOnTheDevice(t *testing.T) {
	slow(t)
	for signal, want := range map[syscall.Signal]string{
		syscall.SIGKILL: "killed from outside",
		syscall.SIGABRT: "killed from outside",
		syscall.SIGSTOP: "stopped from outside",
	} {
		p := startProgram(t, light+timeoutFor(signal == syscall.SIGSTOP))
		_ = syscall.Kill(p.worker(), signal)
		if r := p.finish(report.Error); !strings.Contains(r.Errors()[0], want) {
			t.Errorf("%v: errors are %v", signal, r.Errors())
		}
	}
}

func TestSuspensionIsNoHangAndNoLoad(t *testing.T) {
	slow(t)
	p := startProgram(t, light+"--timeout 2s")
	first := awaitWork(p, 0)
	p.signalAll(syscall.SIGSTOP)
	time.Sleep(6 * time.Second) // Longer than the timeout and its grace.
	saved := p.report().Total().Iterations
	p.signalAll(syscall.SIGCONT)
	awaitWork(p, awaitWork(p, max(first, saved))) // The first may have been on its way to the disk.
	p.signalAll(syscall.SIGINT)
	r := p.finish(report.Interrupted)
	if loaded := r.Devices[0].Work[0].Seconds; len(r.Errors()) > 0 || r.WallSeconds-loaded < 4 {
		t.Errorf("%.1f s of %.1f count as load; errors: %v", loaded, r.WallSeconds, r.Errors())
	}
}

// A runtime that logs to a pager waits for the reader inside its calls. Go's trace of its scheduler does too.
func TestUnreadLogIsNoHang(t *testing.T) {
	slow(t)
	file := writeScenario(t, "workloads: cluster\nenv: {GODEBUG: 'schedtrace=1,scheddetail=1'}")
	cmd := exec.CommandContext(
		t.Context(),
		"hipstress",
		strings.Fields(file+" --backend cpu --threads 2 --duration 500ms --timeout 3s")...)
	var summary strings.Builder
	cmd.Stdout = &summary
	log, err := cmd.StderrPipe()
	if err := cmp.Or(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	time.Sleep(7 * time.Second) // Longer than the timeout and its grace.
	if logged, _ := io.Copy(io.Discard, log); cmd.Wait() != nil || logged < 1<<16 {
		t.Errorf("%v after logging %d bytes\n%s", cmd.ProcessState, logged, &summary)
	}
}

// awaitWork waits until the saved report has more iterations than so many, and returns their number.
func awaitWork(p *program, above uint64) (iterations uint64) {
	p.t.Helper()
	eventually(p.t, "work is saved", func() bool {
		if r := p.report(); r != nil {
			iterations = r.Total().Iterations
		}
		return iterations > above
	})
	return iterations
}

func TestSupervisorsCrashIsNotTakenForBadFlags(t *testing.T) {
	slow(t)
	p := startProgram(t, light)
	p.worker()
	_ = unix.Prlimit(p.Process.Pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	_ = p.Process.Signal(syscall.SIGQUIT)
	_ = p.Wait()
	if p.ProcessState.Exited() {
		t.Errorf("ended with %v, and not of a signal", p.ProcessState)
	}
}

// A process that is traced cannot be reaped by its parent, which is how one stuck in a driver looks.
func TestUnkillableWorker(t *testing.T) {
	slow(t)
	runtime.LockOSThread() // The tracer is this thread, and its end sets the worker free.
	p := startProgram(t, light+"--inject hang --timeout 3s")
	if err := unix.PtraceSeize(p.worker()); err != nil {
		t.Skip("cannot trace the worker:", err)
	}
	_ = p.Wait()
	r := p.report()
	if r.Verdict == report.Pass || r.Verdict == report.Incomplete || len(r.Warnings()) != 1 ||
		!strings.Contains(r.Warnings()[0], "has not died") {
		t.Errorf("verdict %s, warnings %v", r.Verdict, r.Warnings())
	}
}
