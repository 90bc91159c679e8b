// Mutation is the test of the workloads' checks. It damages one thing at a time on the emulator, and fails if a
// workload passes although the damage changed a result. It knows nothing of any workload but its descriptor.
//
//	go run ./stress/workload/mutation
//
// It is run from the root of the repository, and needs clang-22. docs/checks.md describes it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hipstress/kernels/mutate"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

var (
	seed       = flag.Uint64("seed", 1, "picks the mutants, and the workloads' data")
	sampleSize = flag.Int("sample", 0, "run only so many mutants of each workload; 0 runs them all")
	names      = flag.String("workload", "", "run only these workloads, with commas between them")
	only       = flag.Int("mutant", -1, "run only the mutant of this number")
	verbose    = flag.Bool("list", false, "list every mutant with its outcome and the reason, and not only survivors")
)

var shownOutcomes = []outcome{caught, stopped, unchanged, excused, survived}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "mutation:", err)
		os.Exit(1)
	}
}

func run() error {
	workloads, err := chosenWorkloads()
	if err != nil {
		return err
	}
	sources, err := filepath.Abs("kernels")
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "mutation")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	library, err := mutate.Open(sources, scratch)
	if err != nil {
		return err
	}

	total := tally{}
	for _, w := range workloads {
		s := &subject{library: library, workload: w, seed: *seed}
		err := s.profile()
		if errors.Is(err, errNotEmulated) {
			fmt.Printf("%-14s left out: %v\n", w.Name, err)
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", w.Name, err)
		}
		counts := test(s)
		fmt.Printf("%-14s %v\n", w.Name, counts)
		for o, count := range counts {
			total[o] += count
		}
	}
	fmt.Printf("%-14s %v\n", "all", total)
	if total[survived] > 0 {
		return errors.New("some mutants survived; fix the check, or say in excuses.go why the change is no result")
	}
	return nil
}

func chosenWorkloads() (workloads []*workload.Workload, err error) {
	if *names == "" {
		return catalog.All(), nil
	}
	for name := range strings.SplitSeq(*names, ",") {
		w, err := catalog.Find(name)
		if err != nil {
			return nil, err
		}
		workloads = append(workloads, w)
	}
	return workloads, nil
}

// test runs the chosen mutants of a workload.
func test(s *subject) tally {
	random := rand.New(rand.NewPCG(s.seed, 0))
	mutants := generate(random, s.sites, s.copies)
	if *only >= 0 {
		mutants = slices.DeleteFunc(mutants, func(m mutant) bool { return m.id != *only })
	} else if *sampleSize > 0 {
		mutants = sample(random, mutants, *sampleSize)
	}
	counts := tally{}
	for _, m := range mutants {
		v := s.judge(&m)
		counts[v.outcome]++
		if *verbose || v.outcome == survived {
			fmt.Printf("%s: -workload %s -seed %d -mutant %d\n    %v\n    %s\n",
				v.outcome, s.workload.Name, s.seed, m.id, &m, v.reason)
		}
	}
	return counts
}

// A tally counts mutants by their outcome.
type tally map[outcome]int

// String leaves out the idle mutants, which tested nothing.
func (t tally) String() string {
	all := 0
	var parts []string
	for _, o := range shownOutcomes {
		all += t[o]
		parts = append(parts, fmt.Sprintf("%5d %s", t[o], strings.ToLower(string(o))))
	}
	return fmt.Sprintf("%5d mutants: %s", all, strings.Join(parts, ","))
}
