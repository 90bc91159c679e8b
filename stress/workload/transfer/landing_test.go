package transfer

import (
	"errors"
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

// A peer trip ends in the buffer that it started from, which must not hold the right data in the right place already.
func TestAPeerCopyThatLosesItsMiddleIsAFault(t *testing.T) {
	const leastBytes = 16 << 10
	isLong := func(c *hipc.Call) bool { return c.Kind == hipc.PeerToPeer && c.Bytes >= leastBytes }
	loseMiddle := func(next hipc.Doer, c *hipc.Call) error {
		sync := hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream}
		middle := hipc.View[byte](c.Dst, c.Bytes)[c.Bytes/3 : c.Bytes*2/3]
		err := next.Do(&sync)
		before := slices.Clone(middle)
		err = errors.Join(err, next.Do(c), next.Do(&sync))
		copy(middle, before)
		return err
	}
	// The first of a trip's three copies brings only the blank, whose middle the second replaces.
	for _, copyNumber := range []int{1, 2, 4, 5} {
		tamper, struck := workloadtest.Nth(copyNumber, isLong, loseMiddle)
		faults, err := workloadtest.Run(t, Workload, map[string]string{"cases": "peer", "streams": "1"}, 1, tamper)
		if *struck == "" || len(faults) == 0 || err != nil {
			t.Errorf("copy %d (%s): faults %v, error %v", copyNumber, *struck, faults, err)
		}
	}
}

// The host reads a peer's memory over the peer's own link, in which the device that makes the trip has no part.
func TestAWrongDownloadFromAPeerCountsAgainstThePeer(t *testing.T) {
	isHostsRead := func(c *hipc.Call) bool { return c.Op == hipc.OpCopy && c.Kind == hipc.DeviceToHost }
	flipOneBit := workloadtest.DamageCopies(func(data []byte) { data[len(data)/2] ^= 1 }, hipc.DeviceToHost)
	tamper, _ := workloadtest.Nth(0, isHostsRead, flipOneBit)
	faults, err := workloadtest.Run(t, Workload, map[string]string{"cases": "peer"}, 1, tamper)
	if err != nil || len(faults) != 1 {
		t.Fatalf("faults %v, error %v", faults, err)
	}
	if f := faults[0]; f.Device != 1 || f.Title != "wrong result from the copy to the host" {
		t.Errorf("device %d has the fault %q", f.Device, f.Title)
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
