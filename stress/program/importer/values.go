package importer

import (
	"slices"

	"hipstress/stress/program"
)

// isAboutValue reports whether a call writes a value or waits for one. Its number is the value.
func isAboutValue(kind program.Kind) bool {
	return kind == program.WriteValue || kind == program.WaitValue
}

// withoutUnreleasedWaits leaves out each wait for a value that none of the calls writes. A kernel, the host or an
// earlier call released it, and in the program it would be a hang that the application never had.
func withoutUnreleasedWaits(calls []call, account *Account) []call {
	highest := map[objectID]int32{}
	for i := range calls {
		if c := &calls[i]; c.kind == program.WriteValue {
			highest[c.objects[firstPlace]] = max(highest[c.objects[firstPlace]], c.number)
		}
	}
	return slices.DeleteFunc(calls, func(c call) bool {
		if c.kind != program.WaitValue {
			return false
		}
		if c.number > highest[c.objects[firstPlace]] {
			account.drop("wait-value whose write the recording does not show")
			return true
		}
		if c.flags != 0 {
			account.guess("a wait for a value, as one for at least that value")
		}
		return false
	})
}
