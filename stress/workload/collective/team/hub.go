package team

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"hipstress/stress/internal/display"
)

// hub is the centre of a job. One goroutine owns all of it.
type hub[T any] struct {
	config Config[T]
	// listener is nil for a job of one process.
	listener net.Listener
	events   chan event[T]
	// done is closed when every rank has left.
	done chan struct{}

	// seats holds the ranks that have said hello: in order once all have. locals counts each process's ranks.
	seats  []*seat[T]
	locals map[int]int
	// ranks is nil until all ranks have joined.
	ranks []Rank
	// offers and gone count the seats that have an offer waiting, and those that have left.
	offers, gone int
	// stalled is the time since any rank got further, without any for which this process was suspended.
	stalled time.Duration
	loss    *Loss
}

// seat is what the hub knows of one rank.
type seat[T any] struct {
	*link[T]
	Rank
	step  uint64
	offer *T
	// seated is set by the rank's hello.
	seated, gone bool
}

// event is a rank's message, or the error that has ended its connection.
type event[T any] struct {
	seat    *seat[T]
	message envelope[T]
	err     error
}

func startHub[T any](config Config[T]) (*hub[T], error) {
	h := &hub[T]{config: config, events: make(chan event[T]), done: make(chan struct{}), locals: map[int]int{}}
	if config.Processes > 1 {
		var err error
		h.listener, err = net.Listen("tcp", listenAddress(config.Address))
		if err != nil {
			return nil, fmt.Errorf("collective cannot wait for the other processes: %w; %s can name another address",
				err, RendezvousVariable)
		}
		go h.accept()
	}
	go h.run()
	return h, nil
}

func (h *hub[T]) accept() {
	for {
		conn, err := h.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(beatEvery) // Descriptors may be short for a moment.
			continue
		}
		go h.serve(conn)
	}
}

// serve passes a connection's messages to the hub's goroutine.
func (h *hub[T]) serve(conn net.Conn) {
	s := &seat[T]{link: newLink[T](conn, h.config.Patience)}
	for {
		message, err := s.receive(h.config.Patience)
		select {
		case h.events <- event[T]{s, message, err}:
		case <-h.done:
			h.turnAway(s)
			return
		}
		if err != nil || message.Bye {
			_ = conn.Close()
			return
		}
	}
}

// turnAway tells a rank that has come after the hub's end why the job is over.
func (h *hub[T]) turnAway(s *seat[T]) {
	if h.loss != nil {
		s.send(envelope[T]{Loss: h.loss})
		// The rank hangs up once it has read that.
		_ = s.conn.SetReadDeadline(time.Now().Add(lastWords))
		_, _ = io.Copy(io.Discard, s.conn)
	}
	close(s.outbox)
	_ = s.conn.Close()
}

func (h *hub[T]) run() {
	defer close(h.done)
	defer h.stopListening()
	ticker := time.NewTicker(beatEvery)
	defer ticker.Stop()
	for h.ranks == nil && h.loss == nil || h.gone < len(h.seats) {
		select {
		case e := <-h.events:
			h.handle(e)
		case <-ticker.C:
			h.tick()
		}
	}
}

func (h *hub[T]) stopListening() {
	if h.listener != nil {
		_ = h.listener.Close()
	}
}

func (h *hub[T]) handle(e event[T]) {
	s := e.seat
	message := &e.message
	switch {
	case s.gone:
	case e.err != nil || message.Bye:
		s.gone = true
		close(s.outbox)
		if s.seated {
			h.gone++
		}
		if s.seated && !message.Bye {
			h.lose(h.silence(s, e.err))
		}
	case message.Hello != nil && !s.seated:
		h.admit(s, message.Hello)
	case !s.seated || h.ranks == nil:
	case message.Loss != nil:
		h.lose(message.Loss)
	case message.Value != nil && s.offer == nil:
		s.offer = &message.Value.Of
		h.offers++
		h.stalled = 0
		h.agreeIfComplete()
	case message.Step > s.step:
		s.step = message.Step
		h.stalled = 0
	}
}

// silence describes a rank whose connection has broken.
func (h *hub[T]) silence(s *seat[T], err error) *Loss {
	if h.ranks == nil {
		return &Loss{Message: fmt.Sprintf("process %d, on %s, ended before all had joined", s.Process, s.Host)}
	}
	return lostRank(s.Rank, err, h.config.Patience)
}

func lostRank(rank Rank, err error, patience time.Duration) *Loss {
	how := "its process has ended, or the connection to it has broken"
	if errors.Is(err, os.ErrDeadlineExceeded) {
		how = "nothing has come from it for " + display.Seconds(patience.Seconds())
	}
	return &Loss{
		Faulty:  true,
		Title:   "a rank was lost",
		Message: fmt.Sprintf("%v was lost: %s", rank, how),
		Rank:    &rank,
	}
}

func (h *hub[T]) admit(s *seat[T], said *hello) {
	own := &h.config
	if said.Job != own.Job || h.ranks != nil {
		s.send(envelope[T]{Loss: &Loss{Message: fmt.Sprintf("another job has the address %s; %s can name a free one",
			own.Address, RendezvousVariable)}})
		return
	}
	s.Rank = said.Rank
	s.seated = true
	h.seats = append(h.seats, s)
	h.locals[s.Process] = said.Locals
	who := fmt.Sprintf("process %d, on %s,", s.Process, s.Host)
	switch {
	case h.loss != nil:
		s.send(envelope[T]{Loss: h.loss})
	case said.Version != protocolVersion:
		h.lose(&Loss{Message: who + " runs another version of hipstress"})
	case said.Terms != own.Terms || said.Processes != own.Processes:
		h.lose(&Loss{Message: fmt.Sprintf("%s is one of %d with %s, but process 0 is one of %d with %s",
			who, said.Processes, said.Terms, own.Processes, own.Terms)})
	case len(h.locals) == own.Processes:
		h.startIfComplete()
	}
}

func (h *hub[T]) startIfComplete() {
	expected := 0
	for _, count := range h.locals {
		expected += count
	}
	if len(h.seats) < expected {
		return
	}
	slices.SortFunc(h.seats, func(a, b *seat[T]) int { return cmp.Or(a.Process-b.Process, a.Local-b.Local) })
	for i, s := range h.seats {
		if i > 0 && s.Process == h.seats[i-1].Process && s.Local == h.seats[i-1].Local {
			h.lose(&Loss{Message: fmt.Sprintf("two processes, on %s and %s, both have the number %d",
				h.seats[i-1].Host, s.Host, s.Process)})
			return
		}
	}
	// The next phase's hub needs the address.
	h.stopListening()
	for i, s := range h.seats {
		s.Number = i
		h.ranks = append(h.ranks, s.Rank)
	}
	for _, s := range h.seats {
		s.send(envelope[T]{Welcome: &welcome{Self: s.Rank, First: h.ranks[0], Ranks: len(h.ranks)}})
	}
	h.stalled = 0
}

func (h *hub[T]) agreeIfComplete() {
	if h.offers < len(h.seats) || h.loss != nil {
		return
	}
	offers := make([]T, len(h.seats))
	for i, s := range h.seats {
		offers[i] = *s.offer
		s.offer = nil
	}
	h.offers = 0
	for i, agreed := range h.config.Combine(h.ranks, offers) {
		if s := h.seats[i]; !s.gone {
			s.send(envelope[T]{Value: &value[T]{agreed}})
		}
	}
}

// lose tells every rank that the job is over. The first reason is the cause of any later ones.
func (h *hub[T]) lose(loss *Loss) {
	if h.loss != nil {
		return
	}
	h.loss = loss
	for _, s := range h.seats {
		if !s.gone {
			s.send(envelope[T]{Loss: loss})
		}
	}
}

func (h *hub[T]) tick() {
	for _, s := range h.seats {
		if !s.gone {
			s.beat(0)
		}
	}
	h.stalled += beatEvery
	switch {
	case h.loss != nil:
	case h.ranks == nil && h.stalled > h.config.JoinWait:
		h.lose(&Loss{Message: h.describeAbsent()})
	case h.ranks != nil && h.stalled > h.config.Patience && h.gone == 0:
		// Ranks that all rest between two operations, as under --pulse, hold nobody up.
		if slices.ContainsFunc(h.seats, (*seat[T]).waits) {
			h.lose(h.describeHang())
		}
	}
}

func (h *hub[T]) describeAbsent() string {
	const mostNamed = 16
	seated := map[int]int{}
	for _, s := range h.seats {
		seated[s.Process]++
	}
	var absent []string
	for process := range h.config.Processes {
		if seated[process] < max(h.locals[process], 1) {
			absent = append(absent, fmt.Sprint(process))
		}
	}
	named := strings.Join(absent[:min(len(absent), mostNamed)], ", ")
	return fmt.Sprintf("%d of %d processes did not join in full within %s: number %s; see their own reports",
		len(absent), h.config.Processes, display.Seconds(h.config.JoinWait.Seconds()), named)
}

// waits reports whether the rank needs the others in order to go on.
func (s *seat[T]) waits() bool { return s.offer != nil || s.step%2 == 1 }

// connecting is the step of a rank that is in its first use of the library. A large job can take long over that, and
// one with the wrong network takes for ever, on sound nodes.
const connecting = 1

// describeHang points to the ranks that are furthest behind, since all others wait for those.
func (h *hub[T]) describeHang() *Loss {
	progress := func(s *seat[T]) uint64 {
		if s.offer != nil {
			return 2*s.step + 1
		}
		return 2 * s.step
	}
	least := progress(slices.MinFunc(h.seats, func(a, b *seat[T]) int { return cmp.Compare(progress(a), progress(b)) }))
	behind := slices.DeleteFunc(slices.Clone(h.seats), func(s *seat[T]) bool { return progress(s) > least })
	loss := &Loss{Faulty: true, Title: "a collective stands still"}
	loss.Message = fmt.Sprintf("no rank has got further for %s; ", display.Seconds(h.config.Patience.Seconds()))
	hosts := map[string]bool{}
	for _, s := range behind {
		hosts[s.Host] = true
	}
	switch {
	case len(behind) == len(h.seats) && behind[0].step == connecting:
		loss.Faulty = false
		loss.Message += "the library has not connected them; check its network settings, or raise --timeout"
	case len(behind) == len(h.seats):
		loss.Message += "all are in the same operation, which points to the network or the library; " +
			"test the nodes in pairs"
	case len(behind) == 1 || behind[0].Process == behind[len(behind)-1].Process && !behind[0].waits():
		loss.Rank = &behind[0].Rank
		loss.Message += fmt.Sprintf("the others wait for %v", behind[0].Rank)
	default:
		names := display.Clip(strings.Join(slices.Sorted(maps.Keys(hosts)), ","), 200)
		loss.Message += fmt.Sprintf("the others wait for %d ranks, on %s", len(behind), names)
	}
	return loss
}
