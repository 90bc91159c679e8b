package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hipstress/hipc"
	"hipstress/stress/internal/suggest"
)

// This file reads hipstress's own format, to which the author of any tracer can convert: docs/open-format.md.
// It is strict, as a key that was misspelt or left out would turn a check off.

const (
	openFormatName    = "hipstress-trace"
	openFormatVersion = 1
	// maxOpenLine bounds a line, so that a file which is not JSON Lines is refused before it fills the memory.
	maxOpenLine = 1 << 20
)

type openHeader struct {
	Format  string   `json:"format"`
	Version int      `json:"version"`
	Tracer  string   `json:"tracer"`
	Clock   string   `json:"clock"`
	Grid    string   `json:"grid"`
	Covers  []string `json:"covers"`

	PID      int              `json:"pid"`
	Calls    []string         `json:"calls"`
	TimeStep int64            `json:"time_step_ns"`
	Devices  map[int32]string `json:"devices"`
	Habits   []string         `json:"habits"`
	Extra    jsontext.Value   `json:"extra"`
}

type openRecord struct {
	Kind        string             `json:"kind"`
	Name        *string            `json:"name"`
	Direction   *string            `json:"direction"`
	Start       *int64             `json:"start"`
	End         *int64             `json:"end"`
	Duration    *int64             `json:"duration"`
	Thread      *int64             `json:"thread"`
	Stream      *int64             `json:"stream"`
	Device      *int32             `json:"device"`
	Correlation *int64             `json:"correlation"`
	Dispatch    *uint32            `json:"dispatch"`
	Grid        *[3]uint32         `json:"grid"`
	Block       *[3]uint32         `json:"block"`
	Bytes       *uint64            `json:"bytes"`
	Shared      *uint32            `json:"shared_bytes"`
	Scratch     *uint32            `json:"scratch_bytes"`
	Counters    map[string]float64 `json:"counters"`
	Extra       jsontext.Value     `json:"extra"`
}

var (
	openClocks = map[string]Clock{
		"boottime":     BootClock,
		"monotonic":    MonotonicClock,
		"realtime":     WallClock,
		"own":          OwnClock,
		"launch-order": LaunchOrder,
	}
	openGrids = map[string]GridUnit{"blocks": GridInBlocks, "threads": GridInThreads}
	openKinds = map[string]Kind{
		"kernel": Kernel, "copy": Copy, "memset": Memset, "graph": Graph, "call": Call, "marker": Marker,
	}
	openHabits = map[string]func(*Traits){
		"runtime-kernels":   func(t *Traits) { t.RuntimeKernels = true },
		"splits-copies":     func(t *Traits) { t.SplitsCopies = true },
		"unsure-directions": func(t *Traits) { t.UnsureDirections = true },
		"reuses-streams":    func(t *Traits) { t.ReusesStreams = true },
		"one-null-stream":   func(t *Traits) { t.MergesBuiltinStreams = true },
		"pauses":            func(t *Traits) { t.Pauses = true },
	}
	openDirections = map[string]bool{
		hipc.HostToHost.String():     true,
		hipc.HostToDevice.String():   true,
		hipc.DeviceToHost.String():   true,
		hipc.DeviceToDevice.String(): true,
		hipc.PeerToPeer.String():     true,
	}
)

// choose looks a word up. If it is not there, the error lists the words that are.
func choose[T any](key, word string, choices map[string]T) (T, error) {
	value, known := choices[word]
	if !known {
		words := strings.Join(slices.Sorted(maps.Keys(choices)), ", ")
		return value, fmt.Errorf("%q is %q; it must be one of %s", key, word, words)
	}
	return value, nil
}

type openReader struct {
	trace *Trace
	line  int64
	// firstOfKind holds the line of the first record of each kind, whose fields all others must have.
	firstOfKind [NumKinds]int64
	fields      [NumKinds]Fields
}

func readOpenFormat(text io.Reader, path string) ([]*Trace, error) {
	r := openReader{trace: &Trace{Files: []string{path}, Whole: true}}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, bufferSize), maxOpenLine)
	for lines.Scan() {
		r.line++
		line := bytes.TrimSpace(lines.Bytes())
		var err error
		switch {
		case len(line) == 0:
		case r.trace.Format == "":
			err = r.readHeader(line)
		default:
			err = r.readRecord(line)
		}
		if errors.Is(err, io.ErrUnexpectedEOF) && lines.Scan() {
			err = errors.New("the line ends inside an object; write each object on one line")
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d is longer than 1 MiB; write one object on each line", r.line+1)
	}
	return []*Trace{r.trace}, lines.Err()
}

// decodeOpenLine fills a struct, and says in the format's own terms what is wrong with the line.
func decodeOpenLine(line []byte, into any) error {
	err := json.Unmarshal(line, into, json.RejectUnknownMembers(true))
	problem, isSemantic := errors.AsType[*json.SemanticError](err)
	if !isSemantic {
		return err
	}
	key, _, _ := strings.Cut(strings.TrimPrefix(string(problem.JSONPointer), "/"), "/")
	if key == "" {
		return errors.New("the line is not a JSON object")
	}
	if !errors.Is(err, json.ErrUnknownName) {
		return fmt.Errorf(
			"%q has a value of the wrong type or range; numbers are whole, and times are nanoseconds",
			key,
		)
	}
	if closest := suggest.Closest(key, keysOf(into)); closest != "" {
		return fmt.Errorf("the format has no key %q; did you mean %q?", key, closest)
	}
	return fmt.Errorf(`the format has no key %q; put data of your own under "extra"`, key)
}

// keysOf lists the JSON keys of the struct that a pointer points to.
func keysOf(pointer any) (keys []string) {
	for field := range reflect.TypeOf(pointer).Elem().Fields() {
		keys = append(keys, field.Tag.Get("json"))
	}
	return keys
}

func (r *openReader) readHeader(line []byte) error {
	// A later version may have other keys, so its number is read first.
	var versioned struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(line, &versioned) == nil && versioned.Version != openFormatVersion {
		return fmt.Errorf(`the header must have "version": %d, and has %d`, openFormatVersion, versioned.Version)
	}
	var header openHeader
	if err := decodeOpenLine(line, &header); err != nil {
		return err
	}
	if header.Format != openFormatName {
		return fmt.Errorf(`the first line must be the header, with "format": %q`, openFormatName)
	}
	traits, err := header.traits()
	t := r.trace
	t.Traits = traits
	t.Covers = traits.AlwaysCovers
	t.PID = header.PID
	for device, address := range header.Devices {
		var domain, bus, slot int64
		if _, scanErr := fmt.Sscanf(address, "%x:%x:%x", &domain, &bus, &slot); scanErr != nil {
			return fmt.Errorf(`"devices" has %q, which is no PCI address such as 0000:1b:00.0`, address)
		}
		t.addAgent(device, true, domain, bus<<8|slot<<3)
	}
	return err
}

func (h *openHeader) traits() (Traits, error) {
	clock, clockErr := choose("clock", h.Clock, openClocks)
	grid, gridErr := choose("grid", h.Grid, openGrids)
	traits := Traits{
		Format:    Format(cmp.Or(h.Tracer, "A tracer") + " in the open format"),
		Clock:     clock,
		Grid:      grid,
		OnlyCalls: h.Calls,
		TimeStep:  h.TimeStep,
	}
	if err := cmp.Or(clockErr, gridErr); err != nil {
		return traits, err
	}
	if h.TimeStep < 0 || h.TimeStep > int64(time.Millisecond) {
		return traits, fmt.Errorf(`"time_step_ns" is %d; it must be from 0 to 1000000`, h.TimeStep)
	}
	if len(h.Covers) == 0 {
		return traits, errors.New(`the header needs "covers", the kinds that the tracer records, such as ["kernel"]`)
	}
	for _, word := range h.Covers {
		kind, err := choose("covers", word, openKinds)
		if err != nil {
			return traits, err
		}
		traits.AlwaysCovers[kind] = true
	}
	for kind, covered := range traits.AlwaysCovers {
		traits.CannotShow[kind] = !covered
	}
	for _, word := range h.Habits {
		adopt, err := choose("habits", word, openHabits)
		if err != nil {
			return traits, err
		}
		adopt(&traits)
	}
	return traits, nil
}

func (r *openReader) readRecord(line []byte) error {
	var o openRecord
	if err := decodeOpenLine(line, &o); err != nil {
		return err
	}
	kind, err := choose("kind", o.Kind, openKinds)
	if err != nil {
		return err
	}
	t := r.trace
	if t.CannotShow[kind] {
		return fmt.Errorf(`the record is a %s, which the header's "covers" does not list`, o.Kind)
	}
	if err := o.validate(kind, t.Clock); err != nil {
		return err
	}
	shape, record, fields := o.convert(kind)
	record.Row = r.line
	if t.Clock == LaunchOrder {
		record.Correlation = r.line
	}
	if r.firstOfKind[kind] == 0 {
		r.firstOfKind[kind] = r.line
		r.fields[kind] = fields
	}
	if differing := fields ^ r.fields[kind]; differing != 0 {
		return fmt.Errorf("this %s and the one in line %d differ in whether they have %s; all of a kind need the "+
			"same keys, so write 0 for a value that the tracer lost", o.Kind, r.firstOfKind[kind], openKeyOf(differing))
	}
	record.Table = t.table(t.Files[0]+" line", fields)
	index := t.add(shape, record)
	for _, name := range slices.Sorted(maps.Keys(o.Counters)) {
		if quantityOf(name) == "" {
			return fmt.Errorf(`hipstress does not know the counter %q; put it under "extra"`, name)
		}
		t.addCounter(index, name, o.Counters[name], 0)
	}
	return nil
}

// validate demands the keys that a kind needs, and refuses those that would be ignored.
func (o *openRecord) validate(kind Kind, clock Clock) error {
	named := kind == Kernel || kind == Call || kind == Marker
	ofKernel := o.Grid != nil || o.Shared != nil || o.Scratch != nil || o.Dispatch != nil || o.Counters != nil
	switch {
	case named && o.Name == nil:
		return fmt.Errorf(`a %s needs "name"`, o.Kind)
	case kind == Copy && o.Direction == nil:
		return errors.New(`a copy needs "direction"`)
	case clock != LaunchOrder && (o.Start == nil || o.End == nil || o.Duration != nil):
		return errors.New(`a record needs "start" and "end", and no "duration"`)
	case clock == LaunchOrder && (kind != Kernel || o.Start != nil || o.End != nil || o.Correlation != nil):
		return errors.New(
			`with the clock "launch-order" there are only kernels, without "start", "end" or "correlation"`,
		)
	case !kind.OnDevice() && o.Thread == nil:
		return fmt.Errorf(`a %s needs "thread"`, o.Kind)
	case (o.Grid == nil) != (o.Block == nil):
		return errors.New(`"grid" and "block" go together`)
	case kind != Kernel && ofKernel:
		return fmt.Errorf("the record has a key that only a kernel may have, and is a %s", o.Kind)
	case kind != Copy && kind != Memset && o.Bytes != nil:
		return fmt.Errorf(`a %s has no "bytes"`, o.Kind)
	case kind == Copy:
		_, err := choose("direction", *o.Direction, openDirections)
		return err
	default:
		return nil
	}
}

// take returns an optional value or zero, and adds its field to a set if it is there.
func take[T any](value *T, field Fields, set *Fields) (taken T) {
	if value != nil {
		*set |= field
		taken = *value
	}
	return taken
}

func (o *openRecord) convert(kind Kind) (shape Shape, r Record, has Fields) {
	shape = Shape{
		Kind:  kind,
		Bytes: take(o.Bytes, HasSize, &has),
		Grid:  take(o.Grid, HasGeometry|HasAxes, &has),
		Block: take(o.Block, 0, &has),
	}
	if kind == Copy {
		shape.Name = *o.Direction
	} else if kind != Memset && kind != Graph {
		shape.Name = *o.Name
	}
	r = Record{
		Start:        take(o.Start, HasTime, &has),
		End:          take(cmp.Or(o.End, o.Duration), 0, &has),
		Thread:       take(o.Thread, HasThread, &has),
		Stream:       take(o.Stream, HasStream, &has),
		Correlation:  take(o.Correlation, HasCorrelation, &has),
		Dispatch:     take(o.Dispatch, HasDispatch, &has),
		SharedBytes:  take(o.Shared, HasShared, &has),
		ScratchBytes: take(o.Scratch, HasScratch, &has),
		Device:       NoDevice,
	}
	if o.Device != nil && kind.OnDevice() {
		r.Device = *o.Device
	}
	return shape, r, has
}

// openKeyOf names the key of the first of some fields.
func openKeyOf(fields Fields) string {
	for _, candidate := range []struct {
		field Fields
		key   string
	}{
		{HasThread, "thread"}, {HasStream, "stream"}, {HasCorrelation, "correlation"}, {HasSize, "bytes"},
		{HasGeometry, "grid"}, {HasShared, "shared_bytes"}, {HasScratch, "scratch_bytes"}, {HasDispatch, "dispatch"},
	} {
		if fields&candidate.field != 0 {
			return fmt.Sprintf("%q", candidate.key)
		}
	}
	return `"start"`
}
