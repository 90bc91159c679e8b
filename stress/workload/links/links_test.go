package links

import (
	"bytes"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/workload/workloadtest"
)

// A lost copy would pass if its destination held the data already.
func TestNoCopyToTheHostFindsItsDataThere(t *testing.T) {
	const iterations, leastBytes = 200, 1024
	copies := 0
	inspect := func(next hipc.Doer, c *hipc.Call) error {
		if c.Op == hipc.OpCopyAsync && c.Kind == hipc.DeviceToHost && c.Bytes >= leastBytes {
			copies++
			if bytes.Equal(hipc.View[byte](c.Dst, c.Bytes), hipc.View[byte](c.Src, c.Bytes)) {
				t.Errorf("copy %d would change nothing", copies)
			}
		}
		return next.Do(c)
	}
	faults, err := workloadtest.Run(t, Workload, nil, iterations, inspect)
	if len(faults) > 0 || err != nil || copies < iterations {
		t.Errorf("%d copies, faults %v, error %v", copies, faults, err)
	}
}
