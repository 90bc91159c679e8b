package ledger

import (
	"encoding/binary"
	"math/bits"

	"hipstress/hipc"
)

// decoder steps through a thread's entries.
type decoder struct {
	rest []byte
	now  int64
	bad  bool

	tag        byte
	name       []byte
	start, end int64
	fields     [numFields]uint64
	code       hipc.Code
	result     uint64
}

func (d *decoder) next() bool {
	if len(d.rest) == 0 {
		return false
	}
	d.tag = d.rest[0]
	d.rest = d.rest[1:]
	switch d.tag {
	case tagKernel, tagThread, tagFacts:
		d.readName()
	case tagBegin, tagStart:
		d.start = d.readTime()
		d.readName()
	case tagEnd, tagPause, tagResume:
		d.start = d.readTime()
	case tagStop:
		d.start = d.readTime()
		d.result = d.readNumber()
	case tagPosixThread:
		d.result = d.readNumber()
	default:
		d.readCall()
	}
	return true
}

func (d *decoder) readCall() {
	d.start = d.readTime()
	d.end = 0
	d.code = 0
	d.result = 0
	mask := d.readNumber()
	if mask >= 1<<numFields {
		d.bad = true
		return
	}
	for ; mask != 0; mask &= mask - 1 {
		d.fields[bits.TrailingZeros64(mask)] = d.readNumber()
	}
	// The entries end here if the process died inside the call.
	if len(d.rest) > 0 {
		d.end = d.readTime()
		d.code = hipc.Code(int32(d.readNumber()))
		d.result = d.readNumber()
	}
}

func (d *decoder) readNumber() uint64 {
	v, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.bad = true
		return 0
	}
	d.rest = d.rest[n:]
	return v
}

func (d *decoder) readTime() int64 {
	d.now += int64(d.readNumber())
	return d.now
}

func (d *decoder) readName() {
	n := d.readNumber()
	if n > uint64(len(d.rest)) {
		d.bad = true
		return
	}
	d.name = d.rest[:n]
	d.rest = d.rest[n:]
}
