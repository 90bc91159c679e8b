package supervise

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hipstress/hipc/gpu"
	"hipstress/stress/health"
	"hipstress/stress/report"
	"hipstress/stress/worker"
	"hipstress/stress/worker/watch"
)

// workerArgument marks a worker process. Its order comes on standard input, its board is file 3, and its
// messages go to file 4.
const workerArgument = "--supervised-worker"

// BeWorker returns at once, unless this process was started as a worker; then it serves and exits. A program that
// calls [Run] calls this first. Work runs the job of the worker's plan.
func BeWorker(work func(*worker.Worker) error) {
	const boardFile, messageFile = 3, 4
	if len(os.Args) != 2 || os.Args[1] != workerArgument {
		return
	}
	// A terminal or a scheduler signals every process of the run. The supervisor decides what follows.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	_ = os.WriteFile("/proc/self/comm", []byte("hipstress-work"), 0) // Or ps would show "exe".
	syscall.CloseOnExec(boardFile)
	syscall.CloseOnExec(messageFile)
	var order worker.Order
	board, err := watch.Map(os.NewFile(boardFile, "board"))
	if err == nil {
		err = json.NewDecoder(os.Stdin).Decode(&order)
	}
	if err != nil {
		panic(fmt.Sprint("a worker is started only by hipstress itself: ", err))
	}
	board.Stacks.Install()
	if order.Plan.HoldOnHang {
		// Where Yama lets only a process's ancestors trace it, this lets the user's debugger do so too.
		_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0)
	}
	worker.Serve(&order, work, board, os.NewFile(messageFile, "messages"))
	gpu.Exit(0)
}

// workerProcess is the supervisor's view of one worker.
type workerProcess struct {
	order    *worker.Order
	board    *watch.Board
	watchdog *watch.Watchdog
	// process is nil for a worker inside this process.
	process *os.Process
	log     crashLog

	// loadedRuntime is set once the worker has begun to load a runtime.
	loadedRuntime bool
	// abandoned is set once the other ranks of the worker's collective are gone.
	abandoned bool
	// done is set by the worker's last message, and clean if it then exited with no trouble.
	done, clean bool
	// killed is set once the supervisor has killed the worker, which it then waits for until giveUp.
	killed bool
	giveUp time.Time
	// held is set for a worker that hangs and is left alive for a debugger.
	held  bool
	ended bool
}

// event is a worker's message, or its end.
type event struct {
	worker  *workerProcess
	message *worker.Message
	death   death
}

func (s *supervisor) start(order *worker.Order) {
	w := &workerProcess{order: order, ended: true}
	s.workers = append(s.workers, w)
	board, file, err := watch.New()
	if err == nil {
		defer file.Close()
		w.board = board
		w.watchdog = watch.NewWatchdog(board, s.plan.Timeout)
		w.watchdog.StartTime = sync.OnceValue(health.DriverStartTime)
		w.ended = false
		if s.plan.SingleProcess {
			err = s.startHere(w)
		} else {
			err = s.startProcess(w, file)
		}
	}
	if err != nil {
		s.record.Add(report.Untested(report.Nowhere, report.CauseHost, "starting a worker: %v", err))
		w.end()
	}
}

func (s *supervisor) startHere(w *workerProcess) error {
	for name, value := range s.plan.Env {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	in, out := io.Pipe()
	go func() {
		worker.Serve(w.order, s.job.Run, w.board, out)
		_ = out.Close()
	}()
	go func() {
		s.relay(w, in)
		s.post(event{worker: w})
	}()
	return nil
}

func (s *supervisor) startProcess(w *workerProcess, board *os.File) error {
	order, err := json.Marshal(w.order)
	if err != nil {
		return err
	}
	in, out, err := os.Pipe()
	if err != nil {
		return err
	}
	defer out.Close()
	// The worker gets none of this process's streams, so that one which cannot be killed holds no pipe open.
	log := &w.log
	log.out = s.options.Stderr
	cmd := &exec.Cmd{
		// The link names this very program even if its file has been replaced since.
		Path: "/proc/self/exe", Args: []string{os.Args[0], workerArgument}, Env: os.Environ(),
		Stdin: bytes.NewReader(order), Stdout: log, Stderr: log, ExtraFiles: []*os.File{board, out},
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, WaitDelay: killWait,
	}
	for name, value := range s.plan.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	started := make(chan error)
	go func() {
		defer in.Close()
		runtime.LockOSThread() // The parent's death, to the kernel, is that of the thread that forked.
		err := cmd.Start()
		started <- err
		if err != nil {
			return
		}
		s.relay(w, in)
		_ = cmd.Wait() // The process's state says more.
		log.flush()
		s.post(event{worker: w, death: death{state: cmd.ProcessState, log: log}})
	}()
	err = <-started
	w.process = cmd.Process
	return err
}

// relay passes on messages until their stream ends, or is cut off.
func (s *supervisor) relay(w *workerProcess, in io.Reader) {
	decoder := json.NewDecoder(in)
	for {
		var m worker.Message
		if decoder.Decode(&m) != nil {
			return
		}
		s.post(event{worker: w, message: &m})
	}
}

func (s *supervisor) post(e event) {
	select {
	case s.events <- e:
	case <-s.over:
	}
}

func (w *workerProcess) kill(wait time.Duration) {
	w.killed = true
	w.giveUp = time.Now().Add(wait)
	w.board.Stop()
	if w.process != nil {
		_ = w.process.Kill() // It may have died already.
	}
}

func (w *workerProcess) end() {
	w.ended = true
	if w.process != nil {
		w.board.Unmap()
	}
}

// suspended reports whether a signal or a debugger has stopped the process.
func (w *workerProcess) suspended() bool {
	if w.process == nil {
		return false
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.process.Pid))
	return bytes.Contains(bytes.ToLower(status), []byte("\nstate:\tt"))
}

// device is the one device that the worker drives, if it has one to itself.
func (w *workerProcess) device() int {
	if w.order.Own != nil {
		return *w.order.Own
	}
	return report.Nowhere
}
