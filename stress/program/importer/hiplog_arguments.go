package importer

import (
	"bytes"
	"errors"
	"math"
	"strings"
	"sync"

	"hipstress/stress/program"
)

// loggedCall is a call whose first line has been read.
type loggedCall struct {
	call
	// name is the function's bare name.
	name   string
	kernel kernel
	// gridInThreads is set if the kernel's grid counts threads and not blocks.
	gridInThreads bool
	// A launch records startEvent before its kernel and stopEvent after it, unless they are zero.
	startEvent, stopEvent uint64
	// mayReturnUnlogged is set for a call that a capture takes, or makes HIP refuse.
	mayReturnUnlogged bool
}

type argumentReader func(c *loggedCall, text []byte) error

// number returns a reader of an argument that is one number or handle.
func number(store func(c *loggedCall, value uint64)) argumentReader {
	return func(c *loggedCall, text []byte) error {
		value, err := parseValue(text)
		store(c, value)
		return err
	}
}

func gridAxis(axis int, inThreads bool) argumentReader {
	return number(func(c *loggedCall, value uint64) {
		c.kernel.shape.Grid[axis] = uint32(value)
		c.gridInThreads = inThreads
	})
}

func blockAxis(axis int) argumentReader {
	return number(func(c *loggedCall, value uint64) { c.kernel.shape.Block[axis] = uint32(value) })
}

func rowsField(field func(*program.Rows) *uint64) argumentReader {
	return number(func(c *loggedCall, value uint64) {
		if c.rows == nil {
			c.rows = &program.Rows{}
		}
		*field(c.rows) = value
	})
}

var argumentReaders = map[string]argumentReader{
	"_":      func(*loggedCall, []byte) error { return nil },
	"stream": number(func(c *loggedCall, value uint64) { c.handles[streamPlace] = streamHandle(value) }),
	"first":  number(func(c *loggedCall, value uint64) { c.handles[firstPlace] = value }),
	"second": number(func(c *loggedCall, value uint64) { c.handles[secondPlace] = value }),
	"bytes":  number(func(c *loggedCall, value uint64) { c.bytes = value }),
	"flags":  number(func(c *loggedCall, value uint64) { c.flags = uint32(value) }),
	"number": number(func(c *loggedCall, value uint64) { c.number = int32(value) }),
	"value":  number(func(c *loggedCall, value uint64) { c.number = int32(min(value, math.MaxInt32)) }),
	"byte":   number(func(c *loggedCall, value uint64) { c.number = int32(uint8(value)) }),
	"shared": number(func(c *loggedCall, value uint64) { c.kernel.shape.SharedBytes = value }),

	"start-event": number(func(c *loggedCall, value uint64) { c.startEvent = value }),
	"stop-event":  number(func(c *loggedCall, value uint64) { c.stopEvent = value }),

	"grid-x":    gridAxis(0, false),
	"grid-y":    gridAxis(1, false),
	"grid-z":    gridAxis(2, false),
	"threads-x": gridAxis(0, true),
	"threads-y": gridAxis(1, true),
	"threads-z": gridAxis(2, true),
	"block-x":   blockAxis(0),
	"block-y":   blockAxis(1),
	"block-z":   blockAxis(2),
	"grid":      func(c *loggedCall, text []byte) error { return parseExtent(text, &c.kernel.shape.Grid) },
	"block":     func(c *loggedCall, text []byte) error { return parseExtent(text, &c.kernel.shape.Block) },

	"rows":       rowsField(func(r *program.Rows) *uint64 { return &r.Count }),
	"to-pitch":   rowsField(func(r *program.Rows) *uint64 { return &r.ToPitch }),
	"from-pitch": rowsField(func(r *program.Rows) *uint64 { return &r.FromPitch }),
	"direction":  readDirection,
}

// streamHandle maps hipStreamLegacy, which is another name of the null stream, to that.
func streamHandle(value uint64) uint64 {
	const legacyStream = 1
	if value == legacyStream {
		return nullStream
	}
	return value
}

var errDamaged = errors.New("the line is damaged")

// parseExtent reads {1,2,3}.
func parseExtent(text []byte, extent *program.Extent) error {
	parts := bytes.Split(bytes.Trim(text, "{}"), []byte(","))
	if len(parts) != len(extent) {
		return errDamaged
	}
	for axis, part := range parts {
		value, err := parseValue(part)
		if err != nil {
			return err
		}
		extent[axis] = uint32(value)
	}
	return nil
}

// readDirection reads a hipMemcpyKind. With hipMemcpyDefault, memory that the log does not know is the host's.
func readDirection(c *loggedCall, text []byte) error {
	direction, found := bytes.CutPrefix(text, []byte("hipMemcpy"))
	if !found {
		_, err := parseValue(text) // A kind that the log has no name for is one between devices.
		return err
	}
	if !bytes.HasPrefix(direction, []byte("Device")) {
		c.from = pageable
	}
	if !bytes.Contains(direction, []byte("ToDevice")) {
		c.to = pageable
	}
	return nil
}

// readersOf holds the readers of each function's arguments, by its bare name.
var readersOf = sync.OnceValue(func() map[string][]argumentReader {
	all := map[string][]argumentReader{}
	for name, f := range functions {
		for word := range strings.FieldsSeq(f.arguments) {
			all[name] = append(all[name], argumentReaders[word])
		}
	}
	return all
})

// readArguments fills a call in from the arguments that its first line shows.
func (c *loggedCall) readArguments(f function, arguments [][]byte) error {
	readers := readersOf()[c.name]
	if len(arguments) < len(readers)-f.optional {
		return errDamaged
	}
	c.to = f.to
	c.from = f.from
	for i, read := range readers[:min(len(readers), len(arguments))] {
		if err := read(c, arguments[i]); err != nil {
			return err
		}
	}
	c.bytes *= max(f.unit, 1)
	if c.gridInThreads {
		c.kernel.shape.Grid = blocksOf(c.kernel.shape.Grid, c.kernel.shape.Block)
	}
	return nil
}

// blocksOf converts a grid that counts threads to one that counts blocks.
func blocksOf(threads, block program.Extent) (grid program.Extent) {
	for axis := range grid {
		size := uint64(max(block[axis], 1))
		grid[axis] = uint32((uint64(threads[axis]) + size - 1) / size)
	}
	return grid
}
