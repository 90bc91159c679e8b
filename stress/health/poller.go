package health

import (
	"errors"
	"sync"
	"time"
)

const (
	pollPeriod = 500 * time.Millisecond
	// totalsEvery counts the readings from one that has the totals to the next.
	totalsEvery = 10
	// A job that has just ended lingers in the driver's lists, so busy means busy this many times running.
	busyLooks = 4
)

var errNoAnswer = errors.New("the driver did not answer")

// A poller reads one device on a goroutine of its own, so that a driver that stops answering holds
// up neither the supervisor nor the readings of other devices.
type poller struct {
	// ready is closed once the first reading is in, or it is known that none will come. Only then
	// may the fields down to mu be read.
	ready   chan struct{}
	openErr error
	profile profile
	busy    string
	busyErr error

	mu       sync.Mutex
	readings []reading

	// Closing stop asks for one last reading. done is closed after it.
	stop, done chan struct{}
}

// startPoller opens a sensor and reads it until it is stopped. With askBusy it first finds out who
// else is using the device, which makes sense only before the run's own load starts.
func startPoller(open func() (sensor, error), started time.Time, period time.Duration, askBusy bool) *poller {
	p := &poller{ready: make(chan struct{}), stop: make(chan struct{}), done: make(chan struct{})}
	go func() {
		s, err := open()
		if err != nil {
			p.openErr = err
			close(p.ready)
			close(p.done)
			return
		}
		defer close(p.done) // last, so that the process does not exit in the middle of a call
		defer s.close()
		p.profile = s.profile()
		if askBusy {
			p.askBusy(s, period)
		}
		p.poll(s, started, period)
	}()
	return p
}

func (p *poller) askBusy(s sensor, period time.Duration) {
	for look := 1; ; look++ {
		p.busy, p.busyErr = s.busy()
		if p.busy == "" || look == busyLooks {
			return
		}
		time.Sleep(period)
	}
}

func (p *poller) poll(s sensor, started time.Time, period time.Duration) {
	read := func(totals bool) {
		r := s.read(totals)
		r.totals = totals
		r.seconds = time.Since(started).Seconds()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.readings = append(p.readings, r)
	}
	read(true)
	close(p.ready)
	tick := time.NewTicker(period)
	defer tick.Stop()
	for n := 1; ; n++ {
		select {
		case <-tick.C:
			read(n%totalsEvery == 0)
		case <-p.stop:
			read(true)
			return
		}
	}
}

// occupant says what else was using the device at the start, or why that is not known.
func (p *poller) occupant() (string, error) {
	if !closed(p.ready) {
		return "", errNoAnswer
	}
	return p.busy, errors.Join(p.openErr, p.busyErr)
}

// take returns the readings that have come in since the last call. It never waits for the driver.
func (p *poller) take() []reading {
	p.mu.Lock()
	defer p.mu.Unlock()
	readings := p.readings
	p.readings = nil
	return readings
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
