package health

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hipstress/hipc"
	"hipstress/stress/report"
)

// scripted is a healthy sensor, but for what its fields say.
type scripted struct {
	openErr error
	// These are times since start. A stuck call returns when the test ends.
	busyUntil, leakedUntil, stuckFrom, lateFrom time.Duration
	// always are the values throughout, and late those after lateFrom, or else 2 s. rate is that of the device's work.
	always, late values
	rate         float64
	start        time.Time
	end          <-chan struct{}
	opened       atomic.Bool
}

func (s *scripted) profile() profile      { return testProfile }
func (s *scripted) corruptRecords() bool  { return false }
func (s *scripted) listen() bool          { return true }
func (s *scripted) instantPower() float64 { return 0 }
func (s *scripted) close()                {}

func (s *scripted) occupancy() (occupancy, error) {
	switch age := time.Since(s.start); {
	case age < s.busyUntil:
		return occupancy{busy: "process 7 has a context on it"}, nil
	case age < s.leakedUntil:
		return occupancyByUse(0, 40<<30, 80<<30, true), nil
	default:
		return occupancy{}, nil
	}
}

func (s *scripted) read(bool) reading {
	if s.stuckFrom != 0 && time.Since(s.start) >= s.stuckFrom {
		<-s.end
	}
	v := maps.Clone(healthy)
	maps.Copy(v, s.always)
	if time.Since(s.start) > cmp.Or(s.lateFrom, 2*time.Second) {
		maps.Copy(v, s.late)
	}
	return v.reading()
}

// outcome is what a simulated run came to. overhead is the time that the monitor's calls took.
type outcome struct {
	*report.Report
	unloaded []string
	overhead time.Duration
}

// simulate drives a monitor as the supervisor does, on a fake clock.
func simulate(t *testing.T, options string, burnIn bool, length time.Duration, sensors ...*scripted) (o outcome) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		p := planWith(t, burnIn, options)
		r := report.New(p, "", "")
		r.Backend = "cuda"
		for i, s := range sensors {
			s.start = r.Started
			s.end = t.Context().Done()
			r.Devices = append(r.Devices, report.Device{Device: hipc.Device{Index: i}})
		}
		m := NewMonitor(p)
		m.uptime = time.Hour
		m.findSource = func(string) *source {
			return &source{
				sys:     t.TempDir(),
				log:     "/dev/null",
				address: func(d hipc.Device) string { return fmt.Sprint(d.Index) },
				open: func(d hipc.Device) (sensor, error) {
					sensors[d.Index].opened.Store(true)
					return sensors[d.Index], sensors[d.Index].openErr
				},
			}
		}
		unload := func(_ int, _ report.Cause, reason string) { o.unloaded = append(o.unloaded, reason) }
		if burnIn {
			m.Admit(r, unload)
		}
		m.Observe(r, unload)
		for range length / (100 * time.Millisecond) {
			time.Sleep(100 * time.Millisecond)
			r.WallSeconds = time.Since(r.Started).Seconds()
			for i, s := range sensors {
				work := report.Work{Seconds: r.WallSeconds, Amount: r.WallSeconds * s.rate, DeviceBound: true}
				r.Devices[i].Work = []report.Work{work}
			}
			m.Observe(r, unload)
		}
		m.Finish(r)
		o.Report = r
		o.overhead = time.Since(r.Started) - length
	})
	return o
}

func (o outcome) checkUnavailable(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, d := range o.Devices {
		got = append(got, strings.Join(d.Health.Unavailable, ", "))
	}
	if !slices.Equal(got, want) {
		t.Errorf("unavailable: got %q, want %q", got, want)
	}
}

func (o outcome) checkBreaches(t *testing.T, want string) {
	t.Helper()
	if got := breaches(o.Report); got != want {
		t.Errorf("got %q, want %q: %+v %+v", got, want, o.Faults, o.Findings)
	}
}

func TestTheShortestRunIsJudgedWithoutWaiting(t *testing.T) {
	o := simulate(t, "max-temp=60", false, 0, &scripted{})
	o.checkBreaches(t, "over-temperature")
	if o.overhead != 0 {
		t.Errorf("overhead: %v", o.overhead)
	}
}

func TestLastReadingSeesLateErrors(t *testing.T) {
	o := simulate(t, "", false, 2100*time.Millisecond, &scripted{}, &scripted{late: values{uncorrectable: 1}})
	if breaches(o.Report) != "uncorrectable-errors" || o.Faults[0].Device != 1 || o.overhead != 0 {
		t.Errorf("faults: %+v, overhead: %v", o.Faults, o.overhead)
	}
	o.checkUnavailable(t, "", "")
}

func TestCountersAreReadDuringTheRun(t *testing.T) {
	o := simulate(t, "", false, time.Minute, &scripted{late: values{uncorrectable: 1}})
	if len(o.Faults) != 1 || o.Faults[0].Seconds > 7 {
		t.Errorf("faults: %+v", o.Faults)
	}
}

func TestTheSlowLimitCanBeSet(t *testing.T) {
	for options, want := range map[string]string{"": "", "slow=5%": "slow"} {
		simulate(t, options, false, 4*time.Second, &scripted{rate: 100}, &scripted{rate: 93}).checkBreaches(t, want)
	}
}

func TestASlowLimitThatWasNotAppliedIsNoPass(t *testing.T) {
	o := simulate(t, "slow=5%", false, time.Second, &scripted{rate: 100}, &scripted{rate: 50})
	o.checkBreaches(t, "untested:unchecked-limit untested:unchecked-limit")
	simulate(t, "slow=5%", false, time.Second, &scripted{rate: 100}).checkBreaches(t, "")
}

func TestHeatThatBeginsJustBeforeTheEnd(t *testing.T) {
	o := simulate(t, "", false, 2100*time.Millisecond, &scripted{late: values{temperature: 120}})
	o.checkBreaches(t, "over-temperature")
}

func TestABrakeIsJudgedInTheShortestRun(t *testing.T) {
	braked := values{hardwareSlowdown: 1}
	simulate(t, "", false, 0, &scripted{always: braked}).checkBreaches(t, "hardware-slowdown")
	// This one ends a second into the run, as at a change of clocks.
	changing := &scripted{always: braked, late: values{hardwareSlowdown: 0}, lateFrom: time.Second}
	simulate(t, "", false, 0, changing).checkBreaches(t, "")
}

func TestEvictedQueuesAreNotASlowGPU(t *testing.T) {
	for seconds, want := range map[float64]string{0.1: "slow", 2: "warning:busy-host"} {
		slower := &scripted{rate: 70, late: values{evicted: seconds}}
		simulate(t, "", false, 8*time.Second, &scripted{rate: 100}, slower).checkBreaches(t, want)
	}
}

func TestASensorThatOnlyOneTwinLacks(t *testing.T) {
	for _, q := range []quantity{temperature, correctable, retired, linkWidth} {
		lacking := func() *scripted { return &scripted{always: values{q: absent}} }
		simulate(t, "", true, time.Second, lacking(), &scripted{}).checkBreaches(t, "untested:unreadable")
		simulate(t, "", true, time.Second, lacking(), lacking()).checkBreaches(t, "")
	}
}

func TestStuckDriverHoldsNothingUpAndPassesNothing(t *testing.T) {
	sensors := []*scripted{
		{stuckFrom: -1},
		{stuckFrom: 10200 * time.Millisecond},
		{openErr: errors.New("no library")},
		{},
	}
	o := simulate(t, "", true, 10*time.Second, sensors...)
	if o.overhead != admitWait+finishWait || o.unloaded != nil {
		t.Errorf("overhead: %v, unloaded: %v", o.overhead, o.unloaded)
	}
	o.checkBreaches(t, "untested:no-sensors untested:unreadable untested:no-sensors")
	o.checkUnavailable(t,
		"health readings (the driver did not answer)",
		"health readings after 10 s (the driver did not answer)",
		"health readings (no library)",
		"",
	)
}

func TestBusyDevices(t *testing.T) {
	sensors := func() []*scripted {
		return []*scripted{{busyUntil: time.Hour, late: values{retirePending: 1}}, {busyUntil: time.Second}}
	}
	blind := &scripted{openErr: errors.New("there is no library")}
	o := simulate(t, "leave-busy=yes", true, 3*time.Second, append(sensors(), blind)...)
	want := []string{
		"it is busy: process 7 has a context on it",
		"it may be busy, as there is no library; --leave-busy=false tests it anyway",
	}
	if !slices.Equal(o.unloaded, want) {
		t.Errorf("unloaded: %q", o.unloaded)
	}
	// Reading a busy device does it no harm.
	o.checkBreaches(t, "repair-pending untested:no-sensors")

	o = simulate(t, "", true, 3*time.Second, sensors()...)
	o.checkBreaches(t, "repair-pending warning:shared")
	if o.unloaded != nil {
		t.Errorf("unloaded: %q", o.unloaded)
	}
}

func TestMemoryThatIsBeingFreedHasNotLeaked(t *testing.T) {
	simulate(t, "", true, time.Second, &scripted{leakedUntil: 3 * time.Second}).checkBreaches(t, "")
	simulate(t, "", true, time.Second, &scripted{leakedUntil: time.Hour}).checkBreaches(t, "leaked-memory")
}

func TestSharedDeviceIsNotCalledSlow(t *testing.T) {
	o := simulate(t, "", false, 8*time.Second, &scripted{rate: 100}, &scripted{rate: 50, late: values{processes: 2}},
		&scripted{rate: 100}, &scripted{rate: 80, late: values{processes: 1}})
	o.checkBreaches(t, "slow warning:shared")
	if o.Faults[0].Kind != report.KindSlow || o.Faults[0].Device != 3 || o.Findings[0].Device != 1 {
		t.Errorf("faults: %+v, findings: %+v", o.Faults, o.Findings)
	}
}

func TestOwnWorkersAreNotTakenForOtherUsers(t *testing.T) {
	m := NewMonitor(planWith(t, true, ""))
	halves := &card{devices: []int{0, 1}}
	if got := m.ownProcesses(halves); got != 2 {
		t.Errorf("%d processes are the run's own, want one for each partition", got)
	}
}

func TestTurnedOff(t *testing.T) {
	s := &scripted{}
	simulate(t, "no-health=yes", true, 3*time.Second, s).checkUnavailable(t, "health readings (turned off)")
	if s.opened.Load() {
		t.Error("the sensor was opened")
	}
}
