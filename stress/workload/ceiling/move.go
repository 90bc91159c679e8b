package ceiling

import (
	"slices"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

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
	linkCases := []workload.Ceiling{workload.UploadCeiling, workload.DownloadCeiling, workload.DuplexCeiling}
	overLink := slices.Contains(linkCases, c.name())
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

// checkOfWords has no digest, which would slow the read ceiling down.
func (m *moveCeiling) checkOfWords() workload.Check {
	return workload.NewCheck(m.bytes/4, uint64(m.key()))
}

func (m *moveCeiling) Submit() {
	from := m.device[0]
	to := m.device[1]
	once := workload.Work{Bytes: m.bytes}
	m.Clear(m.records, 0)
	m.MemsetAsync(to, workload.Poison, m.bytes, m.Stream)
	m.timedIf(workload.WriteCeiling, once, func() {
		m.Run(m.write, hipc.Linear(uint32(m.bytes/16/256), 256), from, uint64(m.key()))
	})
	//exhaustive:ignore // Only the moveCases come here.
	switch m.name() {
	case workload.WriteCeiling, workload.ReadCeiling:
		to = from
	case workload.CopyCeiling:
		m.timedIf(workload.CopyCeiling, workload.Work{Bytes: 2 * m.bytes}, func() {
			m.CopyAsync(to, from, m.bytes, hipc.DeviceToDevice, m.Stream)
		})
	case workload.DuplexCeiling:
		m.Download(m.host[0], from, m.bytes)
		m.timedIf(workload.DuplexCeiling, workload.Work{Bytes: 2 * m.bytes}, func() {
			m.Follow(m.side, m.Stream, m.event)
			m.Upload(to, m.host[0], m.bytes)
			m.CopyAsync(m.host[1], from, m.bytes, hipc.DeviceToHost, m.side)
			m.Follow(m.Stream, m.side, m.event)
		})
		m.MemsetAsync(from, workload.Poison, m.bytes, m.Stream)
		m.Upload(from, m.host[1], m.bytes)
	default:
		m.timedIf(workload.DownloadCeiling, once, func() { m.Download(m.host[0], from, m.bytes) })
		m.timedIf(workload.UploadCeiling, once, func() { m.Upload(to, m.host[0], m.bytes) })
	}
	check := func(record, data hipc.Ptr) {
		m.LaunchCheck(m.check, m.Stream, record, data, m.checkOfWords(), uint64(m.key()))
	}
	// The first check leaves the cache clean, and without the words that the second starts on.
	check(m.records.Device, from)
	m.timedIf(workload.ReadCeiling, once, func() { check(m.records.Device+workload.CheckRecordBytes, to) })
	m.Fetch(m.records)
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
			word := (uint32(element)&^3 ^ uint32(m.Key(o, uint64(m.index)))) + uint32(element)%4
			return workload.Bits{Low: uint64(word * 0x9e3779b1)}
		},
	}
	for _, record := range hipc.View[workload.CheckRecord](m.records.Host, 2) {
		m.Verify(&out, &record, m.checkOfWords(), 0)
	}
}
