package execute

import (
	"cmp"
	"fmt"
	"math/bits"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/report"
)

// place ties a fault to a step, if there is one.
func (r *round) place(f report.Fault, step *oracle.Step) report.Fault {
	f.Workload = Workload
	f.Device = r.device(0).Index
	if step != nil {
		f.Device = r.device(int(step.Device)).Index
		f.Thread = int(step.Thread)
		f.Case = lineName(step.Op.Line)
		f.Message = r.Describe(step) + ": " + f.Message
	}
	return f
}

func (t *thread) placed(f report.Fault) report.Fault { return t.place(f, t.step) }

// Line returns the line of the program at which a fault showed, or 0.
func Line(f *report.Fault) int {
	name := f.Case
	if i := slices.IndexFunc(f.Threads, func(t report.ThreadState) bool { return t.Thread == f.Thread }); i >= 0 {
		name = f.Threads[i].Note
	}
	line, _ := strconv.Atoi(strings.TrimPrefix(name, linePrefix))
	return line
}

func (r *round) record(f report.Fault, step *oracle.Step) {
	r.w.Fault(r.place(f, step))
	r.halt()
}

func (t *thread) faultf(kind report.Kind, title, format string, args ...any) {
	t.record(report.NewFault(kind, title, fmt.Sprintf(format, args...)), t.step)
}

func (t *thread) checkLatency(took time.Duration) {
	if bound := t.Program.MaxLatency; took > bound {
		const title = "an asynchronous call blocked"
		t.faultf(report.KindLatency, title, "it took %s, and the bound is %v", display.Seconds(took.Seconds()), bound)
	}
}

func (t *thread) checkRefusal(err error) {
	code := hipc.CodeOf(err)
	want := t.op.Expect
	switch {
	case err == nil:
		t.faultf(report.KindAPIError, t.op.Kind.String()+" succeeded where it must fail", "the call returned no error")
	case code == 0 || code == hipc.CodeNotSupported:
		t.Fail(err)
	case want != program.AnyError && int(code) != want:
		t.faultf(report.KindAPIError, t.op.Kind.String()+" failed with the wrong error", "%v", err)
	}
}

func (t *thread) checkQuery(done bool) {
	if t.step.Done && !done && t.Err() == nil {
		const title = "finished work is reported as pending"
		t.faultf(report.KindOrder, title, "the thread has waited for that work already")
	}
}

// poll has a deadline of its own, since to the watchdog each query is progress.
func (t *thread) poll(call hipc.Op, done func() bool) {
	const eager = time.Millisecond
	for began := time.Now(); !done() && t.Err() == nil && !t.stopped.Load(); {
		switch spent := time.Since(began); {
		case spent > t.w.Plan.Timeout:
			// The process may have been suspended since the last answer.
			time.Sleep(t.w.Plan.Timeout / 10)
			if !done() && t.Err() == nil {
				title := "hang while polling " + call.String()
				t.faultf(report.KindHang, title, "the work is still pending after %s", display.Seconds(spent.Seconds()))
			}
			return
		case t.emulated || spent > eager:
			time.Sleep(20 * time.Microsecond)
		}
	}
}

// eachPiece visits the step's range in host memory, and shows progress between pieces.
func (t *thread) eachPiece(visit func(words []uint32, first uint64, data oracle.Content)) {
	const piece = 1 << 22
	first := uint64(0)
	for words := range slices.Chunk(hipc.View[uint32](t.to(), t.step.Bytes/program.WordBytes), piece) {
		visit(words, first, t.data(t.step).At(first*program.WordBytes))
		first += piece
		t.Beat()
	}
}

func (t *thread) hostFill() {
	t.eachPiece(func(words []uint32, _ uint64, data oracle.Content) {
		for j := range words {
			words[j] = data.Base
			data.Base += data.Slope
		}
	})
}

func (t *thread) hostCheck() {
	var first, count uint64
	var got uint32
	t.eachPiece(func(words []uint32, offset uint64, data oracle.Content) {
		for j, word := range words {
			if word != data.Base {
				count++
				if count == 1 {
					first = offset + uint64(j)
					got = word
				}
			}
			data.Base += data.Slope
		}
	})
	if count == 0 {
		t.counts.BytesVerified += t.step.Bytes
		return
	}
	f := t.mismatch(t.step, first, got)
	const lateness = 10 * time.Millisecond
	time.Sleep(lateness)
	switch again := atomic.LoadUint32(&hipc.View[uint32](t.to(), first+1)[first]); again {
	case got:
		f.Mismatch.SecondRead = "agrees"
	case t.data(t.step).At(first * program.WordBytes).Base:
		f.Mismatch.SecondRead = "disagrees: it gave the right value, so the data came late"
	default:
		f.Mismatch.SecondRead = "disagrees: it gave a third value, " + hex(again)
	}
	f.Mismatch.Wrong = count
	t.record(f, t.step)
}

func hex(word uint32) string { return fmt.Sprintf("0x%08x", word) }

func (r *round) mismatch(check *oracle.Step, word uint64, got uint32) report.Fault {
	want := r.data(check).At(word * program.WordBytes).Base
	m := &report.Mismatch{
		Kernel:     check.Writer.Op.Kind.String(),
		Iteration:  uint64(r.done),
		Element:    word,
		Elements:   check.Bytes / program.WordBytes,
		Expected:   hex(want),
		Got:        hex(got),
		XOR:        hex(want ^ got),
		Looks:      r.looks(check, word, want, got),
		SecondRead: "could not be made",
	}
	f := report.NewFault(report.KindMismatch, "wrong data",
		fmt.Sprintf("word %d is %s, and should be %s from %s", word, m.Got, m.Expected, r.Describe(check.Writer)))
	f.Mismatch = m
	return f
}

// looks says where a wrong word most likely came from. It first searches for a step that writes that value there.
func (r *round) looks(check *oracle.Step, word uint64, want, got uint32) string {
	if got == 0 {
		return "zeros"
	}
	at := check.Op.Ref(program.Buffer).Offset + word*program.WordBytes
	other := ""
	for step := range r.All() {
		offset := step.Op.Ref(program.Buffer).Offset
		kind := step.Op.Kind
		if kind == program.Check || kind == program.HostCheck || at-offset >= step.Bytes ||
			r.data(step).At(at-offset).Base != got {
			continue
		}
		if step.Slots[program.Buffer] == check.Slots[program.Buffer] {
			return "stale, or overwritten too soon: the data of " + r.Describe(step)
		}
		other = cmp.Or(other, "another buffer's data, from "+r.Describe(step))
	}
	if bits.OnesCount32(want^got) == 1 {
		return "flipped bits: 1"
	}
	return cmp.Or(other, "never written, or data from before this round")
}

// verify reads what kernels and host functions recorded.
func (r *round) verify() {
	results := r.results()
	var missing *oracle.Step
	for step := range r.All() {
		if step.Op.Kind != program.Check || step.Runs == 0 {
			continue
		}
		switch found := &results[step.Cell]; {
		case found.wrong != 0:
			r.record(r.mismatch(step, found.found>>32, uint32(found.found)), step)
			return
		case found.ran == 0:
			missing = cmp.Or(missing, step)
		default:
			r.Counts.BytesVerified += step.Bytes * uint64(step.Runs)
		}
	}
	if missing != nil {
		r.recordUnfinished("kernel", missing)
		return
	}
	r.verifyStamps()
	for _, slot := range r.flagSlots() {
		if hipc.View[flag](r.values[slot], 1)[0].expired != 0 && r.NoteExpiry {
			const format = "a wait for %s expired, which is no fault: streams need not run concurrently"
			r.w.Note(fmt.Sprintf(format, r.Objects[slot]))
		}
	}
}

func (r *round) recordUnfinished(what string, step *oracle.Step) {
	message := "the " + what + " had not run when all work should have ended"
	r.record(report.NewFault(report.KindOrder, "work is unfinished after the wait for it", message), step)
}

func (r *round) verifyStamps() {
	tasks := r.hostTasks()
	stamp := func(step *oracle.Step) uint64 { return atomic.LoadUint64(&tasks[step.Cell].Stamp) }
	for step := range r.All() {
		if step.Op.Kind == program.HostFunc && step.Runs > 0 && stamp(step) == 0 {
			r.recordUnfinished("host function", step)
			return
		}
	}
	for _, pair := range r.Order {
		if stamp(pair.First) >= stamp(pair.Second) {
			r.record(report.NewFault(report.KindOrder, "a host function is out of order",
				"it came before the end of "+r.Describe(pair.First)), pair.Second)
			return
		}
	}
	if taken := atomic.LoadUint64(r.counter()); taken != r.StampsDue {
		r.record(report.NewFault(report.KindOrder, "host functions ran too often or too seldom",
			fmt.Sprintf("%d host functions and stamps ran, and should be %d", taken, r.StampsDue)), nil)
	}
}

func (t *thread) memoryInUse() uint64 {
	if t.op.Flags == program.OfDevice {
		free, total := t.MemInfo()
		return total - free
	}
	debug.FreeOSMemory() // Go's garbage is no leak.
	var size, resident uint64
	statm, err := os.ReadFile("/proc/self/statm")
	if err == nil {
		_, err = fmt.Sscan(string(statm), &size, &resident)
	}
	t.Fail(err)
	return resident * uint64(os.Getpagesize())
}

func (t *thread) checkGrowth(before, after uint64) {
	if after <= before+t.op.Bytes {
		return
	}
	side := [...]string{"host", "device"}[t.op.Flags]
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leak = new(t.placed(report.NewFault(report.KindLeak, side+" memory grows",
		fmt.Sprintf("%s memory grew by %s, and past the bound in every round", side, display.Bytes(after-before)))))
}
