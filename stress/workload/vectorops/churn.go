package vectorops

import (
	"fmt"

	"hipstress/hipc"
	"hipstress/stress/workload"
)

// churnCase says what a case creates for one piece of checked work, and when it destroys it. Both vendors
// allow a stream, an event or a pool to be destroyed while it is busy.
type churnCase struct {
	name         string
	stream, pool bool
	// busy destroys them as soon as the work is queued, and not once it has finished.
	busy bool
	// handOver leaves the memory to the lane's own stream, which downloads the product and frees it.
	handOver bool
}

var churnCases = [...]churnCase{
	{name: "idle-stream", stream: true},
	{name: "busy-stream", stream: true, busy: true},
	{name: "idle-pool", pool: true},
	{name: "busy-pool", stream: true, pool: true, busy: true},
	// This comes last, so that its product is still in place at the check.
	{name: "hand-over", stream: true, busy: true, handOver: true},
}

func churnCaseNames() (names []string) {
	for _, c := range churnCases {
		names = append(names, c.name)
	}
	return names
}

// busyPools is off by default because NVIDIA's driver 580 can crash or stall in cuMemPoolDestroy while
// the pool has frees queued, on a healthy card.
var busyPools = workload.BoolOption(
	"busy-pools",
	"also run the busy-pool case, which can crash or stall NVIDIA's driver on a healthy card",
)

var churnSteps = [...]int{uploadOfB, uploadOfC, multiplication}

// Churn describes churn.
var Churn = &workload.Workload{
	Name:      "churn",
	Summary:   "Create and destroy streams, events and pools around checked work, also while they are busy",
	Cases:     churnCaseNames(),
	Options:   []workload.Option{workload.ChooseCases(churnCaseNames()), busyPools},
	Unit:      "B",
	Copies:    3,
	Unchecked: checkKernels(),
	Need: func(s *workload.Setup, _ *hipc.Device) workload.Need {
		landings, bytes := landingShape(s)
		// The default pool and two new ones hold three vectors each.
		return workload.Need{
			DevicePerLane: 3 * 3 * bytes,
			HostPerThread: landings * bytes,
			HostShared:    3 * vectorDataBytes(s.Elements),
		}
	},
	Prepare: prepareVectorData,
	Open:    openChurn,
}

// churn borrows the data, the kernels and the record of vector-ops, with a case in place of each chunk.
type churn struct {
	vectorOps
	cases           []int
	lowest, highest int
	// These are destroyed once the iteration has finished.
	idleStreams []hipc.Stream
	idlePools   []hipc.Pool
}

func openChurn(l *workload.Lane) workload.Runner {
	c := &churn{vectorOps: vectorOps{Lane: l, chunks: uint64(len(churnCases))}}
	c.data, _ = l.Shared.(*vectorData)
	for _, step := range churnSteps {
		c.load(step)
	}
	c.records = l.NewMirror(uint64(len(churnCases)*len(churnSteps)) * workload.CheckRecordBytes)
	c.landings = c.data.attach(l)
	c.lowest, c.highest = l.PriorityRange()
	if l.Elements > vectorChunk {
		l.Note(fmt.Sprintf("churn uses vectors of at most %d elements", vectorChunk))
	}
	if !c.pooled() {
		for i := range c.vectors {
			c.vectors[i] = l.DeviceBuffer(4 * min(l.Elements, vectorChunk))
		}
	}
	for _, i := range l.ChosenCases() {
		switch k := churnCases[i]; {
		case k.pool && !c.pooled():
			l.Skip(i, l.Device.NoPools)
		case k.pool && k.busy && !l.Bool(busyPools.Name):
			l.Skip(i, "it can crash a driver; --option churn.busy-pools=true runs it")
		default:
			c.cases = append(c.cases, i)
		}
	}
	return c
}

func (c *churn) pooled() bool { return c.Device.NoPools == "" }

// length varies from half of the elements to all of them, so that pools have to split and join blocks.
func (c *churn) length(index int) uint64 {
	most := min(c.Elements, vectorChunk)
	return most - c.Key(c.Origin, uint64(index))%(most/2+1)
}

func (c *churn) Submit() {
	// The records are cleared on the stream that lasts, so work lost with another stream leaves no proof.
	c.Clear(c.records, 0)
	for _, i := range c.cases {
		c.StartClock()
		c.submitCase(i, churnCases[i])
		c.StopClock(workload.Work{Case: i, Bytes: 3 * 4 * c.length(i)})
	}
	c.Fetch(c.records)
}

func (c *churn) submitCase(index int, k churnCase) {
	stream := c.Stream
	pool := hipc.Pool(0)
	if k.stream {
		turn := c.Iteration + uint64(c.Index+index)
		stream = c.StreamCreate(hipc.StreamNonBlocking, c.highest+int(turn%uint64(max(c.lowest-c.highest, 0)+1)))
		c.follow(stream, c.Stream)
	}
	if k.pool {
		pool = c.PoolCreate(c.Device.Index)
	}
	if c.pooled() {
		for i := range c.vectors {
			c.vectors[i] = c.MallocFromPool(pool, 4*c.length(index), stream)
		}
	}
	c.multiply(index, stream)
	if !k.handOver {
		c.freeOn(stream)
	}

	if k.stream {
		c.follow(c.Stream, stream)
	}
	switch {
	case k.stream && k.busy:
		c.StreamDestroy(stream)
	case k.stream:
		c.idleStreams = append(c.idleStreams, stream)
	}
	switch {
	case k.pool && k.busy:
		c.PoolDestroy(pool)
	case k.pool:
		c.idlePools = append(c.idlePools, pool)
	}
}

// follow holds one stream until another's queued work is done, through an event that does not outlive the call.
func (c *churn) follow(waiter, leader hipc.Stream) {
	event := c.EventCreate(hipc.EventDisableTiming)
	c.Follow(waiter, leader, event)
	c.EventDestroy(event)
}

func (c *churn) multiply(index int, stream hipc.Stream) {
	n := c.length(index)
	window := c.window(c.Origin, uint64(index))
	for _, p := range c.vectors {
		c.MemsetAsync(p, workload.Poison, 4*n, stream)
	}
	c.CopyAsync(c.vectors[vectorB], c.data.b+4*window, 4*n, hipc.HostToDevice, stream)
	c.CopyAsync(c.vectors[vectorC], c.data.c+4*window, 4*n, hipc.HostToDevice, stream)
	for i, step := range churnSteps {
		out := c.vectors[vectorSteps[step].out]
		if step == multiplication {
			c.Launch(c.stages[step], vectorGeometry(n), stream, out, c.vectors[vectorB], c.vectors[vectorC], n)
		}
		record := uint64(index*len(churnSteps) + i)
		c.LaunchCheck(c.checks[step], stream, c.records.Device+record*workload.CheckRecordBytes, out,
			c.checkOf(record, n), c.data.position(window))
	}
}

func (c *churn) freeOn(stream hipc.Stream) {
	if c.pooled() {
		for _, p := range c.vectors {
			c.FreeAsync(p, stream)
		}
	}
}

func (c *churn) Check() {
	if !c.Sync() {
		return
	}
	for _, i := range c.cases {
		if right := c.verifyCase(i); churnCases[i].handOver {
			c.takeOver(i, right)
		}
	}
	for _, stream := range c.idleStreams {
		c.StreamDestroy(stream)
	}
	for _, pool := range c.idlePools {
		c.PoolDestroy(pool)
	}
	c.idleStreams = c.idleStreams[:0]
	c.idlePools = c.idlePools[:0]
}

// takeOver frees memory whose own stream is gone. First it downloads the product, if that was right.
func (c *churn) takeOver(index int, right bool) {
	if bytes := 4 * c.length(index); right {
		landing := c.landings.take(&c.vectorOps)
		c.Download(landing, c.vectors[vectorA], bytes)
		if !c.Sync() {
			return
		}
		got := hipc.View[byte](landing, bytes)
		out := workload.Output{
			Case:   index,
			Kernel: "the download of a",
			Width:  4,
			Device: c.vectors[vectorA],
			Value:  c.valueIn(index, vectorMultiply),
		}
		c.Compare(&out, got, hipc.View[byte](c.data.product+4*c.window(c.Origin, uint64(index)), bytes))
	}
	c.freeOn(c.Stream)
}

// verifyCase stops at the first wrong result, which spoils the later ones, and reports whether there was none.
func (c *churn) verifyCase(index int) bool {
	records := workload.ViewAs[workload.CheckRecord](c.records.View())
	n := c.length(index)
	digests := c.data.digestsOf(c.window(c.Origin, uint64(index)), n)
	c.Did(3 * 4 * n)
	for i, step := range churnSteps {
		record := uint64(index*len(churnSteps) + i)
		out := workload.Output{
			Case: index, Kernel: vectorSteps[step].name, Width: 4, Value: c.valueIn(index, vectorSteps[step].value),
		}
		if !c.Verify(&out, &records[record], c.checkOf(record, n), digests[step]) {
			return false
		}
	}
	return true
}

// valueIn gives the elements of one of a case's vectors.
func (c *churn) valueIn(index int, formula func(b, c float32) float32) func(workload.Origin, uint64) workload.Bits {
	value := c.elementOf(formula)
	return func(o workload.Origin, element uint64) workload.Bits {
		return value(o, uint64(index)*vectorChunk+element)
	}
}
