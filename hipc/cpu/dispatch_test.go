package cpu

import (
	"errors"
	"testing"

	"hipstress/hipc"
)

// The conformance suite makes every call, so between them these tests leave no operation out.
func TestEveryOperationHasACaptureRule(t *testing.T) {
	for _, op := range hipc.Ops() {
		if captureRules[op] == 0 {
			t.Errorf("%v has no row in captureRules", op)
		}
	}
}

func TestAnUnknownOperationIsNoReasonToSkip(t *testing.T) {
	b, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range []hipc.Op{hipc.OpNone, hipc.NumOps, 255} {
		err := b.Do(&hipc.Call{Op: op})
		if _, ok := errors.AsType[*hipc.UnknownOpError](err); !ok || hipc.CodeOf(err) != 0 {
			t.Errorf("%v gave %v", op, err)
		}
	}
}
