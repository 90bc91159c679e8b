// Package team keeps the ranks of a collective job in touch, without the collective library and without a daemon.
//
// Process 0 runs a hub, to which every rank connects. The hub numbers the ranks, and combines what they offer into what
// they agree on. It hears from each several times a second, and so can tell all others when one has died, has quit or
// holds the job up.
package team

import (
	"encoding/gob"
	"fmt"
	"net"
	"time"
)

// protocolVersion changes with the messages, and with what the workload makes of them.
const protocolVersion = 1

// beatEvery is how often each end of a connection shows that it is alive.
const beatEvery = 250 * time.Millisecond

// Rank is one device of the job.
type Rank struct {
	// Number counts over the job, and Local within the rank's process.
	Number, Local, Process int
	Host                   string
	Device                 int
	PCI                    string
}

func (r Rank) String() string {
	place := fmt.Sprintf("node %s, device %d", r.Host, r.Device)
	if r.PCI != "" {
		place += " at " + r.PCI
	}
	return fmt.Sprintf("rank %d (%s)", r.Number, place)
}

// Loss is why a job cannot go on.
type Loss struct {
	// Faulty is set if that is a fault, and not only a reason why the job could not be tested.
	Faulty bool
	// Title is stable, and Message has the particulars.
	Title, Message string
	// Rank is the one that it points to, if any. Quit is set if that rank said so itself.
	Rank *Rank
	Quit bool
}

func (l *Loss) Error() string { return "collective ended early: " + l.Message }

// hello is a rank's first message.
type hello struct {
	Version   int
	Job       string
	Terms     string
	Processes int
	Locals    int
	Rank      Rank
}

// welcome is the hub's answer, once all ranks are there.
type welcome struct {
	Self, First Rank
	Ranks       int
}

// envelope is a message in either direction. One without content only shows that its sender is alive.
type envelope[T any] struct {
	Hello   *hello
	Welcome *welcome
	// Value is an offer, or what was agreed on.
	Value *value[T]
	// Step is how far the rank has come. It is odd while the rank is inside the library.
	Step uint64
	Loss *Loss
	// Bye ends a rank's part in good order.
	Bye bool
}

// value wraps a T, since gob would leave out a pointer to a plain zero.
type value[T any] struct{ Of T }

// link is one end of a connection. Sending never waits for the other end.
type link[T any] struct {
	conn    net.Conn
	decoder *gob.Decoder
	outbox  chan envelope[T]
}

func newLink[T any](conn net.Conn, patience time.Duration) *link[T] {
	// Only beats can pile up, since each other message needs an answer before the next.
	const room = 16
	l := &link[T]{conn: conn, decoder: gob.NewDecoder(conn), outbox: make(chan envelope[T], room)}
	go func() {
		encoder := gob.NewEncoder(conn)
		for message := range l.outbox {
			_ = conn.SetWriteDeadline(time.Now().Add(patience))
			if encoder.Encode(message) != nil {
				_ = conn.Close() // The reader reports it, and later writes fail at once.
			}
		}
	}()
	return l
}

func (l *link[T]) send(message envelope[T]) { l.outbox <- message }

// beat sends a sign of life, unless earlier messages are still waiting.
func (l *link[T]) beat(step uint64) {
	if len(l.outbox) == 0 {
		l.send(envelope[T]{Step: step})
	}
}

// receive fails if the connection breaks, or stays silent for so long.
func (l *link[T]) receive(patience time.Duration) (envelope[T], error) {
	var message envelope[T]
	_ = l.conn.SetReadDeadline(time.Now().Add(patience))
	err := l.decoder.Decode(&message)
	return message, err
}
