package workload

// Power is what a device draws, as nearly at this moment as it can tell, and the most that it may draw.
type Power struct {
	Watts float64
	// Limit is zero where it is not known.
	Limit float64
}

// A PowerMeter is a [Host] that can read the power of the lane's device.
type PowerMeter interface {
	Power() (_ Power, readable bool)
}
