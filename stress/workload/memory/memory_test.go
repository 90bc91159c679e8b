package memory

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/workload"
	"hipstress/stress/workload/workloadtest"
)

// A kernel that wrote and expected the same wrong pattern would agree with itself.
func TestTheHostChecksMemorysChecker(t *testing.T) {
	faults, err := workloadtest.Run(
		t,
		Workload,
		map[string]string{"size": "8KiB", "cases": "random"},
		1,
		func(next hipc.Doer, c *hipc.Call) error {
			if c.Op == hipc.OpLaunch {
				c.Args[6]++
				c.Args[8]++
			}
			return next.Do(c)
		},
	)
	if err != nil || len(faults) == 0 || !strings.Contains(faults[0].Title, "host's sample") {
		t.Errorf("faults %v, error %v", faults, err)
	}
}

func TestMemoryMapsAStuckBitOverSweeps(t *testing.T) {
	faults, err := workloadtest.Run(
		t,
		Workload,
		map[string]string{"size": "1MiB"},
		1,
		func(next hipc.Doer, c *hipc.Call) error {
			if err := next.Do(c); err != nil || c.Op != hipc.OpLaunch || c.Kernel.Name == "memory_check" {
				return err
			}
			err := next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream})
			for _, word := range []int{100, 101, 90_000} {
				hipc.View[uint64](c.Args[0], 1<<17)[word] |= 1 << 13
			}
			return err
		},
	)
	if err != nil || len(faults) == 0 {
		t.Fatalf("faults %v, error %v", faults, err)
	}
	last := faults[len(faults)-1]
	if _, bits, _ := strings.Cut(last.Details[0], "bit:count: "); last.Title != "memory was wrong in several sweeps" ||
		!strings.HasPrefix(bits, "13:") || strings.Contains(bits, " ") || strings.Count(last.Details[1], ",") != 1 {
		t.Errorf("got %+v", last)
	}
}

func TestMemoryTakesSmallerChunksOrSaysThatItFellShort(t *testing.T) {
	for most, wantError := range map[uint64]bool{2 << 20: false, 1 << 20: true} {
		faults, err := workloadtest.Run(
			t,
			Workload,
			map[string]string{"size": "17MiB", "cases": "random"},
			1,
			func(next hipc.Doer, c *hipc.Call) error {
				if c.Op == hipc.OpMalloc && c.Bytes > most {
					return &hipc.Error{Code: hipc.CodeOutOfMemory}
				}
				return next.Do(c)
			},
		)
		if len(faults) > 0 ||
			wantError != (err != nil && strings.Contains(err.Error(), "17 MiB of memory was asked for")) ||
			!wantError && err != nil {
			t.Errorf("chunks of at most %d: faults %v, error %v", most, faults, err)
		}
	}
}

func TestMemorySize(t *testing.T) {
	const gib = 1 << 30
	card := func(free, total uint64) memoryBudget { return memoryBudget{free: free, total: total, hostShare: free} }
	integrated := memoryBudget{free: 100 * gib, total: 100 * gib, hostShare: 30 * gib, integrated: true}
	for _, c := range []struct {
		size        string
		budget      memoryBudget
		want, least uint64
	}{
		{"auto", card(79*gib, 80*gib), 78 * gib, 64 * gib},
		{"AUTO", card(25<<28, 10*gib), 24 << 28, 8 * gib},
		{"auto", integrated, 30 * gib, 15 * gib},
		{"50%", card(10*gib, 80*gib), 40 * gib, 40 * gib},
		{" 12.5 % ", card(80*gib, 80*gib), 10 * gib, 10 * gib},
		{"1.5GiB", card(80*gib, 80*gib), 3 << 29, 3 << 29},
		{"40g", card(80*gib, 80*gib), 40 * gib, 40 * gib},
		{"1 MB", card(80*gib, 80*gib), 245 * 4096, 245 * 4096},
	} {
		size, err := parseMemorySize(c.size)
		if want, least := size.choose(c.budget); err != nil || want != c.want || least != c.least {
			t.Errorf("%q of %+v: want %d, least %d, error %v", c.size, c.budget, want, least, err)
		}
	}
	for _, text := range []string{
		"", "-1GiB", "half", "1,5GiB", "4096", "0%", "101%", "1KiB", "3 parsecs", "99999EiB", "1.2.3G",
	} {
		if _, err := parseMemorySize(text); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%q: got error %v, want one that quotes it", text, err)
		}
	}
}

// Arguments of memory's kernels.
const startArg, bytesArg, descendingArg, beforeKeyArg = 0, 3, 4, 6

// A whole step and a part of one, and each of a thread's vectors and words.
func TestMemoryLocatesABitAnywhere(t *testing.T) {
	for page := range uint64(7) {
		for half := range uint64(2) {
			word := page*512 + page*84 + half
			bit := (page*9 + half) % 64
			f := workloadtest.FirstFault(t, Workload, map[string]string{"size": "28KiB", "cases": "random"},
				"memory_check_write", 0, workloadtest.FlipBit(startArg, word*64+bit))
			if m := f.Mismatch; m.Element != word || m.Wrong != 1 || m.XOR != fmt.Sprintf("0x%016x", uint64(1)<<bit) ||
				!strings.HasPrefix(m.SecondRead, "agrees") {
				t.Errorf("bit %d of word %d: %+v", bit, word, m)
			}
		}
	}
}

func TestMemoryDoubtsItsOwnCheck(t *testing.T) {
	for title, change := range map[string]func([]uint64){
		"no proof of the check of memory_check":  func(args []uint64) { args[bytesArg] -= pageBytes },
		"wrong reference in the check of memory": func(args []uint64) { args[beforeKeyArg]++ },
	} {
		if f := workloadtest.FirstFault(t, Workload, map[string]string{"size": "8KiB", "cases": "random"},
			"memory_check", 0, workloadtest.WithArgs(change)); f.Title != title {
			t.Errorf("got %q, want %q", f.Title, title)
		}
	}
}

func TestMemoryInvertsGoingUpAndThenDown(t *testing.T) {
	var starts, descending []uint64
	workloadtest.MustPass(
		t,
		Workload,
		map[string]string{"size": "4MiB", "cases": "moving-inversions"},
		1,
		func(c *hipc.Call) {
			if workloadtest.LaunchOf("memory_check_write")(c) {
				starts = append(starts, c.Args[startArg])
				descending = append(descending, c.Args[descendingArg])
			}
		},
	)
	if !slices.Equal(descending, []uint64{0, 0, 1, 1}) || starts[0] >= starts[1] || starts[2] <= starts[3] {
		t.Errorf("chunks at %#x, descending %v", starts, descending)
	}
}

func TestMemoryRefusesACardThatIsPartlyTaken(t *testing.T) {
	const gib = 1 << 30
	for free, refused := range map[uint64]bool{79 * gib: false, 66 * gib: false, 64 * gib: true, 40 * gib: true} {
		w := Workload
		var held uint64
		l := workload.NewLane(w, w.NewSetup(nil), hipc.Device{Arch: "sm_90"}, hipc.DoerFunc(func(c *hipc.Call) error {
			if c.Op == hipc.OpMalloc {
				c.Dst = 1<<40 + held
				held += c.Bytes
			} else {
				c.Bytes = free
				c.Total = 80 * gib
			}
			return nil
		}))
		claimMemory(l)
		if err := l.Err(); refused != (err != nil && strings.Contains(err.Error(), "under 80%")) ||
			!refused && held < free/100*95 {
			t.Errorf("%d GiB of 80 free: took %d bytes, error %v", free/gib, held, err)
		}
	}
}
