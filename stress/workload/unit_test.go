package workload

import "testing"

func TestUnitsCountAsIdleOnlyWhereNothingElseExplainsIt(t *testing.T) {
	for _, c := range []struct {
		reached      int
		iterations   uint64
		shared, idle bool
	}{
		{132, 100, false, false},
		{130, 100, false, true},
		{130, 100, true, false},
		{130, 5, false, false},
		{66, 100, true, true},
		{66, 5, false, true},
		{0, 0, false, false},
	} {
		if leftUnitsIdle(c.reached, 132, c.iterations, c.shared) != c.idle {
			t.Errorf("%+v", c)
		}
	}
}
