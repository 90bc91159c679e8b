// Package launch is the workload that launches tiny kernels at full speed.
package launch

import (
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload"
)

// The cases of launch.
const (
	directLaunches = iota
	graphLaunches
	chainedLaunches
)

var caseNames = []string{"direct", "graph", "event-chain"}

// Workload describes launch.
var Workload = &workload.Workload{
	Name:    "launch",
	Summary: "Launch tiny kernels at full speed, directly and as graphs, and prove that each ran once and in order",
	Cases:   caseNames,
	Options: []workload.Option{
		casesOption(),
		workload.IntOption("length", "launches of each case in an iteration", workload.LaunchSeries, 4, 1<<16),
	},
	Unit:     "launches",
	Launches: 2,
	Copies:   2,
	Tiny:     map[string]string{workload.CasesOption: workload.AllCases, "length": "4"},
	Open:     open,
}

// casesOption leaves event-chain out by default.
func casesOption() workload.Option {
	o := workload.ChooseCases(caseNames)
	o.Help += "; event-chain alternates between two streams"
	o.Default = "direct,graph"
	return o
}

// The guard differs from poison, so that a download that leaves it out shows.
const guardByte = 0x3c
const guard = guardByte * 0x0101010101010101

// firstDelay is how long the first launch of each case takes, so that the others queue up behind it.
const firstDelay = 50 * time.Microsecond

// launch sums random words in place, with one launch for each word but the first. The chosen cases take
// consecutive stretches of them. A stretch starts and ends with a direct launch on the lane's stream.
type launch struct {
	*workload.Lane
	cases          []int
	length         uint64
	link, slowLink *hipc.Kernel
	// terms and sums are the same device memory, before and after. Sums starts with one more word, a guard, so that a
	// fault at one offset of both copies cannot undo itself.
	terms, sums workload.Mirror
	graph       hipc.GraphExec
	// side and turns carry the event chain.
	side  hipc.Stream
	turns [2]hipc.Event
}

func open(l *workload.Lane) workload.Runner {
	k := &launch{
		Lane: l, cases: l.ChosenCases(), length: uint64(l.Int("length")),
		link: l.Load("launch", "launch_link"), slowLink: l.Load("launch", "launch_slow_link"),
	}
	k.sums = l.NewMirror(8 + 8*k.firstWord(len(k.cases)))
	k.terms = workload.Mirror{
		Device: k.sums.Device + 8,
		Host:   l.PinnedBuffer(k.sums.Bytes - 8),
		Bytes:  k.sums.Bytes - 8,
	}
	l.Clear(k.sums, guardByte)
	if at := slices.Index(k.cases, graphLaunches); at >= 0 {
		k.graph = l.NewGraph(func() { k.direct(k.firstWord(at)+1, k.length-2) })
	}
	if slices.Contains(k.cases, chainedLaunches) {
		k.side = l.NewStream()
		k.turns = [2]hipc.Event{l.NewEvent(hipc.EventDisableTiming), l.NewEvent(hipc.EventDisableTiming)}
	}
	return k
}

// firstWord returns where the stretch of the i-th chosen case starts.
func (k *launch) firstWord(i int) uint64 { return 1 + uint64(i)*k.length }

func (k *launch) word(i uint64) hipc.Ptr { return k.terms.Device + 8*i }

func (k *launch) Submit() {
	key := k.Key(k.Origin, 0)
	terms := workload.ViewAs[uint64](k.terms.View())
	for i := range terms {
		terms[i] = workload.Mix64(key + uint64(i))
	}
	k.Upload(k.terms.Device, k.terms.Host, k.terms.Bytes)
	for i, c := range k.cases {
		first := k.firstWord(i)
		between := k.length - 2
		k.Run(k.slowLink, hipc.Linear(1, 1), k.word(first), uint64(firstDelay))
		work := workload.Work{Case: c, Ceiling: workload.DirectCeiling, Launches: between}
		k.StartClock()
		switch c {
		case directLaunches:
			k.direct(first+1, between)
		case graphLaunches:
			k.GraphLaunch(k.graph, k.Stream)
			k.Tally.Launches += between
			work.Ceiling = workload.GraphCeiling
		case chainedLaunches:
			k.chain(first+1, between)
		}
		k.StopClock(work)
		k.direct(first+1+between, 1)
	}
	k.Fetch(k.sums)
}

func (k *launch) direct(first, n uint64) {
	for i := range n {
		k.Run(k.link, hipc.Linear(1, 1), k.word(first+i))
	}
}

// chain changes streams before each launch, and ends on the lane's.
func (k *launch) chain(first, n uint64) {
	streams := [2]hipc.Stream{k.Stream, k.side}
	at := 0
	cross := func() {
		k.Follow(streams[1-at], streams[at], k.turns[at])
		at = 1 - at
	}
	for i := range n {
		cross()
		k.Launch(k.link, hipc.Linear(1, 1), streams[at], k.word(first+i))
	}
	if at != 0 {
		cross()
	}
}

func (k *launch) Check() {
	if !k.Sync() {
		return
	}
	terms := workload.ViewAs[uint64](k.terms.View())
	guarded := workload.ViewAs[uint64](k.sums.View())
	sums := guarded[1:]
	if guarded[0] != guard || sums[0] != terms[0] {
		want := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, guard), terms[0])
		out := workload.Output{Case: k.cases[0], Kernel: "the copy of the first word", Width: 8, Device: k.sums.Device}
		k.Compare(&out, k.sums.View()[:len(want)], want)
	}
	for i, c := range k.cases {
		// Each word is judged by the one that the device had before it, so one fault spoils no other word.
		first := k.firstWord(i)
		w := workload.Wrong{Of: k.length}
		for at := first; at < first+k.length; at++ {
			if want := terms[at] + sums[at-1]; sums[at] != want {
				w.Add(at-first, workload.Bits{Low: want}, workload.Bits{Low: sums[at]})
			}
		}
		k.Did(k.length)
		if w.Count == 0 {
			k.Passed(c, 8*k.length)
		} else {
			k.Failed(c, k.explain(w, terms[first+w.Element-1:], sums[first+w.Element-1], k.word(first+w.Element)))
		}
	}
}

// explain works out what a launch did from what it added to its word. terms[1] is the launch's own term. terms[0] and
// `ahead` are the term and the sum of the launch before it.
func (k *launch) explain(w workload.Wrong, terms []uint64, ahead uint64, word hipc.Ptr) report.Fault {
	kernel := k.link.Name
	if w.Element == 0 {
		kernel = k.slowLink.Name
	}
	w.Again = k.ReadAgain(word, 8)
	f := k.Mismatch(&workload.Output{Kernel: kernel, Width: 8}, w)
	switch added := w.Got.Low - terms[1]; added {
	case 0:
		f.Title = "a launch never ran"
		workload.SetLooks(&f, "never written: the launch did not run")
	case 2 * ahead:
		f.Title = "a launch ran twice"
		workload.SetLooks(&f, "added twice: the launch ran twice")
	case terms[0]:
		f.Kind = report.KindOrder
		f.Title = "a launch ran out of order"
		workload.SetLooks(&f, "stale: the launch ran before the one ahead of it had finished")
	}
	f.Details = []string{fmt.Sprintf("Element n is the word of launch n of the case's %d, counting from 0.", k.length)}
	return f
}
