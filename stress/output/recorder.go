package output

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"hipstress/stress/report"
)

// Render writes a report in one format.
type Render func(io.Writer, *report.Report) error

// Recorder keeps a run's outputs current. Its methods are for one goroutine.
type Recorder struct {
	outputs []*recording
	// known counts the devices and faults at the last refresh.
	known int
}

type recording struct {
	*Target
	render Render
	// saved is the time of the last refresh, and size that refresh's size in bytes.
	saved float64
	size  int
	// busy yields the result of the write in progress. It is nil if there is none.
	busy chan error
	// failed is set once a refresh has failed, and lost once the final write has.
	failed, lost bool
}

// Add makes the recorder write one format to a target.
func (rec *Recorder) Add(t *Target, render Render) {
	rec.outputs = append(rec.outputs, &recording{Target: t, render: render})
}

// Begin saves r as incomplete in every file, and waits until that is on disk. From then on, no way in which
// the run can end leaves an earlier run's verdict in place. Nothing may run after an error.
func (rec *Recorder) Begin(r *report.Report) error {
	files := rec.files()
	for _, o := range files {
		o.start(r.Unfinished())
	}
	var errs []error
	for _, o := range files {
		errs = append(errs, o.wait())
	}
	return errors.Join(errs...)
}

// Abandon ends a run that has begun, and has no report but the reason why.
func (rec *Recorder) Abandon(r *report.Report, reason error) {
	r.Verdict = report.Error
	r.AddError(reason)
	rec.saveFiles(r)
}

// files returns the outputs that can be written again.
func (rec *Recorder) files() []*recording {
	return slices.DeleteFunc(slices.Clone(rec.outputs), func(o *recording) bool { return !o.IsFile() || o.lost })
}

// Refresh saves r as incomplete in each file that is due, and returns errors that are news. It waits for
// no disk, since the caller is the watchdog. Now is in seconds since the command began; r's own clock
// restarts with each cell of a matrix.
func (rec *Recorder) Refresh(r *report.Report, now float64) error {
	if known := len(r.Devices) + len(r.Faults); known != rec.known {
		rec.known = known
		for _, o := range rec.outputs {
			o.size = 0 // The news may be the machine's last word.
		}
	}
	var errs []error
	for _, o := range rec.files() {
		if o.busy != nil {
			select {
			case err := <-o.busy:
				if err != nil && !o.failed {
					errs = append(errs, err)
					o.failed = true
				}
				o.busy = nil
			default:
				continue
			}
		}
		if o.due(now) {
			o.saved = now
			o.start(r.Unfinished())
		}
	}
	return errors.Join(errs...)
}

// due spaces refreshes out as the run goes on, so that a day's run does not wear a disk.
func (o *recording) due(now float64) bool {
	const smallFile = 256 << 10
	longest := 10.0
	if o.size > smallFile {
		longest = 60
	}
	return o.size == 0 || now-o.saved >= min(max(now/10, 1), longest)
}

// start renders r at once, since r goes on changing, and writes it in the background.
func (o *recording) start(r *report.Report) {
	var buf bytes.Buffer
	err := o.blame(o.render(&buf, r))
	done := make(chan error, 1)
	o.busy = done
	o.size = max(buf.Len(), 1)
	go func() {
		if err == nil {
			err = o.Write(buf.Bytes())
		}
		done <- err
	}()
}

// diskWait bounds the wait for a file system that has stopped answering.
var diskWait = 30 * time.Second

// wait returns the result of the write in progress. A stream's reader may take as long as it likes.
func (o *recording) wait() error {
	if o.busy == nil {
		return nil
	}
	var timeout <-chan time.Time
	if o.IsFile() {
		timeout = time.After(diskWait)
	}
	select {
	case err := <-o.busy:
		o.busy = nil
		return err
	case <-timeout:
		return o.blame(fmt.Errorf("the file system did not answer for %v", diskWait))
	}
}

// Finish writes the final report to every target, and then calls show. An output that is lost becomes
// one of r's errors, so the run is no pass, and the files that could be written say so too. Finish
// returns the error of show, which nothing has shown.
func (rec *Recorder) Finish(r *report.Report, show func() error) error {
	rec.saveFiles(r)
	saved := len(r.Errors)
	for _, o := range rec.outputs {
		if !o.IsFile() {
			o.start(r)
			r.AddError(o.wait())
		}
	}
	err := show()
	r.AddError(err)
	if len(r.Errors) > saved {
		rec.saveFiles(r)
	}
	return err
}

// saveFiles writes the files side by side, and again without any that is lost, until all agree.
func (rec *Recorder) saveFiles(r *report.Report) {
	for again := true; again; {
		files := rec.files()
		for _, o := range files {
			// A refresh that is stuck must not land on top of the final report.
			_ = o.wait()
			if o.busy == nil {
				o.start(r)
			}
		}
		again = false
		for _, o := range files {
			if err := o.wait(); err != nil {
				r.AddError(err)
				o.lost = true
				again = true
			}
		}
	}
}
