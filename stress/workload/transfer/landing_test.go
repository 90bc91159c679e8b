package transfer

import (
	"slices"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/workload/workloadtest"
)

func TestAFaultIsNamedByItsDirectionEvenIfTheWayBackUndoesIt(t *testing.T) {
	down := []hipc.CopyKind{hipc.DeviceToHost}
	up := []hipc.CopyKind{hipc.HostToDevice}
	both := slices.Concat(down, up)
	peers := []hipc.CopyKind{hipc.PeerToPeer}
	for _, test := range []struct {
		cases  string
		kinds  []hipc.CopyKind
		damage func([]byte)
		copy   string
	}{
		{"pinned", both, workloadtest.SwapPages, "the copy to the host"},
		{"pinned", down, workloadtest.SwapPages, "the copy to the host"},
		{"pinned", up, workloadtest.SwapPages, "the copy from the host"},
		{"pageable", both, workloadtest.SwapPages, "the copy to the host"},
		{"unaligned", both, workloadtest.InvertBytes, "the copy to the host"},
		{"peer", peers, workloadtest.InvertBytes, "the copy to device 1"},
		{"peer", peers, workloadtest.SwapPages, "the copy to device 1"},
	} {
		options := map[string]string{"cases": test.cases, "mebibytes": "1", "streams": "1"}
		faults, err := workloadtest.Run(t, Workload, options, 1, workloadtest.DamageCopies(test.damage, test.kinds...))
		if err != nil || len(faults) == 0 || faults[0].Title != "wrong result from "+test.copy {
			t.Errorf("%s, damaged %v: faults %+v, error %v", test.cases, test.kinds, faults, err)
		}
	}
}

// The host reads only a stripe of each parcel, and an iteration's stripes have to cover every offset.
func TestOneIterationReadsEveryOffsetOnTheHost(t *testing.T) {
	for name, bytes := range map[string]int{"pinned": 20 << 10, "pageable": 5 << 10} {
		for offset := 0; offset < bytes; offset += bytes/37 + 1 {
			flip := func(data []byte) {
				if len(data) == bytes {
					data[offset] ^= 1
				}
			}
			tamper := workloadtest.DamageCopies(flip, hipc.DeviceToHost, hipc.HostToDevice)
			faults, _ := workloadtest.Run(t, Workload, map[string]string{"cases": name, "streams": "1"}, 1, tamper)
			if len(faults) == 0 {
				t.Errorf("%s passed with a bit of byte %d flipped both ways", name, offset)
			}
		}
	}
}

func TestOnePeerTooManyIsNoFault(t *testing.T) {
	refusals := 0
	faults, err := workloadtest.Run(t, Workload, map[string]string{"cases": "peer"}, 1,
		func(next hipc.Doer, c *hipc.Call) error {
			if c.Op != hipc.OpEnablePeer {
				return next.Do(c)
			}
			refusals++
			return &hipc.Error{Code: hipc.CodeTooManyPeers}
		})
	if refusals == 0 || len(faults) > 0 || err != nil {
		t.Errorf("%d refusals: faults %v, error %v", refusals, faults, err)
	}
}
