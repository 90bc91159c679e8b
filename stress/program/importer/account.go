package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Account says how a program differs from its recording. The zero value is empty.
type Account struct {
	// Calls counts all the runtime calls in the recording, and Questions those of them that only ask something.
	Calls, Questions int
	// Earlier counts the calls that came before those that were asked for.
	Earlier          int
	dropped, guessed map[string]int
}

// Entry is one reason for dropping calls, or one kind of guess, with the number of times that it applied.
type Entry struct {
	What  string
	Count int
}

func (a *Account) drop(what string) { a.dropped = countIn(a.dropped, what) }

func (a *Account) guess(what string) { a.guessed = countIn(a.guessed, what) }

func countIn(counts map[string]int, what string) map[string]int {
	const mostKinds = 1000 // A damaged file could otherwise name no end of functions.
	if counts == nil {
		counts = map[string]int{}
	}
	if counts[what] == 0 && len(counts) >= mostKinds {
		what = "others"
	}
	counts[what]++
	return counts
}

// Dropped lists the calls that the program lacks, though they do more than ask something. The most come first.
func (a *Account) Dropped() []Entry { return entries(a.dropped) }

// Guessed lists what the recording did not show. The most come first.
func (a *Account) Guessed() []Entry { return entries(a.guessed) }

// Kept counts the calls that the program makes.
func (a *Account) Kept() int {
	kept := a.Calls - a.Questions - a.Earlier
	for _, count := range a.dropped {
		kept -= count
	}
	return kept
}

func (a *Account) clone() Account {
	copied := *a
	copied.dropped = maps.Clone(a.dropped)
	copied.guessed = maps.Clone(a.guessed)
	return copied
}

func entries(counts map[string]int) []Entry {
	var all []Entry
	for what, count := range counts {
		all = append(all, Entry{what, count})
	}
	slices.SortFunc(all, func(a, b Entry) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.What, b.What)) })
	return all
}

// questionMarks are parts of the names of functions that only ask something, or start the runtime.
var questionMarks = []string{
	"Get", "Peek", "IsCapturing", "CallConfiguration", "Occupancy", "CanAccess", "ComputeCapability", "TotalMem",
	"Init",
}

func onlyAsks(function string) bool {
	marked := slices.ContainsFunc(questionMarks, func(mark string) bool { return strings.Contains(function, mark) })
	return marked && !strings.Contains(function, "Ipc")
}

// addUnknown counts a call of a function for which programs have no operation.
func (a *Account) addUnknown(function string) {
	if onlyAsks(function) {
		a.Questions++
		return
	}
	a.drop(function + ", for which an import has no operation")
}
