package hipc

import (
	"strings"
	"testing"
)

func TestEveryOperationHasItsOwnRow(t *testing.T) {
	owners := map[string]Op{}
	for _, op := range Ops() {
		name := op.String()
		prefix := "hip"
		if op.IsCollective() {
			prefix = "nccl"
		}
		if !strings.HasPrefix(strings.TrimLeft(name, "_"), prefix) || op.Effect() == 0 {
			t.Errorf("operation %d has the name %q and the effect %d", op, name, op.Effect())
		}
		if other, taken := owners[name]; taken {
			t.Errorf("operations %d and %d are both %s", other, op, name)
		}
		owners[name] = op
	}
}

func TestEffectsOnAStreamHaveOne(t *testing.T) {
	//exhaustive:ignore // The other effects need none.
	needsStream := map[Effect]bool{QueuesWork: true, SyncsStream: true, QueriesStream: true, DestroysStream: true}
	for _, op := range Ops() {
		if needsStream[op.Effect()] && !op.OnStream() {
			t.Errorf("%v has an effect on a stream, but reads none", op)
		}
	}
}
