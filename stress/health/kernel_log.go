package health

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"hipstress/hipc/sysfs"
)

// A logLine is a line of the kernel's log that tells of trouble with one PCI device.
type logLine struct {
	// address is the device's, without its function: "0000:1b:00".
	address string
	text    string
	event   event
	// sinceBoot is when the line was written, by a clock that drifts from the uptime. old is set if the line was
	// there when the log was opened.
	sinceBoot time.Duration
	old       bool
}

// stamped is the line as dmesg prints it.
func (l logLine) stamped() string { return fmt.Sprintf("[%.3f] %s", l.sinceBoot.Seconds(), l.text) }

// age is how long before the run the line was written, given the uptime at the run's start.
func (l logLine) age(uptime time.Duration) time.Duration { return max(0, uptime-l.sinceBoot) }

// kernelLog follows the kernel's log, which most systems show only to root.
type kernelLog struct {
	lines    lineReader
	caughtUp bool
}

// openKernelLog returns nil if the log cannot be read.
func openKernelLog(path string) *kernelLog {
	descriptor, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	// This skips what `dmesg -C` has cleared. If it fails, reading starts at the oldest line.
	_, _ = unix.Seek(descriptor, 0, unix.SEEK_DATA)
	return &kernelLog{lines: lineReader{descriptor: descriptor}}
}

func (k *kernelLog) close() {
	if k != nil {
		k.lines.close()
	}
}

// uptime is 0 if it is not known.
func uptime() time.Duration {
	seconds, _ := sysfs.Number(sysfs.Path("/proc/uptime"))
	return time.Duration(seconds * float64(time.Second))
}

// take returns the lines of interest that are new. A record is "level,number,microseconds,flags;text".
func (k *kernelLog) take() []logLine {
	var lines []logLine
	for _, record := range k.lines.take() {
		header, text, _ := strings.Cut(record, ";")
		fields := strings.Split(header, ",")
		if len(fields) < 3 {
			continue
		}
		// Any other facility than 0 is a program that wrote to the log, and not the kernel.
		if level, _ := strconv.Atoi(fields[0]); level>>3 != 0 {
			continue
		}
		if line, found := parseLogLine(text); found {
			microseconds, _ := strconv.ParseInt(fields[2], 10, 64)
			line.sinceBoot = time.Duration(microseconds) * time.Microsecond
			line.old = !k.caughtUp
			lines = append(lines, line)
		}
	}
	k.caughtUp = true
	return lines
}

var (
	pciAddress = regexp.MustCompile(`[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}`)
	xidLine    = regexp.MustCompile(`^NVRM: Xid \([^)]*\): (\d+),`)
)

// switchError is the title of an event that is about no GPU, and so is the node's.
const switchError = "a fatal NVSwitch error"

// logPatterns has the drivers' own words for each kind of trouble. The first that matches counts.
var logPatterns = []struct {
	pattern *regexp.Regexp
	weight  weight
	title   string
}{
	{regexp.MustCompile(`fallen off the bus|device lost from bus`), gone, "a GPU off the bus"},
	{regexp.MustCompile(`RmInitAdapter failed|Fatal error during GPU init`), gone, "a failed start"},
	{regexp.MustCompile(`SXid \([^)]*\): \d+, Fatal`), fatal, switchError},
	{regexp.MustCompile(`[1-9]\d* (new )?(uncorrectable|deferred) hardware errors`), fatal, "an uncorrectable error"},
	{regexp.MustCompile(`reaches threshold value|RAS records:\d+ exceed threshold`), fatal, "too many bad pages"},
	{regexp.MustCompile(`GPU reset\(\d+\) failed|GPU Recovery Failed`), fatal, "a failed reset"},
	{regexp.MustCompile(`CTF\) detected`), fatal, "a critical temperature"},
	{regexp.MustCompile(`ring \S+ timeout|MES\S* failed to respond`), stalled, "a hung queue"},
	{regexp.MustCompile(`GPU reset begin|ERREVENT_ATHUB_INTERRUPT`), reset, "a reset"},
	{regexp.MustCompile(`page fault \(src_id`), suspicious, "a page fault"},
	// The counters judge these. The lines say which errors they were.
	{regexp.MustCompile(`PCIe Bus Error|correctable hardware errors|GPU reset\(\d+\) succeeded`), harmless, ""},
}

func parseLogLine(text string) (logLine, bool) {
	// Most of the log is about other things, and this test is far cheaper than the patterns.
	mentions := func(word string) bool { return strings.Contains(text, word) }
	if !slices.ContainsFunc([]string{"NVRM", "SXid", "amdgpu", "PCIe Bus"}, mentions) {
		return logLine{}, false
	}
	line := logLine{address: pciAddress.FindString(strings.ToLower(text)), text: text}
	if match := xidLine.FindStringSubmatch(text); match != nil {
		xid, _ := strconv.ParseUint(match[1], 10, 64)
		line.event = xidEvent(xid)
		// An NVLink 5 error has its severity only here, as in "149, NETIR_LINK_EVT Fatal XC0 i0 Link 08".
		if strings.Contains(text, " Fatal ") && line.event.weight == suspicious {
			line.event.weight = fatal
		}
		return line, true
	}
	for _, known := range logPatterns {
		if known.pattern.MatchString(text) {
			line.event = event{known.weight, known.title, known.title}
			return line, true
		}
	}
	return logLine{}, false
}
