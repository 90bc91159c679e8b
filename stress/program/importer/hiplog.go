package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hipstress/hipc"
	"hipstress/stress/program"
)

// MaxCalls bounds the calls that are read. It is several times what a program can hold, so that the last ones can
// still be chosen from a long recording.
const MaxCalls = 5 * program.MaxSteps

var errTooManyCalls = fmt.Errorf("there are more than the limit of %d calls; keep only the end of the file", MaxCalls)

// LogReader reads the logs that HIP writes under AMD_LOG_LEVEL. The zero value is ready for use.
type LogReader struct {
	processes []*loggedProcess
	byName    map[string]*loggedProcess
	calls     int
	// Lines counts the lines of HIP's that have been seen, whether or not they are about calls.
	Lines int
}

// loggedProcess is what has been read of one process.
type loggedProcess struct {
	Recording
	numbers threadNumbers
	// threads is indexed by a thread's number.
	threads []*loggedThread
	// latest is the thread of the latest call.
	latest *loggedThread
	// arguments is kept from line to line, to spare allocations.
	arguments [][]byte
	captures  loggedCaptures
	others    otherCalls
}

type loggedThread struct {
	device int16
	// relaxed is set while the thread has changed its capture mode.
	relaxed bool
	// open is the call that has not returned yet, and index its place among the recording's calls.
	open   loggedCall
	isOpen bool
	index  int
	// refusals counts the thread's last calls, as far as they are one query whose answer was "not ready".
	refusals int
	// stream is that of the thread's latest call on one.
	stream uint64
}

// Read reads one file, which may be mixed with other output, and be cut off at either end. Files that are read one
// after another count as one log.
func (r *LogReader) Read(in io.Reader) error {
	lines := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), 1<<20)
	for {
		// A line that is longer than the buffer comes in pieces, and is none of the log's.
		text, err := lines.ReadSlice('\n')
		if line, ok := parseLogLine(text); ok {
			r.Lines++
			r.take(&line)
		}
		switch {
		case r.calls > MaxCalls:
			return errTooManyCalls
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // A compressed file may be cut off too.
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

// Recordings ends the reading, and returns each process that made a call.
func (r *LogReader) Recordings() []*Recording {
	var all []*Recording
	for _, p := range r.processes {
		for _, t := range p.threads {
			p.finish(t)
		}
		p.unreturnedOthers = p.others.unreturned()
		p.calls = slices.DeleteFunc(p.calls, func(c call) bool { return c.kind == droppedKind })
		if p.Account.Calls > 0 {
			all = append(all, &p.Recording)
		}
	}
	return all
}

// finish ends the call that a thread is in when the log ends.
func (p *loggedProcess) finish(t *loggedThread) {
	switch {
	case t.isOpen && t.open.mayReturnUnlogged:
		p.closeUnlogged(t, t.open.start)
	case t.isOpen && t.open.name == waitsForItsCopy:
		p.close(t, t.open.start)
		wait := t.open.thenWait()
		wait.end = never
		p.calls = append(p.calls, wait)
	case t.isOpen:
		p.close(t, never)
	}
	p.endInPoll(t)
}

// unusedGraph is a handle that no call names.
const unusedGraph = unknownHandle - 1

// droppedKind marks a call that has turned out to be of no use.
const droppedKind = program.NumKinds

func (r *LogReader) process(name []byte) *loggedProcess {
	p := r.byName[string(name)]
	if p == nil {
		p = &loggedProcess{Recording: Recording{Process: string(name), Runtime: program.HIP}, numbers: threadNumbers{}}
		p.captures = loggedCaptures{}
		p.others = otherCalls{open: map[otherCaller]string{}, returns: map[string]bool{}}
		if r.byName == nil {
			r.byName = map[string]*loggedProcess{}
		}
		r.byName[p.Process] = p
		r.processes = append(r.processes, p)
	}
	return p
}

func (r *LogReader) take(line *logLine) {
	if name, found := bytes.CutPrefix(line.message, []byte("ShaderName : ")); found {
		if c := r.process(line.process).openCall(line, program.StandIn); c != nil {
			c.kernel.name = string(name)
		}
		return
	}
	// The last line of an allocation from a pool does not have its address.
	if address, found := bytes.CutPrefix(line.message, []byte("Pool AllocMem: ")); found {
		if c := r.process(line.process).openCall(line, program.MallocAsync); c != nil {
			address, _, _ = bytes.Cut(address, []byte(","))
			c.handles[firstPlace], _ = parseValue(address)
		}
		return
	}
	name, rest, ok := line.function()
	if !ok {
		return
	}
	if result, returned := bytes.CutPrefix(rest, []byte(": Returned ")); returned {
		r.process(line.process).returned(line, string(name), result)
	} else if bytes.HasPrefix(rest, []byte(" (")) {
		r.calls++
		r.process(line.process).began(line, string(name), rest)
	}
}

func (p *loggedProcess) thread(id int64) (*loggedThread, int32) {
	number := p.numbers.of(id)
	if int(number) == len(p.threads) {
		p.threads = append(p.threads, &loggedThread{})
	}
	return p.threads[number], number
}

// threadOfNewCall returns the thread that a line names. Below level 4 no line names one, and a call goes to the
// first thread that is not in another call.
func (p *loggedProcess) threadOfNewCall(line *logLine) (*loggedThread, int32) {
	if line.thread != 0 {
		return p.thread(line.thread)
	}
	const mostGuessedThreads = 32
	p.Account.guess("which thread made a call, as the log names threads only from AMD_LOG_LEVEL=4 on")
	for id := int64(1); ; id++ {
		t, number := p.thread(id)
		if t.isOpen && !t.open.mayReturnUnlogged && id < mostGuessedThreads {
			continue
		}
		if p.latest != nil {
			t.device = p.latest.device
		}
		return t, number
	}
}

// openThread returns the line's thread if its open call matches, or with no thread named, the first such thread.
func (p *loggedProcess) openThread(line *logLine, matches func(*loggedCall) bool) *loggedThread {
	candidates := p.threads
	if line.thread != 0 {
		number, known := p.numbers[line.thread]
		if !known {
			return nil
		}
		candidates = p.threads[number : number+1]
	} else if t := p.latest; t != nil && t.isOpen && matches(&t.open) {
		return t
	}
	for _, t := range candidates {
		if t.isOpen && matches(&t.open) {
			return t
		}
	}
	return nil
}

func (p *loggedProcess) openCall(line *logLine, kind program.Kind) *loggedCall {
	if t := p.openThread(line, func(c *loggedCall) bool { return c.kind == kind }); t != nil {
		return &t.open
	}
	return nil
}

func (p *loggedProcess) began(line *logLine, fullName string, rest []byte) {
	p.Account.Calls++
	name, perThread := bareName(fullName)
	f, known := functions[name]
	p.others.movedOn(line)
	if !known {
		p.Account.addUnknown(fullName)
		p.others.began(line, fullName)
		return
	}
	c := loggedCall{call: call{kind: f.kind, start: line.micros * 1000}, name: name}
	arguments, whole := splitArguments(rest, p.arguments[:0])
	p.arguments = arguments
	if !whole || c.readArguments(f, arguments) != nil {
		p.Account.drop("a call whose line is damaged or cut off")
		return
	}
	if perThread && c.handles[streamPlace] == nullStream {
		c.handles[streamPlace] = perThreadStream
	}
	t, number := p.threadOfNewCall(line)
	if t.isOpen {
		p.closeUnlogged(t, c.start)
	}
	c.thread = number
	c.device = t.device
	if c.kind == program.CaptureMode {
		p.exchangeCaptureMode(t, &c)
	}
	if c.kind == program.StandIn && f.arguments == "" {
		p.Account.guess("the stream of a call: that of its thread's nearest work")
		c.handles[streamPlace] = t.stream
	}
	if c.kind.Async() {
		t.stream = c.handles[streamPlace]
	}
	if c.kind != t.open.kind || c.handles != t.open.handles {
		t.refusals = 0
	}
	c.mayReturnUnlogged = p.captures.follow(&c.call) || len(p.captures) > 0 && refusedInCapture(c.kind)
	p.addRecord(&c, c.startEvent)
	t.open = c
	t.isOpen = true
	t.index = len(p.calls)
	p.latest = t
	p.calls = append(p.calls, call{})
	p.addRecord(&c, c.stopEvent)
}

// addRecord adds the record that a launch makes of an event among its arguments, if it has one.
func (p *loggedProcess) addRecord(launch *loggedCall, event uint64) {
	if event == 0 {
		return
	}
	record := call{kind: program.Record, thread: launch.thread, device: launch.device}
	record.start = launch.start
	record.end = launch.start
	record.handles[streamPlace] = launch.handles[streamPlace]
	record.handles[firstPlace] = event
	p.captures.follow(&record)
	p.calls = append(p.calls, record)
}

// exchangeCaptureMode guesses the mode that the log does not show. Applications relax it, and then put it back.
func (p *loggedProcess) exchangeCaptureMode(t *loggedThread, c *loggedCall) {
	p.Account.guess("a thread's capture mode: relaxed and global by turns")
	t.relaxed = !t.relaxed
	if t.relaxed {
		c.flags = hipc.CaptureRelaxed
	}
}

// returned takes the rest of a line such as "hipMalloc: Returned hipSuccess : 0x4c81c00000: duration: 44 us".
func (p *loggedProcess) returned(line *logLine, fullName string, result []byte) {
	p.others.returned(line, fullName)
	name, _ := bareName(fullName)
	t := p.openThread(line, func(c *loggedCall) bool { return c.name == name })
	status, value, whole := bytes.Cut(result, []byte(" :"))
	if t == nil || !whole {
		return
	}
	c := &t.open
	switch {
	case string(status) == "hipErrorNotReady":
		if asks(c.kind) {
			t.refusals++
		}
	case c.kind == program.CaptureEnd && string(status) == "hipErrorStreamCaptureInvalidated":
		// The capture is over all the same. Without its end, all later work on the stream would go into it.
		p.Account.guess("the end of a capture that failed, as one whose graph is never used")
		c.handles[firstPlace] = unusedGraph
	case string(status) != "hipSuccess":
		p.Account.drop(fmt.Sprintf("%s, which failed with %s", fullName, status))
		c.kind = droppedKind
		t.refusals = 0
	case asks(c.kind):
		t.refusals = 0
		c.kind = pollFor(c.kind)
	case c.kind == program.SetDevice:
		t.device = int16(c.number)
	default:
		c.takeCreated(value)
	}
	p.close(t, line.micros*1000)
	if c.name == waitsForItsCopy && c.kind != droppedKind {
		p.calls = append(p.calls, c.thenWait())
	}
}

// takeCreated stores the handle that a call's last line shows, if the call creates an object.
func (c *loggedCall) takeCreated(value []byte) {
	value, _, _ = bytes.Cut(value, []byte(": duration"))
	handle, err := parseValue(bytes.TrimSpace(value))
	if err != nil {
		return
	}
	for place, role := range placeRoles(c.kind) {
		if role != noRole && c.kind.Creates(role) {
			c.handles[place] = handle
		}
	}
}

// close ends a thread's open call, and puts it in its place.
func (p *loggedProcess) close(t *loggedThread, end int64) {
	c := &t.open
	c.end = end
	if c.kind == program.StandIn {
		c.number = p.kernels.add(c.kernel, 0)
	}
	p.calls[t.index] = c.call
	t.isOpen = false
}
