package health

import (
	"encoding/binary"
	"math"
)

// metricsReader finds what holds an AMD GPU's clocks down, in the driver's gpu_metrics table. The
// table's versions are the structs of the kernel's kgd_pp_interface.h.
type metricsReader struct {
	// hotspotLimit is the junction temperature at which the firmware throttles, or 0.
	hotspotLimit float64
	last         *residencies
}

// residencies count the firmware's ticks: all of them, and those in which each limit held.
type residencies struct {
	Ticks, Prochot, Power, SocketThermal, RegulatorThermal, MemoryThermal uint32
}

// readThrottling adds the shares to r, which must already have the temperature. It adds nothing for these tables:
// up to 1.2 and 2.1 the bits differ from chip to chip, in 1.4 and 1.5 the driver always writes 0,
// and 3.0 has no tick count to make a share from.
func (t *metricsReader) readThrottling(table []byte, r *reading) {
	at := func(offset int, v any) bool { return decodeAt(table, offset, v) }
	var (
		status uint64
		counts residencies
	)
	switch tableVersion(table) {
	case [2]byte{1, 3}:
		if at(112, &status) {
			t.readStatus(status, r)
		}
	case [2]byte{2, 2}, [2]byte{2, 3}, [2]byte{2, 4}:
		if at(120, &status) {
			t.readStatus(status, r)
		}
	case [2]byte{1, 6}:
		if at(32, &counts) {
			t.readResidencies(counts, r)
		}
	case [2]byte{1, 7}, [2]byte{1, 8}:
		if at(40, &counts) {
			t.readResidencies(counts, r)
		}
	case [2]byte{1, 9}:
		if counts, ok := taggedResidencies(table); ok {
			t.readResidencies(counts, r)
		}
	}
}

// The bits of indep_throttle_status, from the kernel's amdgpu_smu.h.
const (
	powerBits    = 1<<24 - 1                // limits on power and current
	thermalBits  = 0xfff << 32 &^ (1 << 33) // every temperature but that of an APU's processor cores
	hotspotBit   = 1 << 36
	hardwareBits = 1<<44 | 1<<45 | 1<<47 // VRHOT0, VRHOT1 and the GPU's PROCHOT
)

func (t *metricsReader) readStatus(status uint64, r *reading) {
	if status == math.MaxUint64 { // the driver fills what it does not know with ones
		return
	}
	// RDNA 3 and 4 set the hotspot bit nearly always, even when cold. It counts only near the limit.
	if t.hotspotLimit == 0 || r.values[temperature] < t.hotspotLimit-3 {
		status &^= hotspotBit
	}
	r.setFlag(powerCapped, status&powerBits != 0)
	r.setFlag(thermalSlowdown, status&thermalBits != 0)
	r.setFlag(hardwareSlowdown, status&hardwareBits != 0)
}

func (t *metricsReader) readResidencies(now residencies, r *reading) {
	if now.Ticks == math.MaxUint32 {
		return
	}
	last := now
	if t.last != nil {
		last = *t.last
	}
	t.last = &now
	// Unsigned differences stay right when a counter wraps round. One that outruns the ticks was reset.
	ticks := now.Ticks - last.Ticks
	share := func(held uint32) float64 {
		if held == 0 || held > ticks+ticks/8 || ticks > math.MaxInt32 {
			return 0
		}
		return min(1, float64(held)/float64(ticks))
	}
	r.brakeUnknown = ticks == 0 && now.Prochot > 0 && now.Prochot != math.MaxUint32
	r.set(powerCapped, share(now.Power-last.Power))
	r.set(hardwareSlowdown, share(now.Prochot-last.Prochot))
	r.set(thermalSlowdown, max(share(now.SocketThermal-last.SocketThermal),
		share(now.RegulatorThermal-last.RegulatorThermal), share(now.MemoryThermal-last.MemoryThermal)))
}

// tableVersion is the format and the content revision of a gpu_metrics table, or zeros.
func tableVersion(table []byte) (version [2]byte) {
	decodeAt(table, 2, &version)
	return version
}

// decodeAt reports whether the table is long enough to hold the value.
func decodeAt(table []byte, offset int, value any) bool {
	_, err := binary.Decode(table[min(offset, len(table)):], binary.LittleEndian, value)
	return err == nil
}

// Values of enum amdgpu_metrics_attr_id. The five residencies follow the count of ticks in order.
const (
	attributeTicks   = 9
	attributeReplays = 25
)

// taggedValues reads version 1.9: after the header and a count come packed attributes, each a
// 64-bit tag and its values. A tag has the number of values in bits 0-9, the attribute in bits 10-19,
// and in bits 20-23 the type, which goes from 8 to 64 bits, unsigned and then signed.
func taggedValues(table []byte) map[int][]uint64 {
	attributes := map[int][]uint64{}
	for rest := table[min(8, len(table)):]; len(rest) >= 8; {
		tag := binary.LittleEndian.Uint64(rest)
		count := int(tag & 0x3ff)
		id := int(tag >> 10 & 0x3ff)
		width := 1 << (tag >> 21 & 7)
		rest = rest[8:]
		if width > 8 || count*width > len(rest) {
			break
		}
		for range count {
			var value [8]byte
			rest = rest[copy(value[:width], rest):]
			attributes[id] = append(attributes[id], binary.LittleEndian.Uint64(value[:]))
		}
	}
	return attributes
}

func taggedResidencies(table []byte) (residencies, bool) {
	attributes := taggedValues(table)
	var values [6]uint32
	for i := range values {
		if len(attributes[attributeTicks+i]) == 0 {
			return residencies{}, false
		}
		values[i] = uint32(attributes[attributeTicks+i][0])
	}
	return residencies{values[0], values[1], values[2], values[3], values[4], values[5]}, true
}

// replayOffsets locates pcie_replay_count_acc in the versions that have it at a fixed place.
var replayOffsets = map[[2]byte]int{{1, 4}: 88, {1, 5}: 152, {1, 6}: 104, {1, 7}: 112, {1, 8}: 112}

// tableReplays returns the firmware's count of PCIe replays, if the table has one.
func tableReplays(table []byte) (uint64, bool) {
	count := uint64(math.MaxUint64)
	version := tableVersion(table)
	if offset, found := replayOffsets[version]; found {
		decodeAt(table, offset, &count)
	}
	if version == [2]byte{1, 9} {
		if values := taggedValues(table)[attributeReplays]; len(values) > 0 {
			count = values[0]
		}
	}
	if count == math.MaxUint64 {
		return 0, false
	}
	return count, true
}
