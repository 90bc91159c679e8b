package conformance

import (
	"errors"
	"slices"
	"testing"

	"hipstress/hipc"
)

// Each of these faults is undone by the copy back.
func TestAFaultOfBothDirectionsFails(t *testing.T) {
	invert := func(data []byte) {
		for i := range data {
			data[i] ^= 0x10
		}
	}
	swapPages := func(data []byte) {
		for i := 4096; i < 8192 && len(data) > 3*4096; i++ {
			data[i], data[i+4096] = data[i+4096], data[i]
		}
	}
	overLink := []hipc.CopyKind{hipc.HostToDevice, hipc.DeviceToHost}
	for _, test := range []struct {
		check  string
		kinds  []hipc.CopyKind
		damage func([]byte)
	}{
		{"memory/copies", overLink, invert},
		{"memory/async-copies", overLink, invert},
		{"memory/registered", overLink, invert},
		{"memory/large-copies", overLink, swapPages},
		{"memory/peer-copies", []hipc.CopyKind{hipc.PeerToPeer}, invert},
	} {
		b := emulator(t)
		s := subject(t, b, func(c *hipc.Call) error {
			err := b.Do(c)
			isCopy := c.Op == hipc.OpCopy || c.Op == hipc.OpCopyAsync
			if err == nil && isCopy && slices.Contains(test.kinds, c.Kind) {
				err = b.Do(&hipc.Call{Op: hipc.OpDeviceSync})
				test.damage(hipc.View[byte](c.Dst, c.Bytes))
			}
			return err
		})
		checks := Checks()
		check := checks[slices.IndexFunc(checks, func(c Check) bool { return c.Name == test.check })]
		if _, broken := errors.AsType[Broken](check.Run(s)); !broken {
			t.Errorf("%s passed", test.check)
		}
	}
}
