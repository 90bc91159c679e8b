package edit

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/stress/program"
	"hipstress/stress/program/generate"
	"hipstress/stress/program/oracle"
)

func parse(t *testing.T, text string) *program.Program {
	t.Helper()
	p, err := program.Parse("thread t\n" + strings.ReplaceAll(text, ";", "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var options = generate.Options{Ops: 60, Devices: 2, Delay: time.Millisecond, MaxBytes: 4096, Pools: true}

func TestTheMostTellingTraitComesFirst(t *testing.T) {
	for text, want := range map[string]string{
		"fill b s; check b s":                                     "plain work",
		"fill b null; record e null; wait s e; check b s":         "wait, null-stream",
		"record e s; record e s; wait t e":                        "repeated-record, wait",
		"malloc-async b 64 s; free-async b t; wait t e; fill b s": "free-async, malloc-async, wait",
		"copy-async b+1 c s bytes=3; stream-sync s":               "odd-size, copy-async, stream-sync",
	} {
		if got := ShapeOf(parse(t, text)).String(); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAProgramCanDoWithoutAnyTrait(t *testing.T) {
	kept := 0
	total := 0
	for number := range uint64(60) {
		original := generate.Program(1, number, options)
		for _, trait := range ShapeOf(original) {
			p := original.Clone()
			if !Without(p, []string{trait}) {
				continue
			}
			if _, err := oracle.Predict(p); err != nil || slices.Contains(ShapeOf(p), trait) {
				t.Fatalf("program %d without %s: error %v\n%s", number, trait, err, p)
			}
			kept += p.Len()
		}
		total += original.Len() * len(ShapeOf(original))
	}
	if kept < total/2 {
		t.Errorf("only %d of %d operations are left", kept, total)
	}
}

func TestMutationsAreValidAndDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	original := generate.Program(1, 3, options)
	before := original.String()
	seen := map[string]bool{}
	for range 100 {
		text := Mutate(original, random, false).String()
		p, err := program.Parse(text)
		if err == nil {
			_, err = oracle.Predict(p)
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		seen[text] = true
	}
	if len(seen) < 80 || original.String() != before {
		t.Errorf("100 mutations gave %d programs, or changed the original", len(seen))
	}
}
