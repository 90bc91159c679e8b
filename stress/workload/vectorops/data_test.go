package vectorops

import "testing"

// A stage that does not run leaves the stage before it, so the two may never agree.
func TestEveryVectorStageChangesEveryElement(t *testing.T) {
	check := func(b, c float32) {
		for _, step := range vectorSteps {
			v := step.value(b, c)
			if v-v != 0 || step.before != nil && v == step.before(b, c) {
				t.Fatalf("%s gives %v for %v and %v", step.name, v, b, c)
			}
		}
	}
	for position := range uint32(1 << 18) {
		b, c := vectorInputs(position * 16411)
		if min(b, c) < 4 || max(b, c) >= 1024 {
			t.Fatalf("inputs %v and %v are out of range", b, c)
		}
		check(b, c)
		check(4, c)
		check(b, b)
	}
}
