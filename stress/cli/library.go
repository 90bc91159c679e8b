package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"hipstress/stress/plan"
	"hipstress/stress/trace/ledger"
)

// This file is the way in for a host program that has loaded hipstress as a library. The process is the host's, so
// hipstress catches none of its signals, never ends it, and starts no worker, which would be a copy of the host.

var (
	// inHost is set from the first call of RunInHost.
	inHost    bool
	oneAtOnce sync.Mutex
)

// RunInHost is the run command for a host program. It returns the exit code.
func RunInHost(args []string) int {
	oneAtOnce.Lock()
	defer oneAtOnce.Unlock()
	inHost = true
	ledger.BeginRun()
	defer useCopy(&os.Stdout)()
	defer useCopy(&os.Stderr)()
	return execute(slices.Concat([]string{"hipstress", "run"}, args))
}

// useCopy replaces a standard stream with a copy of its descriptor, until restore is called. Go ends the process when
// a write to descriptor 1 or 2 finds a broken pipe, whatever the host has chosen for SIGPIPE.
func useCopy(stream **os.File) (restore func()) {
	original := *stream
	const aboveStandard = 3
	descriptor, err := unix.FcntlInt(original.Fd(), unix.F_DUPFD_CLOEXEC, aboveStandard)
	if err != nil {
		return func() {} // The host has closed the stream.
	}
	duplicate := os.NewFile(uintptr(descriptor), original.Name())
	*stream = duplicate
	return func() {
		*stream = original
		_ = duplicate.Close()
	}
}

// suitHost makes a plan run within the host's process, or says why it cannot.
func suitHost(p *plan.Plan) error {
	p.SingleProcess = true
	p.InHost = true
	// A runtime reads its variables as it starts, which the host may have done already.
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if os.Getenv(name) != p.Env[name] {
			return fmt.Errorf("the scenario sets %s=%s, which a library cannot do; set it before the program starts",
				name, p.Env[name])
		}
	}
	return nil
}
