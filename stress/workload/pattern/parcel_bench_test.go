package pattern

import "testing"

// transfer compares a thirty-second of what a link brings, on one core.
func BenchmarkCompare(b *testing.B) {
	p := Parcel{Key: 1, Offset: 4096, Bytes: 1 << 20, Margin: 0x55}
	buffer := make([]byte, p.Offset+p.Bytes)
	p.Write(buffer, 0, uint64(len(buffer)))
	b.SetBytes(int64(p.Bytes))
	for b.Loop() {
		if wrong, _ := p.Compare(buffer, p.Offset, p.Offset+p.Bytes); wrong > 0 {
			b.Fatal(wrong)
		}
	}
}
