package fuzz

import (
	"fmt"
	"slices"
	"time"

	"hipstress/hipc"
	"hipstress/stress/job/programjob"
	"hipstress/stress/program"
	"hipstress/stress/program/generate"
	"hipstress/stress/worker"
	"hipstress/stress/worker/inject"
)

// fitOptions fits the programs to the system. It also starts the runtime on every device, which is slow, so
// that the short hang timeout does not have to allow for that.
func (s *Search) fitOptions(w *worker.Worker) (generate.Options, error) {
	// On a GPU, long programs spread the cost of creating things. The emulator's kernels wake up late.
	o := generate.Options{Ops: 400, Delay: 60 * time.Microsecond, MaxBytes: 1 << 20, Tidy: w.Plan.Inject == "skip-wait"}
	if w.Backend.Name() == "cpu" {
		o = generate.Options{Ops: 60, Delay: 200 * time.Microsecond, MaxBytes: 20 << 10}
	}
	if !s.input.KnownBugs {
		for _, note := range programjob.AvoidKnownBugs(w.Backend.Name(), &o) {
			w.Note(note)
		}
	}
	if s.input.Ops > 0 {
		o.Ops = s.input.Ops
	}
	o.Devices = len(w.Selected)
	o.Peers = true
	o.TwoProcesses = s.input.Roles > 1
	o.Pools = !slices.ContainsFunc(w.Selected, func(d hipc.Device) bool { return d.NoPools != "" })
	err := w.OnDevice(0, w.Selected[0].Index, inject.Target{}, func(t *worker.Thread) {
		for _, d := range w.Selected {
			t.SetDevice(d.Index)
			for _, peer := range w.Selected {
				o.Peers = o.Peers && (peer.Index == d.Index || t.CanAccessPeer(d.Index, peer.Index))
			}
		}
		if !o.TwoProcesses && s.input.Near == nil {
			findFamilies(w, t, &o)
		}
	})
	return o, err
}

// findFamilies tries the calls that a runtime may lack, once each. The report says which are left out, and why.
func findFamilies(w *worker.Worker, t *worker.Thread, o *generate.Options) {
	const page = 2 << 20
	device := w.Selected[len(w.Selected)-1].Index
	stream := t.StreamCreate(hipc.StreamNonBlocking, 0)
	pinned := t.HostAlloc(8)
	memory := t.Malloc(8)
	if t.Err() != nil {
		return
	}
	works := func(family string) bool {
		t.StreamSync(stream)
		err := t.TakeErr()
		if err != nil {
			w.Note(fmt.Sprintf("the programs have no %s, as %v", family, err))
		}
		return err == nil
	}

	hipc.View[uint32](pinned, 1)[0] = 1 // The wait is over before it begins.
	t.WriteValue(pinned, 1, stream)
	t.WaitValue(pinned, 1, stream)
	o.Values = works("waits for values")

	t.CopyBatch(memory, pinned, 4, hipc.Rows{Count: 1}, hipc.HostToDevice, stream)
	o.Batches = works("batches of copies")

	addresses := t.AddressReserve(page)
	physical := t.MemCreate(device, page, hipc.MemShareable)
	t.MemMap(addresses, page, physical)
	t.MemSetAccess(addresses, page, device, 0)
	t.MemUnmap(addresses, page)
	t.MemRelease(physical)
	t.AddressFree(addresses, page)
	o.Virtual = works("virtual memory")

	t.Free(memory)
	t.HostFree(pinned)
	t.StreamDestroy(stream)
}

// trivialProgram takes the turn of one from which steering has left nothing.
func trivialProgram(roles int) *program.Program {
	p := &program.Program{}
	for role := range max(roles, 1) {
		name := fmt.Sprint("p", role)
		if roles > 0 {
			p.Roles = append(p.Roles, name)
		}
		p.Threads = append(
			p.Threads,
			program.Thread{Name: name, Copies: 1, Process: role, Ops: []program.Op{{Kind: program.Stamp}}},
		)
	}
	return p
}
