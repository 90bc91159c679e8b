package report

// PhaseMark is the start of a phase on one device. The phase lasts until the next mark, or the end of the run.
type PhaseMark struct {
	Name string `json:"name"`
	// Seconds is the time since the run began.
	Seconds float64 `json:"seconds"`
	// Idle is set for a phase that puts no load on the device.
	Idle bool `json:"idle,omitempty"`
}

// Begin records that the device has entered a phase.
func (d *Device) Begin(mark PhaseMark) {
	d.Phase = mark.Name
	mark.Seconds = shorten(mark.Seconds)
	d.Phases = append(d.Phases, mark)
}
