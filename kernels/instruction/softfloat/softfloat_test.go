package softfloat

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// awkward returns a double with few or many bits set, at an exponent near the others' or at an end of the range.
func awkward(r *rand.Rand) float64 {
	fractions := []uint64{
		r.Uint64(),
		r.Uint64() & r.Uint64() & r.Uint64(),
		1 << r.IntN(52),
		0,
		^uint64(0) << r.IntN(52),
	}
	fields := []int{r.IntN(2048), 1020 + r.IntN(8), 970 + r.IntN(110), r.IntN(3), 2045 + r.IntN(3), 875 + r.IntN(30)}
	fraction := fractions[r.IntN(len(fractions))] % (1 << 52)
	return math.Float64frombits(r.Uint64()<<63 | uint64(fields[r.IntN(len(fields))])<<52 | fraction)
}

func TestAgreesWithTheProcessor(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		a := awkward(r)
		b := awkward(r)
		c := awkward(r)
		x := FromFloat64(a)
		y := FromFloat64(b)
		z := FromFloat64(c)
		single := math.Float32frombits(uint32(Single.Round(x, Nearest)))
		for name, pair := range map[string][2]float64{
			"fma":    {MultiplyAdd(x, y, z, Nearest).Float64(), math.FMA(a, b, c)},
			"add":    {MultiplyAdd(x, One, y, Nearest).Float64(), a + b},
			"mul":    {Multiply(x, y).Float64(), a * b},
			"div":    {Divide(x, y).Float64(), a / b},
			"sqrt":   {SquareRoot(x).Float64(), math.Sqrt(a)},
			"narrow": {float64(single), float64(float32(a))},
			"even":   {x.Whole(Nearest).Float64(), math.RoundToEven(a)},
			"floor":  {x.Whole(Down).Float64(), math.Floor(a)},
			"ceil":   {x.Whole(Up).Float64(), math.Ceil(a)},
			"round":  {x.Whole(Away).Float64(), math.Round(a)},
		} {
			got := pair[0]
			want := pair[1]
			if math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
				t.Fatalf("%s(%x, %x, %x) is %x, want %x", name, a, b, c, got, want)
			}
		}
	}
}

func TestDirectedRoundingAgreesWithBigFloat(t *testing.T) {
	modes := map[Rounding]big.RoundingMode{
		Nearest: big.ToNearestEven, Up: big.ToPositiveInf, Down: big.ToNegativeInf, TowardZero: big.ToZero,
		Away: big.ToNearestAway,
	}
	r := rand.New(rand.NewPCG(3, 4))
	ordinary := func(x float64) bool { return math.Abs(x) > 0x1p-60 && math.Abs(x) < 0x1p60 }
	for range 100_000 {
		a := awkward(r)
		b := awkward(r)
		c := awkward(r)
		if !ordinary(a) || !ordinary(b) || !ordinary(c) || !ordinary(math.FMA(a, b, c)) {
			continue
		}
		exact := new(big.Float).SetPrec(106).Mul(big.NewFloat(a), big.NewFloat(b))
		for mode, bigMode := range modes {
			for _, f := range []*Format{Double, Single, BFloat} {
				rounded := new(big.Float).SetPrec(uint(f.FractionBits + 1)).SetMode(bigMode)
				want, _ := rounded.Add(exact, big.NewFloat(c)).Float64()
				sum := MultiplyAdd(FromFloat64(a), FromFloat64(b), FromFloat64(c), mode)
				if got := f.Unpack(f.Round(sum, mode)).Float64(); got != want {
					t.Fatalf("%x * %x + %x in %+v, %v: got %x, want %x", a, b, c, f, bigMode, got, want)
				}
			}
		}
	}
}

func TestEndsOfTheRanges(t *testing.T) {
	for _, c := range []struct {
		name      string
		got, want uint64
	}{
		{"half overflows", Half.Round(FromFloat64(65520), Nearest), 0x7c00},
		{"half stays finite toward zero", Half.Round(FromFloat64(-1e9), TowardZero), 0xfbff},
		{"a tiny number rounds up", Half.Round(FromFloat64(1e-300), Up), 1},
		{"the greatest e4m3", E4M3.Round(FromFloat64(448), Nearest), 0x7e},
		{"int32 saturates below", FromFloat64(-3e9).Saturated(32, true), 0xffffffff80000000},
		{"uint64 saturates above", FromFloat64(2e19).Saturated(64, false), math.MaxUint64},
		{"unsigned has no negatives", FromFloat64(-2).Saturated(32, false), 0},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %#x, want %#x", c.name, c.got, c.want)
		}
	}
}
