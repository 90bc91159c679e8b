package gemm

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/workloadtest"
)

// runCase runs an iteration of one product, with tamper between the workload and the test's library.
func runCase(name string, seed uint64, tamper workloadtest.Tamper) workloadtest.Result {
	return workloadtest.Trial{
		Workload:   Workload,
		Options:    map[string]string{"cases": name, "size": "128", "products": "1"},
		Seed:       seed,
		Iterations: 1,
		Tamper:     withLibrary(tamper),
	}.Run()
}

func withLibrary(tamper workloadtest.Tamper) workloadtest.Tamper {
	return func(next hipc.Doer, c *hipc.Call) error {
		return tamper(hipc.DoerFunc(func(c *hipc.Call) error { return library(next, c) }), c)
	}
}

func onlyFault(t *testing.T, r workloadtest.Result) report.Fault {
	t.Helper()
	if r.Err != nil || len(r.Faults) != 1 {
		t.Fatalf("error %v, faults %+v", r.Err, r.Faults)
	}
	return r.Faults[0]
}

// afterProduct changes the matrices of each product once the library has made it.
func afterProduct(change func(g *hipc.Gemm)) workloadtest.Tamper {
	return func(next hipc.Doer, c *hipc.Call) error {
		err := next.Do(c)
		if c.Op == hipc.OpGemm {
			change(c.Gemm)
		}
		return err
	}
}

func TestEveryCasePassesOnFreshOperands(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes more than a second")
	}
	const products, iterations = 2, 2
	seen := map[string]bool{}
	r := workloadtest.Trial{
		Workload:   Workload,
		Options:    map[string]string{"size": "128", "products": fmt.Sprint(products)},
		Iterations: iterations,
		Tamper: func(next hipc.Doer, c *hipc.Call) error {
			err := library(next, c)
			if c.Op == hipc.OpGemm {
				seen[string(hipc.View[byte](c.Gemm.D, 256))] = true
			}
			return err
		},
	}.Run()
	if r.Err != nil || r.Faults != nil || len(seen) != len(kinds)*products*iterations {
		t.Fatalf("%d different products; error %v, faults %+v", len(seen), r.Err, r.Faults)
	}
	for _, c := range r.Tally.Cases {
		if c.Checks != products*iterations {
			t.Errorf("%s was checked %d times", c.Name, c.Checks)
		}
	}
}

func TestOneWrongBitIsFoundAndPlaced(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes more than a second")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, k := range kinds {
		element := random.Uint64N(128 * 128)
		bit := element*uint64(k.d.width) + random.Uint64N(uint64(k.d.width-1))
		f := onlyFault(t, runCase(k.name, element, afterProduct(func(g *hipc.Gemm) {
			hipc.View[byte](g.D+bit/8, 1)[0] ^= 1 << (bit % 8)
		})))
		m := f.Mismatch
		if m == nil || m.Element != element || m.Wrong != 1 || m.Looks != "flipped bits: 1" || f.Case != k.name {
			t.Errorf("%s: flipped a bit of element %d, and found %+v", k.name, element, f)
		}
	}
}

func TestFaultsThatCouldCancelAreFound(t *testing.T) {
	const size = 128
	swap := func(apart, count int) workloadtest.Tamper {
		return afterProduct(func(g *hipc.Gemm) {
			d := hipc.View[uint16](g.D, size*size)
			for i := range count {
				d[i], d[i+apart] = d[i+apart], d[i]
			}
		})
	}
	isProduct := func(c *hipc.Call) bool { return c.Op == hipc.OpGemm }
	nth := func(n int, match func(*hipc.Call) bool, tamper workloadtest.Tamper) workloadtest.Tamper {
		tamper, _ = workloadtest.Nth(n, match, tamper)
		return tamper
	}
	for name, tamper := range map[string]workloadtest.Tamper{
		"two neighbours trade places": swap(1, 1),
		"two columns trade places":    swap(size, size),
		"two tiles trade places":      swap(64*size, 64*size),
		"the product is dropped":      nth(0, isProduct, workloadtest.Drop),
		"an operand is never written": nth(1, workloadtest.LaunchOf("gemm_fill"), workloadtest.Drop),
		"an operand is damaged": nth(0, isProduct, func(next hipc.Doer, c *hipc.Call) error {
			err := next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream})
			hipc.View[uint16](c.Gemm.A, size*size)[777] ^= 0x4000
			return errors.Join(err, next.Do(c))
		}),
		"the device errs alike in the operands and the reference": func(next hipc.Doer, c *hipc.Call) error {
			if workloadtest.LaunchOf("gemm_fill")(c) || workloadtest.LaunchOf("gemm_reference")(c) {
				c.Args[3]--
			}
			if workloadtest.LaunchOf("gemm_reference")(c) {
				c.Args[5]--
			}
			return next.Do(c)
		},
	} {
		if f := onlyFault(t, runCase("bf16", 1, tamper)); f.Title != "wrong result from the library's bf16 product" {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestABrokenCheckIsAFault(t *testing.T) {
	const slackArgument = 6
	widen := func(args []uint64) { args[slackArgument] = 1 << 40 }
	for name, c := range map[string]struct {
		kernel string
		tamper workloadtest.Tamper
	}{
		"it never runs":          {"gemm_check_32", workloadtest.Drop},
		"its reference is stale": {"gemm_reference", workloadtest.Drop},
		"it passes anything":     {"gemm_reference", workloadtest.WithArgs(widen)},
		"a block is missing": {"gemm_check_32", func(next hipc.Doer, c *hipc.Call) error {
			c.Block.X = 32
			return next.Do(c)
		}},
	} {
		tamper, _ := workloadtest.Nth(0, workloadtest.LaunchOf(c.kernel), c.tamper)
		if f := onlyFault(t, runCase("int8", 1, tamper)); !strings.HasPrefix(f.Title, "no proof of the check") {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestSlackPassesSmallErrorsOnly(t *testing.T) {
	const slack = 3
	inexact := *Workload
	inexact.Open = func(l *workload.Lane) workload.Runner {
		g := open(l).(*gemm)
		g.runs[0].allowedError = slack
		return g
	}
	for off, passes := range map[int32]bool{-slack - 1: false, -slack: true, slack: true, slack + 1: false} {
		damage := afterProduct(func(g *hipc.Gemm) { hipc.View[int32](g.D, 100)[99] += off })
		faults, err := workloadtest.Run(
			t,
			&inexact,
			map[string]string{"cases": "int8", "size": "128", "products": "1"},
			1,
			withLibrary(damage),
		)
		if err != nil || (faults == nil) != passes {
			t.Errorf("an element that is off by %d: error %v, faults %+v", off, err, faults)
		}
	}
}

// A sum of independent terms leaves 12 standard deviations less often than once in 10^30 times.
func TestSumsStayExactAtTheLargestSize(t *testing.T) {
	deviation := func(bits int) float64 {
		most := float64(int(1)<<bits - 1)
		return math.Sqrt(most * (most + 1) / 3)
	}
	for _, k := range kinds {
		window := map[format]int{fp64: 53, integer: 31}[k.d]
		terms := float64(mostSize)
		switch {
		case window != 0:
		case k.a.width <= 8:
			window = 13
			terms = 1024 // The libraries move the sum to an fp32 after far fewer.
		default:
			window = 24
		}
		for _, bits := range k.magnitudes {
			reach := 12 * deviation(bits[0]) * deviation(bits[1]) * math.Sqrt(terms)
			fits := k.a.precision == 0 || bits[0] <= k.a.precision && bits[1] <= k.b.precision
			if reach >= math.Ldexp(1, window) || !fits || k.products > mostProducts {
				t.Errorf("%s with %v bits: sums reach %g, and must fit %d bits", k.name, bits, reach, window)
			}
		}
	}
}

func TestChipsGetTheirOwnTypes(t *testing.T) {
	for arch, want := range map[string]string{
		"sm_75":   "fp16 bf16 fp32 fp64 int8 fp8 bf8",
		"sm_90":   "fp16 bf16 tf32 fp32 fp64 int8 fp8 bf8",
		"sm_100":  strings.Join(caseNames(), " "),
		"gfx942":  "fp16 bf16 tf32 fp32 fp64 int8 fp8/fnuz bf8/fnuz",
		"gfx950":  strings.Join(caseNames(), " "),
		"gfx1201": "fp16/slack bf16/slack fp32 fp64 int8 fp8/slack bf8/slack",
	} {
		var offered []string
		for _, k := range kinds {
			k, possible := k.on(arch)
			if k.b == e4m3FNUZ && (k.a == e4m3FNUZ || k.a == e5m2FNUZ) {
				k.name += "/fnuz"
			}
			if k.slack(arch, mostSize) > 0 {
				k.name += "/slack"
			}
			if possible {
				offered = append(offered, k.name)
			}
		}
		if got := strings.Join(offered, " "); got != want {
			t.Errorf("%s: the library is offered %s, want %s", arch, got, want)
		}
	}
}

func TestATypeThatTheLibraryLacksIsSkipped(t *testing.T) {
	r := runCase("fp32,fp64", 1, func(next hipc.Doer, c *hipc.Call) error {
		if c.Op == hipc.OpGemmCreate && c.Gemm.TypeA == hipc.Float64 {
			return &hipc.Error{Code: hipc.CodeNotSupported}
		}
		return next.Do(c)
	})
	cases := r.Tally.Report("gemm").Cases
	if r.Err != nil || cases[3].Status != report.CasePassed || cases[4].Status != report.CaseSkipped {
		t.Errorf("error %v, cases %+v", r.Err, cases)
	}
}
