package hipc

// NoLibraryError means that an optional library of the vendor's is not installed, or is of no use with this device.
type NoLibraryError struct{ Reason string }

func (e *NoLibraryError) Error() string { return e.Reason }
