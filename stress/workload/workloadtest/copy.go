package workloadtest

import (
	"slices"

	"hipstress/hipc"
)

// DamageCopies changes what each copy of some kinds has written, once it has ended. Copies in a graph are spared.
func DamageCopies(damage func(data []byte), kinds ...hipc.CopyKind) Tamper {
	capturing := false
	return func(next hipc.Doer, c *hipc.Call) error {
		if c.Op == hipc.OpCaptureBegin || c.Op == hipc.OpCaptureEnd {
			capturing = c.Op == hipc.OpCaptureBegin
		}
		err := next.Do(c)
		isCopy := c.Op == hipc.OpCopy || c.Op == hipc.OpCopyAsync
		if err == nil && isCopy && !capturing && slices.Contains(kinds, c.Kind) {
			err = next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream})
			damage(hipc.View[byte](c.Dst, c.Bytes))
		}
		return err
	}
}

// InvertBytes flips one bit of every byte. Done twice, it changes nothing.
func InvertBytes(data []byte) {
	for i := range data {
		data[i] ^= 0x10
	}
}

// SwapPages makes the second and the third page trade places, if there are so many. Done twice, it changes nothing.
func SwapPages(data []byte) {
	const page = 4096
	for i := page; i < 2*page && len(data) >= 3*page; i++ {
		data[i], data[i+page] = data[i+page], data[i]
	}
}
