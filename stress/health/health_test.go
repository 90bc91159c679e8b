package health

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hipstress/hipc"
	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/scenario"
)

// scripted is a healthy sensor, but for what its fields say.
type scripted struct {
	openErr error
	// busyUntil and stuckFrom are times since start. A stuck call returns when the test ends.
	busyUntil, stuckFrom time.Duration
	// late are the values after 2 s, and rate is that of the device's work.
	late   values
	rate   float64
	start  time.Time
	end    <-chan struct{}
	opened atomic.Bool
}

func (s *scripted) profile() profile { return testProfile }
func (s *scripted) close()           {}

func (s *scripted) busy() (string, error) {
	if time.Since(s.start) < s.busyUntil {
		return "process 7 has a context on it", nil
	}
	return "", nil
}

func (s *scripted) read(bool) reading {
	if s.stuckFrom != 0 && time.Since(s.start) >= s.stuckFrom {
		<-s.end
	}
	r := healthy.reading()
	if time.Since(s.start) > 2*time.Second {
		for q, v := range s.late {
			r.set(q, v)
		}
	}
	return r
}

// outcome is what a simulated run came to. overhead is the time that the monitor's calls took.
type outcome struct {
	*report.Report
	unloaded []string
	overhead time.Duration
}

// simulate drives a monitor as the supervisor does, on a fake clock.
func simulate(t *testing.T, options string, admit bool, length time.Duration, sensors ...*scripted) (o outcome) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &report.Report{Backend: "cuda", Started: time.Now()}
		for i, s := range sensors {
			s.start = r.Started
			s.end = t.Context().Done()
			r.Devices = append(r.Devices, report.Device{Device: hipc.Device{Index: i}})
		}
		m := NewMonitor(&plan.Plan{}, settings(t, options))
		m.open = func(_ string, d hipc.Device) func() (sensor, error) {
			return func() (sensor, error) {
				sensors[d.Index].opened.Store(true)
				return sensors[d.Index], sensors[d.Index].openErr
			}
		}
		unload := func(_ int, reason string) { o.unloaded = append(o.unloaded, reason) }
		if admit {
			m.Admit(r, unload)
		}
		for range length / (100 * time.Millisecond) {
			time.Sleep(100 * time.Millisecond)
			r.WallSeconds = time.Since(r.Started).Seconds()
			for i, s := range sensors {
				r.Devices[i].Work = []report.Work{
					{Seconds: r.WallSeconds, Amount: r.WallSeconds * s.rate, DeviceBound: true},
				}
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

func TestShortRunTouchesNoDriver(t *testing.T) {
	s := &scripted{}
	o := simulate(t, "", false, 900*time.Millisecond, s)
	if s.opened.Load() || o.overhead != 0 {
		t.Errorf("opened: %v, overhead: %v", s.opened.Load(), o.overhead)
	}
	if h := o.Devices[0].Health; h != nil {
		t.Errorf("the report has %+v", h)
	}
}

func TestLastReadingSeesLateErrors(t *testing.T) {
	o := simulate(t, "", false, 2100*time.Millisecond, &scripted{}, &scripted{late: values{uncorrectable: 1}})
	if titles(o.Report) != "uncorrectable errors" || o.Faults[0].Device != 1 || o.overhead != 0 {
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
	for options, want := range map[string]int{"": 0, "slow=5%": 1} {
		if o := simulate(
			t,
			options,
			false,
			4*time.Second,
			&scripted{rate: 100},
			&scripted{rate: 93},
		); len(
			o.Faults,
		) != want {
			t.Errorf("%q: faults %+v", options, o.Faults)
		}
	}
}

func TestStuckDriverHoldsNothingUp(t *testing.T) {
	o := simulate(
		t,
		"",
		true,
		10*time.Second,
		&scripted{
			stuckFrom: -1,
		},
		&scripted{stuckFrom: 8200 * time.Millisecond},
		&scripted{openErr: errors.New("no library")},
		&scripted{},
	)
	if o.overhead != admitWait+finishWait || o.Faults != nil || o.unloaded != nil {
		t.Errorf("overhead: %v, faults: %v, unloaded: %v", o.overhead, o.Faults, o.unloaded)
	}
	o.checkUnavailable(
		t,
		"health readings (the driver did not answer)",
		"health readings after 8 s (the driver did not answer)",
		"health readings (no library)",
		"",
	)
}

func TestBusyDevices(t *testing.T) {
	sensors := func() []*scripted {
		return []*scripted{
			{busyUntil: time.Hour, late: values{retirePending: 1}},
			{busyUntil: time.Second},
			{openErr: errors.New("there is no library")},
		}
	}
	o := simulate(t, "leave-busy=yes", true, 3*time.Second, sensors()...)
	want := []string{
		"it is busy: process 7 has a context on it",
		"it may be busy, as there is no library; --leave-busy=false tests it anyway",
	}
	if !slices.Equal(o.unloaded, want) || o.Faults != nil {
		t.Errorf("unloaded: %q, faults: %v", o.unloaded, o.Faults)
	}
	o.checkUnavailable(t, "health readings (left alone)", "", "health readings (left alone)")

	o = simulate(t, "", true, 3*time.Second, sensors()...)
	if o.unloaded != nil || len(o.Warnings()) != 1 || !strings.HasPrefix(o.Warnings()[0], "GPU 0: it was busy") ||
		titles(o.Report) != "memory repair pending" {
		t.Errorf("unloaded: %q, warnings: %q, faults: %v", o.unloaded, o.Warnings(), o.Faults)
	}
}

func TestSharedDeviceIsNotCalledSlow(t *testing.T) {
	o := simulate(t, "", false, 8*time.Second, &scripted{rate: 100}, &scripted{rate: 50, late: values{processes: 2}},
		&scripted{rate: 100}, &scripted{rate: 80, late: values{processes: 1}})
	if len(o.Faults) != 1 || o.Faults[0].Kind != report.KindSlow || o.Faults[0].Device != 3 {
		t.Errorf("faults: %+v", o.Faults)
	}
	if len(o.Warnings()) != 1 || !strings.HasPrefix(o.Warnings()[0], "GPU 1: another process") {
		t.Errorf("warnings: %q", o.Warnings())
	}
}

func TestOwnWorkersAreNotTakenForOtherUsers(t *testing.T) {
	for status, want := range map[report.Status]bool{report.CaseSkipped: true, report.CasePassed: false} {
		r := &report.Report{
			Devices:   []report.Device{{Health: &report.Health{}}, {Device: hipc.Device{Index: 1}}},
			Workloads: []report.Workload{{Name: "transfer", Cases: []report.Case{{Name: "peer", Status: status}}}},
		}
		w := &watch{record: &record{}}
		w.record.tallies[processes].add(2, 0, true)
		(&Monitor{workerEach: true, watches: map[int]*watch{0: w}}).findShared(r)
		if r.Devices[0].Shared() != want {
			t.Errorf("two processes, with the peer case at %q: shared is %v", status, !want)
		}
	}
}

func TestALimitThatCannotBeWatchedIsAWarning(t *testing.T) {
	o := simulate(t, "max-temp=80", true, 2*time.Second, &scripted{}, &scripted{openErr: errors.New("no library")})
	if len(o.Warnings()) != 1 || !strings.HasPrefix(o.Warnings()[0], "GPU 1: its temperature cannot be read") {
		t.Errorf("warnings: %q", o.Warnings())
	}
}

func TestTurnedOff(t *testing.T) {
	s := &scripted{}
	simulate(t, "no-health=yes", true, 3*time.Second, s).checkUnavailable(t, "health readings (turned off)")
	if s.opened.Load() {
		t.Error("the sensor was opened")
	}
}

func TestSection(t *testing.T) {
	load := func(section string) (*plan.Health, error) {
		s, err := scenario.Parse(
			"test.yaml",
			[]byte("version: 1\niterations: 1\nburn-in: true\nworkloads: [vector-ops]\nhealth:\n"+section),
		)
		if err != nil {
			return nil, err
		}
		p, err := s.Plan(scenario.Overrides{})
		if err != nil {
			return nil, err
		}
		return p.Health, nil
	}
	got, err := load("  max-temp: 85 °C\n  slow: 15%\n  max-replays: 0\n  leave-busy: yes\n")
	if want := (plan.Health{MaxTemp: 85, SlowPercent: 15, LeaveBusy: true, MaxSlowdown: 10 * time.Second}); err != nil ||
		*got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for _, bad := range []string{"max-temp: 185F", "max-temp: NaN", "max-temp: 85,5", "slow: 0.1", "max-slowdown: 10", "max-slowdown: 500ms", "max-replays: -1", "leave-busy: perhaps"} {
		_, value, _ := strings.Cut(bad, ": ")
		if _, err := load("  " + bad + "\n"); err == nil || !strings.Contains(err.Error(), value) {
			t.Errorf("%s: %v", bad, err)
		}
	}
}
