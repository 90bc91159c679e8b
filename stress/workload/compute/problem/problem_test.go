package problem

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

func form(rowBytes, fp8Bias int) Form { return Form(1 | 2<<1 | 32<<8 | rowBytes<<16 | fp8Bias<<24) }

// decode returns operand k of a row, and its exponent field.
func (f *Format) decode(row []byte, k int) (value float64, field int) {
	word := int(row[k*f.bytes])
	if f.bytes == 2 {
		word |= int(row[2*k+1]) << 8
	}
	sign := 1 << (8*f.bytes - 1)
	hidden := 1 << (f.precision - 1)
	field = word &^ sign / hidden
	digits := word % hidden
	if field > 0 {
		digits += hidden
	}
	value = math.Ldexp(float64(digits), max(field, 1)-f.bias-f.precision+1)
	if word&sign != 0 {
		value = -value
	}
	return value, field
}

// An adder is a model of how a matrix core adds products to an accumulator.
type adder func(sum float64, products []float64) float64

// truncating aligns every term to the largest, and keeps so many bits of each and of the sum, as NVIDIA's do.
func truncating(kept int) adder {
	return func(sum float64, products []float64) float64 {
		grid := math.Ldexp(1, math.Ilogb(max(math.Abs(sum), slices.Max(products), -slices.Min(products)))+1-kept)
		total := math.Trunc(sum / grid)
		for _, p := range products {
			total += math.Trunc(p / grid)
		}
		grid2 := math.Ldexp(1, math.Ilogb(total*grid)+1-kept)
		return math.Trunc(total*grid/grid2) * grid2
	}
}

// onesComplement takes two products at a time on a grid 26 bits below the largest term. A product that
// opposes the accumulator is one step too large, as on RDNA 3.
func onesComplement(sum float64, products []float64) float64 {
	for pair := range slices.Chunk(products, 2) {
		step := math.Ldexp(1, max(math.Ilogb(sum)-26, math.Ilogb(max(math.Abs(pair[0]), math.Abs(pair[1])))-24))
		total := sum
		for _, p := range pair {
			total += p
			if math.Signbit(p) != math.Signbit(sum) {
				total += math.Copysign(step, p)
			}
		}
		sum = float64(float32(total))
	}
	return sum
}

func TestExactProblemsNeedNoRoundingOnAnyKnownAdder(t *testing.T) {
	for _, c := range []struct {
		name   string
		format Format
		add    adder
	}{
		{"fp16, 24 bits", FP16, truncating(24)},
		{"bf16, 24 bits", BF16, truncating(24)},
		{"fp8, 14 bits", FP8, truncating(14)},
		{"fp16, ones' complement", FP16, onesComplement},
		{"bf16, ones' complement", BF16, onesComplement},
	} {
		buf := make([]byte, 1<<20)
		for seed := range 24 {
			m := NewMatrix(c.format, form(16<<(seed%3), 7+seed%2))
			p := m.Exact(buf, seeded(seed), 64)
			products := make([]float64, m.terms())
			for i := seed; i < m.tileWords(); i += 37 {
				sum := float64(math.Float32frombits(binary.LittleEndian.Uint32(buf[4*i:])))
				for slice := range p.Depth {
					row := func(n int) []byte { return buf[m.tileBytes()+(slice*m.sliceRows()+n)*m.rowBytes:] }
					for _, first := range []int{rows, rows + m.columns, rows} {
						for k := range products {
							a, _ := m.format.decode(row(i/m.columns), k)
							b, _ := m.format.decode(row(first+i%m.columns), k)
							products[k] = a * b
						}
						sum = c.add(sum, products)
					}
				}
				if got := uint64(math.Float32bits(float32(sum))); got != p.Results[i] {
					t.Fatalf("%s, seed %d: result %d is %#x on that adder, and %#x in the reference", c.name, seed, i,
						got, p.Results[i])
				}
			}
		}
	}
}

func TestOperandsCoverTheirFormatsAndStayFinite(t *testing.T) {
	buf := make([]byte, MaxBytes(1))
	for _, format := range []Format{FP16, BF16, FP8} {
		m := NewMatrix(format, form(16, 7))
		for exact, maker := range []Maker{m.Random, m.Exact} {
			lowest := 255
			highest := 0
			lastBit := false
			for seed := range 300 {
				operands := maker(buf, seeded(seed), 1).Input[m.tileBytes():]
				for k := range len(operands) / format.bytes {
					if v, field := format.decode(operands, k); v != 0 {
						lowest = min(lowest, field)
						highest = max(highest, field)
						lastBit = lastBit || operands[k*format.bytes]&1 == 1
					}
				}
			}
			slack := format.top / 32
			if floor := max(format.bottom,
				exact); lowest < floor || lowest > floor+slack || highest > format.top || highest < format.top-slack ||
				!lastBit {
				t.Errorf("%+v, exact %d: exponent fields run from %d to %d, last mantissa bit used: %v", format,
					exact, lowest, highest, lastBit)
			}
		}
	}
}

func TestChainsRunFromSubnormalToHugeAndStayFinite(t *testing.T) {
	buf := make([]byte, MaxBytes(8))
	for fraction, maker := range map[int]Maker{23: FP32, 52: FP64} {
		lowest := uint64(math.MaxUint64)
		highest := uint64(0)
		infinite := uint64(0)
		for seed := range 40 {
			p := maker(buf, seeded(seed), 8)
			infinite = 1<<(8*p.WordBytes-1-fraction) - 1
			for _, v := range p.Results {
				lowest = min(lowest, v>>fraction&infinite)
				highest = max(highest, v>>fraction&infinite)
			}
		}
		if lowest != 0 || highest == infinite || highest < infinite-32 {
			t.Errorf("%d-bit fractions: results' exponent fields run from %d to %d, of %d", fraction, lowest, highest,
				infinite)
		}
	}
}

func TestFMA32RoundsOnce(t *testing.T) {
	cases := [][3]float32{
		{1 + 0x1p-12, 1 + 0x1p-12, 0x1p-80},
		{1 + 0x1p-12, -1 - 0x1p-12, -0x1p-80},
		{1 + 0x1p-12, 1 + 0x1p-12, -0x1p-80},
	}
	r := seeded(0)
	for range 5000 {
		// Short mantissas make ties, where a second rounding shows.
		draw := func(low, high int) float32 {
			return float32(math.Ldexp(float64(signed(r, 13)|1), between(r, low, high)))
		}
		cases = append(cases, [3]float32{draw(-90, 0), draw(-90, 0), draw(-149, 0)})
	}
	for _, c := range cases {
		wide := func(v float32) *big.Float { return big.NewFloat(float64(v)).SetPrec(1000) }
		sum := wide(c[0])
		want, _ := sum.Add(sum.Mul(sum, wide(c[1])), wide(c[2])).Float32()
		if got := fma32(c[0], c[1], c[2]); got != want {
			t.Fatalf("fma32(%x, %x, %x) = %x, want %x", c[0], c[1], c[2], got, want)
		}
	}
}

func TestJudge(t *testing.T) {
	exact := Problem{Results: []uint64{1, 2}, trail: 3, pairTrail: 4}
	right := Answer{exact.Summary(5), 32, 7, ^uint32(7)}
	wrong := right
	short := right
	garbled := right
	wrong.Trail++
	short.Threads--
	garbled.Unit++
	for name, c := range map[string]struct {
		problem       Problem
		answers       []Answer
		silent, wrong []int
		split         bool
	}{
		"all right":                     {exact, []Answer{right, right}, nil, nil, false},
		"all wrong alike":               {exact, []Answer{wrong, wrong}, nil, []int{0, 1}, false},
		"no proof":                      {exact, []Answer{{}, short, garbled, right}, []int{0, 1, 2}, nil, false},
		"the first team is outvoted":    {Problem{}, []Answer{wrong, right, right}, nil, []int{0}, false},
		"silent teams have no vote":     {Problem{}, []Answer{{}, {}, right}, []int{0, 1}, nil, false},
		"a tie has no majority":         {Problem{}, []Answer{right, wrong}, nil, []int{1}, true},
		"nobody answered, nobody voted": {Problem{}, []Answer{{}, {}}, []int{0, 1}, nil, false},
	} {
		got := c.problem.Judge(c.answers, 32, 5)
		if !slices.Equal(got.Silent, c.silent) || !slices.Equal(got.Wrong, c.wrong) || got.Split != c.split {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func BenchmarkMakers(b *testing.B) {
	fp16 := NewMatrix(FP16, form(32, 7))
	buf := make([]byte, 1<<20)
	r := seeded(0)
	for name, maker := range map[string]Maker{
		"fp16-exact": fp16.Exact, "fp16-random": fp16.Random, "int8": NewMatrix(Int8, form(32, 7)).Exact,
		"fp32": FP32, "fp64": FP64, "integer": Integer, "shared": Shared, "atomics": Atomics,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				maker(buf, r, 64)
			}
		})
	}
}
