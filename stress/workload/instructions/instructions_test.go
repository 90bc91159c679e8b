package instructions

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/hipc/cpu"
	"hipstress/kernels/instruction"
	"hipstress/kernels/target"
	"hipstress/stress/report"
	"hipstress/stress/workload"
	"hipstress/stress/workload/workloadtest"
)

func TestAHealthyDevicePasses(t *testing.T) {
	for _, wave := range []string{"32", "64"} {
		t.Setenv(cpu.WaveVariable, wave)
		workloadtest.MustPass(t, Workload, Workload.Tiny, 4, func(*hipc.Call) {})
	}
}

func emulated(t *testing.T, id string) *instruction.Instruction {
	t.Helper()
	all := instruction.For(target.Host)
	index := slices.IndexFunc(all, func(i *instruction.Instruction) bool { return i.ID() == id })
	if index < 0 {
		t.Fatalf("the emulator has no %s", id)
	}
	return all[index]
}

// modeArgument is the place of a launch's mode among its arguments.
const modeArgument = 7

// planting plants a fault in the launches that `when` picks by their mode.
func planting(p Plant, when func(modeKind) bool) workloadtest.Tamper {
	return func(next hipc.Doer, c *hipc.Call) error {
		if IsLaunch(c) && when(modeKind(c.Args[modeArgument])) {
			return next.Do(p.Into(c))
		}
		return next.Do(c)
	}
}

func always(modeKind) bool { return true }

func faultsOf(t *testing.T, options map[string]string, tamper workloadtest.Tamper) []report.Fault {
	t.Helper()
	faults, err := workloadtest.Run(t, Workload, options, 1, tamper)
	if err != nil || len(faults) == 0 {
		t.Fatalf("with %v: faults %v, error %v", options, faults, err)
	}
	return faults
}

func TestAVoteNamesTheUnitLaneAndInstruction(t *testing.T) {
	for _, id := range []string{
		"integer/mul.lo.u32", "double/mul.rn.f64", "atomics/atom.global.add", "matrix/mma.s8", "registers/mov",
	} {
		i := emulated(t, id)
		plant := Plant{Unit: 6, Opcode: uint16(i.Opcode), Lane: 5}
		tamper := planting(plant, func(kind modeKind) bool { return kind != sampling })
		faults := faultsOf(t, map[string]string{"cases": i.Class.Name}, tamper)
		f := faults[0]
		if len(faults) != 1 || f.Title != "wrong "+i.Name+" on unit 6" || f.Case != i.Class.Name {
			t.Fatalf("%s: %+v", id, faults)
		}
		// A lane's operand of a matrix goes into the results of other lanes.
		if at := f.Instruction; at.Lane != 5 && i.Class.Name != "matrix" || at.Operands == "" ||
			at.Recurred != emulatedReruns {
			t.Errorf("%s: %+v", id, at)
		}

		_, replay, _ := strings.Cut(f.Replay, "replay=")
		replay, _, _ = strings.Cut(replay, " ")
		again := faultsOf(t, map[string]string{"replay": replay}, tamper)[0]
		if again.Title != f.Title || again.Mismatch.Got != f.Mismatch.Got {
			t.Errorf("%q gave %q, and its replay %q", f.Replay, f.Message, again.Message)
		}
		workloadtest.MustPass(t, Workload, map[string]string{"replay": replay}, 1, func(*hipc.Call) {})
	}
}

func TestTheHostFindsWhatEveryUnitGetsWrong(t *testing.T) {
	i := emulated(t, "integer/add.u32")
	plant := Plant{Unit: EveryUnit, Opcode: uint16(i.Opcode), Lane: EveryLane}
	faults := faultsOf(t, map[string]string{"cases": "integer"}, planting(plant, always))
	f := faults[0]
	var a, b uint32
	if _, err := fmt.Sscanf(f.Instruction.Operands, "0x%x, 0x%x", &a, &b); err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf("0x%08x", a+b)
	got := fmt.Sprintf("0x%08x", a^1<<20+b)
	if len(faults) != 1 || f.Title != "wrong add.u32 on every unit" || f.Mismatch.Expected != want ||
		f.Mismatch.Got != got {
		t.Errorf("%+v: %+v", faults, f.Mismatch)
	}
}

func TestAFaultThatNeverRecursIsStillPlaced(t *testing.T) {
	i := emulated(t, "integer/xor.b32")
	plant := Plant{Unit: 3, Opcode: uint16(i.Opcode), Lane: 17}
	f := faultsOf(t, map[string]string{"cases": "integer"}, planting(plant, func(kind modeKind) bool {
		return kind == voting
	}))[0]
	want := report.Instruction{Name: "xor.b32", Unit: "unit 3", Lane: 17, Runs: emulatedReruns}
	if f.Instruction == nil || *f.Instruction != want || f.Replay != "" {
		t.Errorf("%+v: %+v", f, f.Instruction)
	}
}

func TestNoLaunchOrCopyCanGoMissing(t *testing.T) {
	isWork := func(c *hipc.Call) bool { return c.Op == hipc.OpLaunch || c.Op == hipc.OpCopyAsync }
	for n := 0; ; n++ {
		tamper, struck := workloadtest.Nth(n, isWork, workloadtest.Drop)
		faults, err := workloadtest.Run(t, Workload, map[string]string{"cases": "special,l1"}, 2, tamper)
		if err != nil || (len(faults) == 0) != (*struck == "") {
			t.Fatalf("without call %d (%s): faults %v, error %v", n, *struck, faults, err)
		}
		if *struck == "" {
			return
		}
	}
}

func TestADamagedUploadBlamesNoUnit(t *testing.T) {
	const lowBitOfKey = 8 * 16
	flip := workloadtest.FlipBit(stepsArgument, lowBitOfKey)
	f := workloadtest.FirstFault(t, Workload, map[string]string{"cases": "special"}, "instructions_lane", 1, flip)
	if f.Title != "wrong result from the upload for instructions" {
		t.Errorf("%+v", f)
	}
}

func TestAVoteThatLosesItsDecoysIsAFault(t *testing.T) {
	const decoysArgument = 9
	none := workloadtest.WithArgs(func(args []uint64) { args[decoysArgument] |= 1 << 31 })
	f := workloadtest.FirstFault(t, Workload, map[string]string{"cases": "special"}, "instructions_lane", 1, none)
	if f.Title != "the check of instructions_lane is broken" {
		t.Errorf("%+v", f)
	}
}

func TestAUnitThatTakesNoPartIsNoPass(t *testing.T) {
	boasting := *Workload
	boasting.Open = func(l *workload.Lane) workload.Runner {
		l.Device.Units++
		return open(l)
	}
	faults, err := workloadtest.Run(t, &boasting, map[string]string{"cases": "local"}, 1, workloadtest.Untouched)
	if len(faults) > 0 || err == nil || !strings.Contains(err.Error(), "on only 8 of 9 units") {
		t.Errorf("faults %v, error %v", faults, err)
	}
}

func TestReplayRefusesWhatNoFaultPrinted(t *testing.T) {
	for _, text := range []string{"fma", "float/fma.rn.f32", "float/fma.rn.f32/xyz", "none/fma.rn.f32/12"} {
		if err := Workload.CheckOption("replay", text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
	_, err := workloadtest.Run(t, Workload, map[string]string{"replay": "float/v_none/12"}, 1, workloadtest.Untouched)
	if err == nil || !strings.Contains(err.Error(), "float/v_none") {
		t.Errorf("an instruction that the target lacks gave %v", err)
	}
}
