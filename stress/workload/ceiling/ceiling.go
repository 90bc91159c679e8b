// Package ceiling measures the most that a device can do of each thing, for benchmarks.
package ceiling

import (
	"encoding/binary"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

// ceilingCases ends with the arithmetic.
var ceilingCases = []string{
	string(
		workload.WriteCeiling,
	),
	string(workload.ReadCeiling),
	string(workload.CopyCeiling),
	string(workload.UploadCeiling),
	string(workload.DownloadCeiling),
	string(workload.DuplexCeiling),
	string(workload.QueuedCeiling),
	string(workload.DirectCeiling),
	string(workload.GraphCeiling),
	"fp16",
	"bf16",
	"int8",
	"fp8",
	"fp32",
	"fp64",
}

// Workload measures each [workload.Ceiling] with the barest work that reaches it, one case at a time. It is for
// benchmarks, and no run can name it. All but the empty launches leave a result, which is checked.
var Workload = &workload.Workload{
	Name:      "ceiling",
	Cases:     ceilingCases,
	Options:   []workload.Option{workload.ChooseCases(ceilingCases)},
	Scope:     workload.PerDevice,
	Unchecked: []string{"launch_empty"},
	Open: func(l *workload.Lane) workload.Runner {
		c := ceiling{l, l.ChosenCases()[0]}
		switch c.name() {
		case workload.WriteCeiling,
			workload.ReadCeiling,
			workload.CopyCeiling,
			workload.UploadCeiling,
			workload.DownloadCeiling,
			workload.DuplexCeiling:
			return c.openMoves()
		case workload.QueuedCeiling, workload.DirectCeiling, workload.GraphCeiling:
			return c.openLaunches()
		default:
			return c.openArithmetic()
		}
	},
}

type ceiling struct {
	*workload.Lane
	index int
}

func (c ceiling) name() workload.Ceiling { return workload.Ceiling(ceilingCases[c.index]) }

// timedIf runs queue, and times it if the case is that ceiling.
func (c ceiling) timedIf(name workload.Ceiling, w workload.Work, queue func()) {
	if c.name() != name {
		queue()
		return
	}
	w.Case = c.index
	c.StartClock()
	queue()
	c.StopClock(w)
}

// moveCeiling writes words, takes them on the case's trip, and checks them where they end.
type moveCeiling struct {
	ceiling
	write, check *hipc.Kernel
	bytes        uint64
	device, host [2]hipc.Ptr
	side         hipc.Stream
	event        hipc.Event
	// records has two checks of the words.
	records workload.Mirror
}

func (c ceiling) openMoves() workload.Runner {
	m := &moveCeiling{ceiling: c, write: c.Load("ceiling", "ceiling_write"), check: c.Load("ceiling", "check_ceiling")}
	overLink := slices.Contains(
		[]workload.Ceiling{workload.UploadCeiling, workload.DownloadCeiling, workload.DuplexCeiling},
		c.name(),
	)
	free, _ := c.MemInfo()
	m.bytes = min(2<<30, workload.RoundUp(free/8+1, 1<<20))
	switch {
	case c.Emulated():
		m.bytes = 1 << 20
	case overLink:
		m.bytes = min(m.bytes, 128<<20)
	}
	for i := range m.device {
		m.device[i] = c.DeviceBuffer(m.bytes)
		if overLink && (i == 0 || c.name() == workload.DuplexCeiling) {
			m.host[i] = c.PinnedBuffer(m.bytes)
		}
	}
	m.records = c.NewMirror(2 * workload.CheckRecordBytes)
	m.event = c.NewEvent(hipc.EventDisableTiming)
	m.side = c.NewStream()
	return m
}

func (m *moveCeiling) key() uint32 { return uint32(m.Key(m.Origin, uint64(m.index))) }

func (m *moveCeiling) Submit() {
	from := m.device[0]
	to := m.device[1]
	once := workload.Work{Bytes: m.bytes}
	m.Clear(m.records, 0)
	m.MemsetAsync(to, workload.Poison, m.bytes, m.Stream)
	m.timedIf(
		workload.WriteCeiling,
		once,
		func() { m.Run(m.write, hipc.Linear(uint32(m.bytes/16/256), 256), from, uint64(m.key())) },
	)
	switch m.name() {
	case workload.WriteCeiling, workload.ReadCeiling:
		to = from
	case workload.CopyCeiling:
		m.timedIf(
			workload.CopyCeiling,
			workload.Work{Bytes: 2 * m.bytes},
			func() { m.CopyAsync(to, from, m.bytes, hipc.DeviceToDevice, m.Stream) },
		)
	case workload.DuplexCeiling:
		m.Download(m.host[0], from, m.bytes)
		m.timedIf(workload.DuplexCeiling, workload.Work{Bytes: 2 * m.bytes}, func() {
			m.follow(m.side, m.Stream)
			m.Upload(to, m.host[0], m.bytes)
			m.CopyAsync(m.host[1], from, m.bytes, hipc.DeviceToHost, m.side)
			m.follow(m.Stream, m.side)
		})
		m.MemsetAsync(from, workload.Poison, m.bytes, m.Stream)
		m.Upload(from, m.host[1], m.bytes)
	default:
		m.timedIf(workload.DownloadCeiling, once, func() { m.Download(m.host[0], from, m.bytes) })
		m.timedIf(workload.UploadCeiling, once, func() { m.Upload(to, m.host[0], m.bytes) })
	}
	check := func(record, data hipc.Ptr) {
		m.Run(m.check, workload.CheckGeometry(m.bytes/4), record, data, m.bytes/4, uint64(m.key()))
	}
	// The first check leaves the cache clean, and without the words that the second starts on.
	check(m.records.Device, from)
	m.timedIf(workload.ReadCeiling, once, func() { check(m.records.Device+workload.CheckRecordBytes, to) })
	m.Fetch(m.records)
}

func (m *moveCeiling) follow(waiter, leader hipc.Stream) {
	m.EventRecord(m.event, leader)
	m.StreamWait(waiter, m.event)
}

func (m *moveCeiling) Check() {
	if !m.Sync() {
		return
	}
	out := workload.Output{
		Case:   m.index,
		Kernel: "the " + string(m.name()) + " ceiling",
		Width:  4,
		Value: func(o workload.Origin, element uint64) workload.Bits {
			return workload.Bits{
				Low: uint64(
					((uint32(element)&^3 ^ uint32(m.Key(o, uint64(m.index)))) + uint32(element)%4) * 0x9e3779b1,
				),
			}
		},
	}
	for _, record := range hipc.View[workload.CheckRecord](m.records.Host, 2) {
		m.Verify(&out, &record, m.bytes/4, m.key())
	}
}

// launchCeiling launches empty kernels in series as long as those of the cases that it bounds.
type launchCeiling struct {
	ceiling
	kernel *hipc.Kernel
	n      uint64
	graph  hipc.GraphExec
}

func (c ceiling) openLaunches() workload.Runner {
	k := &launchCeiling{ceiling: c, kernel: c.Load("launch", "launch_empty"), n: workload.LaunchSeries}
	if c.name() == workload.QueuedCeiling {
		k.n = workload.MostInBatch
	} else if c.name() == workload.GraphCeiling {
		k.graph = c.NewGraph(k.direct)
	}
	return k
}

func (k *launchCeiling) direct() {
	for range k.n {
		k.Run(k.kernel, hipc.Linear(1, 1), 0)
	}
}

func (k *launchCeiling) Submit() {
	ahead := 1
	queue := k.direct
	if k.name() == workload.QueuedCeiling {
		ahead = int(k.n)
	} else if k.name() == workload.GraphCeiling {
		queue = func() { k.GraphLaunch(k.graph, k.Stream) }
	}
	k.Hold(ahead)
	k.timedIf(k.name(), workload.Work{Launches: k.n}, queue)
}

func (k *launchCeiling) Check() { k.Sync() }

// arithmeticCeiling multiplies ones, which draws little power, so the device runs at its highest clock.
type arithmeticCeiling struct {
	ceiling
	kernel   *hipc.Kernel
	geometry hipc.Geometry
	terms    uint64
	sums     workload.Mirror
	want     []byte
}

func (c ceiling) openArithmetic() workload.Runner {
	a := &arithmeticCeiling{ceiling: c, kernel: c.Load("ceiling", "ceiling_"+string(c.name()))}
	a.geometry = hipc.Linear(uint32(8*c.Device.Units), 256)
	a.terms = 1 << 21
	switch {
	case c.Emulated():
		a.geometry = hipc.Linear(1, 32)
		a.terms = 1 << 12
	case c.name() == "fp32" || c.name() == "fp64":
		a.terms = 1 << 17
	}
	a.want = slices.Repeat(
		binary.LittleEndian.AppendUint32(nil, uint32(a.terms)),
		int(a.geometry.Grid.X*a.geometry.Block.X),
	)
	a.sums = c.NewMirror(uint64(len(a.want)))
	return a
}

func (a *arithmeticCeiling) Submit() {
	w := workload.Work{FLOP: 2 * a.terms * a.sums.Bytes / 4}
	if a.name() == "int8" {
		w = workload.Work{Operations: w.FLOP}
	}
	a.Clear(a.sums, workload.Poison)
	a.Hold(1)
	a.timedIf(a.name(), w, func() { a.Run(a.kernel, a.geometry, a.sums.Device, a.terms, 1) })
	a.Fetch(a.sums)
}

func (a *arithmeticCeiling) Check() {
	if a.Sync() {
		out := workload.Output{Case: a.index, Kernel: a.kernel.Name, Width: 4, Device: a.sums.Device}
		a.Compare(&out, a.sums.View(), a.want)
	}
}
