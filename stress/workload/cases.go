package workload

import (
	"slices"
	"strings"

	"hipstress/stress/internal/suggest"
)

const (
	// CasesOption is the name of the option that chooses among a workload's cases.
	CasesOption = "cases"
	// AllCases is the value of [CasesOption] that chooses every case and demands none.
	AllCases = "all"
	// NotChosen is what a report says of a case that [CasesOption] leaves out. Code asks [Setup.Chooses].
	NotChosen = "not chosen"
)

// ChooseCases returns the [CasesOption] of a workload that has these cases. By default it chooses them all.
func ChooseCases(cases []string) Option {
	check := func(value string) error {
		names := splitCases(value)
		if len(names) == 0 {
			names = []string{value}
		}
		for _, name := range names {
			if name != AllCases && !slices.Contains(cases, name) {
				return suggest.Unknown("case", name, cases)
			}
		}
		return nil
	}
	return Option{
		Name:    CasesOption,
		Help:    "the cases to run, with commas between them",
		Default: strings.Join(cases, ","),
		Check:   check,
	}
}

func splitCases(list string) []string {
	isSeparator := func(r rune) bool { return strings.ContainsRune(",; \t\r\n", r) }
	return strings.FieldsFunc(strings.ToLower(list), isSeparator)
}

// Chooses reports whether a case is to run if the device can run it. A case that is skipped although it was chosen
// is one that the device or the machine cannot run.
func (s *Setup) Chooses(caseName string) bool {
	list, hasOption := s.options[CasesOption]
	names := splitCases(list)
	return !hasOption || slices.Contains(names, AllCases) || slices.Contains(names, caseName)
}

// Demands reports whether the user asked for a case by name. A run that skips such a case has not done what it was
// asked, and cannot pass.
func (s *Setup) Demands(caseName string) bool {
	return s.Given(CasesOption) && slices.Contains(splitCases(s.options[CasesOption]), caseName)
}

// ChosenCases returns the indexes of the cases that the setup chooses, and marks the others as skipped.
func (l *Lane) ChosenCases() []int {
	var chosen []int
	for index, name := range l.Workload.Cases {
		if l.Chooses(name) {
			chosen = append(chosen, index)
		} else {
			l.Skip(index, NotChosen)
		}
	}
	return chosen
}
