package instructions

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"hipstress/kernels/instruction"
)

// An examiner recomputes sampled results. It keeps its memory from one warp to the next.
type examiner struct {
	run  instruction.Run
	want []uint32
	// recent holds the latest result for each hash, to tell how many results are new.
	recent [1 << 12]uint32
}

var examiners = sync.Pool{New: func() any { return new(examiner) }}

// An examination is what the host makes of one warp's results.
type examination struct {
	// digests are those that the results give, right or wrong.
	digests []uint32
	wrong   *evidence
	// results counts them, and fresh those that had not come shortly before.
	results, fresh int
}

// evidence is the first wrong result of a warp.
type evidence struct {
	instruction.Result
	want, got uint64
	// count words of so many are wrong.
	count, of int
}

// firstDifference returns nil if there is none.
func firstDifference(run *instruction.Run, got, want []uint32) *evidence {
	if slices.Equal(got, want) {
		return nil
	}
	e := &evidence{of: len(got)}
	for index := range got {
		if got[index] == want[index] {
			continue
		}
		if e.count == 0 {
			e.Result = run.ResultAt(index)
			e.want = run.Value(want, e.Result)
			e.got = run.Value(got, e.Result)
		}
		e.count++
	}
	return e
}

// judge returns the first result that the instruction cannot have given.
func (e *examiner) judge(got []uint32) *evidence {
	e.want = append(e.want[:0], got...)
	e.run.Correct(e.want)
	return firstDifference(&e.run, got, e.want)
}

func (e *examiner) examine(l *launch, block, stream int) examination {
	e.run.Make(l.instructions[block], &l.steps()[block], stream, l.lanes)
	got := l.traced(block*l.streamsPerBlock()+stream, &e.run)
	exam := examination{digests: make([]uint32, l.lanes), wrong: e.judge(got)}
	perLane := l.layout().Results
	wordsPerResult := perLane / e.run.ResultsPerRepeat()
	for turn := range len(got) / perLane {
		digest := &exam.digests[turn%l.lanes]
		*digest = instruction.FoldResults(*digest, got[turn*perLane:(turn+1)*perLane])
	}
	for lane := range exam.digests {
		exam.digests[lane] = instruction.Fold(exam.digests[lane], 0)
	}
	clear(e.recent[:])
	for at := 0; at < len(got); at += wordsPerResult {
		hash := instruction.Fold(got[at+wordsPerResult-1], got[at])
		slot := &e.recent[hash*instruction.FoldMultiplier>>20]
		if *slot != hash {
			exam.fresh++
		}
		*slot = hash
		exam.results++
	}
	return exam
}

// examineAll returns an examination for each stream of each block. One core would not keep up with a GPU.
func examineAll(l *launch) []examination {
	const mostWorkers = 6
	streams := l.warpsPerBlock() / instruction.Schedulers
	exams := make([]examination, l.blocks*streams)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), mostWorkers) {
		workers.Go(func() {
			e := examiners.Get().(*examiner)
			defer examiners.Put(e)
			for n := int(next.Add(1) - 1); n < len(exams); n = int(next.Add(1) - 1) {
				exams[n] = e.examine(l, n/streams, n%streams)
			}
		})
	}
	workers.Wait()
	return exams
}

// judgeSample records the outcome of a launch in which each block ran one step. One of a stream's four warps has
// written out its results, which the host recomputes. All four must have the digests that those results give, which
// also proves the digests that the votes rest on.
func (r *runner) judgeSample(l *launch) {
	b := &ballot{}
	b.admit(l)
	if len(b.silent) > 0 || len(b.short) > 0 {
		r.checkAttendance(l, b)
		return
	}
	wrongSamples := 0
	for n, exam := range examineAll(l) {
		first := n * instruction.Schedulers
		sampled := first + int(l.mode.sampledWarp)
		i := l.instructions[first/l.warpsPerBlock()]
		before := len(b.dissents)
		b.compare(l, []int{first, first + 1, first + 2, first + 3}, exam.digests)
		switch {
		case exam.wrong != nil:
			// The other warps' dissent is explained by this.
			b.dissents = b.dissents[:before]
			wrongSamples++
			if r.doctor.takesAnother() {
				r.diagnoseSample(l, sampled, exam)
			}
		case len(b.dissents) == before:
			r.coverage.noteVariety(i, exam)
		}
	}
	r.diagnoseDissents(l, b.dissents)
	if wrongSamples == 0 {
		r.checkAttendance(l, b)
	}
}
