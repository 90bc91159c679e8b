package problem

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

// form is that of a tile of 32 rows and 64 columns.
func form(rowBytes, fp8Bias int, traits Form) Form {
	return Form(1|4<<3|32<<8|rowBytes<<16|fp8Bias<<24|2<<28) | traits
}

// The traits of a form.
const scaled, flipsHalf Form = 2, 4

// valueOf returns an operand's value, and its exponent field.
func (f *Format) valueOf(element uint32) (value float64, field int) {
	sign := 1 << (f.width - 1)
	hidden := 1 << (f.precision - 1)
	field = int(element) &^ sign / hidden
	digits := int(element) % hidden
	if field > 0 {
		digits += hidden
	}
	value = math.Ldexp(float64(digits), max(field, 1)-f.bias-f.precision+1)
	if int(element)&sign != 0 {
		value = -value
	}
	return value, field
}

// replay makes so many passes over a matrix problem as the kernel does, and shows the operands of each.
func (m *Matrix) replay(p Problem, passes int, see func(operands []uint32)) {
	h, _ := words[uint32](p.Input, 1)
	var keys keys
	for slice := range slices.Chunk(p.Input[headerBytes+4*m.tileWords():], m.sliceBytes()) {
		operands, _ := words[uint32](slices.Clone(slice), m.sliceBytes()/4)
		for pass := range passes {
			m.flip(operands[:m.rows*m.rowBytes/4], keys.next()&h[0], pass)
			see(operands)
		}
	}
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
		{"fp6, 14 bits", FP6, truncating(14)},
		{"fp4, 14 bits", FP4, truncating(14)},
		{"fp16, ones' complement", FP16, onesComplement},
		{"bf16, ones' complement", BF16, onesComplement},
	} {
		buf := make([]byte, 1<<20)
		for seed := range 24 {
			traits := []Form{0, scaled, flipsHalf, 0}[seed%4]
			m := NewMatrix(c.format, form(2*c.format.width<<(seed%3), 7+seed%2, traits))
			p := m.Exact(buf, seeded(seed), 64)
			h := (*header)(unsafe.Pointer(&buf[0]))
			products := make([]float64, m.terms())
			for i := seed; i < m.tileWords(); i += 137 {
				sum := float64(math.Float32frombits(binary.LittleEndian.Uint32(buf[headerBytes+4*i:])))
				m.replay(p, CheckedPasses, func(operands []uint32) {
					for k := range products {
						a, _ := m.format.valueOf(m.format.get(operands, i/m.columns*m.terms()+k))
						b, _ := m.format.valueOf(m.format.get(operands, (m.rows+i%m.columns)*m.terms()+k))
						products[k] = math.Ldexp(a*b, int(h.scaleA+h.scaleB)-2*fp32Bias)
					}
					sum = c.add(sum, products)
				})
				if got := uint64(math.Float32bits(float32(sum))); got != p.Results[i] {
					t.Fatalf("%s, seed %d: result %d is %#x on that adder, and %#x in the reference", c.name, seed, i,
						got, p.Results[i])
				}
			}
		}
	}
}

func TestOperandsCoverTheirFormatsAndStayFinite(t *testing.T) {
	buf := make([]byte, 1<<20)
	for _, format := range []Format{FP16, BF16, FP8} {
		m := NewMatrix(format, form(16, 7, 0))
		for exact, maker := range []Maker{m.Random, m.Exact} {
			lowest := 255
			highest := 0
			lastBit := false
			for seed := range 300 {
				m.replay(maker(buf, seeded(seed), 1), 2, func(operands []uint32) {
					for k := range 32 * len(operands) / format.width {
						element := format.get(operands, k)
						// Minus zero counts, as it is NaN in one variant of fp8.
						if _, field := format.valueOf(element); element != 0 {
							lowest = min(lowest, field)
							highest = max(highest, field)
							lastBit = lastBit || element&1 == 1
						}
					}
				})
			}
			slack := format.top / 32
			floor := max(format.bottom, exact)
			if lowest < floor || lowest > floor+slack || highest > format.top || highest < format.top-slack ||
				!lastBit {
				t.Errorf("%+v, exact %d: exponent fields run from %d to %d, last mantissa bit used: %v", format,
					exact, lowest, highest, lastBit)
			}
		}
	}
}

func TestMatrixOperandsAreFreshInEveryPass(t *testing.T) {
	const passes = 200
	buf := make([]byte, 1<<20)
	for _, format := range []Format{FP16, BF16, Int8, FP8, FP6, FP4} {
		for _, traits := range []Form{0, flipsHalf} {
			m := NewMatrix(format, form(4*format.width, 7, traits))
			firstRows := map[string]bool{}
			m.replay(m.Random(buf, seeded(1), 1), passes, func(operands []uint32) {
				firstRows[fmt.Sprint(operands[:m.rowBytes/4])] = true
			})
			// A few may meet by chance, since a word of fp8 has only 16 bits that can change.
			if len(firstRows) < passes-3 {
				t.Errorf("%+v: %d passes had %d different operands", format, passes, len(firstRows))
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
			for _, v := range p.Results[:width*Threads] {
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

// Pairs of flips in the top bit cancel in any digest that is linear.
func TestErrorsDoNotCancelInTheDigest(t *testing.T) {
	p := Problem{Results: make([]uint64, 64)}
	seen := map[uint64]bool{p.Digest(): true}
	for i := range p.Results {
		for j := range i {
			p.Results[i] = 1 << 63
			p.Results[j] = 1 << 63
			if seen[p.Digest()] {
				t.Fatalf("flips in results %d and %d give the digest of other results", i, j)
			}
			seen[p.Digest()] = true
			clear(p.Results)
		}
	}
}

func TestJudge(t *testing.T) {
	exact := Problem{Results: []uint64{1, 2}, loops: 2}
	voted := Problem{loops: 2}
	right := Answer{Digest: exact.Digest(), Passes: 32 * 5 * 2, Trail: 3, Threads: 32, Unit: 7, NotUnit: ^uint32(7)}
	with := func(change func(*Answer)) Answer {
		a := right
		change(&a)
		return a
	}
	wrong := with(func(a *Answer) { a.Digest++ })
	late := with(func(a *Answer) { a.Trail++ })
	short := with(func(a *Answer) { a.Threads-- })
	lazy := with(func(a *Answer) { a.Passes-- })
	garbled := with(func(a *Answer) { a.Unit++ })
	for name, c := range map[string]struct {
		problem       Problem
		answers       []Answer
		silent, wrong []int
		split         bool
	}{
		"all right":                 {exact, []Answer{right, right}, nil, nil, false},
		"all wrong alike":           {exact, []Answer{wrong, wrong}, nil, []int{0, 1}, false},
		"no proof":                  {exact, []Answer{{}, short, lazy, garbled, right}, []int{0, 1, 2, 3}, nil, false},
		"a later pass is outvoted":  {exact, []Answer{right, late, right}, nil, []int{1}, false},
		"the refuted have no vote":  {exact, []Answer{wrong, wrong, right}, nil, []int{0, 1}, false},
		"the first is outvoted":     {voted, []Answer{wrong, right, right}, nil, []int{0}, false},
		"silent teams have no vote": {voted, []Answer{{}, {}, right}, []int{0, 1}, nil, false},
		"a tie has no majority":     {voted, []Answer{right, wrong}, nil, []int{1}, true},
		"nobody answered or voted":  {voted, []Answer{{}, {}}, []int{0, 1}, nil, false},
	} {
		got := c.problem.Judge(c.answers, 32, 5)
		if !slices.Equal(got.Silent, c.silent) || !slices.Equal(got.Wrong, c.wrong) || got.Split != c.split {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func BenchmarkMakers(b *testing.B) {
	fp16 := NewMatrix(FP16, form(32, 7, 0))
	buf := make([]byte, 1<<20)
	r := seeded(0)
	for name, maker := range map[string]Maker{
		"fp16-exact": fp16.Exact, "fp16-random": fp16.Random, "int8": NewMatrix(Int8, form(32, 7, 0)).Exact,
		"fp32": FP32, "fp64": FP64, "integer": Integer, "shared": Shared, "atomics": Atomics,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				maker(buf, r, 32)
			}
		})
	}
}

func TestAnAnswerWhoseUnitHasTradedPlacesIsNotWhole(t *testing.T) {
	const unit = uint32(7)
	answers := []Answer{{Threads: 1, Unit: unit, NotUnit: ^unit}, {Threads: 1, Unit: ^unit, NotUnit: unit}}
	ruling := new(Problem).Judge(answers, 1, 0)
	if !slices.Equal(ruling.Silent, []int{1}) {
		t.Errorf("the ruling is %+v", ruling)
	}
}
