//go:build !amd64

package ledger

// ticks stands still, so that every time comes from the system's clock.
func ticks() uint64 { return 0 }
