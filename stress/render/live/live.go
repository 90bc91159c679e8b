// Package live shows how a run is going: redrawn in place on a terminal, and as a plain line now and
// then in a log.
package live

import (
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// Times, in seconds. A short run shows no progress at all.
const (
	firstFrame   = 0.5
	frameEvery   = 0.2
	logEvery     = 10
	logAtMostFor = 300
)

// maxAnnounced bounds the faults that get a line of their own as they come.
const maxAnnounced = 20

// View shows one run. Its methods are for one goroutine.
type View struct {
	// size gives the room to draw in, which may be none. It is nil for a log.
	size func() (width, height int)
	// text carries output to a goroutine, so that a stopped terminal or a full pipe cannot hold up the watchdog.
	text    chan string
	written chan struct{}

	pending strings.Builder
	next    float64
	drawn   bool
	// announced holds the faults that have had a line. It is nil if none is to have one.
	announced map[faultKey]bool
}

// faultKey tells a fault's entry from the others, in whichever report of the run it stands.
type faultKey struct {
	device, thread, stream int
	heading, phase, place  string
}

// New returns a view that writes to w. Close it before anything else is written there. A quiet one
// shows only what [View.Say] is given.
func New(w io.Writer, quiet bool) *View {
	v := &View{text: make(chan string, 16), written: make(chan struct{}), next: logEvery}
	v.announced = map[faultKey]bool{}
	if quiet {
		v.next = math.Inf(1)
		v.announced = nil
	} else if f, ok := w.(*os.File); ok && display.IsTerminal(f) {
		v.size = func() (int, int) { return room(int(f.Fd())) }
		v.next = firstFrame
	}
	go func() {
		defer close(v.written)
		for text := range v.text {
			_, _ = io.WriteString(w, text) // Progress is not worth a run.
		}
	}()
	return v
}

// room gives a terminal's size, or none to a job in the background, whose drawing would spoil the shell's prompt.
func room(fd int) (width, height int) {
	if group, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP); err == nil && int(group) != unix.Getpgrp() {
		return 0, 0
	}
	width, height, err := term.GetSize(fd)
	if err != nil || width == 0 {
		return 80, 24
	}
	return width, height
}

// Say adds a line that stays, at the next update.
func (v *View) Say(line string) {
	v.pending.WriteString("hipstress: " + display.Line(line) + "\n")
}

// Update shows r, if it is time to. Now is in seconds since the command began.
func (v *View) Update(r *report.Report, now float64) {
	if len(v.text) == cap(v.text) {
		return
	}
	// The text report follows a short run at once, and tells of its faults in full.
	if now >= firstFrame && v.announced != nil {
		v.announce(r)
	}
	var frame []string
	switch {
	case now < v.next && v.pending.Len() == 0:
		return
	case v.size != nil:
		width, height := v.size()
		frame = drawFrame(r, width, height)
		v.next = now + frameEvery
	case now >= v.next:
		v.Say(logLine(r))
		v.next = now + min(max(now/4, logEvery), logAtMostFor)
	}
	v.send(frame)
}

// announce gives each new fault a line that stays.
func (v *View) announce(r *report.Report) {
	for i := 0; i < len(r.Faults) && len(v.announced) < maxAnnounced; i++ {
		fault := &r.Faults[i]
		place := display.Join("/", fault.Workload, fault.Case)
		key := faultKey{fault.Device, fault.Thread, fault.Stream, fault.Heading(), fault.Phase, place}
		if v.announced[key] {
			continue
		}
		v.announced[key] = true
		line := "fault at " + display.Clock(fault.Seconds) + ": " + r.DeviceLabel(fault.Device, ": ") + key.heading
		if fault.Case != "" {
			line += ", in " + place
		}
		v.Say(line)
	}
}

// send replaces the last frame with the lines that stay and a new frame. It leaves the cursor above the
// frame, so that what a runtime prints meanwhile is never erased.
func (v *View) send(frame []string) {
	text := v.pending.String()
	v.pending.Reset()
	if v.drawn {
		text = "\r\x1b[J" + text
	}
	v.drawn = len(frame) > 0
	if v.drawn {
		text += "\n" + strings.Join(frame, "\n") + "\r\x1b[" + strconv.Itoa(len(frame)) + "A"
	}
	if text == "" {
		return
	}
	select {
	case v.text <- text:
	default:
	}
}

// Close takes the progress off the screen.
func (v *View) Close() {
	v.send(nil)
	close(v.text)
	select {
	case <-v.written:
	case <-time.After(time.Second):
	}
}
