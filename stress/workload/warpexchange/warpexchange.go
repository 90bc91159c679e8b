// Package warpexchange is the workload in which the threads of a warp trade items.
package warpexchange

import (
	"fmt"
	"math/bits"
	"strings"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/kernels/target"
	"hipstress/stress/workload"
)

// Workload describes warp-exchange.
var Workload = &workload.Workload{
	Name:    "warp-exchange",
	Summary: "Trade items among a warp's threads: striped to blocked, blocked to striped, and scattered",
	Cases:   caseNames(),
	Options: []workload.Option{
		workload.IntOption("rounds", "launches of each case in an iteration; 0 suits the number of items", 0, 0, 64),
	},
	Unit:  "B",
	Bench: workload.Bench{Batch: true, Elements: 32 << 20, Options: map[string]string{"rounds": "1"}},
	// The last two shapes need wavefronts of 64.
	Launches:  len(exchanges) * (len(shapes) - 2),
	Unchecked: []string{"check_striped_to_blocked", "check_blocked_to_striped", "check_scatter_to_striped"},
	Need: func(s *workload.Setup, d *hipc.Device) workload.Need {
		return workload.Need{DevicePerLane: 4 * exchangeLength(s, d)}
	},
	Open: open,
}

const (
	// A thread holds threadItems items in each of threadTiles exchanges.
	threadItems, threadTiles = 4, 2
	// The emulator switches stacks for every thread, and would take minutes over a GPU's default size.
	mostItems, mostEmulatedItems = 1 << 31, 1 << 16
)

// An exchange moves the item at each place of a logical warp, counted lane by lane, to the place that to
// returns. The device's check works the other way, from places to items.
type exchange struct {
	name string
	to   func(place, lanes, hash uint32) uint32
}

var (
	exchanges = [...]exchange{
		{
			"striped-to-blocked",
			func(place, lanes, _ uint32) uint32 { return place%threadItems*lanes + place/threadItems },
		},
		{"blocked-to-striped", func(place, lanes, _ uint32) uint32 { return heldStriped(place, lanes) }},
		{"scatter-to-striped", func(place, lanes, hash uint32) uint32 {
			return heldStriped((place*(hash|1)+hash>>16)&(lanes*threadItems-1), lanes)
		}},
	}
	shapes = [...]exchangeShape{{128, 16}, {128, 32}, {256, 32}, {128, 64}, {256, 64}}
)

// heldStriped returns the place of the item of a rank, when the ranks are dealt to the lanes in turn. The number of
// lanes is a power of two.
func heldStriped(rank, lanes uint32) uint32 {
	return rank&(lanes-1)*threadItems + rank>>bits.TrailingZeros32(lanes)
}

// exchangeShape is the number of threads in a block, and in a logical warp.
type exchangeShape struct{ threads, lanes uint32 }

func caseNames() []string {
	var names []string
	for _, shape := range shapes {
		for _, e := range exchanges {
			names = append(names, fmt.Sprintf("%s-%dx%d", e.name, shape.threads, shape.lanes))
		}
	}
	return names
}

// exchangeLength is the number of items in a launch, which fill whole blocks.
func exchangeLength(s *workload.Setup, d *hipc.Device) uint64 {
	most := uint64(mostItems)
	if target.Emulated(d.Arch) {
		most = mostEmulatedItems
	}
	return workload.RoundUp(min(s.Elements, most), 256*threadItems*threadTiles)
}

type exchangeCase struct {
	exchange
	exchangeShape
	index         int
	kernel, check *hipc.Kernel
}

type warpExchange struct {
	*workload.Lane
	cases []exchangeCase
	n     uint64
	out   hipc.Ptr
	// launches has each case once for each round, and records a CheckRecord for each of those.
	launches []launch
	records  workload.Mirror
}

// A launch is one exchange of all the items. All launches write the same array, so no poison is needed between them.
type launch struct {
	*exchangeCase
	round uint64
}

// rounds keeps the chip busy with long arrays for about as long as vector-ops waits for the link.
func rounds(l *workload.Lane, items uint64) uint64 {
	const longArray, roundsOfLongArray = 1 << 22, 5
	if chosen := l.Int("rounds"); chosen > 0 {
		return uint64(chosen)
	}
	if items >= longArray {
		return roundsOfLongArray
	}
	return 1
}

func open(l *workload.Lane) workload.Runner {
	x := &warpExchange{Lane: l, n: exchangeLength(l.Setup, &l.Device)}
	if x.n < l.Elements {
		l.Note(fmt.Sprintf("warp-exchange uses at most %d items on this device", x.n))
	}
	for i := range l.Workload.Cases {
		c := exchangeCase{
			exchange:      exchanges[i%len(exchanges)],
			exchangeShape: shapes[i/len(exchanges)],
			index:         i,
		}
		if int(c.lanes) > l.Device.WarpSize {
			l.Skip(i, fmt.Sprintf("needs wavefronts of %d, and this device's have %d", c.lanes, l.Device.WarpSize))
			continue
		}
		name := strings.ReplaceAll(c.name, "-", "_")
		c.kernel = l.Load("warp_exchange", fmt.Sprintf("%s_%d_%d", name, c.threads, c.lanes))
		c.check = l.Load("warp_exchange", "check_"+name)
		x.cases = append(x.cases, c)
	}
	for round := range rounds(l, x.n) {
		for i := range x.cases {
			x.launches = append(x.launches, launch{&x.cases[i], round})
		}
	}
	x.out = l.PackedBuffer(4 * x.n)
	l.MemsetAsync(x.out, workload.Poison, 4*x.n, l.Stream)
	x.records = l.NewMirror(uint64(len(x.launches)) * workload.CheckRecordBytes)
	return x
}

func (x *warpExchange) key(c launch, o workload.Origin) uint32 {
	return uint32(x.Key(o, c.round<<32|uint64(c.index)))
}

// digestShare says that the host recomputes one item in so many of the first round. The exchange and its check share
// only the hash that picks a permutation, which is all that is left for the host to test.
const digestShare = 512

func (x *warpExchange) checkOf(c launch) workload.Check {
	check := workload.NewCheck(x.n, uint64(x.key(c, x.Origin)))
	if c.round > 0 {
		return check
	}
	return check.WithDigest(digestShare)
}

func (x *warpExchange) exchange(c launch) {
	blocks := uint32(x.n/threadItems/threadTiles) / c.threads
	x.Run(c.kernel, hipc.Linear(blocks, c.threads), x.out, uint64(x.key(c, x.Origin)))
}

func (x *warpExchange) Submit() {
	x.Clear(x.records, 0)
	for i, c := range x.launches {
		x.StartClock()
		x.exchange(c)
		x.StopClock(workload.Work{Case: c.index, Ceiling: workload.WriteCeiling, Bytes: 4 * x.n, Items: x.n})
		record := x.records.Device + uint64(i)*workload.CheckRecordBytes
		x.LaunchCheck(c.check, x.Stream, record, x.out, x.checkOf(c),
			uint64(x.key(c, x.Origin)), uint64(bits.TrailingZeros32(c.lanes)))
	}
	x.Fetch(x.records)
}

func (x *warpExchange) Check() {
	if !x.SyncAsleep() {
		return
	}
	records := workload.ViewAs[workload.CheckRecord](x.records.View())
	for i, c := range x.launches {
		out := workload.Output{Case: c.index, Kernel: c.kernel.Name, Width: 4}
		out.Value = func(o workload.Origin, element uint64) workload.Bits { return x.item(c, o, element) }
		out.Before = func(o workload.Origin, element uint64) workload.Bits {
			if i > 0 {
				return x.item(x.launches[i-1], o, element)
			}
			o.Iteration--
			return x.item(x.launches[len(x.launches)-1], o, element)
		}
		out.Repeat = func() hipc.Ptr {
			x.exchange(c)
			return x.out
		}
		check := x.checkOf(c)
		x.Verify(&out, &records[i], check, c.digest(check, x.key(c, x.Origin)))
		x.Did(4 * x.n)
	}
}

// item returns what a launch leaves in an element.
func (x *warpExchange) item(c launch, o workload.Origin, element uint64) workload.Bits {
	var items [mostWarpItems]uint32
	place := uint32(element) % c.warpItems()
	return workload.Bits{Low: uint64(c.exchangeWarp(&items, uint32(element)-place, x.key(c, o))[place])}
}

const mostWarpItems = 64 * threadItems

// warpItems counts the items of a logical warp.
func (c *exchangeCase) warpItems() uint32 { return c.lanes * threadItems }

// exchangeWarp returns, in the storage of items, what the logical warp that starts at element `first` ends with.
func (c *exchangeCase) exchangeWarp(items *[mostWarpItems]uint32, first, key uint32) []uint32 {
	hash := kernels.Mix(first ^ key)
	for place := range c.warpItems() {
		items[c.to(place, c.lanes, hash)] = (first + place + key) * 0x9e3779b1
	}
	return items[:c.warpItems()]
}

func (c *exchangeCase) digest(check workload.Check, key uint32) (digest uint64) {
	var items [mostWarpItems]uint32
	for first := check.DigestFrom; first < check.DigestTo; first += uint64(c.warpItems()) {
		digest += workload.Digest(uint32(first), c.exchangeWarp(&items, uint32(first), key))
	}
	return digest
}
