package importer

import (
	"bytes"
	"regexp"
	"strconv"
)

// logLine is one line of the log that HIP writes with AMD_LOG_LEVEL=3 or more. A call has two:
//
//	:3:hip_memory.cpp :777 : 2802362186 us: [pid:16868 tid: 0x7f7e0ffff6c0]  hipMalloc ( 0x3c2eb4b1b5a0, 4096 )
//	:3:hip_memory.cpp :779 : 2802362230 us: [pid:16868 tid: 0x7f7e0ffff6c0] hipMalloc: Returned hipSuccess : 0x4c8000
//
// The part in brackets comes only from level 4 on. The first line may have colour codes around its message.
type logLine struct {
	micros int64
	// process is the process's id, or else the rank that a launcher has put before the line, or else empty.
	process []byte
	// thread is zero if the line does not name one.
	thread  int64
	message []byte
}

// rankLabel finds a rank in what srun --label, torchrun, mpirun --tag-output or Ray and vLLM put before a line.
var rankLabel = regexp.MustCompile(`^\s*(\d+): |(?:rank|default|pid=)(\d+)|\[\d+,(\d+)\]`)

const digits = "0123456789"

// cutAtTime cuts a line at the unit after the log's time, which has a colon and a space before it.
func cutAtTime(text []byte) (head, rest []byte, found bool) {
	const unit = " us:"
	for from := 0; ; {
		at := bytes.Index(text[from:], []byte(unit))
		if at < 0 {
			return nil, nil, false
		}
		head = text[:from+at]
		from += at + len(unit)
		if bytes.HasSuffix(bytes.TrimRight(head, digits), []byte(": ")) {
			return head, text[from:], true
		}
	}
}

// parseLogLine reports false for a line that is not the log's. Other output may stand before it.
func parseLogLine(text []byte) (line logLine, ok bool) {
	head, rest, found := cutAtTime(text)
	if !found {
		return line, false
	}
	beforeTime := bytes.TrimRight(head, digits)
	micros, err := strconv.ParseInt(string(head[len(beforeTime):]), 10, 64)
	if err != nil || micros > never/1000 {
		return line, false
	}
	line.micros = micros
	line.message = bytes.TrimSpace(rest)
	if inside, after, closed := bytes.Cut(line.message, []byte("]")); closed && bytes.Contains(inside, []byte("tid:")) {
		process, thread, _ := bytes.Cut(inside, []byte("tid:"))
		line.process = bytes.Trim(process, "[pid: ")
		id, _ := strconv.ParseUint(string(bytes.TrimPrefix(bytes.TrimSpace(thread), []byte("0x"))), 16, 63)
		line.thread = int64(id)
		line.message = bytes.TrimSpace(after)
	} else if text[0] != ':' {
		if match := rankLabel.FindSubmatch(head); match != nil {
			line.process = bytes.Join(match[1:], nil)
		}
	}
	return line, true
}

// function splits a message that starts with the name of a function of HIP's.
func (l *logLine) function() (name, rest []byte, ok bool) {
	const longestColourCode = 12 // It may have been mangled on its way through a terminal and a web page.
	start := bytes.Index(l.message[:min(len(l.message), longestColourCode+len("hip"))], []byte("hip"))
	if start < 0 {
		return nil, nil, false
	}
	length := bytes.IndexAny(l.message[start:], " :(")
	if length < 0 {
		return nil, nil, false
	}
	return l.message[start : start+length], l.message[start+length:], true
}

// splitArguments returns the arguments in ` ( a, {1,2,3}, b ) `, or false if the line is cut off.
func splitArguments(rest []byte, into [][]byte) ([][]byte, bool) {
	end := bytes.LastIndex(rest, []byte(" )"))
	if end < len(" (") {
		return nil, false
	}
	for argument := range bytes.SplitSeq(rest[len(" ("):end], []byte(", ")) {
		into = append(into, bytes.TrimSpace(argument))
	}
	return into, true
}

// parseValue reads a number or a handle: 4096, -1, 0x7f7e040012e0, stream:0x7f7e040012e0 or stream:<null>.
func parseValue(text []byte) (uint64, error) {
	text = text[bytes.LastIndexByte(text, ':')+1:]
	switch {
	case string(text) == "<null>":
		return 0, nil
	case bytes.HasPrefix(text, []byte("-")):
		negative, err := strconv.ParseInt(string(text), 10, 64)
		return uint64(negative), err
	default:
		return strconv.ParseUint(string(text), 0, 64)
	}
}
