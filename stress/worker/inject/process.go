package inject

/*
#include <stdlib.h>
#include <unistd.h>

static void hang(void) { for (;;) pause(); }
static void crash(void) { volatile int* volatile nowhere = 0; *nowhere = 1; }
static void hang_at_exit(void) { atexit(hang); }
static void crash_at_exit(void) { atexit(crash); }
*/
import "C"

import "hipstress/hipc"

// These stall or fault in C on the host, as a broken runtime does, and never touch the device.

var _ = register(&Kind{
	Name: "hang", Summary: "Never return from one launch or copy",
	Wrap: instead(isWork, "hung", hang),
})

var _ = register(&Kind{
	Name: "crash", Summary: "Take a segmentation fault in one launch or copy",
	Wrap: instead(isWork, "crashed", crash),
})

var _ = register(&Kind{
	Name: "hang-teardown", Summary: "Never return from destroying a stream",
	Wrap: func(s *Site, next hipc.Doer) hipc.Doer {
		s.Launches = 1
		return instead(func(c *hipc.Call) bool { return c.Op == hipc.OpStreamDestroy }, "hung", hang)(s, next)
	},
})

var _ = register(&Kind{
	Name: "hang-start", Summary: "Hang while the runtime starts",
	Start: func(p *Planter) {
		p.Fire("hung at start-up")
		hang()
	},
})

var _ = register(&Kind{
	Name: "hang-exit", Summary: "Hang in an exit handler", AtExit: true,
	Start: func(p *Planter) {
		p.Fire("an exit handler that hangs")
		C.hang_at_exit()
	},
})

var _ = register(&Kind{
	Name: "crash-exit", Summary: "Take a segmentation fault in an exit handler", AtExit: true,
	Start: func(p *Planter) {
		p.Fire("an exit handler that crashes")
		C.crash_at_exit()
	},
})

func hang()  { C.hang() }
func crash() { C.crash() }

// instead returns a wrapper that misbehaves in place of one eligible call.
func instead(eligible func(*hipc.Call) bool, what string, misbehave func()) func(*Site, hipc.Doer) hipc.Doer {
	return func(s *Site, next hipc.Doer) hipc.Doer {
		return s.Strike(next, s.Launches, eligible, func(c *hipc.Call) error {
			s.FireAt(c, what)
			misbehave()
			return nil
		})
	}
}
