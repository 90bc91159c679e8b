package report

import "slices"

// Kind is the class of a fault.
type Kind string

// The kinds.
const (
	KindMismatch Kind = "mismatch"
	KindAPIError Kind = "api-error"
	KindHang     Kind = "hang"
	KindCrash    Kind = "crash"
	KindHealth   Kind = "health"
	KindSlow     Kind = "slow"
	KindOrder    Kind = "order"
	KindLeak     Kind = "leak"
	KindLatency  Kind = "latency"
)

// Kinds lists the kinds.
func Kinds() []Kind {
	return []Kind{
		KindMismatch,
		KindAPIError,
		KindHang,
		KindCrash,
		KindHealth,
		KindSlow,
		KindOrder,
		KindLeak,
		KindLatency,
	}
}

// Nowhere stands for a device, thread or stream that a fault does not have.
const Nowhere = -1

// Fault is something wrong with the hardware or its runtime.
type Fault struct {
	Kind Kind `json:"kind"`
	// Cause names the rule that the fault breaks, or the warning that --strict made it from.
	Cause Cause `json:"cause,omitempty"`
	// Title is stable: it has no addresses, values or counts, so that repeats group under it.
	Title string `json:"title"`
	// Message is one line with the particulars.
	Message string `json:"message"`
	// Details are further lines.
	Details []string `json:"details,omitempty"`

	Device   int    `json:"device"`
	Thread   int    `json:"thread"`
	Stream   int    `json:"stream"`
	Phase    string `json:"phase,omitempty"`
	Workload string `json:"workload"`
	Case     string `json:"case,omitempty"`
	// Lines holds the lines of a program that the fault cites, first the one at which it showed.
	Lines []int `json:"lines,omitempty"`
	// Host is the node that a fault in a collective points to, if that is not the report's own process.
	Host string `json:"host,omitempty"`
	// Peer is the other device, for a fault in a copy between two.
	Peer *int `json:"peer,omitempty"`
	// Link names the link of the device that is at fault.
	Link string `json:"link,omitempty"`

	// Seconds is the time of the first occurrence since the run began, and Count the number of them.
	Seconds float64 `json:"seconds"`
	Count   uint64  `json:"count"`
	// LastSeconds is the time of the latest repeat, listed or not, and Repeats holds the first few other messages.
	LastSeconds float64  `json:"last_seconds,omitempty"`
	Repeats     []string `json:"repeats,omitempty"`
	// Unlisted counts further faults of this kind, device and case, which a flood left without an entry.
	Unlisted uint64 `json:"unlisted,omitempty"`
	// OtherPhases counts those of the unlisted faults that came in other phases than the entry's own.
	OtherPhases []PhaseCount `json:"other_phases,omitempty"`

	Mismatch *Mismatch `json:"mismatch,omitempty"`
	// Instruction is set if the fault has been narrowed down to one instruction on one lane.
	Instruction *Instruction `json:"instruction,omitempty"`
	// Threads shows what each thread was doing at a hang or a crash.
	Threads []ThreadState `json:"threads,omitempty"`
	// Pending has the streams that had unfinished work then, and Log the last lines that the worker printed.
	Pending []PendingWork `json:"pending,omitempty"`
	Log     []string      `json:"log,omitempty"`
	// Stacks has the native stacks of the worker's threads at a hang.
	Stacks []Stack `json:"stacks,omitempty"`
	// Replay is the shell command that runs up to the fault again.
	Replay string `json:"replay,omitempty"`
	// Action is what to do next, and Retest a short command that then tests the device alone.
	Action Action `json:"action,omitempty"`
	Retest string `json:"retest,omitempty"`
}

// PhaseCount is a number of faults in one phase.
type PhaseCount struct {
	Phase string `json:"phase"`
	Count uint64 `json:"count"`
}

// NewFault returns a fault that is tied to no device, thread or stream yet.
func NewFault(kind Kind, title, message string) Fault {
	return Fault{
		Kind:    kind,
		Title:   title,
		Message: message,
		Device:  Nowhere,
		Thread:  Nowhere,
		Stream:  Nowhere,
		Count:   1,
	}
}

// Instruction says where an instruction gave a wrong result. The bits are in the fault's [Mismatch].
type Instruction struct {
	// Name is the vendor's mnemonic.
	Name string `json:"name"`
	// Unit names the SM or CU, and Scheduler is the scheduler or SIMD in it.
	Unit      string `json:"unit"`
	Scheduler int    `json:"scheduler"`
	Lane      int    `json:"lane"`
	// Operands is empty if the result went wrong only once, and so was not seen itself.
	Operands string `json:"operands,omitempty"`
	// Recurred counts the times that it went wrong again, in Runs further runs of the same operands.
	Recurred int `json:"recurred"`
	Runs     int `json:"runs"`
}

// Mismatch describes wrong data.
type Mismatch struct {
	// Kernel is the kernel or copy that should have written the data.
	Kernel    string `json:"kernel"`
	Iteration uint64 `json:"iteration"`
	// Element is the index of the first wrong element. Wrong of the Elements checked were wrong,
	// or it is 0 if they were not counted.
	Element  uint64 `json:"element"`
	Wrong    uint64 `json:"wrong"`
	Elements uint64 `json:"elements"`
	// Expected, Got and XOR are bit patterns in hexadecimal.
	Expected string `json:"expected"`
	Got      string `json:"got"`
	XOR      string `json:"xor"`
	// Looks says what the data looks like: never written, zeros, stale, another stream's or flipped bits.
	Looks string `json:"looks"`
	// SecondRead says whether reading the element again gave the same value.
	SecondRead string `json:"second_read"`
}

// ThreadState is what one thread was doing.
type ThreadState struct {
	// Thread is -1 for a worker's main thread.
	Thread int `json:"thread"`
	Device int `json:"device"`
	// Call is the runtime call that the thread is in, or what else it is doing.
	Call   string `json:"call"`
	Stream int    `json:"stream"`
	// Seconds is how long the thread has gone without progress.
	Seconds float64 `json:"seconds"`
	// LastKernel is the last kernel known to have finished.
	LastKernel string `json:"last_kernel,omitempty"`
	Stuck      bool   `json:"stuck"`
	// InRuntime is set unless the thread is in hipstress's own code, or waits for other threads.
	InRuntime bool `json:"in_runtime,omitempty"`
	// Note says more of what the thread is at, such as the kernel that it waits for.
	Note string `json:"note,omitempty"`
}

// Bounds on the faults that get an entry of their own. They hold for each device apart, so that a flood
// on one hides nothing on another.
const (
	maxPerTitle  = 8
	maxPerDevice = 64
	maxRepeats   = 4
)

// AddFault records a fault. Repeats are grouped, so that a flood takes bounded space. No occurrence goes
// uncounted, and none is counted under another kind, case or phase than its own.
func (r *Report) AddFault(f Fault) {
	f.Count = max(f.Count, 1)
	// nearest is the entry that would count f if there were no room for one of its own.
	var nearest *Fault
	onDevice := 0
	withTitle := 0
	for i := range r.Faults {
		known := &r.Faults[i]
		if known.Device != f.Device {
			continue
		}
		onDevice++
		if known.Kind != f.Kind || known.Workload != f.Workload {
			continue
		}
		if known.Title == f.Title {
			withTitle++
		}
		if known.Case != f.Case {
			continue
		}
		if known.Title == f.Title && known.samePlace(&f) {
			known.repeat(&f)
			return
		}
		if nearest == nil || known.likeness(&f) > nearest.likeness(&f) {
			nearest = known
		}
	}
	// Half of a device's entries are kept for titles that it has not had yet.
	full := withTitle >= maxPerTitle || onDevice >= maxPerDevice || withTitle > 0 && onDevice >= maxPerDevice/2
	if full && nearest != nil {
		nearest.Unlisted += f.Occurrences()
		nearest.countByPhase(&f)
		nearest.LastSeconds = max(nearest.LastSeconds, f.Seconds, f.LastSeconds)
		return
	}
	r.Faults = append(r.Faults, f)
}

// likeness is higher for an entry that is a better one to count another fault. The title matters more than the phase.
func (f *Fault) likeness(other *Fault) int {
	likeness := 0
	if f.Title == other.Title {
		likeness += 2
	}
	if f.Phase == other.Phase {
		likeness++
	}
	return likeness
}

// countByPhase adds to OtherPhases the faults of another entry, which this one is taking in.
func (f *Fault) countByPhase(other *Fault) {
	add := func(phase string, count uint64) {
		if phase == f.Phase {
			return
		}
		// Copies of the report share the list.
		f.OtherPhases = slices.Clone(f.OtherPhases)
		isThatPhase := func(known PhaseCount) bool { return known.Phase == phase }
		element(&f.OtherPhases, isThatPhase, PhaseCount{Phase: phase}).Count += count
	}
	inItsOwnPhase := other.Occurrences()
	for _, elsewhere := range other.OtherPhases {
		inItsOwnPhase -= elsewhere.Count
	}
	add(other.Phase, inItsOwnPhase)
	for _, elsewhere := range other.OtherPhases {
		add(elsewhere.Phase, elsewhere.Count)
	}
}

func (f *Fault) samePlace(other *Fault) bool {
	samePair := Subject{Peer: f.Peer}.Is(Subject{Peer: other.Peer})
	return samePair && f.Thread == other.Thread && f.Stream == other.Stream && f.Phase == other.Phase
}

func (f *Fault) repeat(again *Fault) {
	f.Count += again.Count
	f.Unlisted += again.Unlisted
	f.countByPhase(again)
	f.LastSeconds = max(f.LastSeconds, again.Seconds, again.LastSeconds)
	if len(f.Repeats) < maxRepeats && again.Message != f.Message && !slices.Contains(f.Repeats, again.Message) {
		f.Repeats = append(f.Repeats, again.Message)
	}
}

// Occurrences counts the faults that the entry stands for.
func (f *Fault) Occurrences() uint64 { return max(f.Count, 1) + f.Unlisted }

// FaultCount counts every occurrence of a fault.
func (r *Report) FaultCount() uint64 {
	var n uint64
	for i := range r.Faults {
		n += r.Faults[i].Occurrences()
	}
	return n
}

// DeviceFaults returns the faults of one device, or with [Nowhere] those of none.
func (r *Report) DeviceFaults(device int) []*Fault {
	var faults []*Fault
	for i := range r.Faults {
		if r.Faults[i].Device == device {
			faults = append(faults, &r.Faults[i])
		}
	}
	return faults
}

// FaultyDevices returns the set of the devices that have a fault.
func (r *Report) FaultyDevices() map[int]bool {
	faulty := map[int]bool{}
	for i := range r.Faults {
		faulty[r.Faults[i].Device] = true
	}
	return faulty
}

// Occurrences counts the faults that some entries stand for.
func Occurrences(faults []*Fault) uint64 {
	var n uint64
	for _, f := range faults {
		n += f.Occurrences()
	}
	return n
}
