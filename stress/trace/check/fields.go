package check

import (
	"fmt"
	"strings"

	"hipstress/hipc"
	"hipstress/stress/internal/display"
	"hipstress/stress/trace"
)

// verifyFields compares what each record says was done, and where.
func (c *checker) verifyFields() {
	votes := map[idPair]int{}
	for e, r := range c.paired {
		if onOneDevice(e, r) && c.addressFits(e, r) {
			votes[idPair{e.device, int64(r.Device)}]++
		}
	}
	c.devices.tieByVotes(votes)

	for e, r := range c.paired {
		c.verifyShape(e, r)
		if e.is(onlyCounted) {
			continue
		}
		if c.trace.Has(r, trace.HasThread) {
			c.verifyThread(e, r)
		}
		if e.stream != 0 && c.trace.Has(r, trace.HasStream) {
			c.verifyStream(e, r)
		}
		if onOneDevice(e, r) {
			c.verifyDevice(e, r)
		} else if e.kind.OnDevice() && e.is(peer) {
			c.notCheckable(checkDevice, "copies between two devices")
		}
	}
}

func onOneDevice(e *expected, r *trace.Record) bool {
	return e.kind.OnDevice() && !e.is(peer|ambiguous) && r.Device != trace.NoDevice
}

func (c *checker) verifyShape(e *expected, r *trace.Record) {
	got := c.shapeOfRecord(e.record)
	want := c.trace.Shapes[e.shape]
	if got.ByRuntime {
		c.notCheckable(checkSize, "copies and memsets that the runtime does with its own kernels, or in stages")
		return
	}
	if e.kind == trace.Copy && c.trace.UnsureDirections {
		c.verifyUnsureDirection(e, r)
	} else if want.Name != "" {
		c.count(e.kind, checkName)
		if got.Name != want.Name {
			c.report(WrongName, about(e), "the record has %q", c.trace.Shapes[r.Shape].Name)
		}
	}
	if e.is(anyStream) && c.trace.BareNodes {
		c.notCheckable(checkGeometry, "the nodes of graphs: the tool gives no geometry or size for them")
		return
	}
	if e.kind == trace.Kernel && c.trace.Has(r, trace.HasGeometry) {
		c.count(e.kind, checkGeometry)
		if got.Grid != want.Grid || got.Block != want.Block {
			c.report(WrongGeometry, about(e), "the record has %s", describeGeometry(got))
		}
	}
	if c.trace.Has(r, trace.HasSize) {
		c.count(e.kind, checkSize)
		if got.Bytes != want.Bytes {
			c.report(WrongSize, about(e), "the record has %s", display.Plural(got.Bytes, "byte"))
		}
	}
}

func (c *checker) verifyUnsureDirection(e *expected, r *trace.Record) {
	got := c.trace.Shapes[r.Shape].Name
	if got != e.direction.String() && got == hipc.DeviceToDevice.String() {
		c.notCheckable(checkName, "copies that are shown as device-to-device: HIP counts pinned memory as the device's")
		return
	}
	c.count(e.kind, checkName)
	if got != e.direction.String() {
		c.report(WrongName, about(e), "the record has %q, and the copy was %v", got, e.direction)
	}
}

func (c *checker) verifyThread(e *expected, r *trace.Record) {
	c.count(e.kind, checkThread)
	if c.states[e.record].thread != e.thread {
		c.report(WrongThread, about(e), "the record has thread %d", r.Thread)
	}
}

func (c *checker) verifyStream(e *expected, r *trace.Record) {
	if e.is(anyStream) || e.is(peer) && c.shapeOfRecord(e.record).ByRuntime {
		c.notCheckable(checkStream, "the nodes of graphs and staged copies, for which the runtime picks streams")
		return
	}
	c.count(e.kind, checkStream)
	owner := c.streams.inLedger(r.Stream)
	if owner == e.stream || owner == none && e.is(mergedStream) {
		return
	}
	if e.kind == trace.Kernel && c.launches[e.launch].cluster > 0 && r.Stream == 0 && c.trace.MergesBuiltinStreams {
		c.report(ClusterOnNullStream, about(e), "the record has stream 0")
	} else if usual, tied := c.streams.toTrace[e.stream]; tied {
		c.report(WrongStream, about(e), "the record has stream %d, where others of its stream have %d", r.Stream, usual)
	} else {
		c.report(WrongStream, about(e), "the record has stream %d, as do those of the ledger's stream %d",
			r.Stream, owner)
	}
}

func (c *checker) verifyDevice(e *expected, r *trace.Record) {
	if !c.hasAddresses(r) {
		c.notCheckable(checkDevice, "which GPU each of the trace's numbers stands for: it has no PCI addresses")
	}
	c.count(e.kind, checkDevice)
	if c.devices.inLedger(int64(r.Device)) != e.device {
		c.report(WrongDevice, about(e), "the record has device %d, %s", r.Device, c.whyWrongDevice(e, r))
	}
}

// hasAddresses reports whether the trace lists its devices, by numbers of the kind that the record has.
func (c *checker) hasAddresses(r *trace.Record) bool {
	return len(c.trace.Addresses) > 0 && r.Device >= 0
}

// addressFits reports whether the record's device can be the expected one, by their PCI addresses.
func (c *checker) addressFits(e *expected, r *trace.Record) bool {
	if !c.hasAddresses(r) {
		return true
	}
	address := c.trace.Addresses[r.Device]
	pci := c.deviceOf(e).PCI
	return address != "" && (pci == "" || strings.HasPrefix(pci, address))
}

func (c *checker) whyWrongDevice(e *expected, r *trace.Record) string {
	address := c.trace.Addresses[r.Device]
	usual, tied := c.devices.toTrace[e.device]
	switch {
	case c.addressFits(e, r) && tied:
		return fmt.Sprintf("where others of its device have %d", usual)
	case c.addressFits(e, r):
		return "as do those of another device"
	case address == "":
		return "which the trace does not list as a GPU"
	default:
		return fmt.Sprintf("which is at %s and not at %s", address, c.deviceOf(e).PCI)
	}
}

// deviceOf returns the ledger's description of a device, or an empty one.
func (c *checker) deviceOf(e *expected) *hipc.Device {
	devices := c.process.System.Devices
	for i := range devices {
		if devices[i].Index == int(e.device) {
			return &devices[i]
		}
	}
	return &hipc.Device{}
}
