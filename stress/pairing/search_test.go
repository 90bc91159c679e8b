package pairing

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"hipstress/stress/report"
)

func hostsUpTo(count int) []string {
	hosts := make([]string, count)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("n%05d", i)
	}
	return hosts
}

// simulate searches a cluster in which a function says how each pair does. Sound pairs differ by a few percent.
func simulate(t *testing.T, hosts []string, outcome func(round int, pair Pair) Outcome) *Result {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 1))
	result, err := Search(hosts, func(round int, pairs []Pair) ([]Outcome, error) {
		var outcomes []Outcome
		busy := map[string]bool{}
		for _, pair := range pairs {
			if busy[pair[0]] || busy[pair[1]] || pair[0] == pair[1] {
				t.Fatalf("round %d uses a node of %v twice", round, pair)
			}
			busy[pair[0]] = true
			busy[pair[1]] = true
			next := outcome(round, pair)
			next.Rate *= 400e9 * (1 + 0.03*random.NormFloat64())
			outcomes = append(outcomes, next)
		}
		return outcomes, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

var (
	sound    = Outcome{Rate: 1}
	slow     = Outcome{Rate: 0.5}
	broken   = Outcome{Trouble: "wrong data"}
	untested = Outcome{Trouble: "no library", Untested: true}
)

func withBad(bad map[string]Outcome) func(int, Pair) Outcome {
	return func(_ int, pair Pair) Outcome {
		for _, host := range pair {
			if outcome, isBad := bad[host]; isBad {
				return outcome
			}
		}
		return sound
	}
}

func TestBadNodesAreIsolatedInAFewRounds(t *testing.T) {
	for _, nodes := range []int{1_000, 10_000} {
		for _, count := range []int{1, 5, 50} {
			hosts := hostsUpTo(nodes)
			bad := map[string]Outcome{}
			var want []string
			for i, at := range rand.New(rand.NewPCG(uint64(nodes), uint64(count))).Perm(nodes)[:count] {
				bad[hosts[at]] = []Outcome{slow, broken}[i%2]
				want = append(want, hosts[at])
			}
			slices.Sort(want)
			began := time.Now()
			result := simulate(t, hosts, withBad(bad))
			t.Logf("%d bad among %d: %d rounds, planned in %v", count, nodes, result.Rounds, time.Since(began))
			if !slices.Equal(result.hosts(report.Fail), want) || len(result.Findings) != count || result.Rounds > 3 {
				t.Errorf("%d bad among %d: %d rounds found %v", count, nodes, result.Rounds, result.Findings)
			}
		}
	}
}

func TestSearch(t *testing.T) {
	firstTwo := Pair{"n00000", "n00001"}
	only := func(rounds int, outcome Outcome) func(int, Pair) Outcome {
		return func(round int, pair Pair) Outcome {
			if pair == firstTwo && round <= rounds {
				return outcome
			}
			return sound
		}
	}
	rack := map[string]Outcome{}
	for _, host := range hostsUpTo(6) {
		rack[host] = broken
	}
	for name, c := range map[string]struct {
		nodes   int
		outcome func(int, Pair) Outcome
		// want is the verdict, the rounds, and the numbers of nodes that failed and that are to be tested again.
		want string
	}{
		"all sound":             {8, withBad(nil), "pass 1 0 0"},
		"an odd number":         {7, withBad(nil), "pass 2 0 0"},
		"one of three":          {3, withBad(map[string]Outcome{"n00000": broken}), "fail 3 1 0"},
		"one of two":            {2, withBad(map[string]Outcome{"n00000": broken}), "error 1 0 2"},
		"half are bad":          {12, withBad(rack), "fail 3 6 0"},
		"nothing works":         {6, withBad(rack), "error 3 0 6"},
		"no library":            {6, withBad(map[string]Outcome{"n00002": untested}), "error 2 0 1"},
		"a bad path":            {8, only(maxRounds, slow), "fail 3 2 0"},
		"wrong data only once":  {8, only(1, broken), "error 3 0 2"},
		"a crowded first round": {8, only(1, slow), "pass 3 0 0"},
	} {
		r := simulate(t, hostsUpTo(c.nodes), c.outcome)
		if got := fmt.Sprint(
			r.Verdict,
			" ",
			r.Rounds,
			len(r.hosts(report.Fail)),
			len(r.hosts(report.Error)),
		); got != c.want {
			t.Errorf("%s: got %s, want %s: %v", name, got, c.want, r.Findings)
		}
	}
}
