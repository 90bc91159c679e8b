package ledger

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"hipstress/hipc"
)

// Thread is one thread of a [Process].
type Thread struct {
	// Index is the thread's place in [Process.Threads], and TID the operating system's number for it.
	Index, TID int
	// PosixID is the thread's pthread_t, or zero in a ledger of version 1. A later thread may get the same.
	PosixID uint64
	Name    string
	// Ranges are in the order of their starts.
	Ranges []Range
	// Pauses are the stretches for which the thread had paused the tracer. They have no names.
	Pauses []Range

	// entries is the content of the thread's chunks, joined.
	entries []byte
	kernels []namedKernel
}

type namedKernel struct {
	name  string
	facts *KernelFacts
}

// Range is a named stretch of a thread's time.
type Range struct {
	Name string
	// End is zero if the process died inside the range.
	Start, End int64
	// Overlaps is set for a start-stop range, which need not nest with others.
	Overlaps bool
}

// Read reads a ledger, finished or not. It keeps the calls in their stored form, 8 to 30 bytes each.
func Read(r io.Reader) ([]*Process, error) {
	buf := make([]byte, maxChunk)
	n, err := io.ReadFull(r, buf[:page])
	if n == 0 && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var version int
	if _, scanErr := fmt.Sscanf(string(buf[:n]), signature, &version); scanErr != nil {
		return nil, errors.New("not a hipstress ledger: a run writes one with --ledger FILE")
	}
	if version < 1 || version > Version {
		return nil, fmt.Errorf("the ledger has version %d, and this hipstress reads up to version %d", version, Version)
	}
	var s store
	for offset := page; err == nil; offset += n {
		n, err = s.readChunk(r, buf)
		if errors.Is(err, errDamaged) {
			return nil, fmt.Errorf("%w at byte %d", err, offset)
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the ledger is cut off: copy it again")
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	for _, p := range s.processes {
		for _, t := range p.Threads {
			if err := t.index(p.Ops); err != nil {
				return nil, fmt.Errorf("in the entries of thread %d: %w", t.TID, err)
			}
		}
	}
	return s.processes, nil
}

var errDamaged = errors.New("the ledger is damaged")

// store sorts chunks by process and thread.
type store struct {
	processes []*Process
	byID      map[uint64]*Process
	threads   map[[2]uint64]*Thread
}

// readChunk reads the used pages of a chunk, or one of the blank pages that follow them.
func (s *store) readChunk(r io.Reader, buf []byte) (size int, err error) {
	if _, err := io.ReadFull(r, buf[:page]); err != nil {
		return 0, err
	}
	if binary.LittleEndian.Uint32(buf[atMagic:]) != magic {
		// A process that died in mid-entry leaves a few bytes here that it never committed.
		if bytes.Count(buf[maxEntry+maxName:page], []byte{0}) != page-maxEntry-maxName {
			return 0, errDamaged
		}
		return page, nil
	}
	end := headerSize + int(binary.LittleEndian.Uint32(buf[atUsed:]))
	if end > len(buf) {
		return 0, errDamaged
	}
	_, err = io.ReadFull(r, buf[page:pages(end)])
	if errors.Is(err, io.EOF) {
		return 0, io.ErrUnexpectedEOF
	}
	if err != nil {
		return 0, err
	}
	return pages(end), s.add(buf[:end])
}

func (s *store) add(chunk []byte) error {
	if s.byID == nil {
		s.byID = map[uint64]*Process{}
		s.threads = map[[2]uint64]*Thread{}
	}
	id := binary.LittleEndian.Uint64(chunk[atProcess:])
	number := binary.LittleEndian.Uint32(chunk[atThread:])
	p := s.byID[id]
	if number == 0 {
		if p == nil {
			p = &Process{}
			s.byID[id] = p
			s.processes = append(s.processes, p)
		}
		if json.Unmarshal(chunk[headerSize:], p) != nil {
			return errDamaged
		}
		return nil
	}
	if p == nil {
		return errDamaged
	}
	key := [2]uint64{id, uint64(number)}
	t := s.threads[key]
	if t == nil {
		t = &Thread{Index: len(p.Threads), TID: int(binary.LittleEndian.Uint32(chunk[atTID:]))}
		s.threads[key] = t
		p.Threads = append(p.Threads, t)
	}
	t.entries = append(t.entries, chunk[headerSize:]...)
	return nil
}

// index checks the thread's entries, and collects all that is no call.
func (t *Thread) index(opNames []string) error {
	ops := opsNamed(opNames)
	var nested []int
	for d := (decoder{rest: t.entries}); d.next(); {
		switch {
		case d.bad:
			return errDamaged
		case d.tag >= tagKernel:
			if !t.addEntry(&d, &nested) {
				return errDamaged
			}
		case int(d.tag) >= len(ops), d.fields[fieldKind] > uint64(hipc.PeerToPeer):
			return errDamaged
		case ops[d.tag] == hipc.OpNone:
			return fmt.Errorf("this hipstress does not know the call %q; use the release that wrote the ledger",
				opNames[d.tag])
		case ops[d.tag] == hipc.OpLaunch && d.fields[fieldKernel] >= uint64(len(t.kernels)):
			return errDamaged
		}
	}
	return nil
}

// addEntry takes in an entry that is no call, and reports whether it made sense. nested lists the open ranges.
func (t *Thread) addEntry(d *decoder, nested *[]int) bool {
	switch {
	case d.tag == tagThread:
		t.Name = string(d.name)
	case d.tag == tagPosixThread:
		t.PosixID = d.result
	case d.tag == tagKernel:
		t.kernels = append(t.kernels, namedKernel{string(d.name), &KernelFacts{}})
	case d.tag == tagFacts && len(t.kernels) > 0:
		return json.Unmarshal(d.name, t.kernels[len(t.kernels)-1].facts) == nil
	case d.tag == tagBegin:
		*nested = append(*nested, len(t.Ranges))
		t.Ranges = append(t.Ranges, Range{Name: string(d.name), Start: d.start})
	case d.tag == tagEnd && len(*nested) > 0:
		last := len(*nested) - 1
		t.Ranges[(*nested)[last]].End = d.start
		*nested = (*nested)[:last]
	case d.tag == tagStart:
		t.Ranges = append(t.Ranges, Range{Name: string(d.name), Start: d.start, Overlaps: true})
	case d.tag == tagStop && d.result < uint64(len(t.Ranges)):
		t.Ranges[d.result].End = d.start
	case d.tag == tagPause:
		t.Pauses = append(t.Pauses, Range{Start: d.start})
	case d.tag == tagResume && len(t.Pauses) > 0:
		t.Pauses[len(t.Pauses)-1].End = d.start
	default:
		return false
	}
	return true
}
