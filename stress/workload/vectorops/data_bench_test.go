package vectorops

import (
	"testing"

	"hipstress/stress/workload"
)

// This runs while the runtime starts, and delays a short run if it takes longer than that.
func BenchmarkPrepare(b *testing.B) {
	for b.Loop() {
		shared, err := prepareVectorData(&workload.Setup{Elements: vectorChunk, Streams: 1})
		if err != nil {
			b.Fatal(err)
		}
		shared.Close()
	}
}
