package execute

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"hipstress/hipc"
	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
	"hipstress/stress/worker"
)

// peers joins the processes of a program with roles. Each serves file descriptors on a local socket that has no
// file, so a crash leaves nothing behind. Process 0 serves that of the memory which they all share.
type peers struct {
	w       *worker.Worker
	count   int
	control *control
	// space is the rest of the shared memory, where each round's board lies.
	space hipc.Ptr
	// offered holds the descriptors that the other processes may ask for.
	offered sync.Map
	// votes counts the times that the processes have been asked whether to go on.
	votes uint32
}

type control struct {
	meetings counter
	// failed is set by a process that has stopped.
	failed atomic.Bool
	// against holds the number of the latest even and odd vote at which any process wanted to stop.
	against [2]atomic.Uint32
	pids    [program.MaxProcesses]atomic.Int32
}

const (
	controlBytes = 4 << 10
	// spaceBytes costs nothing until it is used.
	spaceBytes = 256 << 20
	// sharedMemoryKey asks for the shared memory. Other keys are the descriptors' own numbers.
	sharedMemoryKey = -1
)

func (p *peers) address(process int) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("@hipstress-%d-%d-%d", os.Getppid(), p.w.Plan.Seed, process)}
}

func joinPeers(w *worker.Worker, count int) (*peers, error) {
	p := &peers{w: w, count: count}
	var descriptor int
	var err error
	if w.Process == 0 {
		if descriptor, err = unix.MemfdCreate("program", unix.MFD_CLOEXEC); err == nil {
			err = unix.Ftruncate(descriptor, controlBytes+spaceBytes)
		}
		p.offered.Store(int32(sharedMemoryKey), descriptor)
	} else {
		descriptor, err = p.fetch(0, sharedMemoryKey)
	}
	if err != nil {
		return nil, err
	}
	memory, err := unix.Mmap(descriptor, 0, controlBytes+spaceBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	p.control = &hipc.View[control](hipc.Address(memory), 1)[0]
	p.space = hipc.Address(memory[controlBytes:])
	p.control.pids[w.Process].Store(int32(os.Getpid()))
	listener, err := net.ListenUnix("unix", p.address(w.Process))
	if err != nil {
		return nil, err
	}
	go p.serve(listener)
	return p, nil
}

// serve answers for as long as the process lives. One that is not served finds that out for itself.
func (p *peers) serve(listener *net.UnixListener) {
	for {
		connection, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		var key int32
		if sameUser(connection) && binary.Read(connection, binary.NativeEndian, &key) == nil {
			if descriptor, offered := p.offered.Load(key); offered {
				_, _, _ = connection.WriteMsgUnix([]byte{0}, unix.UnixRights(descriptor.(int)), nil)
			}
		}
		_ = connection.Close()
	}
}

// sameUser is the only guard that a socket without a file can have.
func sameUser(connection *net.UnixConn) (same bool) {
	raw, err := connection.SyscallConn()
	if err != nil {
		return false
	}
	err = raw.Control(func(socket uintptr) {
		credentials, err := unix.GetsockoptUcred(int(socket), unix.SOL_SOCKET, unix.SO_PEERCRED)
		same = err == nil && int(credentials.Uid) == os.Geteuid()
	})
	return same && err == nil
}

// fetch returns a copy of a descriptor that a process has offered. It waits for that process to start.
func (p *peers) fetch(process int, key int32) (descriptor int, err error) {
	deadline := time.Now().Add(p.w.Plan.Timeout)
	connection, err := net.DialUnix("unix", nil, p.address(process))
	for err != nil && time.Now().Before(deadline) && !p.w.Stopping() {
		time.Sleep(time.Millisecond)
		connection, err = net.DialUnix("unix", nil, p.address(process))
	}
	if err != nil {
		return -1, fmt.Errorf("reaching process %d of the program: %w", process, err)
	}
	defer connection.Close()
	if !sameUser(connection) {
		return -1, fmt.Errorf("another user has the socket of process %d of the program", process)
	}
	if err := binary.Write(connection, binary.NativeEndian, key); err != nil {
		return -1, err
	}
	rights := make([]byte, unix.CmsgSpace(4))
	_, length, _, _, err := connection.ReadMsgUnix(make([]byte, 1), rights)
	messages, _ := unix.ParseSocketControlMessage(rights[:length])
	if len(messages) != 1 {
		return -1, fmt.Errorf("process %d of the program sent no descriptor: %w", process, cmp.Or(err, io.EOF))
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return -1, err
	}
	return descriptors[0], nil
}

// gone reports whether any process has stopped or ended, or this one has been told to.
func (p *peers) gone() bool {
	for i := range p.count {
		if pid := p.control.pids[i].Load(); pid != 0 && errors.Is(unix.Kill(int(pid), 0), unix.ESRCH) {
			return true
		}
	}
	return p.control.failed.Load() || p.w.Stopping()
}

// meet waits for all the processes, and reports whether they came.
func (p *peers) meet() bool { return p.control.meetings.meet(p.count, p.gone) }

// agree reports whether every process wants to go on.
func (p *peers) agree(wants bool) bool {
	p.votes++
	against := &p.control.against[p.votes%2]
	if !wants {
		against.Store(p.votes)
	}
	return p.meet() && against.Load() != p.votes
}

func boardBytes(s *oracle.Schedule) uint64 {
	return sizeOf[cell](len(s.Objects)) + sizeOf[atomic.Int64](len(s.Holds))
}

func (p *peers) board(s *oracle.Schedule) board {
	cells := hipc.View[cell](p.space, uint64(len(s.Objects)))
	return board{cells, hipc.View[atomic.Int64](p.space+sizeOf[cell](len(cells)), uint64(len(s.Holds)))}
}
