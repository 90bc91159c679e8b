package workload

import (
	"encoding/binary"
	"slices"

	"hipstress/hipc"
)

// ceilingCases ends with the arithmetic.
var ceilingCases = []string{
	string(
		WriteCeiling,
	),
	string(ReadCeiling),
	string(CopyCeiling),
	string(UploadCeiling),
	string(DownloadCeiling),
	string(DuplexCeiling),
	string(QueuedCeiling),
	string(DirectCeiling),
	string(GraphCeiling),
	"fp16",
	"bf16",
	"int8",
	"fp8",
	"fp32",
	"fp64",
}

// Ceilings measures each [Ceiling] with the barest work that reaches it, one case at a time. It is for
// benchmarks, and no run can name it. All but the empty launches leave a result, which is checked.
var Ceilings = &Workload{
	Name: "ceiling", Cases: ceilingCases, Options: []Option{ChooseCases(ceilingCases)}, Scope: PerDevice,
	Unchecked: []string{"launch_empty"},
	Open: func(l *Lane) Runner {
		c := ceiling{l, l.ChosenCases()[0]}
		switch c.name() {
		case WriteCeiling, ReadCeiling, CopyCeiling, UploadCeiling, DownloadCeiling, DuplexCeiling:
			return c.openMoves()
		case QueuedCeiling, DirectCeiling, GraphCeiling:
			return c.openLaunches()
		default:
			return c.openArithmetic()
		}
	},
}

type ceiling struct {
	*Lane
	index int
}

func (c ceiling) name() Ceiling { return Ceiling(ceilingCases[c.index]) }

// timedIf runs queue, and times it if the case is that ceiling.
func (c ceiling) timedIf(name Ceiling, w Work, queue func()) {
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
	records Mirror
}

func (c ceiling) openMoves() Runner {
	m := &moveCeiling{ceiling: c, write: c.Load("ceiling", "ceiling_write"), check: c.Load("ceiling", "check_ceiling")}
	overLink := slices.Contains([]Ceiling{UploadCeiling, DownloadCeiling, DuplexCeiling}, c.name())
	free, _ := c.MemInfo()
	m.bytes = min(2<<30, roundUp(free/8+1, 1<<20))
	switch {
	case c.Emulated():
		m.bytes = 1 << 20
	case overLink:
		m.bytes = min(m.bytes, 128<<20)
	}
	for i := range m.device {
		m.device[i] = c.DeviceBuffer(m.bytes)
		if overLink && (i == 0 || c.name() == DuplexCeiling) {
			m.host[i] = c.PinnedBuffer(m.bytes)
		}
	}
	m.records = c.NewMirror(2 * checkRecordBytes)
	m.event = c.NewEvent(hipc.EventDisableTiming)
	m.side = c.extraStream()
	return m
}

func (m *moveCeiling) key() uint32 { return uint32(m.Key(m.Origin, uint64(m.index))) }

func (m *moveCeiling) Submit() {
	from := m.device[0]
	to := m.device[1]
	once := Work{Bytes: m.bytes}
	m.Clear(m.records, 0)
	m.MemsetAsync(to, Poison, m.bytes, m.Stream)
	m.timedIf(
		WriteCeiling,
		once,
		func() { m.Run(m.write, hipc.Linear(uint32(m.bytes/16/256), 256), from, uint64(m.key())) },
	)
	switch m.name() {
	case WriteCeiling, ReadCeiling:
		to = from
	case CopyCeiling:
		m.timedIf(
			CopyCeiling,
			Work{Bytes: 2 * m.bytes},
			func() { m.CopyAsync(to, from, m.bytes, hipc.DeviceToDevice, m.Stream) },
		)
	case DuplexCeiling:
		m.Download(m.host[0], from, m.bytes)
		m.timedIf(DuplexCeiling, Work{Bytes: 2 * m.bytes}, func() {
			m.follow(m.side, m.Stream)
			m.Upload(to, m.host[0], m.bytes)
			m.CopyAsync(m.host[1], from, m.bytes, hipc.DeviceToHost, m.side)
			m.follow(m.Stream, m.side)
		})
		m.MemsetAsync(from, Poison, m.bytes, m.Stream)
		m.Upload(from, m.host[1], m.bytes)
	default:
		m.timedIf(DownloadCeiling, once, func() { m.Download(m.host[0], from, m.bytes) })
		m.timedIf(UploadCeiling, once, func() { m.Upload(to, m.host[0], m.bytes) })
	}
	check := func(record, data hipc.Ptr) {
		m.Run(m.check, checkGeometry(m.bytes/4), record, data, m.bytes/4, uint64(m.key()))
	}
	// The first check leaves the cache clean, and without the words that the second starts on.
	check(m.records.Device, from)
	m.timedIf(ReadCeiling, once, func() { check(m.records.Device+checkRecordBytes, to) })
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
	out := Output{
		Case:   m.index,
		Kernel: "the " + string(m.name()) + " ceiling",
		Width:  4,
		Value: func(o Origin, element uint64) Bits {
			return Bits{
				Low: uint64(
					((uint32(element)&^3 ^ uint32(m.Key(o, uint64(m.index)))) + uint32(element)%4) * 0x9e3779b1,
				),
			}
		},
	}
	for _, record := range hipc.View[CheckRecord](m.records.Host, 2) {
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

func (c ceiling) openLaunches() Runner {
	k := &launchCeiling{ceiling: c, kernel: c.Load("launch", "launch_empty"), n: launchLength}
	if c.name() == QueuedCeiling {
		k.n = MostInBatch
	} else if c.name() == GraphCeiling {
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
	if k.name() == QueuedCeiling {
		ahead = int(k.n)
	} else if k.name() == GraphCeiling {
		queue = func() { k.GraphLaunch(k.graph, k.Stream) }
	}
	k.Hold(ahead)
	k.timedIf(k.name(), Work{Launches: k.n}, queue)
}

func (k *launchCeiling) Check() { k.Sync() }

// arithmeticCeiling multiplies ones, which draws little power, so the device runs at its highest clock.
type arithmeticCeiling struct {
	ceiling
	kernel   *hipc.Kernel
	geometry hipc.Geometry
	terms    uint64
	sums     Mirror
	want     []byte
}

func (c ceiling) openArithmetic() Runner {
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
	w := Work{FLOP: 2 * a.terms * a.sums.Bytes / 4}
	if a.name() == "int8" {
		w = Work{Operations: w.FLOP}
	}
	a.Clear(a.sums, Poison)
	a.Hold(1)
	a.timedIf(a.name(), w, func() { a.Run(a.kernel, a.geometry, a.sums.Device, a.terms, 1) })
	a.Fetch(a.sums)
}

func (a *arithmeticCeiling) Check() {
	if a.Sync() {
		out := Output{Case: a.index, Kernel: a.kernel.Name, Width: 4, Device: a.sums.Device}
		a.Compare(&out, a.sums.View(), a.want)
	}
}
