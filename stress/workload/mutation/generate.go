package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"hipstress/hipc"
	"hipstress/kernels/mutate"
)

// A mutant is a workload with one fault. Either kernelFault has sites, or copyFault is set.
type mutant struct {
	// id is its number among the workload's mutants of this seed.
	id int
	// family groups mutants, so that a sample can have some of each.
	family      string
	kernelFault mutate.Fault
	copyFault   *copyFault
}

const (
	copyFamily = "copy"
	// These say how many mutants there are for each place in the source, for each operation, and of the copies.
	mutantsOfPlace     = 2
	mutantsOfOperation = 4
	mutantsOfCopies    = 120
)

// generate returns the mutants of a workload whose sound run has executed these sites and made these copies. Those of
// one place strike only the work or only its checker. Those of an operation strike it in every kernel, as a fault of
// the hardware would.
func generate(random *rand.Rand, sites []*mutate.Site, copies []hipc.Call) (mutants []mutant) {
	byPlace := func(s *mutate.Site) string { return fmt.Sprint(s.Kind, s.Operation, s.Source[:min(len(s.Source), 2)]) }
	for _, group := range groupBy(sites, byPlace) {
		for range mutantsOfPlace {
			// Templates and inlining give one place several sites.
			site := pick(random, group)
			mutants = append(mutants, mutant{family: familyOf(site), kernelFault: newFault(random, site)})
		}
	}
	byOperation := func(s *mutate.Site) string { return familyOf(s) + s.Operation }
	for _, group := range groupBy(sites, byOperation) {
		for range mutantsOfOperation {
			family := familyOf(group[0]) + ", in all kernels"
			mutants = append(mutants, mutant{family: family, kernelFault: newFault(random, group...)})
		}
	}
	for i := 0; i < mutantsOfCopies && len(copies) > 0; i++ {
		mutants = append(mutants, mutant{family: copyFamily, copyFault: new(newCopyFault(random, copies))})
	}
	for i := range mutants {
		mutants[i].id = i
	}
	return mutants
}

func familyOf(s *mutate.Site) string {
	if s.Shared() {
		return "shared " + string(s.Kind)
	}
	return string(s.Kind)
}

func newFault(random *rand.Rand, sites ...*mutate.Site) mutate.Fault {
	var executions uint64
	for _, s := range sites {
		executions += s.Executions()
	}
	f := mutate.Fault{
		Sites:  sites,
		Damage: pick(random, sites[0].Kind.Damages()),
		Reach:  pick(random, mutate.Reaches),
		// The lowest bit is the one that rounding loses, and the highest the one that cancels in a sum.
		Bit:  pick(random, []uint32{0, 63, random.Uint32N(64), random.Uint32N(64)}),
		Wait: random.Uint64N(executions),
		// About sixteen executions are struck, as far as the values are all different.
		Rarity: max(executions/16, 1),
	}
	if f.Reach == mutate.SomeValues && sites[0].Kind != mutate.Arithmetic {
		f.Rarity = min(f.Rarity, 16)
	}
	return f
}

// sample returns so many mutants, taking from each family in turn.
func sample(random *rand.Rand, mutants []mutant, count int) (chosen []mutant) {
	mutants = slices.Clone(mutants)
	random.Shuffle(len(mutants), func(i, j int) { mutants[i], mutants[j] = mutants[j], mutants[i] })
	families := groupBy(mutants, func(m mutant) string { return m.family })
	for turn := 0; len(chosen) < min(count, len(mutants)); turn++ {
		for _, family := range families {
			if turn < len(family) && len(chosen) < count {
				chosen = append(chosen, family[turn])
			}
		}
	}
	return chosen
}

// groupBy keeps the order in which keys first come.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	indexes := map[string]int{}
	for _, item := range items {
		index, known := indexes[key(item)]
		if !known {
			index = len(groups)
			indexes[key(item)] = index
			groups = append(groups, nil)
		}
		groups[index] = append(groups[index], item)
	}
	return groups
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func (m *mutant) String() string {
	if m.copyFault != nil {
		return m.copyFault.String()
	}
	f := &m.kernelFault
	site := f.Sites[0]
	where := fmt.Sprint(site.Source)
	if len(f.Sites) > 1 {
		where = fmt.Sprintf("all %d sites", len(f.Sites))
	}
	return fmt.Sprintf("%s of %s: %v (bit %d), %v, at %s",
		familyOf(site), site.Operation, f.Damage, f.Bit, f.Reach, where)
}
