package pattern

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestOwnerTellsAliasesFromFlippedBits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := Pattern{Address, rapid.Uint64().Draw(t, "key"), rapid.Bool().Draw(t, "inverted")}
		address := rapid.Uint64Range(0, 1<<44-1).Draw(t, "word") * 8
		for bit := range 64 {
			if owner, ok := p.Owner(p.At(address)^1<<bit, address); ok {
				t.Fatalf("bit %d flipped at %#x looks like the data of %#x", bit, address, owner)
			}
		}
		for bit := 4; bit < 47; bit++ {
			for _, written := range []Pattern{p, p.Inverse()} {
				if owner, ok := p.Owner(written.At(address^1<<bit), address); !ok || owner != address^1<<bit {
					t.Fatalf("address line %d at %#x: got %#x, %v", bit, address, owner, ok)
				}
			}
		}
	})
}

func TestRangesStayBoundedAndHoldEveryFault(t *testing.T) {
	var d Damage
	var addresses []uint64
	for launch := range uint64(40) {
		var log Log
		for i := range log.Regions {
			address := 1<<40 + (launch*64+uint64(i))*(launch+1)<<16
			log.Regions[i].NotFirst = ^address
			log.Regions[i].Last = address
			addresses = append(addresses, address)
		}
		d.Add(64, &log)
	}
	if len(d.Ranges) > mostRanges || len(d.Ranges) < 2 || d.Wrong != 40*64 {
		t.Fatalf("%d ranges for %d words", len(d.Ranges), d.Wrong)
	}
	for _, a := range addresses {
		if !slices.ContainsFunc(d.Ranges, func(r Range) bool { return r.First <= a && a <= r.Last }) {
			t.Fatalf("%#x is in no range", a)
		}
	}
}

func TestLines(t *testing.T) {
	log := Log{Detailed: 3}
	log.Bits = [64]uint64{0: 1, 17: 3, 62: 2, 63: 2}
	log.Regions[0].NotFirst = ^uint64(0x1000)
	log.Regions[0].Last = 0x1ff8
	log.Regions[9].NotFirst = ^uint64(0x90000)
	log.Regions[9].Last = 0x90000
	var d Damage
	d.Add(3, &log)
	want := []string{
		"wrong bits in 3 words, as bit:count: 0:1 17:3 62-63:2",
		"address ranges: 0x1000-0x1fff (4.0 KiB), 0x90000",
	}
	if got := d.Lines(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestParcelsShowACopyThatIsOffByOneByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 128
		from := Parcel{
			rapid.Uint64().Draw(t, "key"),
			rapid.Uint64Range(1, 31).Draw(t, "from"),
			rapid.Uint64Range(1, 64).Draw(t, "bytes"),
			0x55,
		}
		to := Parcel{from.Key, rapid.Uint64Range(1, 31).Draw(t, "to"), from.Bytes, 0xaa}
		src := make([]byte, size)
		dst := make([]byte, size)
		from.Write(src, 0, size)
		for n, want := range map[uint64]uint64{from.Bytes - 1: 1, from.Bytes: 0, from.Bytes + 1: 1} {
			to.Blank().Write(dst, 0, size)
			copy(dst[to.Offset:][:n], src[from.Offset:])
			if wrong, _ := to.Compare(dst, 0, size); wrong != want {
				t.Fatalf("copying %d of %d bytes left %d wrong", n, from.Bytes, wrong)
			}
		}
	})
}
