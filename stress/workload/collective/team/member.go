package team

import (
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Config is what a rank needs to join a job whose ranks agree on values of type T.
type Config[T any] struct {
	Launch
	// Self has the rank's host and device. It is number Local of the process's Locals.
	Self          Rank
	Local, Locals int
	// Terms says what the job does. All ranks must have the same.
	Terms string
	// Patience is how long the job may stand still, and JoinWait how long its processes may take to arrive.
	Patience, JoinWait time.Duration
	// Combine returns, for the offers of all ranks, what each gets back. It runs in process 0.
	Combine func(ranks []Rank, offers []T) []T

	// Idle is given each short wait for the other ranks to run, on the rank's own goroutine.
	Idle func(wait func())
	// Stopped reports whether the rank is to give up waiting for the job to start.
	Stopped func() bool
	// Lost is called for at most one rank of a process, on another goroutine, if the job cannot go on.
	Lost func(loss *Loss, self Rank)
}

// Process is what the ranks of one process share. The zero value is ready for one job.
type Process[T any] struct {
	startHub sync.Once
	hub      *hub[T]
	hubErr   error
	lost     sync.Once
	// joinErr is why a rank could not join, which spares the others their wait.
	joinErr atomic.Pointer[error]
}

// Member is a rank that has joined. Its methods belong to one goroutine.
type Member[T any] struct {
	Self Rank
	// Ranks counts those of the whole job.
	Ranks int

	config  Config[T]
	process *Process[T]
	link    *link[T]
	step    atomic.Uint64
	inbox   chan envelope[T]
	// over is closed once loss is set, and closing once the rank has said goodbye.
	over, closing chan struct{}
	loss          *Loss
	// hungUp is closed when nothing more can come from the hub.
	hungUp  chan struct{}
	beating sync.WaitGroup
}

// Join returns once every rank of the job has called it.
func (p *Process[T]) Join(config Config[T]) (*Member[T], error) {
	config.Self.Process = config.Process
	config.Self.Local = config.Local
	conn, err := p.connect(config)
	if err != nil {
		return nil, err
	}
	m := &Member[T]{
		config:  config,
		process: p,
		link:    newLink[T](conn, config.Patience),
		inbox:   make(chan envelope[T], 1),
		over:    make(chan struct{}),
		closing: make(chan struct{}),
		hungUp:  make(chan struct{}),
	}
	m.link.send(envelope[T]{Hello: &hello{
		Version:   protocolVersion,
		Job:       config.Job,
		Terms:     config.Terms,
		Processes: config.Processes,
		Locals:    config.Locals,
		Rank:      config.Self,
	}})
	go func() {
		m.listen()
		// The hub must never wait for a rank to read.
		for err := error(nil); err == nil; {
			_, err = m.link.receive(config.Patience)
		}
		close(m.hungUp)
	}()
	m.beating.Go(m.beat)
	answer, err := m.next(config.Stopped)
	if err != nil {
		p.joinErr.CompareAndSwap(nil, &err)
		// The hub must not take this for a rank that is done.
		close(m.closing)
		m.beating.Wait()
		close(m.link.outbox)
		_ = conn.Close()
		p.awaitHub(config.Idle)
		// The first rank to fail knows the cause. A later one may only have found the hub gone.
		return nil, *p.joinErr.Load()
	}
	m.Self = answer.Welcome.Self
	m.Ranks = answer.Welcome.Ranks
	return m, nil
}

var errStopped = &Loss{Message: "the run was stopped before all processes had joined"}

// connect keeps trying, since process 0 need not be the first to start.
func (p *Process[T]) connect(config Config[T]) (conn net.Conn, err error) {
	if config.Process == 0 {
		p.startHub.Do(func() { p.hub, p.hubErr = startHub(config) })
		if p.hubErr != nil {
			return nil, p.hubErr
		}
		ours, theirs := net.Pipe()
		go p.hub.serve(theirs)
		return ours, nil
	}
	for deadline := time.Now().Add(config.JoinWait); time.Now().Before(deadline); {
		if failed := p.joinErr.Load(); failed != nil {
			return nil, *failed
		}
		if config.Stopped() {
			return nil, errStopped
		}
		config.Idle(func() {
			conn, err = net.DialTimeout("tcp", config.Address, min(config.Patience, 5*time.Second))
			if err != nil {
				time.Sleep(beatEvery / 4)
			}
		})
		if err == nil {
			return conn, nil
		}
	}
	return nil, fmt.Errorf(
		"collective could not reach process 0: %w; see its own report, or set %s",
		err,
		RendezvousVariable,
	)
}

func (m *Member[T]) beat() {
	ticker := time.NewTicker(beatEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.link.beat(m.step.Load())
		case <-m.closing:
			return
		}
	}
}

// listen takes the hub's messages until the job is over.
func (m *Member[T]) listen() {
	var started *welcome
	for m.loss == nil {
		message, err := m.link.receive(m.config.Patience)
		select {
		case <-m.closing:
			return
		default:
		}
		switch {
		case err != nil && started == nil:
			m.loss = &Loss{
				Message: fmt.Sprintf("what listens at %s left before all had joined: %v", m.config.Address, err),
			}
		case err != nil:
			m.loss = lostRank(started.First, err, m.config.Patience)
		case message.Loss != nil:
			m.loss = message.Loss
		case message.Welcome != nil:
			started = message.Welcome
			m.inbox <- message
		case message.Value != nil && started != nil:
			m.inbox <- message
		}
	}
	if started != nil {
		m.process.lost.Do(func() { m.config.Lost(m.loss, started.Self) })
	}
	close(m.over)
}

// next waits for the hub's next answer.
func (m *Member[T]) next(giveUp func() bool) (answer envelope[T], err error) {
	for answered := false; !answered && err == nil; {
		m.config.Idle(func() {
			select {
			case answer = <-m.inbox:
				answered = true
			case <-m.over:
				// What was agreed on before the loss still holds.
				select {
				case answer = <-m.inbox:
					answered = true
				default:
					err = m.loss
				}
			case <-time.After(beatEvery):
				if giveUp() {
					err = errStopped
				}
			}
		})
	}
	return answer, err
}

// Agree offers a value, and returns what comes back once all ranks have made an offer. An error is a [*Loss].
func (m *Member[T]) Agree(offer T) (agreed T, err error) {
	if err := m.Err(); err != nil {
		return agreed, err
	}
	m.link.send(envelope[T]{Value: &value[T]{offer}})
	answer, err := m.next(func() bool { return false })
	if err != nil {
		return agreed, err
	}
	return answer.Value.Of, nil
}

// Enter comes before each use of the library that needs the other ranks, so that the hub knows who holds up whom.
func (m *Member[T]) Enter() { m.step.Add(1) }

// Exit follows each [Member.Enter].
func (m *Member[T]) Exit() { m.step.Add(1) }

// Err returns the [*Loss] that has ended the job, or nil.
func (m *Member[T]) Err() error {
	select {
	case <-m.over:
		return m.loss
	default:
		return nil
	}
}

// AwaitLoss reports whether the job is lost within a time.
func (m *Member[T]) AwaitLoss(wait time.Duration) bool {
	m.config.Idle(func() {
		select {
		case <-m.over:
		case <-time.After(wait):
		}
	})
	return m.Err() != nil
}

// Quit ends the job for all ranks, unless it has ended already. Faulty says whether the reason is a fault.
func (m *Member[T]) Quit(reason string, faulty bool) {
	if m.Err() != nil {
		return
	}
	loss := &Loss{Faulty: faulty, Title: "a rank failed", Rank: &m.Self, Quit: true}
	loss.Message = fmt.Sprintf("%v could not go on: %s", m.Self, reason)
	m.link.send(envelope[T]{Loss: loss})
}

// Close leaves the job.
func (m *Member[T]) Close() {
	close(m.closing)
	m.beating.Wait()
	m.link.send(envelope[T]{Bye: true})
	close(m.link.outbox)
	// A connection that is closed with beats unread is reset, which can lose the goodbye. So the hub closes first.
	m.config.Idle(func() {
		select {
		case <-m.hungUp:
		case <-time.After(lastWords):
		}
	})
	_ = m.link.conn.Close()
	m.process.awaitHub(m.config.Idle)
}

// lastWords bounds the waits at the end of a job, when the other end may be stuck.
const lastWords = 2 * time.Second

// awaitHub keeps process 0 alive until the others have heard the end, which they would otherwise take for its death.
func (p *Process[T]) awaitHub(idle func(func())) {
	if p.hub != nil {
		idle(func() {
			select {
			case <-p.hub.done:
			case <-time.After(lastWords):
			}
		})
	}
}
