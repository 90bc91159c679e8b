package supervise

import (
	"context"
	"slices"

	"hipstress/hipc"
	"hipstress/stress/report"
	"hipstress/stress/worker"
)

// runStages runs a burn-in's phases. Each device has a worker of its own, so that a hang or a crash takes only its
// work, except in the phases that go from one device to another. One worker drives all devices in those: a worker for
// each would need a context on every peer, which costs memory and queues, and which exclusive mode forbids.
//
// A stage starts once all workers of the one before have exited, and so have given back all that they held.
func (s *supervisor) runStages(ctx context.Context, opened *worker.Opened) {
	for _, stage := range worker.Stages(s.plan, opened.Selected) {
		order := worker.Order{Plan: *s.plan, Opened: opened, Stage: &stage, Without: s.lostDevices()}
		if stage.Together {
			order.Without = append(order.Without, s.devicesWithBadMemory()...)
		}
		left := slices.DeleteFunc(
			slices.Clone(opened.Selected),
			func(d hipc.Device) bool { return !order.Drives(d.Index) },
		)
		switch {
		case s.record.Stopped || len(left) == 0:
			return
		case stage.Together:
			s.start(&order)
		default:
			for _, d := range left {
				own := order
				own.Own = &d.Index
				s.start(&own)
			}
		}
		s.watch(ctx)
	}
}

// lostDevices returns the devices that no further worker may touch, since that could hang or crash it too.
func (s *supervisor) lostDevices() []int {
	var lost []int
	for device := range s.dropped {
		lost = append(lost, device)
	}
	fatal := []report.Kind{report.KindHang, report.KindCrash, report.KindAPIError}
	for i := range s.record.Faults {
		if f := &s.record.Faults[i]; slices.Contains(fatal, f.Kind) && !slices.Contains(lost, f.Device) {
			lost = append(lost, f.Device)
		}
	}
	return lost
}
