package isa

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/hipc/cpu"
	"hipstress/kernels"
	"hipstress/kernels/target"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

func TestObjects(t *testing.T) {
	if testing.Short() {
		t.Skip("it disassembles every object")
	}
	for _, chip := range target.All() {
		t.Run(string(chip), func(t *testing.T) {
			t.Parallel()
			l := read(t, chip)
			t.Run("arguments", func(t *testing.T) { checkArguments(t, chip, l) })
			t.Run("spills", func(t *testing.T) { checkSpills(t, chip, l) })
			t.Run("instructions", func(t *testing.T) { checkInstructions(t, chip, l) })
			t.Run("table", func(t *testing.T) { checkTable(t, chip, l) })
			t.Run("typical", func(t *testing.T) { checkTypicalWork(t, chip, l) })
			t.Run("modes", func(t *testing.T) { checkModes(t, chip, l) })
			t.Run("matrix overhead", func(t *testing.T) { checkMatrixOverhead(t, chip, l) })
		})
	}
}

// checkArguments compares each kernel with its twin in the emulator, which refuses any launch from Go that
// has another number of words or too many threads.
func checkArguments(t *testing.T, chip target.Target, l listing) {
	for module, built := range l {
		host, err := kernels.Image(module, target.Host)
		if err != nil {
			t.Fatal(err)
		}
		for name, twin := range host.Host {
			k := built[name]
			if k == nil {
				if chip.Has(target.Clusters) || !needsClusters.MatchString(name) {
					t.Errorf("%s is missing", name)
				}
				continue
			}
			words := make([]param, twin.Params)
			for i := range words {
				words[i] = param{8 * i, 8}
			}
			if !slices.Equal(k.params, words) || k.maxThreads < twin.MaxThreads {
				t.Errorf(
					"%s takes %v and %d threads, but Go passes %v and up to %d",
					name,
					k.params,
					k.maxThreads,
					words,
					twin.MaxThreads,
				)
			}
		}
		for name := range built {
			if _, ok := host.Host[name]; !ok {
				t.Errorf("the emulator has no %s", name)
			}
		}
	}
}

// stackAllowances has the kernels that may use a stack, with the most that listing counts as spilled.
var stackAllowances = map[string]int{
	// These are there to use one.
	"recurse": 1 << 20, "tracer_resources": 1 << 20, "instructions_warp": 256,
	// These must fit in 64 registers to run beside compute, and keep a few words of their outer loop on the stack.
	"instructions_lane": 128, "instructions_matrix": 128,
}

func checkSpills(t *testing.T, chip target.Target, l listing) {
	for module, built := range l {
		for name, k := range built {
			if k.spilled > stackAllowances[name] {
				t.Errorf("%s spills (%d)", name, k.spilled)
			}
			if most, ok := hopperRegisters[module]; ok && chip == "sm_90a" && k.registers > most {
				t.Errorf("%s uses %d registers, and has room for %d", name, k.registers, most)
			}
		}
	}
}

func checkInstructions(t *testing.T, chip target.Target, l listing) {
	for _, r := range rules {
		names := slices.DeleteFunc(
			slices.Collect(maps.Keys(l[r.module])),
			func(name string) bool { return !matches(r.kernels, name) },
		)
		want := r.on(chip)
		if len(names) == 0 && want != "" {
			t.Errorf("no kernel of %s is named like %s", r.module, r.kernels)
		}
		for _, name := range names {
			code := l[r.module][name].code
			if want != "" && !regexp.MustCompile("(?m)"+want).MatchString(code) {
				t.Errorf("%s has no %s", name, want)
			}
			if want == "" && r.otherwiseNone != "" && regexp.MustCompile(r.otherwiseNone).MatchString(code) {
				t.Errorf("%s has %s, which the table does not know of", name, r.otherwiseNone)
			}
		}
	}
}

func matches(pattern, name string) bool {
	return regexp.MustCompile("^(" + pattern + ")$").MatchString(name)
}

// on returns the instructions that a target must have. The first match counts.
func (r rule) on(chip target.Target) string {
	for pair := range slices.Chunk(r.forms, 2) {
		if matches(pair[0], string(chip)) {
			return pair[1]
		}
	}
	return ""
}

// checkModes runs an iteration on the emulator, passed off as the target, and requires that a case calls
// itself native exactly where the kernel that it launches is one whose instruction the rules have checked.
// Those of compute are not here: its kernels tell the host which form they were built with.
func checkModes(t *testing.T, chip target.Target, l listing) {
	for _, name := range []string{"prefetch", "cluster"} {
		cases, launched := iterate(t, name, chip)
		if len(launched) != len(cases) {
			t.Fatalf("%s launched %d kernels for %d cases", name, len(launched), len(cases))
		}
		for i, c := range cases {
			proven := l[name][launched[i]] != nil && slices.ContainsFunc(rules, func(r rule) bool {
				return r.module == name && matches(r.kernels, launched[i]) && r.on(chip) != ""
			})
			if proven != (c.Mode == report.Native) || l[name][launched[i]] == nil {
				t.Errorf("%s %s is %s, and launches %s", name, c.Name, c.Mode, launched[i])
			}
		}
	}
}

// iterate returns a workload's cases after it has submitted an iteration, and the kernels that it launched.
func iterate(t *testing.T, name string, chip target.Target) (cases []report.Case, launched []string) {
	t.Helper()
	w, err := catalog.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	emulator, err := cpu.Open()
	if err != nil {
		t.Fatal(err)
	}
	lane := workload.NewLane(
		w,
		w.NewSetup(nil),
		hipc.Device{Arch: string(chip)},
		hipc.DoerFunc(func(c *hipc.Call) error {
			if c.Op != hipc.OpLaunch {
				return emulator.Do(c)
			}
			if !strings.HasPrefix(c.Kernel.Name, "check_") {
				launched = append(launched, c.Kernel.Name)
			}
			return nil
		}),
	)
	lane.Host = namesOnly{}
	w.Open(lane).Submit()
	lane.Close()
	if lane.Err() != nil {
		t.Fatal(lane.Err())
	}
	return lane.Tally.Cases, launched
}

// namesOnly is a host whose kernels are never run.
type namesOnly struct{ workload.Host }

func (namesOnly) Kernel(_ *hipc.Thread, _ *hipc.Device, _, name string) *hipc.Kernel {
	return &hipc.Kernel{Name: name}
}
