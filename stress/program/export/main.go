package export

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

func (w *writer) hasRoles() bool { return len(w.Processes) > 1 }

func (w *writer) main(env map[string]string) {
	for role := range w.Processes {
		w.rounds(role)
	}
	w.linef("")
	w.linef("int main() {")
	w.WriteString(environment(env))
	if w.hasRoles() {
		w.linef("const int role = fork_processes(%d);", len(w.Processes))
	} else if w.Program.Processes > 1 {
		w.linef("fork_processes(%d);", w.Program.Processes)
	}
	w.linef("std::thread(watchdog).detach();")
	for role := range w.Processes {
		if w.hasRoles() {
			w.linef("if (role == %d) %s();", role, w.roundsName(role))
		} else {
			w.linef("%s();", w.roundsName(role))
		}
	}
	w.linef(`std::puts("PASS");`)
	w.linef("std::fflush(stdout);")
	w.linef("enter(__LINE__);  // The runtime's exit handlers can hang too.")
	w.linef("}")
}

func (w *writer) roundsName(role int) string {
	if w.hasRoles() {
		return "rounds_of_" + w.Program.Roles[role]
	}
	return "rounds"
}

// rounds writes the function that runs all of one process's rounds.
func (w *writer) rounds(role int) {
	p := &w.Processes[role]
	settlesFirst := p.Unobserved || w.hasRoles()
	w.linef("")
	w.linef("static void %s() {", w.roundsName(role))
	w.prologue(p)
	w.linef("for (; round_number < kRounds; round_number++) {")
	if strings.Contains(w.String(), "data(") {
		// Processes with roles check each other's data.
		process := map[bool]string{false: "getpid", true: "getppid"}[w.hasRoles()]
		w.linef("salt = uint32_t(%s()) * 2654435761u + round_number * 40503u;  // for Data", process)
	}
	w.startThreads(role)
	if settlesFirst {
		w.epilogue(p.Settle)
	}
	w.verify(role)
	w.meetProcesses()
	if w.Program.Rounds > 1 {
		w.linef("if (round_number == kRounds - 1) break;")
		if !settlesFirst {
			w.epilogue(p.Settle)
		}
		w.epilogue(p.Detach)
		w.forgetSignals()
		w.meetProcesses()
		w.epilogue(p.Release)
	}
	w.linef("}")
	w.linef("}")
}

func (w *writer) meetProcesses() {
	if w.hasRoles() {
		w.linef("processes.meet(%d);", len(w.Processes))
	}
}

func (w *writer) forgetSignals() {
	for _, o := range w.Objects[oracle.PerThreadSlot+1:] {
		if o.Class == program.SignalName {
			w.linef("%s.forget();", w.name(&site{copies: program.MaxThreads}, o.Class, o.Ref))
		}
	}
}

// prologue makes the only calls that the program does not name: those that its kernels need.
func (w *writer) prologue(p *oracle.Process) {
	for devices := p.KernelDevices; devices != 0; {
		device := bits.Len64(devices) - 1
		devices &^= 1 << device
		if p.KernelDevices != 1 {
			w.linef("CALL(hipSetDevice(%d));", device)
		}
		w.linef("%s", w.load(0))
	}
	if p.KernelDevices > 1 && p.KernelDevices&1 == 0 {
		w.linef("CALL(hipSetDevice(0));")
	}
	w.pin("results", w.Checks)
	w.pin("flags", w.flagCount)
	w.pin("logs", w.logCount)
	if w.StandIns > 0 {
		w.pin("marks", 1+w.StandIns)
		w.linef("marks[0] = 1;")
	}
}

func (w *writer) pin(name string, count int) {
	if count > 0 {
		w.linef("CALL(hipHostMalloc(&%s, %d * sizeof *%[1]s));", name, count)
		w.linef("std::memset((void*)%s, 0, %d * sizeof *%[1]s);", name, count)
	}
}

// load returns the statements that load a module's kernels.
func (w *writer) load(module int) string {
	kernels := w.kernels[module]
	if len(kernels) == 0 {
		kernels = []string{"spin"}
	}
	var statements []string
	for _, kernel := range kernels {
		statements = append(statements, fmt.Sprintf("CALL(load(%s<%d>));", kernel, module))
	}
	return strings.Join(statements, " ")
}

func (w *writer) startThreads(role int) {
	var together []int
	for i, t := range w.Threads {
		if t.Source.Name == program.SetupThread {
			w.linef("std::thread([] { self = 0, body_setup(); }).join();")
		} else if t.Source.Process == role {
			together = append(together, i)
		}
	}
	w.linef("std::vector<std::thread> threads;")
	w.linef("Barrier start;")
	for _, i := range together {
		switch t := w.Threads[i]; {
		case t.Source.Copies == 1:
			const start = "threads.emplace_back([&] { self = %d, start.meet(%d), body_%s(); });"
			w.linef(start, i, len(together), t.Source.Name)
		case t.Copy == 0:
			const start = "    threads.emplace_back([&, i] { self = %d + i, start.meet(%d), body_%s(i); });"
			w.linef("for (int i = 0; i < %d; i++)", t.Source.Copies)
			w.linef(start, i, len(together), t.Source.Name)
		}
	}
	w.linef("for (std::thread& t : threads) t.join();")
}

func (w *writer) epilogue(steps []oracle.Step) {
	for i := range steps {
		w.statement(&site{op: steps[i].Op, steps: []*oracle.Step{&steps[i]}, copies: 1})
	}
}

func (w *writer) verify(role int) {
	for step := range w.All() {
		if runs := w.Replays[step]; runs != nil && !step.Unchecked && w.ProcessOf(step) == role {
			var expected []string
			for _, run := range runs {
				expected = append(
					expected,
					fmt.Sprintf("data(%s, %s)", literal(run.Data.Base), literal(run.Data.Slope)),
				)
			}
			const form = "verify_replay(%d, logs + %d, %d, {%s});"
			w.linef(form, step.Cell, w.logs[step], step.Bytes/program.WordBytes, strings.Join(expected, ", "))
		}
	}
	if w.Checks > 0 {
		w.linef("verify_checks();")
	}
	if w.StandIns > 0 {
		w.linef("verify_stand_ins();")
	}
	if w.flagCount > 0 {
		w.linef("report_flags();")
	}
	if w.Stamps == 0 {
		return
	}
	elsewhere := func(pair oracle.Before) bool { return w.ProcessOf(pair.Second) != role }
	w.linef("verify_stamps(%d, {", w.Processes[role].StampsDue)
	for _, r := range orderRuns(slices.DeleteFunc(slices.Clone(w.Order), elsewhere)) {
		w.linef("{%d, %d, %d, %d, %d},", r.first, r.second, r.count, r.firstStep, r.secondStep)
	}
	w.linef("});")
}
