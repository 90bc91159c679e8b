package workload

import (
	"errors"

	"hipstress/hipc"
)

// OptionalOption is the name of the option that lets a run pass without a workload whose library is not installed.
const OptionalOption = "optional"

// Optional returns the [OptionalOption], for a workload that needs one of the vendor's libraries.
func Optional() Option {
	return BoolOption(
		OptionalOption,
		"leave it out where its library is not installed, and give its time to the next phase",
	)
}

// LacksLibrary reports whether the lane has stopped for want of a library, and if so skips every case with the reason.
// A workload calls it after its first use of the library, and then returns from Open.
func (l *Lane) LacksLibrary() bool {
	absent, lacks := errors.AsType[*hipc.NoLibraryError](l.Err())
	if !lacks {
		return false
	}
	for index := range l.Workload.Cases {
		l.Skip(index, absent.Reason)
	}
	l.Tally.LeftOut = l.Bool(OptionalOption) && !absent.Named
	return true
}
