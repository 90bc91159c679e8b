package transfer

import (
	"slices"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/workload/workloadtest"
)

func TestTransferNamesTheCopyThatIsOffByOneByte(t *testing.T) {
	for _, c := range []struct {
		cases string
		kind  hipc.CopyKind
		n     int
		title string
	}{
		{"unaligned", hipc.DeviceToHost, 0, "the copy to the host"},
		{"unaligned", hipc.HostToDevice, 1, "the copy from the host"},
		{"pinned", hipc.DeviceToHost, 0, "the copy to the host"},
		{"peer", hipc.PeerToPeer, 4, "the copy to device 1"},
		{"peer", hipc.PeerToPeer, 5, "the copy from device 1"},
	} {
		for _, by := range []int{-1, 1} {
			if by > 0 && c.n == 5 {
				continue // That copy is of the whole buffer.
			}
			f, _ := workloadtest.Nth(c.n,
				func(call *hipc.Call) bool { return call.Op == hipc.OpCopyAsync && call.Kind == c.kind },
				workloadtest.Resize(by))
			faults, err := workloadtest.Run(t, Workload, map[string]string{"streams": "1", "cases": c.cases}, 1, f)
			if err != nil || len(faults) != 1 || faults[0].Title != "wrong result from "+c.title ||
				faults[0].Mismatch.Wrong != 1 ||
				(faults[0].Peer != nil && *faults[0].Peer == 1) != (c.cases == "peer") {
				t.Errorf("%+v, %+d byte: faults %v, error %v", c, by, faults, err)
			}
		}
	}
}

func TestTransferWaitsForAPeerWithNoMemoryFree(t *testing.T) {
	for refusals, wantError := range map[int]bool{2: false, 3: true} {
		device := 0
		faults, err := workloadtest.Run(
			t,
			Workload,
			map[string]string{"cases": "peer"},
			2,
			func(next hipc.Doer, c *hipc.Call) error {
				if c.Op == hipc.OpSetDevice {
					device = c.Device
				} else if c.Op == hipc.OpMalloc && device == 1 {
					refusals--
					if refusals >= 0 {
						return &hipc.Error{Code: hipc.CodeOutOfMemory}
					}
				}
				return next.Do(c)
			},
		)
		if len(faults) > 0 || (err != nil) != wantError {
			t.Errorf("faults %v, error %v, want an error: %v", faults, err, wantError)
		}
	}
}

func TestTransferLocatesABitInMidCopy(t *testing.T) {
	const checkedArg, word = 1, 3001
	for _, name := range []string{"pinned", "pageable", "peer"} {
		f := workloadtest.FirstFault(t, Workload, map[string]string{"streams": "1", "cases": name}, "transfer_check",
			0, workloadtest.FlipBit(checkedArg, 32*word+7))
		if m := f.Mismatch; f.Case != name || m.Element != word || m.XOR != "0x00000080" {
			t.Errorf("%s: %+v", name, m)
		}
	}
}

func TestTransferTriesEveryAlignmentOnBothKindsOfMemory(t *testing.T) {
	type shape struct {
		what  string
		value uint64
	}
	seen := map[shape]bool{}
	buffers := map[int]bool{}
	var pinned []hipc.Call
	faults, err := workloadtest.Run(
		t,
		Workload,
		map[string]string{"streams": "1", "cases": "unaligned"},
		3,
		func(next hipc.Doer, c *hipc.Call) error {
			err := next.Do(c)
			if c.Op == hipc.OpHostAlloc {
				pinned = append(pinned, *c)
			} else if c.Op == hipc.OpCopyAsync && c.Kind == hipc.HostToDevice {
				seen[shape{"source", c.Src % 4}] = true
				seen[shape{"destination", c.Dst % 4}] = true
				seen[shape{"size", c.Bytes % 4}] = true
				buffers[slices.IndexFunc(pinned, func(p hipc.Call) bool { return c.Src-p.Dst < p.Bytes })] = true
			}
			return err
		},
	)
	if len(faults) > 0 || err != nil || len(seen) != 12 || len(buffers) != 2 {
		t.Errorf("faults %v, error %v, remainders %v, buffers %v", faults, err, seen, buffers)
	}
}
