package hipc

// NoLibraryError means that an optional library of the vendor's is not installed, or is of no use with this device.
type NoLibraryError struct {
	Reason string
	// Named is set if the user named the library's file, and so means it to be used.
	Named bool
}

func (e *NoLibraryError) Error() string { return e.Reason }
