package health

import (
	"encoding/binary"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"hipstress/hipc/sysfs"
)

// The numbers of the kernel's enum kfd_smi_event. The events that follow them, such as the eviction of a queue, go
// only to the process that they concern. The time that evictions take is read from sysfs instead.
const (
	kfdPageFault = 1
	kfdThrottle  = 2
	kfdPreReset  = 3
	kfdPostReset = 4
)

// kfdEvents follows what AMD's compute driver announces of one GPU. A nil one has no events.
type kfdEvents struct {
	lines     lineReader
	resetting bool
}

func openKFDEvents(node string) *kfdEvents {
	id, err := strconv.ParseUint(node, 10, 32)
	if err != nil {
		return nil
	}
	descriptor, err := sysfs.KFDEvents(uint32(id))
	if err != nil {
		return nil
	}
	// Bit N-1 of the mask asks for event N.
	if _, err := unix.Write(descriptor, binary.NativeEndian.AppendUint64(nil, 1<<kfdPostReset-1)); err != nil {
		unix.Close(descriptor)
		return nil
	}
	return &kfdEvents{lines: lineReader{descriptor: descriptor}}
}

func (k *kfdEvents) close() {
	if k != nil {
		k.lines.close()
	}
}

// read takes lines that start with the event's number. A reset's goes on with a count and the reason.
func (k *kfdEvents) read(r *reading) {
	if k == nil {
		return
	}
	for _, line := range k.lines.take() {
		kind, rest, _ := strings.Cut(line, " ")
		switch number, _ := strconv.ParseUint(kind, 16, 8); number {
		case kfdPageFault:
			_, process, _ := strings.Cut(rest, ":")
			r.events = append(r.events, event{suspicious, "a page fault", "a page fault in " + process})
		case kfdThrottle:
			r.events = append(r.events, event{suspicious, "throttling", "throttling for heat"})
		case kfdPreReset:
			_, reason, _ := strings.Cut(rest, " ")
			r.events = append(r.events, event{reset, "a reset", reason})
			k.resetting = true
		case kfdPostReset:
			k.resetting = false
		}
	}
	r.resetting = k.resetting
}

// A lineReader takes whole lines from a descriptor whose reads never wait.
type lineReader struct {
	descriptor int
	partial    string
}

// take returns the lines that have come since the last call. A flood is left for later calls.
func (l *lineReader) take() []string {
	const mostReads = 1 << 16
	var text strings.Builder
	text.WriteString(l.partial)
	buffer := make([]byte, 8192) // The kernel refuses a buffer that is too small for a whole record of its log.
	for range mostReads {
		n, err := unix.Read(l.descriptor, buffer)
		if err == unix.EPIPE || err == unix.EINTR {
			continue // The first says that older records were overwritten.
		}
		if n <= 0 {
			break
		}
		text.Write(buffer[:n])
	}
	lines := strings.Split(text.String(), "\n")
	l.partial = lines[len(lines)-1]
	return lines[:len(lines)-1]
}

func (l *lineReader) close() { unix.Close(l.descriptor) }
