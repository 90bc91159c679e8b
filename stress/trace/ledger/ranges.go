package ledger

import "encoding/binary"

// This file records what a thread tells a tracer: its ranges, and when it pauses the tracer.

// Begin opens a named range. Such ranges nest.
func (r *Recorder) Begin(name string) { r.openRange(tagBegin, name) }

// End closes the innermost range that Begin opened.
func (r *Recorder) End() { r.commit(r.startTimedEntry(tagEnd, "")) }

// Start opens a named range that may overlap others in any way. It returns the number to give to Stop.
func (r *Recorder) Start(name string) (number uint64) {
	r.openRange(tagStart, name)
	return r.ranges - 1
}

// Stop closes a range that Start opened.
func (r *Recorder) Stop(number uint64) {
	r.commit(binary.AppendUvarint(r.startTimedEntry(tagStop, ""), number))
}

// Pause notes that the thread is about to pause the tracer, and Resume that it has resumed it.
func (r *Recorder) Pause() { r.commit(r.startTimedEntry(tagPause, "")) }

// Resume ends the stretch that Pause began.
func (r *Recorder) Resume() { r.commit(r.startTimedEntry(tagResume, "")) }

// SetPosixThread notes the thread's pthread_t, which some tracers give in place of the system's number.
func (r *Recorder) SetPosixThread(id uint64) {
	r.commit(binary.AppendUvarint(r.startEntry(tagPosixThread, ""), id))
}

func (r *Recorder) openRange(tag byte, name string) {
	r.commit(appendName(r.startTimedEntry(tag, name), name))
	r.ranges++
}

func (r *Recorder) startTimedEntry(tag byte, name string) []byte {
	r.launching = false
	return r.appendTime(r.startEntry(tag, name))
}
