package robust

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMedian(t *testing.T) {
	for _, c := range []struct {
		values []float64
		want   float64
	}{{[]float64{7}, 7}, {[]float64{9, 1}, 5}, {[]float64{3, 1e9, 2}, 3}, {[]float64{4, 1, 3, 2}, 2.5}} {
		if got := Median(c.values); got != c.want {
			t.Errorf("Median(%v) = %v, want %v", c.values, got, c.want)
		}
	}
	if !math.IsNaN(Median(nil)) || !math.IsNaN(PeerMedians([]float64{1})[0]) || len(PeerMedians(nil)) != 0 {
		t.Error("no values must give no median")
	}
}

func TestPeerMediansLeaveOneOut(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		values := make([]float64, 2+rng.IntN(8))
		for i := range values {
			values[i] = float64(rng.IntN(6))
		}
		for i, got := range PeerMedians(values) {
			if want := Median(slices.Delete(slices.Clone(values), i, i+1)); got != want {
				t.Fatalf("PeerMedians(%v)[%d] = %v, want %v", values, i, got, want)
			}
		}
	}
}

func TestSpreadIgnoresWildValues(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	values := make([]float64, 5000)
	for i := range values {
		values[i] = 100 + 2*rng.NormFloat64()
		if i%100 == 0 {
			values[i] = 1e6
		}
	}
	if got := Spread(values); math.Abs(got-2) > 0.15 {
		t.Errorf("Spread = %v, want about 2", got)
	}
}
