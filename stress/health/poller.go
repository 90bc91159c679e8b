package health

import (
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	pollPeriod = 500 * time.Millisecond
	// totalsEvery counts the readings from one that has the totals to the next.
	totalsEvery = 10
	// A job that has just ended lingers in the driver's lists, and its memory for longer. So a device is busy, or
	// has leaked memory, only if it is found so this many times running.
	busyLooks = 4
	leakLooks = 8
	// brakeReadings is how many readings, a period apart, tell a brake that is held on from a change of clocks.
	brakeReadings = 4
	// heldShare is the share of a reading's time from which a brake counts as held on. AMD's firmware counts ticks, and
	// its two counts need not be of the same moment.
	heldShare = 0.9
)

var (
	errNoAnswer = errors.New("the driver did not answer")
	errLost     = errors.New("the driver can no longer reach the GPU: it has fallen off the bus")
)

// A pollTask says what a poller is to find out, beside taking readings.
type pollTask struct {
	// admit asks who else is using the GPU, which makes sense only before the run's own load starts, and has the
	// GPU check its own records, which takes too long for a short run.
	admit bool
	// glance is set where nothing will run, so that there are no events to wait for, and no job to see off.
	glance bool
}

// A poller reads one GPU on a goroutine of its own, so that a driver that stops answering holds
// up neither the supervisor nor the readings of other GPUs.
type poller struct {
	// ready is closed once the first reading is in, or it is known that none will come. Only then
	// may the fields down to mu be read.
	ready        chan struct{}
	openErr      error
	profile      profile
	occupancy    occupancy
	occupancyErr error
	corrupt      bool
	// braked is set if the hardware slowed the GPU in every reading. It may be read once done is closed.
	braked bool

	mu       sync.Mutex
	readings []reading

	// stop asks for one last reading, and says whether a worker has crashed. done is closed after that reading.
	stop chan bool
	done chan struct{}
}

// startPoller opens a sensor and reads it until it is stopped.
func startPoller(open func() (sensor, error), started time.Time, task pollTask) *poller {
	p := &poller{ready: make(chan struct{}), stop: make(chan bool, 1), done: make(chan struct{})}
	go func() {
		defer close(p.done) // This comes last, so that the process does not exit in the middle of a call.
		s, err := open()
		if err != nil {
			p.openErr = err
			close(p.ready)
			return
		}
		defer s.close()
		listening := task.glance || s.listen()
		p.profile = s.profile()
		if !listening {
			p.profile.unavailable = append(p.profile.unavailable, "driver events")
		}
		if task.admit {
			p.corrupt = s.corruptRecords()
			p.askOccupancy(s, task.glance)
		}
		p.poll(s, started)
	}()
	return p
}

func (p *poller) askOccupancy(s sensor, glance bool) {
	for look := 1; ; look++ {
		p.occupancy, p.occupancyErr = s.occupancy()
		mayBeLeaked := p.occupancy.leaked > 0 && look < leakLooks
		mayBeBusy := p.occupancy.busy != "" && look < busyLooks && !glance
		if !mayBeLeaked && !mayBeBusy {
			return
		}
		time.Sleep(pollPeriod)
	}
}

func (p *poller) poll(s sensor, started time.Time) {
	mayBeBraked := !p.profile.consumer
	heldReadings := 0
	read := func(totals bool) reading {
		r := s.read(totals)
		if r.values[hardwareSlowdown] >= heldShare {
			heldReadings++
		} else if !r.brakeUnknown {
			mayBeBraked = false
		}
		// The first of an MI300's readings is only what the others are counted from.
		p.braked = mayBeBraked && heldReadings >= brakeReadings-1
		r.totals = totals
		r.seconds = time.Since(started).Seconds()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.readings = append(p.readings, r)
		return r
	}
	read(true)
	close(p.ready)
	tick := time.NewTicker(pollPeriod)
	defer tick.Stop()
	for n := 1; ; n++ {
		select {
		case <-tick.C:
			read(n%totalsEvery == 0)
		case crashed := <-p.stop:
			for ; mayBeBraked && n < brakeReadings; n++ {
				<-tick.C
				read(false)
			}
			read(false) // It takes two readings to fail a gauge, and trouble may have begun since the last.
			// The errors that brought on a reset can be read only after it.
			for giveUp := time.Now().Add(resetWait); read(true).inReset(crashed) && time.Now().Before(giveUp); {
				<-tick.C
			}
			return
		}
	}
}

// inReset goes by the driver's events. Without those, the sign of a reset is counts that cannot be read after a crash.
func (r reading) inReset(crashed bool) bool {
	return r.resetting || crashed && slices.ContainsFunc(r.blocks, func(b blockCounts) bool { return b.unreadable })
}

// occupant says what else was using the GPU at the start, or why that is not known.
func (p *poller) occupant() (occupancy, error) {
	if !closed(p.ready) {
		return occupancy{}, errNoAnswer
	}
	return p.occupancy, errors.Join(p.openErr, p.occupancyErr)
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
