package generate

import (
	"testing"
	"time"

	"hipstress/stress/program"
	"hipstress/stress/program/oracle"
)

var everything = Options{
	Ops:      80,
	Devices:  3,
	Delay:    100 * time.Microsecond,
	MaxBytes: 1 << 20,
	Pools:    true,
	Peers:    true,
	Virtual:  true,
	Values:   true,
	Batches:  true,
}

// The generator and the oracle keep separate books, so each checks the other.
func TestProgramsAreValidAndUseEveryOperation(t *testing.T) {
	var seen [program.NumKinds]bool
	for number := range uint64(1000) {
		o := everything
		o.TwoProcesses = number%50 == 0
		text := Program(1, number, o).String()
		p, err := program.Parse(text)
		if err != nil || p.String() != text {
			t.Fatalf("program %d does not read back: %v\n%s", number, err, text)
		}
		if _, err := oracle.Predict(p); err != nil {
			t.Fatalf("program %d: %v\n%s", number, err, text)
		}
		for op := range p.All() {
			seen[op.Kind] = true
		}
	}
	for kind := range program.NumKinds {
		// Any other user of the GPU would fail an idle-check.
		if !seen[kind] && kind != program.IdleCheck {
			t.Errorf("no program has %s", kind)
		}
	}
}

func TestTidyProgramsNeedNoWaitToFreeSafely(t *testing.T) {
	tidy := everything
	unsafe := 0
	tidy.Tidy = true
	for number := range uint64(200) {
		p := Program(2, number, tidy)
		if _, err := oracle.Predict(p); err != nil || !oracle.SafeWithoutWaits(p) {
			t.Fatalf("program %d: error %v, or a wait guards a free\n%s", number, err, p)
		}
		if !oracle.SafeWithoutWaits(Program(2, number, everything)) {
			unsafe++
		}
	}
	if unsafe == 0 {
		t.Error("no ordinary program has a wait that guards a free")
	}
}

func TestCautiousProgramsAvoidKnownBugs(t *testing.T) {
	if testing.Short() {
		t.Skip("it predicts many programs")
	}
	bold := everything
	exposed := 0
	bold.Devices = 1
	bold.Ops = 400
	bold.MaxBytes = 4096
	cautious := bold
	cautious.ExplicitUploads = oracle.SmallUpload
	cautious.AwaitGraphs = true
	cautious.DropSpoiled = true
	for number := range uint64(2000) {
		p := Program(4, number, cautious)
		if !oracle.SafeWithEarlyUploads(p) {
			t.Fatalf("program %d is invalid, or leaves an upload to the null stream's rule\n%s", number, p)
		}
		var previous program.Kind
		for op := range p.All() {
			if op.Kind == program.ExecDestroy && previous == program.GraphLaunch {
				t.Fatalf("program %d destroys a graph in flight\n%s", number, p)
			}
			previous = op.Kind
		}
		if exposed == 0 && !oracle.SafeWithEarlyUploads(Program(4, number, bold)) {
			exposed++
		}
	}
	if exposed == 0 {
		t.Error("no ordinary program leaves an upload to the null stream's rule")
	}
}

func TestSeedDecidesTheProgram(t *testing.T) {
	a := Program(7, 3, everything)
	again := Program(7, 3, everything)
	other := Program(8, 3, everything)
	if a.String() != again.String() || a.String() == other.String() {
		t.Error("a program does not depend on its seed and number alone")
	}
}

func BenchmarkGenerateAndPredict(b *testing.B) {
	o := everything
	steps := 0
	o.Ops = 400
	for number := uint64(0); b.Loop(); number++ {
		s, err := oracle.Predict(Program(3, number, o))
		if err != nil {
			b.Fatal(number, err)
		}
		steps += s.Steps
	}
	b.ReportMetric(float64(steps)/b.Elapsed().Seconds(), "ops/s")
}
