package health

import "fmt"

// An event is something that a driver has announced, to those who listen or in the kernel's log.
type event struct {
	weight weight
	// title is the same for all events of one kind, and text describes this one.
	title, text string
}

// weight is what an event says of the device.
type weight int

const (
	// suspicious events are most often an application's doing, which may be another process on the
	// device, or are ones that the hardware recovers from. Xids that are not listed count as such.
	suspicious weight = iota
	// harmless events say nothing of the device.
	harmless
	// stalled is a queue that hung. It is suspicious, and shows which GPU brought on a reset.
	stalled
	// reset is the start of a reset, which may be for the sake of another GPU in the hive.
	reset
	// fatal events are uncorrectable memory errors, NVLink errors, and those for which the vendor
	// prescribes a reset, a reboot or a look at the cabling.
	fatal
	// gone is a fatal event after which the driver may no longer list the GPU.
	gone
)

func (w weight) isFatal() bool { return w == fatal || w == gone }

func xidEvent(xid uint64) event {
	weight, meaning := xidMeaning(xid)
	name := fmt.Sprint("Xid ", xid)
	return event{weight, name, name + ": " + meaning}
}

// xidMeaning classifies an error event of the NVIDIA driver.
func xidMeaning(xid uint64) (weight, string) {
	switch xid {
	case 45: // follows any kill of a process that has work queued
		return harmless, "a process's work was cleaned up"
	case 106, 107:
		return harmless, "a test message"
	case 162, 163:
		return harmless, "power smoothing was switched"

	case 46:
		return fatal, "the GPU stopped processing"
	case 48, 171, 172:
		return fatal, "a double-bit ECC error"
	case 54:
		return fatal, "auxiliary power is not connected"
	case 62:
		return fatal, "a microcontroller halted"
	case 64:
		return fatal, "a memory row could not be remapped"
	case 74, 155:
		return fatal, "an NVLink error"
	case 79:
		return gone, "the GPU fell off the bus"
	case 94:
		return fatal, "an uncorrectable memory error, contained"
	case 95:
		return fatal, "an uncorrectable memory error, not contained"
	case 109, 158:
		return fatal, "a timeout that needs a reset"
	case 110:
		return fatal, "a security fault"
	case 119, 120:
		return fatal, "the GPU system processor failed"
	case 136:
		return fatal, "a link could not be trained"
	case 140:
		return fatal, "an ECC error that was not recovered"
	case 143:
		return fatal, "the GPU could not be initialised"
	case 156:
		return fatal, "part of the GPU was retired"

	case 13:
		return suspicious, "an exception in a kernel"
	case 31:
		return suspicious, "a page fault"
	case 43:
		return suspicious, "a process was stopped after its own error"
	case 63:
		return suspicious, "a memory row was marked for remapping"
	case 92:
		return suspicious, "a high rate of single-bit errors"
	case 144, 145, 146, 147, 148, 149, 150:
		// Only the kernel log has the subcode. Those that are fatal also make the driver ask for a reset.
		return suspicious, "an NVLink 5 error"
	case 154:
		return suspicious, "the driver's recovery action changed"
	default:
		return suspicious, "see NVIDIA's Xid catalog"
	}
}
