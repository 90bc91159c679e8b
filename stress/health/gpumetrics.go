package health

import (
	"encoding/binary"
	"math"
)

// throttleReader finds what holds an AMD GPU's clocks down, in the driver's gpu_metrics table. The
// table's versions are the structs of the kernel's kgd_pp_interface.h.
type throttleReader struct {
	// hotspotLimit is the junction temperature at which the firmware throttles, or 0.
	hotspotLimit float64
	last         *residencies
}

// residencies count the firmware's ticks: all of them, and those in which each limit held.
type residencies struct {
	Ticks, Prochot, Power, SocketThermal, RegulatorThermal, MemoryThermal uint32
}

// read adds the shares to r, which must already have the temperature. It adds nothing for these tables:
// up to 1.2 and 2.1 the bits differ from chip to chip, in 1.4 and 1.5 the driver always writes 0,
// and 3.0 has no tick count to make a share from.
func (t *throttleReader) read(table []byte, r *reading) {
	if len(table) < 4 {
		return
	}
	at := func(offset int, v any) bool {
		_, err := binary.Decode(table[min(offset, len(table)):], binary.LittleEndian, v)
		return err == nil
	}
	var (
		status uint64
		counts residencies
	)
	switch version := [2]byte(table[2:4]); version {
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

func (t *throttleReader) readStatus(status uint64, r *reading) {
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

func (t *throttleReader) readResidencies(now residencies, r *reading) {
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
	r.set(powerCapped, share(now.Power-last.Power))
	r.set(hardwareSlowdown, share(now.Prochot-last.Prochot))
	r.set(thermalSlowdown, max(share(now.SocketThermal-last.SocketThermal),
		share(now.RegulatorThermal-last.RegulatorThermal), share(now.MemoryThermal-last.MemoryThermal)))
}

// taggedResidencies reads version 1.9: after the header and a count come packed attributes, each a
// 64-bit tag and its values. A tag has the number of values in bits 0-9, the attribute in bits 10-19,
// and in bits 20-23 the type, which goes from 8 to 64 bits, unsigned and then signed.
func taggedResidencies(table []byte) (residencies, bool) {
	const firstID = 9 // AMDGPU_METRICS_ATTR_ID_ACCUMULATION_COUNTER; the others follow in order
	var counts residencies
	wanted := []*uint32{
		&counts.Ticks,
		&counts.Prochot,
		&counts.Power,
		&counts.SocketThermal,
		&counts.RegulatorThermal,
		&counts.MemoryThermal,
	}
	found := 0
	for rest := table[min(8, len(table)):]; len(rest) >= 8 && found < len(wanted); {
		tag := binary.LittleEndian.Uint64(rest)
		values := int(tag & 0x3ff)
		id := int(tag >> 10 & 0x3ff)
		width := 1 << (tag >> 21 & 7)
		rest = rest[8:]
		if width > 8 || values*width > len(rest) {
			break
		}
		if id >= firstID && id < firstID+len(wanted) && values == 1 && width >= 4 {
			*wanted[id-firstID] = binary.LittleEndian.Uint32(rest)
			found++
		}
		rest = rest[values*width:]
	}
	return counts, found == len(wanted)
}
