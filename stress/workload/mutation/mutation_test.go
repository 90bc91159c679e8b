package main

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"hipstress/hipc"
	"hipstress/kernels/mutate"
	"hipstress/stress/workload"
	"hipstress/stress/workload/memory"
	"hipstress/stress/workload/vectorops"
)

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "mutation"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var openLibrary = sync.OnceValues(func() (*mutate.Library, error) {
	sources, err := filepath.Abs("../../../kernels")
	if err != nil {
		return nil, err
	}
	return mutate.Open(sources, scratch)
})

// profiled returns a subject whose kernels' sources are in a folder, or in the usual one if that is empty.
func profiled(t *testing.T, w *workload.Workload, modules string) *subject {
	t.Helper()
	if testing.Short() {
		t.Skip("it compiles kernels")
	}
	if _, err := exec.LookPath(mutate.Compiler); err != nil {
		t.Skip(err)
	}
	library, err := openLibrary()
	if err != nil {
		t.Fatal(err)
	}
	s := &subject{library: library, workload: w, modules: modules, seed: 1}
	if err := s.profile(); err != nil {
		t.Fatal(err)
	}
	return s
}

// square is a workload that checks every result, or only what is left of them after fold.
type square struct {
	*workload.Lane
	fold    func(results []uint32)
	kernel  *hipc.Kernel
	in, out workload.Mirror
}

const squareBlocks, squareThreads, squareRounds = 40, 64, 3

func squareWorkload(fold func([]uint32)) *workload.Workload {
	const bytes = 4 * squareBlocks * squareThreads
	open := func(l *workload.Lane) workload.Runner {
		return &square{l, fold, l.Load("square", "square_words"), l.NewMirror(bytes), l.NewMirror(bytes)}
	}
	return &workload.Workload{Name: "square", Cases: []string{"only"}, Open: open}
}

func (s *square) Submit() {
	for i := range workload.ViewAs[uint32](s.in.View()) {
		workload.ViewAs[uint32](s.in.View())[i] = uint32(s.Key(s.Origin, uint64(i)))
	}
	s.Send(s.in)
	s.Run(s.kernel, hipc.Linear(squareBlocks, squareThreads), s.out.Device, s.in.Device, squareRounds)
	s.Fetch(s.out)
}

func (s *square) Check() {
	if !s.Sync() {
		return
	}
	want := workload.ViewAs[uint32](s.in.View())
	for block := range slices.Chunk(want, squareThreads) {
		slices.Reverse(block)
	}
	for i := range want {
		for round := range uint32(squareRounds) {
			want[i] = want[i]*want[i] + round
		}
	}
	s.fold(want)
	s.fold(workload.ViewAs[uint32](s.out.View()))
	s.Compare(&workload.Output{Kernel: s.kernel.Name, Width: 4}, s.out.View(), s.in.View())
}

// familiesWith runs all of a workload's mutants, and returns the families in which some had an outcome.
func familiesWith(t *testing.T, fold func([]uint32)) map[outcome][]string {
	t.Helper()
	modules, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	s := profiled(t, squareWorkload(fold), modules)
	families := map[outcome][]string{}
	for _, m := range generate(rand.New(rand.NewPCG(1, 0)), s.sites, s.copies) {
		result := s.judge(&m).outcome
		family, _, _ := strings.Cut(m.family, ",")
		families[result] = append(families[result], family)
	}
	return families
}

func TestEveryKindOfFaultStrikes(t *testing.T) {
	families := familiesWith(t, func([]uint32) {})
	for _, family := range []string{
		"arithmetic", "comparison", "loop bound", "barrier", "copy",
		"load address", "store address", "loaded data", "stored data",
		"shared load address", "shared store address", "shared loaded data", "shared stored data",
	} {
		if !slices.Contains(families[caught], family) {
			t.Errorf("no mutant of the family %q gave a wrong result", family)
		}
	}
	if len(families[stopped]) == 0 {
		t.Error("no launch went astray")
	}
}

func TestAWeakCheckLeavesSurvivors(t *testing.T) {
	ignoreOrder := func(results []uint32) { slices.Sort(results) }
	survivors := familiesWith(t, ignoreOrder)[survived]
	for _, family := range []string{"copy", "load address"} {
		if !slices.Contains(survivors, family) {
			t.Errorf("no mutant of the family %q survived a check that ignores order", family)
		}
	}
}

func sitesWhere(s *subject, keep func(*mutate.Site) bool) []*mutate.Site {
	return slices.DeleteFunc(slices.Clone(s.sites), func(site *mutate.Site) bool { return !keep(site) })
}

// The check of a stage does the stage's own arithmetic, and so agrees with it.
func TestAFaultOfEveryUnitIsLocatedInVectorOps(t *testing.T) {
	s := profiled(t, vectorops.Workload, "")
	for operation, kernel := range map[string]string{"fdiv float": "divide_kernel", "fsub float": "subtract_kernel"} {
		sites := sitesWhere(s, func(site *mutate.Site) bool { return site.Operation == operation })
		fault := mutate.Fault{Sites: sites, Damage: mutate.Invert, Reach: mutate.SomeValues, Bit: 22, Rarity: 1000}
		_, result := s.run(&mutant{kernelFault: fault}, false)
		if len(result.Faults) == 0 || result.Faults[0].Title != "wrong result from "+kernel ||
			len(result.Faults[0].Details) == 0 {
			t.Errorf("%s: %+v", operation, result.Faults)
		}
	}
}

func TestThreadsThatSkipTheirComparisonAreAFault(t *testing.T) {
	s := profiled(t, memory.Workload, "")
	sites := sitesWhere(s, func(site *mutate.Site) bool {
		return site.Kind == mutate.Comparison && site.Source[0].Function == "any"
	})
	// Depending on how the compiler put the question, one of the two makes every answer "no difference".
	var titles []string
	for _, damage := range []mutate.Damage{mutate.StuckLow, mutate.StuckHigh} {
		fault := mutate.Fault{Sites: sites, Damage: damage, Reach: mutate.OtherThreads}
		titles = append(titles, s.judge(&mutant{kernelFault: fault}).reason)
	}
	if !slices.Contains(titles, "the check of memory failed its own test") {
		t.Errorf("got %q", titles)
	}
}

func TestAChangeInTheTallyIsExcusedOnlyIfItKeepsTheTotal(t *testing.T) {
	for keepsTotal, want := range map[bool]outcome{true: excused, false: survived} {
		changes := []change{{writer: "memory_write", argument: 1, keepsTotal: keepsTotal}}
		if got := excuse("memory", mutate.Once, nil, changes); got.outcome != want {
			t.Errorf("keeping the total is %v, and the verdict is %v", keepsTotal, got)
		}
	}
}

func TestDamageToADownloadIsExcusedOnlyWhereNothingWasWritten(t *testing.T) {
	const blank = workload.Poison
	right := []byte{blank, blank, blank, blank, blank, 1, 2, 3}
	for _, c := range []struct {
		damagedBytes []int
		want         outcome
	}{
		{[]int{1}, excused},
		{[]int{4}, survived},
		{[]int{1, 6}, survived},
	} {
		damaged := slices.Clone(right)
		for _, offset := range c.damagedBytes {
			damaged[offset] ^= 1
		}
		changes := []change{{writer: "device-to-host", onlyBlanks: differsOnlyInBlanks(damaged, right)}}
		if got := excuse("instructions", mutate.Once, nil, changes); got.outcome != c.want {
			t.Errorf("with damage to the bytes %v, the verdict is %v", c.damagedBytes, got)
		}
	}
}
