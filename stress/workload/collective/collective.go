// Package collective is the workload that runs collective operations through the user's own NCCL or RCCL, on one node
// or across many, and checks every element.
//
// Each device is a rank. The ranks also keep in touch outside the library, through package team: to start, to end
// together, and to work out whom a wrong result or a hang points to.
package collective

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/kernels/target"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/collective/team"
)

// caseNames is in the order of [hipc.Pattern].
var caseNames = []string{"all-reduce", "all-gather", "reduce-scatter", "broadcast", "all-to-all"}

// Workload describes collective.
var Workload = &workload.Workload{
	Name:    "collective",
	Summary: "Run checked collectives through NCCL or RCCL, on one node or under a launcher across many",
	Cases:   caseNames,
	Options: []workload.Option{
		workload.ChooseCases(caseNames),
		workload.IntOption("mebibytes", "the largest size; 0 suits the device", 0, 0, 4096),
		workload.IntOption("sizes", "the number of sizes, each a sixteenth of the one before", 6, 1, 8),
		workload.IntOption("streams", "operations under way at once, each on a stream of its own", 4, 1, 32),
		workload.BoolOption("alone", "use only this process's devices, even under a launcher"),
		workload.Optional(),
	},
	Scope:     workload.PerDevice,
	Unit:      "B",
	PeerCases: caseNames,
	Together:  true,
	Tiny:      map[string]string{"alone": "true", "sizes": "2", "streams": "2", workload.OptionalOption: "true"},
	Unchecked: []string{"collective_check"},
	Need: func(s *workload.Setup, d *hipc.Device) workload.Need {
		return workload.Need{DevicePerLane: 2 * uint64(s.Int("streams")) * largestSize(s, d)}
	},
	Prepare: func(*workload.Setup) (workload.Shared, error) { return &process{}, nil },
	Open:    open,
}

func largestSize(s *workload.Setup, d *hipc.Device) uint64 {
	if mebibytes := s.Int("mebibytes"); mebibytes > 0 {
		return uint64(mebibytes) << 20
	}
	largest := min(256<<20, d.MemoryBytes/64)
	if target.Emulated(d.Arch) {
		largest = 32 << 10
	}
	if s.Elements > 0 {
		largest = min(largest, 32*s.Elements)
	}
	return largest
}

// process is what the ranks of one process share.
type process struct {
	team.Process[message]
}

// Close makes a process a [workload.Shared]. Its ranks have closed all that they opened.
func (*process) Close() {}

// lane is one rank.
type lane struct {
	*workload.Lane
	// faults is the runner's own host. The lane's is another while it holds its faults back.
	faults workload.Host
	cases  []int
	member *team.Member[message]
	// comm has no handle on the emulator, which copies through staging.
	comm    hipc.Comm
	staging hipc.Ptr
	// agreed is what all ranks have in common.
	agreed start

	fillKernel, checkKernel *hipc.Kernel
	slots                   []*slot
	began, ended            hipc.Event
	// sweeps counts those that the ranks have begun together, which may be more than the lane's iterations.
	sweeps uint64
	times  map[point]*timing
	// held holds the faults of the current sweep, until it is known whom they point to.
	held      []report.Fault
	sightings []sighting
	// over is set once the rank takes no further part.
	over bool
}

func open(frame *workload.Lane) workload.Runner {
	l := &lane{Lane: frame, faults: frame.Host, cases: frame.ChosenCases(), times: map[point]*timing{}}
	// A rank that needs the library joins even without it, so that the others learn why it quits.
	if l.Bool(workload.OptionalOption) && !l.Emulated() {
		l.CommCheck(&l.comm)
		if l.LacksLibrary() {
			return nil
		}
	}
	l.Finally(l.finish)
	l.join()
	if l.Err() != nil {
		return l
	}
	l.fillKernel = l.Load("collective", "collective_fill")
	l.checkKernel = l.Load("collective", "collective_check")
	l.connect()
	// The library connects, and takes memory, at the first use of each kind and size. That is no part of any rate, and
	// has to come before another workload takes what memory is left.
	l.sweep(false)
	l.leaveIfFailed()
	return l
}

// join waits for all ranks of the job.
func (l *lane) join() {
	launch := team.Launch{Processes: 1}
	if !l.Bool("alone") {
		var err error
		launch, err = team.FindLaunch()
		l.Fail(err)
	}
	if l.Err() != nil {
		return
	}
	here := slices.DeleteFunc(slices.Clone(l.Devices), func(d hipc.Device) bool { return l.PeerWithdrawn(d.Index) })
	timeout := cmp.Or(l.Timeout, time.Minute)
	shared, _ := l.Shared.(*process)
	var err error
	l.member, err = shared.Join(team.Config[message]{
		Launch: launch,
		Self:   team.Rank{Host: report.HostName(), Device: l.Device.Index, PCI: l.Device.PCI},
		Local:  slices.IndexFunc(here, func(d hipc.Device) bool { return d.Index == l.Device.Index }),
		Locals: len(here),
		Terms:  fmt.Sprintf("cases %v, %d sizes and %d streams", l.cases, l.Int("sizes"), l.Int("streams")),
		// The team has to speak before the watchdog, which would blame every rank that is kept waiting.
		Patience: timeout * 3 / 4,
		JoinWait: 2 * timeout,
		Combine:  combine,
		Idle:     l.Idle,
		Stopped:  l.Stopped,
		Lost:     l.reportLoss,
	})
	l.Fail(err)
}

// connect agrees on the terms, allocates, and creates the library's communicator.
func (l *lane) connect() {
	self := l.member.Self
	// Making an ID starts a listener, so only rank 0 does.
	if !l.Emulated() && self.Number == 0 {
		l.CommID(&l.comm)
	}
	agreed := l.agree(message{Start: &start{Seed: l.Seed, ID: l.comm.ID, Largest: largestSize(l.Setup, &l.Device)}})
	if l.Err() != nil {
		return
	}
	l.agreed = *agreed.Start
	l.comm = hipc.Comm{ID: l.agreed.ID, Rank: self.Number, Ranks: l.member.Ranks}
	l.openSlots()
	library := "the emulator's built-in form"
	l.member.Enter()
	if !l.Emulated() {
		l.CommCreate(&l.comm)
		library = l.comm.Library
	}
	l.member.Exit()
	if l.Err() != nil {
		return
	}
	note := fmt.Sprintf("collective ran on %s through %s", display.Plural(l.comm.Ranks, "rank"), library)
	if l.comm.Ranks == 1 {
		note += ", so nothing crossed a link"
	}
	l.Note(note)
	l.SetMetric(report.MetricRanks, float64(l.comm.Ranks), "")
}

// errCutShort ends each rank of a job that is lost. The process gives the reason once.
var errCutShort = errors.New("its collective was cut short")

// agree offers a message, and returns what all ranks have agreed on. If the lane fails, that is empty.
func (l *lane) agree(offer message) message {
	if l.Err() != nil {
		return message{}
	}
	agreed, err := l.member.Agree(offer)
	if err != nil {
		l.Fail(errCutShort)
	}
	return agreed
}

// Submit leaves the work to Check, since the ranks have to agree on it first.
func (l *lane) Submit() {}

func (l *lane) Check() {
	if l.voteOnMore(true) {
		l.sweep(true)
	}
	l.leaveIfFailed()
}

// voteOnMore reports whether the ranks make another sweep.
func (l *lane) voteOnMore(wanted bool) bool {
	if l.over {
		return false
	}
	own := &vote{More: wanted}
	if l.Stopped() {
		own.Stopped = l.member.Self.String()
	}
	agreed := l.agree(message{Vote: own}).Vote
	if l.Err() != nil {
		return false
	}
	l.over = agreed.Stopped != "" || !agreed.More
	if agreed.Stopped != "" && wanted && !l.Stopped() {
		l.Fail(fmt.Errorf("collective ended early, as %s was stopped", agreed.Stopped))
	}
	return !l.over
}

// finish keeps the rank at work until all are done.
func (l *lane) finish() {
	if l.member == nil {
		return
	}
	for l.voteOnMore(false) {
		l.sweep(true)
	}
	l.leaveIfFailed()
	l.release()
	l.member.Close()
}

// release ends the communicator, and with it any of its kernels that still wait for another rank.
func (l *lane) release() {
	if l.comm.Handle == 0 {
		return
	}
	err := l.TakeErr()
	l.CommAbort(&l.comm)
	l.comm.Handle = 0
	if err != nil {
		_ = l.TakeErr() // The first error is the cause.
		l.Fail(err)
	}
}

// leaveIfFailed tells the other ranks why this one has failed, so that they need not wait for it.
func (l *lane) leaveIfFailed() {
	err := l.Err()
	if err == nil || l.over {
		return
	}
	l.over = true
	refusal, byLibrary := errors.AsType[*hipc.CommError](err)
	// When a rank dies, the library may tell its neighbours a moment before the hub does.
	const hubDelay = 2 * time.Second
	if !byLibrary || !l.member.AwaitLoss(hubDelay) {
		// Until the first sweep is done, the library's errors are those of its set-up, such as a wrong network.
		libraryFault := byLibrary && l.sweeps > 1
		l.member.Quit(err.Error(), libraryFault || l.IsFault(err))
		if libraryFault {
			f := report.NewFault(report.KindAPIError, refusal.Call+" failed", err.Error())
			l.Fault(l.placeAt(f, &l.member.Self, refusal.Device))
		}
	}
	l.release()
}

// reportLoss records that the job has lost a rank. It is called once in each process, from the team's own goroutine,
// since the lanes may be inside the library.
func (l *lane) reportLoss(loss *team.Loss, self team.Rank) {
	if waiter, ok := l.faults.(workload.Waiter); ok {
		defer waiter.Abandon(loss.Error())
	}
	// A rank that has quit has recorded its own fault.
	if !loss.Faulty || loss.Quit && loss.Rank.Process == self.Process {
		return
	}
	f := report.NewFault(report.KindHang, loss.Title, loss.Message)
	f.Workload = l.Workload.Name
	f.Cause = report.CauseCollective
	if loss.Rank != nil && loss.Rank.Process == self.Process {
		f.Device = loss.Rank.Device
	} else if loss.Rank != nil {
		f.Host = loss.Rank.Host
		f.Title += ", on node " + loss.Rank.Host
	}
	l.faults.Fault(f)
}

// placeAt ties a fault to the rank that it points to, which is nil if there is none. A device is blamed only in the
// report of its own process.
func (l *lane) placeAt(f report.Fault, culprit *team.Rank, onDevice bool) report.Fault {
	f.Workload = l.Workload.Name
	f.Cause = report.CauseCollective
	if culprit == nil || culprit.Number != l.comm.Rank || !onDevice {
		f.Device = report.Nowhere
		f.Thread = report.Nowhere
		f.Stream = report.Nowhere
	}
	switch {
	case culprit == nil:
	case culprit.Process != l.member.Self.Process:
		f.Host = culprit.Host
		f.Title += ", which points to node " + culprit.Host
	case onDevice:
		f.Device = culprit.Device
	}
	return f
}
