package output

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// Recorder keeps the outputs of a result of type T current. It never changes a result. Its methods are for one
// goroutine.
type Recorder[T any] struct {
	outputs []*recording[T]
}

// recording is one format on its way to one target.
type recording[T any] struct {
	*Target
	render func(io.Writer, T) error
	// savedAt is the time of the last refresh, and size is that refresh's size in bytes, or 0 if one is due.
	savedAt float64
	size    int
	// writing yields the result of the write in progress. It is nil if there is none.
	writing chan error
	// unfinished is set while the file is known to hold no verdict, neither an earlier command's nor this one's.
	unfinished bool
	// warned is set once a failed refresh has been reported.
	warned bool
	// closed is set for an output that takes no further write: one that is lost, or a stream that has had its one.
	closed bool
}

// Add makes the recorder write one format to a target.
func (rec *Recorder[T]) Add(target *Target, render func(io.Writer, T) error) {
	rec.outputs = append(rec.outputs, &recording[T]{Target: target, render: render})
}

// Begin saves a result that cannot be taken for a pass in every file, and waits until that is on disk. From then on,
// no way in which the command can end leaves an earlier verdict in place. Nothing may run after an error.
func (rec *Recorder[T]) Begin(unfinished T) error {
	err := rec.SaveFiles(unfinished)
	for _, file := range rec.files() {
		file.unfinished = true
		file.size = 0
	}
	return err
}

// Hurry makes every file due for a refresh.
func (rec *Recorder[T]) Hurry() {
	for _, file := range rec.outputs {
		file.size = 0
	}
}

// Refresh saves the unfinished result in each file that is due, and returns the first error of each file. It waits
// for no disk, since the caller is the watchdog. Now is in seconds since the command began.
func (rec *Recorder[T]) Refresh(unfinished func() T, now float64) error {
	var errs []error
	for _, file := range rec.files() {
		errs = append(errs, file.collect())
		if file.writing == nil && file.due(now) {
			file.savedAt = now
			file.start(unfinished())
		}
	}
	return errors.Join(errs...)
}

// Deliver writes a finished result to the files, and then to the streams. It returns as soon as an output is lost,
// so that the caller can put the loss into the result and call it again. That call rewrites the files, and skips the
// outputs that are lost and the streams that are written.
func (rec *Recorder[T]) Deliver(result T) error {
	if err := rec.SaveFiles(result); err != nil {
		return err
	}
	// A stream cannot take back a pass. Standard output is the one that scripts read, so it waits for all the others.
	for _, stdout := range []bool{false, true} {
		for _, stream := range rec.outputs {
			if stream.IsFile() || stream.closed || stream.isStdout() != stdout {
				continue
			}
			stream.closed = true
			stream.start(result)
			if err := <-stream.writing; err != nil {
				return err
			}
		}
	}
	return nil
}

// SaveFiles writes a result to the files side by side. A file that cannot take it is lost, and keeps no verdict.
func (rec *Recorder[T]) SaveFiles(result T) error {
	files := rec.files()
	for _, file := range files {
		// A refresh that is stuck must not land on top of the result.
		_ = file.wait()
		if file.writing == nil {
			file.start(result)
		}
	}
	var errs []error
	for _, file := range files {
		err := file.wait()
		if err == nil {
			file.unfinished = false
			continue
		}
		file.closed = true
		if !file.unfinished && file.writing == nil {
			err = errors.Join(err, file.discard())
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// files returns the outputs that can be written again.
func (rec *Recorder[T]) files() []*recording[T] {
	return slices.DeleteFunc(slices.Clone(rec.outputs), func(o *recording[T]) bool { return !o.IsFile() || o.closed })
}

// due spaces refreshes out as the run goes on, so that a day's run does not wear a disk.
func (o *recording[T]) due(now float64) bool {
	const smallFile = 256 << 10
	longest := 10.0
	if o.size > smallFile {
		longest = 60
	}
	interval := min(max(now/10, 1), longest)
	return o.size == 0 || now-o.savedAt >= interval
}

// start renders the result at once, since it may go on changing, and writes it in the background.
func (o *recording[T]) start(result T) {
	var text bytes.Buffer
	renderErr := o.render(&text, result)
	o.size = max(text.Len(), 1)
	done := make(chan error, 1)
	o.writing = done
	if renderErr != nil {
		done <- o.blame(renderErr)
		return
	}
	go func() { done <- o.Write(text.Bytes()) }()
}

// collect takes the result of a refresh that has ended. It returns only the first error that the file ever has.
func (o *recording[T]) collect() error {
	select {
	case err := <-o.writing:
		o.writing = nil
		if err != nil && !o.warned {
			o.warned = true
			return err
		}
	default:
	}
	return nil
}

// diskWait bounds the wait for a file system that has stopped answering.
var diskWait = 30 * time.Second

// wait returns the result of a file's write in progress.
func (o *recording[T]) wait() error {
	if o.writing == nil {
		return nil
	}
	select {
	case err := <-o.writing:
		o.writing = nil
		return err
	case <-time.After(diskWait):
		return o.blame(fmt.Errorf("the file system did not answer for %v", diskWait))
	}
}
