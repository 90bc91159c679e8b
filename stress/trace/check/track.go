package check

import (
	"cmp"
	"maps"
	"slices"
)

// track sums up the content of a thread or a stream, so that it can be recognised where its number says nothing.
type track struct {
	id int64
	fingerprint
	// previous is the latest item, and length counts them.
	previous, length uint64
	// rank breaks ties: tracks that look alike are tied in order of it.
	rank      int64
	firstCall int64
}

type fingerprint struct {
	// sequence is a hash of the items in their order. profile is a histogram of hashes, in which one wrong item
	// makes a small difference.
	sequence uint64
	profile  [64]int32
}

type tracks map[int64]*track

type bothTracks struct{ inLedger, inTrace tracks }

// of returns a track. A new one is ranked by the place of its first item among all items.
func (all tracks) of(id int64, place int) *track {
	t := all[id]
	if t == nil {
		t = &track{id: id, rank: int64(place), firstCall: never}
		all[id] = t
	}
	return t
}

func (all tracks) byRank() []*track {
	return slices.SortedFunc(maps.Values(all), func(a, b *track) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.id, b.id))
	})
}

func hash(v uint64) uint64 { return (v ^ v>>29 + 1) * 0x9e3779b97f4a7c15 }

// count adds an item whose place does not matter.
func (t *track) count(item uint64) { t.profile[hash(item)>>58]++ }

// extend adds the next item of a sequence.
func (t *track) extend(item uint64) {
	t.count(hash(t.previous) + item)
	// Streams that take the same workloads in turn differ only in which comes first.
	t.length++
	if t.length <= 32 {
		t.count(hash(t.length/8) - item)
	}
	t.sequence = hash(t.sequence + item)
	t.previous = item
}

func (t *track) distance(other *track) (d int) {
	for i, n := range t.profile {
		d += int(abs(n - other.profile[i]))
	}
	return d
}

func rankGap(a, b *track) int64 { return abs(a.rank - b.rank) }

// trackPair is a track of the ledger and one of the trace that may be the same.
type trackPair struct {
	inLedger, inTrace *track
	distance          int
}

// tieByContent ties the tracks that are still free. It returns the ledger's numbers for them.
func (m *idMap) tieByContent(all bothTracks) (tied []int32) {
	for _, propose := range []func(inLedger, inTrace []*track) []trackPair{equalTracks, similarTracks} {
		maps.DeleteFunc(all.inTrace, func(id int64, _ *track) bool { return m.inLedger(id) != none })
		for id := range m.toTrace {
			delete(all.inLedger, int64(id))
		}
		for _, pair := range propose(all.inLedger.byRank(), all.inTrace.byRank()) {
			if m.tie(int32(pair.inLedger.id), pair.inTrace.id) {
				tied = append(tied, int32(pair.inLedger.id))
			}
		}
	}
	return tied
}

// equalTracks pairs the tracks that have the same fingerprint, in order of rank.
func equalTracks(inLedger, inTrace []*track) (pairs []trackPair) {
	candidatesOf := map[fingerprint][]*track{}
	for _, t := range inTrace {
		candidatesOf[t.fingerprint] = append(candidatesOf[t.fingerprint], t)
	}
	groups := map[fingerprint][]*track{}
	for _, t := range inLedger {
		groups[t.fingerprint] = append(groups[t.fingerprint], t)
	}
	for content, group := range groups {
		candidates := candidatesOf[content]
		for ; len(group) > 0 && len(candidates) > 0; group = group[1:] {
			// Where a track of the trace is damaged, one of the ledger's is left over: the one furthest in rank.
			leftOver := len(group) > len(candidates) &&
				rankGap(group[0], candidates[0]) > rankGap(group[1], candidates[0])
			if !leftOver {
				pairs = append(pairs, trackPair{inLedger: group[0], inTrace: candidates[0]})
				candidates = candidates[1:]
			}
		}
	}
	return pairs
}

// similarTracks lists pairs, the most alike first. To keep the work linear, a track is compared only with those of
// about its rank.
func similarTracks(inLedger, inTrace []*track) (pairs []trackPair) {
	const reach = 64
	for i, t := range inTrace {
		for j := max(0, i-reach); j < min(len(inLedger), i+reach); j++ {
			pairs = append(pairs, trackPair{inLedger[j], t, t.distance(inLedger[j])})
		}
	}
	slices.SortStableFunc(pairs, func(a, b trackPair) int {
		return cmp.Or(
			a.distance-b.distance,
			cmp.Compare(rankGap(a.inLedger, a.inTrace), rankGap(b.inLedger, b.inTrace)),
		)
	})
	return pairs
}
