package simnode

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// The moments that stages are timed from. Each is a file, which the first process to get there creates.
const (
	firstCall   = "first-call"
	firstLaunch = "first-launch"
)

// A stage is the state of the node from some moment on.
type stage struct {
	Since string
	Delay time.Duration
	Node  *Node

	change func(*Node)
}

// UnderLoad changes the node when the first kernel is launched. Changes are made in the order that they are added.
func (n *Node) UnderLoad(change func(*Node)) { n.AfterLoad(0, change) }

// AfterLoad changes the node some time after the first kernel is launched.
func (n *Node) AfterLoad(delay time.Duration, change func(*Node)) {
	n.later = append(n.later, stage{Since: firstLaunch, Delay: delay, change: change})
}

// AfterStart changes the node some time after the runtime is first called.
func (n *Node) AfterStart(delay time.Duration, change func(*Node)) {
	n.later = append(n.later, stage{Since: firstCall, Delay: delay, change: change})
}

// stages returns the node's states in order.
func (n *Node) stages() []stage {
	stages := []stage{{Node: n}}
	for _, next := range n.later {
		previous := must(json.Marshal(stages[len(stages)-1].Node))
		check(json.Unmarshal(previous, &next.Node))
		next.change(next.Node)
		stages = append(stages, next)
	}
	return stages
}

// A script is an installed node, as one process of the program sees it. The processes share its folder.
type script struct {
	dir    string
	stages []stage
}

func (s *script) path(name string) string { return filepath.Join(s.dir, name) }

func (s *script) index() int { return must(strconv.Atoi(must(os.Readlink(s.path("stage"))))) }

// now returns the node's present state, which must not be changed.
func (s *script) now() *Node {
	if len(s.stages) == 1 {
		return s.stages[0].Node
	}
	return s.stages[s.index()].Node
}

// reach records that a moment has come, if it had not, and makes the changes that follow it at once.
func (s *script) reach(moment string) {
	check(must(os.OpenFile(s.path(moment), os.O_CREATE|os.O_RDONLY, 0o600)).Close())
	s.advance()
}

// follow makes each change when it is due.
func (s *script) follow() {
	for s.index()+1 < len(s.stages) {
		time.Sleep(25 * time.Millisecond)
		s.advance()
	}
}

// lock keeps all other threads and processes from changing the node's files, until its result is closed.
func (s *script) lock() *os.File {
	folder := must(os.Open(s.dir))
	check(unix.Flock(int(folder.Fd()), unix.LOCK_EX))
	return folder
}

func (s *script) advance() {
	defer s.lock().Close()
	for next := s.index() + 1; next < len(s.stages) && s.due(s.stages[next]); next++ {
		s.stages[next].Node.tree().write(s.dir, s.stages[next-1].Node.tree())
		check(renameio.Symlink(strconv.Itoa(next), s.path("stage")))
	}
}

func (s *script) due(next stage) bool {
	moment, err := os.Stat(s.path(next.Since))
	return err == nil && time.Since(moment.ModTime()) >= next.Delay
}

// check ends the process on an error of the simulation's own, which no test may take for the node's.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
