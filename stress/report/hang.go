package report

// This file is the evidence that comes with a hang or a crash.

// PendingWork is the work on one stream that no thread has seen finish.
type PendingWork struct {
	Device int `json:"device"`
	// Thread is the thread that first used the stream, and Stream the number that the stream has there.
	Thread int `json:"thread"`
	Stream int `json:"stream"`
	// Calls counts the calls that have put work on the stream since it, or its device, was last seen to be idle.
	Calls uint64 `json:"calls"`
	// Oldest and Latest name the first and the last of those calls, or their kernels. Oldest may be unknown.
	Oldest string `json:"oldest,omitempty"`
	Latest string `json:"latest"`
}

// Stack is the native call stack that some threads of a worker have.
type Stack struct {
	// Threads has the name and the id of each, the runtime's own threads among them.
	Threads []string `json:"threads"`
	// State is what the kernel says of them, such as "disk sleep in dma_fence_wait".
	State string `json:"state"`
	// Frames are written "FILE+0xADDRESS FUNCTION", innermost first. There are none for a thread that blocks
	// signals, or that cannot leave the kernel.
	Frames []string `json:"frames,omitempty"`
}
