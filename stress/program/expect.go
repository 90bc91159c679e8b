package program

import (
	"slices"
	"strconv"
	"strings"

	"hipstress/hipc"
	"hipstress/stress/internal/quantity"
	"hipstress/stress/internal/suggest"
)

// The values of [Op.Expect] that are no error's number.
const (
	// AnyError is for a call that must fail, with whichever number.
	AnyError = -1 - iota
	// Success makes a refusal for lack of memory a fault, where it would be a reason for not testing.
	Success
	// Pending is for a query whose answer must be "not ready".
	Pending
	// Released is for a wait for a flag that must not expire.
	Released
)

// MustFail reports whether the call has to return an error.
func (op *Op) MustFail() bool { return op.Expect > 0 || op.Expect == AnyError }

// An outcome is a value of [Op.Expect] with its name, and the vendors' names for it where they differ from that.
type outcome struct {
	expect  int
	name    string
	aliases []string
}

var outcomes = []outcome{
	{AnyError, "error", nil},
	{Success, "success", nil},
	{Pending, "not-ready", nil},
	{Released, "released", nil},
	{int(hipc.CodeInvalidValue), "invalid-value", nil},
	{int(hipc.CodeOutOfMemory), "out-of-memory", []string{"memoryallocation"}},
	{int(hipc.CodeInvalidDevice), "invalid-device", nil},
	{int(hipc.CodeInvalidHandle), "invalid-handle", []string{"invalidresourcehandle"}},
	{int(hipc.CodeIllegalState), "illegal-state", nil},
	{int(hipc.CodeNotFound), "not-found", []string{"symbolnotfound"}},
	{int(hipc.CodeIllegalAddress), "illegal-address", nil},
	{int(hipc.CodeLaunchFailure), "launch-failure", []string{"launchfailed"}},
	{int(hipc.CodeNotSupported), "not-supported", nil},
	{int(hipc.CodeCaptureUnsupported), "capture-unsupported", nil},
	{int(hipc.CodeCaptureInvalidated), "capture-invalidated", nil},
	{int(hipc.CodeCaptureUnmatched), "capture-unmatched", nil},
	{int(hipc.CodeCaptureUnjoined), "capture-unjoined", nil},
	{int(hipc.CodeCaptureIsolation), "capture-isolation", nil},
	{int(hipc.CodeCaptureImplicit), "capture-implicit", nil},
	{int(hipc.CodeCapturedEvent), "captured-event", nil},
	{int(hipc.CodeCaptureWrongThread), "capture-wrong-thread", nil},
	{int(hipc.CodeGraphUpdateFailure), "graph-exec-update-failure", nil},
}

// bareName reduces hipErrorStreamCaptureUnjoined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED and capture-unjoined to one word.
func bareName(name string) string {
	name = strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
	for _, prefix := range []string{"hiperror", "cudaerror", "hip", "cuda", "stream"} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

// OutcomeNamed returns the [Op.Expect] for a name as hipstress, HIP or CUDA spells it.
func OutcomeNamed(name string) (expect int, known bool) {
	bare := bareName(name)
	for _, o := range outcomes {
		if bare == bareName(o.name) || slices.Contains(o.aliases, bare) {
			return o.expect, true
		}
	}
	return 0, false
}

// OutcomeName returns the name of an [Op.Expect], or its number if it has none.
func OutcomeName(expect int) string {
	for _, o := range outcomes {
		if o.expect == expect {
			return o.name
		}
	}
	return strconv.Itoa(expect)
}

func parseExpect(op *Op, text string) (err error) {
	if text != "" && text[0] >= '0' && text[0] <= '9' {
		op.Expect, err = quantity.Whole(text, 1, 9999)
		if op.Expect == int(hipc.CodeNotReady) {
			op.Expect = Pending
		}
		return err
	}
	if expect, known := OutcomeNamed(text); known {
		op.Expect = expect
		return nil
	}
	var names []string
	for _, o := range outcomes {
		names = append(names, o.name)
	}
	return suggest.Unknown("outcome", text, names)
}

func formatExpect(op *Op) (string, bool) { return OutcomeName(op.Expect), op.Expect != 0 }
