package collective

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/workload/collective/team"
)

func contents(b *buffer) []byte {
	var data []byte
	for i := range uint32(b.bytes / 4) {
		data = binary.LittleEndian.AppendUint32(data, b.values.word(i))
	}
	return data
}

// planned returns each rank's slot for one operation, and the inputs.
func planned(pattern hipc.Pattern, ranks int, bytes, turn uint64) (slots []*slot, inputs [][]byte) {
	for rank := range ranks {
		s := new(slot)
		s.plan(point{pattern, bytes}, &hipc.Comm{Rank: rank, Ranks: ranks}, 0x1234_5678_9abc_def1+turn, turn)
		slots = append(slots, s)
		inputs = append(inputs, contents(&s.input))
	}
	return slots, inputs
}

func TestEachRankExpectsWhatThePatternGives(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 17} {
		for pattern := range hipc.Pattern(len(caseNames)) {
			for turn := range uint64(len(elementTypes)) {
				slots, inputs := planned(pattern, ranks, 32*uint64(ranks), turn)
				for rank, output := range collectiveOf(slots[0].operation, inputs) {
					if !bytes.Equal(output, contents(&slots[rank].output)) {
						t.Errorf("%s of %s: rank %d of %d", caseNames[pattern], elementTypes[turn].name, rank, ranks)
					}
				}
			}
		}
	}
}

func TestSumsAreExactInAnyOrderAndNeedEveryRank(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, ranks := range []int{16, 200} {
		for turn := range uint64(len(elementTypes)) {
			slots, inputs := planned(hipc.AllReduce, ranks, 2048, turn)
			want := contents(&slots[0].output)
			element := slots[0].operation.Type
			random.Shuffle(ranks, func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
			if !bytes.Equal(sumOf(element, inputs), want) {
				t.Errorf("%s on %d ranks is not exact", elementTypes[turn].name, ranks)
			}
			if bytes.Equal(sumOf(element, inputs[1:]), want) ||
				bytes.Equal(sumOf(element, append(inputs, inputs[0])), want) {
				t.Errorf("%s on %d ranks hides a rank that is left out, or added twice", elementTypes[turn].name, ranks)
			}
		}
	}
}

func TestFloatsHaveTheUsualBits(t *testing.T) {
	for element, want := range map[int32]uint32{7: 0xc0200000, 6: 0xc100, 9: 0xc020} {
		if got := floatFormats[hipc.ElementType(element)].encode(-2.5); got != want {
			t.Errorf("type %d: %#x, want %#x", element, got, want)
		}
	}
}

func TestBusBandwidthIsThatOfNCCLTests(t *testing.T) {
	for pattern, want := range []float64{1400, 700, 700, 800, 700} {
		if got := (point{hipc.Pattern(pattern), 800}).busBytes(8); got != want {
			t.Errorf("%s: %v, want %v", caseNames[pattern], got, want)
		}
	}
}

func TestWrongResultsPointToARank(t *testing.T) {
	ranks := []team.Rank{{Number: 0}, {Number: 1}, {Number: 2}, {Number: 3}}
	wrongSum := sighting{Pattern: hipc.AllReduce, Sender: -1}
	from := func(sender int) sighting { return sighting{Pattern: hipc.AllToAll, Sender: sender} }
	gathered := sighting{Pattern: hipc.AllGather, Sender: 3}
	for name, c := range map[string]struct {
		seen [][]sighting
		want string
	}{
		"a wrong input": {
			[][]sighting{{wrongSum}, {{InInput: true}, wrongSum}, {wrongSum}, {wrongSum}}, "to rank 1 ",
		},
		"one witness": {[][]sighting{nil, nil, {wrongSum}, nil}, "to rank 2 "},
		"a bad sender": {
			[][]sighting{{wrongSum, from(2)}, {wrongSum, from(2)}, {wrongSum}, {from(2)}}, "to rank 2 ",
		},
		"a bad receiver":   {[][]sighting{{wrongSum}, {wrongSum, from(0), from(3)}, {wrongSum}, nil}, "to rank 1 "},
		"a bad link":       {[][]sighting{{wrongSum, from(3)}, {wrongSum}, {wrongSum}, {from(0)}}, "between rank 3 "},
		"a gathered word":  {[][]sighting{{gathered}, {gathered}, {gathered}, nil}, "to rank 3 "},
		"only a wrong sum": {[][]sighting{{wrongSum}, {wrongSum}, {wrongSum}, {wrongSum}}, "no one rank"},
	} {
		if got := pointAt(ranks, c.seen).Account; !strings.Contains(got, c.want) {
			t.Errorf("%s: %s", name, got)
		}
	}
}
