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
	Unit:    "B",
	Bench:   workload.Bench{Batch: true, Elements: 32 << 20},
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
			return heldStriped((place*(hash|1)+hash>>16)%(lanes*threadItems), lanes)
		}},
	}
	shapes = [...]exchangeShape{{128, 16}, {128, 32}, {256, 32}, {128, 64}, {256, 64}}
)

// heldStriped returns the place of the item of a rank, when the ranks are dealt to the lanes in turn.
func heldStriped(rank, lanes uint32) uint32 { return rank%lanes*threadItems + rank/lanes }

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
	// records has a CheckRecord for each of cases.
	records workload.Mirror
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
	x.out = l.DeviceBuffer(4 * x.n)
	x.records = l.NewMirror(uint64(len(x.cases)) * workload.CheckRecordBytes)
	return x
}

func (x *warpExchange) key(c *exchangeCase, o workload.Origin) uint32 {
	return uint32(x.Key(o, uint64(c.index)))
}

func (x *warpExchange) Submit() {
	x.Clear(x.records, 0)
	for i := range x.cases {
		c := &x.cases[i]
		key := uint64(x.key(c, x.Origin))
		x.MemsetAsync(x.out, workload.Poison, 4*x.n, x.Stream)
		x.StartClock()
		x.Run(c.kernel, hipc.Linear(uint32(x.n/threadItems/threadTiles)/c.threads, c.threads), x.out, key)
		x.StopClock(workload.Work{Case: c.index, Ceiling: workload.WriteCeiling, Bytes: 4 * x.n, Items: x.n})
		x.Run(c.check, workload.CheckGeometry(x.n), x.records.Device+uint64(i)*workload.CheckRecordBytes, x.out, x.n,
			key, uint64(bits.TrailingZeros32(c.lanes)))
	}
	x.Fetch(x.records)
}

func (x *warpExchange) Check() {
	if !x.Sync() {
		return
	}
	records := hipc.View[workload.CheckRecord](x.records.Host, uint64(len(x.cases)))
	for i := range x.cases {
		c := &x.cases[i]
		out := workload.Output{
			Case:   c.index,
			Kernel: c.kernel.Name,
			Width:  4,
			Value: func(o workload.Origin, element uint64) workload.Bits {
				return workload.Bits{Low: uint64(c.itemAt(uint32(element), x.key(c, o)))}
			},
		}
		x.Verify(&out, &records[i], x.n, x.key(c, x.Origin))
		x.Did(4 * x.n)
	}
}

// itemAt searches an element's logical warp for the item that the exchange puts there.
func (c *exchangeCase) itemAt(element, key uint32) uint32 {
	first := element - element%(c.lanes*threadItems)
	place := uint32(0)
	hash := kernels.Mix(first ^ key)
	for first+c.to(place, c.lanes, hash) != element {
		place++
	}
	return (first + place + key) * 0x9e3779b1
}
