package workload

import "hipstress/hipc"

// ReplicasKernel is the kernel that checks [Replicas].
const ReplicasKernel = "check_replicas"

// Replicas let a workload whose launches are small fill the chip. It launches a kernel with many more blocks, which
// write the results of the small launch over and over. The host checks the small launch's results, the model, and the
// device compares the replicas with those.
type Replicas struct {
	// Device is where the large launch writes.
	Device hipc.Ptr

	lane   *Lane
	kernel *hipc.Kernel
	record Mirror
	check  Check
}

// FillOption is the option that sets how many blocks of a workload fill a unit.
func FillOption(byDefault int) Option {
	return IntOption("fill", "blocks for each SM or CU in one more launch, which fills the chip; 0 leaves it out",
		byDefault, 0, 64)
}

// FillBlocks returns the number of blocks that [FillOption] asks for, if each writes up to so many bytes. Together they
// write no more than a vector of the phase's elements holds.
func (s *Setup) FillBlocks(d *hipc.Device, blockBytes uint64) uint64 {
	return min(uint64(s.Int("fill")*d.Units), 4*s.Elements/blockBytes)
}

// NewReplicas returns room for so many bytes, which lasts as long as the lane. It returns nil if that is none.
func (l *Lane) NewReplicas(bytes uint64) *Replicas {
	if bytes == 0 {
		return nil
	}
	r := &Replicas{
		Device: l.PackedBuffer(bytes),
		lane:   l,
		kernel: l.Load("replicas", ReplicasKernel),
		record: l.NewMirror(CheckRecordBytes),
	}
	// Later on, what the iteration before has left is as wrong as poison.
	l.MemsetAsync(r.Device, Poison, bytes, l.Stream)
	return r
}

// QueueCheck compares the first so many bytes with a model on the device, whose length is a multiple of 16.
func (r *Replicas) QueueCheck(bytes uint64, model hipc.Ptr, modelBytes uint64) {
	l := r.lane
	r.check = NewCheck(bytes/4, l.Key(l.Origin, bytes))
	l.Clear(r.record, 0)
	l.LaunchCheck(r.kernel, l.Stream, r.record.Device, r.Device, r.check, model, modelBytes/4)
	l.Fetch(r.record)
}

// Verify records the outcome of that check, for a case and its kernel. The host must have found the model right.
func (r *Replicas) Verify(caseIndex int, kernel string, model []byte) {
	words := ViewAs[uint32](model)
	value := func(_ Origin, element uint64) Bits { return Bits{Low: uint64(words[element%uint64(len(words))])} }
	out := Output{Case: caseIndex, Kernel: kernel + " over the whole chip", Width: 4, Value: value}
	r.lane.Verify(&out, &ViewAs[CheckRecord](r.record.View())[0], r.check, 0)
}
