package execute

import "testing"

func TestOnlyGrowthPastTheBoundIsALeak(t *testing.T) {
	const total, bound = 1000, 64
	for _, c := range []struct {
		freeBefore, freeAfter uint64
		leak                  bool
	}{
		{900, 900, false},
		{900, 836, false},
		{900, 835, true},
		{500, 900, false},
		{total, total + 1, false},
		{total + 1, total + 1, false},
		{total + 1, 900, true},
	} {
		if grewPast(bound, usedOf(c.freeBefore, total), usedOf(c.freeAfter, total)) != c.leak {
			t.Errorf("%+v has the other result", c)
		}
	}
}
