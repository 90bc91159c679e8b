package hipc

import (
	"errors"
	"fmt"
)

// Code is a runtime's error number.
type Code int

// The numbers that callers tell apart. HIP and CUDA agree on them.
const (
	CodeInvalidValue       Code = 1
	CodeOutOfMemory        Code = 2
	CodeNoDevice           Code = 100
	CodeInvalidDevice      Code = 101
	CodeInvalidImage       Code = 200
	CodeNoBinaryForGPU     Code = 209
	CodeInvalidHandle      Code = 400
	CodeIllegalState       Code = 401
	CodeNotFound           Code = 500
	CodeNotReady           Code = 600
	CodeIllegalAddress     Code = 700
	CodeLaunchFailure      Code = 719
	CodeNotSupported       Code = 801
	CodeCaptureUnsupported Code = 900
	CodeCaptureInvalidated Code = 901
	CodeCaptureUnmatched   Code = 903
	CodeCaptureUnjoined    Code = 904
	CodeCaptureIsolation   Code = 905
	CodeCaptureImplicit    Code = 906
	CodeCapturedEvent      Code = 907
	CodeCaptureWrongThread Code = 908
	CodeGraphUpdateFailure Code = 910
)

// Error is a call that the runtime refused. A function that the runtime lacks gives [CodeNotSupported].
type Error struct {
	// Call is the vendor's function, such as "cuMemAllocAsync".
	Call string
	Code Code
	// Text is the vendor's name and description of the code.
	Text string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s failed with error %d: %s", e.Call, e.Code, e.Text)
}

// CodeOf returns the runtime's number for err, or 0 if err does not come from a runtime.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}
