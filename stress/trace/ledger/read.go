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
	Name       string
	// Ranges are in the order of their starts.
	Ranges []Range

	// entries is the content of the thread's chunks, joined.
	entries []byte
	kernels []string
}

// Range is a named stretch of a thread's time.
type Range struct {
	Name string
	// End is zero if the process died inside the range.
	Start, End int64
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
	if version != Version {
		return nil, fmt.Errorf("the ledger has version %d, and this hipstress reads version %d", version, Version)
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

// index checks the thread's entries, and collects its names and ranges.
func (t *Thread) index(opNames []string) error {
	ops := opsNamed(opNames)
	var open []int
	for d := (decoder{rest: t.entries}); d.next(); {
		switch {
		case d.bad:
			return errDamaged
		case d.tag == tagThread:
			t.Name = string(d.name)
		case d.tag == tagKernel:
			t.kernels = append(t.kernels, string(d.name))
		case d.tag == tagBegin:
			open = append(open, len(t.Ranges))
			t.Ranges = append(t.Ranges, Range{Name: string(d.name), Start: d.start})
		case d.tag == tagEnd && len(open) > 0:
			t.Ranges[open[len(open)-1]].End = d.start
			open = open[:len(open)-1]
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
