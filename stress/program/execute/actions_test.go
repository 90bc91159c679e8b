package execute

import (
	"testing"

	"hipstress/stress/program"
)

func TestEveryKindHasAnAction(t *testing.T) {
	for kind := range program.Steps() {
		if actions[kind] == nil {
			t.Errorf("%s needs a row in actions", kind)
		}
	}
}
