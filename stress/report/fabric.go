package report

import "fmt"

// Fabric is the state of a GPU's NVLinks or xGMI links.
type Fabric struct {
	// Kind is "NVLink" or "xGMI".
	Kind string `json:"kind"`
	// Links leaves out those that the board does not use, where the driver says which they are.
	Links []FabricLink `json:"links,omitempty"`
	// Width, in lanes, and Speed, in Gb/s a lane, are the best that AMD's driver gave for all links together.
	Width float64 `json:"width,omitempty"`
	Speed float64 `json:"speed,omitempty"`
	// State is that of the GPU's place among NVSwitches: "starting", "healthy" or what is wrong. It is absent where
	// there are no switches.
	State string `json:"state,omitempty"`
}

// The states of a fabric in which nothing is wrong.
const (
	FabricStarting = "starting"
	FabricHealthy  = "healthy"
)

// FabricLink is one link at the latest reading.
type FabricLink struct {
	Number int  `json:"number"`
	Up     bool `json:"up"`
	// BytesPerSecond is the best speed in one direction that NVIDIA's driver gave.
	BytesPerSecond float64 `json:"bytes_per_second,omitempty"`
	// Errors holds each counter that is not zero, since the driver was loaded, and NewErrors its rise in the run.
	Errors    map[string]uint64 `json:"errors,omitempty"`
	NewErrors map[string]uint64 `json:"new_errors,omitempty"`
}

// LinkName is "NVLink 3".
func (f *Fabric) LinkName(number int) string { return fmt.Sprint(f.Kind, " ", number) }

// Down returns the numbers of the links that are down.
func (f *Fabric) Down() []int {
	var down []int
	for _, link := range f.Links {
		if !link.Up {
			down = append(down, link.Number)
		}
	}
	return down
}

// UpCount counts the links that are up.
func (f *Fabric) UpCount() int { return len(f.Links) - len(f.Down()) }

// String is "NVLink, 17 of 18 up". It is empty for nil.
func (f *Fabric) String() string {
	if f == nil {
		return ""
	}
	text := f.Kind
	if len(f.Links) > 0 {
		text += fmt.Sprintf(", %d of %d up", f.UpCount(), len(f.Links))
	}
	if f.Width > 0 {
		text += fmt.Sprintf(", %g Gb/s x%g", f.Speed, f.Width)
	}
	if f.State != "" && f.State != FabricHealthy {
		text += ", " + f.State
	}
	return text
}
