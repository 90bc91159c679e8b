package conformance

import (
	"math"
	"time"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/kernels/target"
)

func kernelChecks() []Check {
	return []Check{
		{"kernel/arguments", arguments},
		{"kernel/indices", indices},
		{"kernel/shared-memory-and-shuffles", exchange},
		{"kernel/atomics", atomics},
		{"kernel/ieee-floats", floats},
		{"kernel/cluster-ranks", clusterRanks},
		{"kernel/clock", clock},
	}
}

func zeros(n int) []uint32 { return make([]uint32, n) }

func arguments(p *probe) {
	want := sequence(2*(hipc.MaxArgs-1), 1)
	args := []uint64{p.buffer(zeros(len(want)))}
	for i := 0; i < len(want); i += 2 {
		args = append(args, uint64(want[i+1])<<32|uint64(want[i]))
	}
	p.Launch(p.kernel("arguments"), hipc.Linear(1, 1), hipc.NullStream, args...)
	p.expect("the kernel's arguments", args[0], hipc.NullStream, want)
}

func indices(p *probe) {
	g := hipc.Geometry{Grid: hipc.Dim{X: 3, Y: 2}, Block: hipc.Dim{X: 20, Y: 5}}
	var want []uint32
	for block := range uint32(g.Grid.Count()) {
		for thread := range uint32(g.Block.Count()) {
			want = append(want, block/g.Grid.X<<24|block%g.Grid.X<<16|thread/g.Block.X<<8|thread%g.Block.X)
		}
	}
	out := p.buffer(sequence(len(want), 1))
	p.Launch(p.kernel("indices"), g, hipc.NullStream, out, uint64(g.Block.Y))
	p.expect("block and thread indices", out, hipc.NullStream, want)
}

// exchange also shows that kernels have the warp size that the runtime reports.
func exchange(p *probe) {
	in := sequence(2*threads, 1)
	want := zeros(2 * threads)
	warp := p.Device.WarpSize
	for i := range want {
		neighbour := i%threads/warp*warp + (i+1)%warp
		want[i] = in[i/threads*threads+threads-1-neighbour]
	}
	out := p.buffer(zeros(len(in)))
	p.Launch(p.kernel("exchange"), hipc.Linear(2, threads), hipc.NullStream, out, p.buffer(in))
	p.expect("the exchange", out, hipc.NullStream, want)
}

func atomics(p *probe) {
	const blocks = 4
	in := sequence(blocks*threads, 1)
	var sum, greatest uint64
	for _, v := range in {
		sum = sum + uint64(v)
		greatest = max(greatest, uint64(v)<<16)
	}
	var want []uint32
	for _, v := range []uint64{sum, greatest, 1<<61 - 1, blocks * threads} {
		want = append(want, uint32(v), uint32(v>>32))
	}
	out := p.buffer(zeros(len(want)))
	p.Launch(p.kernel("atomics"), hipc.Linear(blocks, threads), hipc.NullStream, out, p.buffer(in))
	p.expect("sum, maximum, union and count", out, hipc.NullStream, want)
}

// floats shows that the device rounds as Go does, on which every bit-exact comparison rests.
func floats(p *probe) {
	var in, want []uint32
	random := sequence(2*threads, 1)
	for i := range threads {
		const one, mantissa = 0x3f800000, 0x007fffff
		x := math.Float32frombits(one | random[2*i]&mantissa)
		y := math.Float32frombits(one | random[2*i+1]&mantissa)
		z := -float32(x * y) // Fusing would give the product's rounding error in place of zero.
		if i%2 == 1 {
			x = math.Float32frombits(random[2*i] & mantissa)
			z = 0 // A denormal.
		}
		w := math.Float32frombits(one | kernels.Mix(random[i])&mantissa)
		in = append(in, math.Float32bits(x), math.Float32bits(y), math.Float32bits(z), math.Float32bits(w))
		want = append(want, math.Float32bits(float32(x*y)+z), math.Float32bits(w/y))
	}
	out := p.buffer(sequence(len(want), 2))
	p.Launch(p.kernel("floats"), hipc.Linear(1, threads), hipc.NullStream, out, p.buffer(in))
	p.expect("unfused sums (even words) and quotients (odd)", out, hipc.NullStream, want)
}

func clusterRanks(p *probe) {
	chip, err := target.For(p.Device.Arch)
	p.Fail(err)
	p.skipFor(chip.NoClusters(&p.Device))
	want := []uint32{0, 1, 2, 3, 0, 1, 2, 3}
	out := p.buffer(sequence(len(want), 1))
	k := p.kernel("ranks")
	g := hipc.Linear(uint32(len(want)), threads)
	g.Cluster = 4
	p.Launch(k, g, hipc.NullStream, out)
	if hipc.CodeOf(p.Err()) == hipc.CodeInvalidValue { // Some builds of HIP have the call but not the attribute.
		p.skipFor("the runtime refuses cluster launches: " + p.TakeErr().Error())
	}
	p.expect("ranks in clusters of 4", out, hipc.NullStream, want)
}

// clock shows that a device-side deadline ends a wait, and does not come early.
func clock(p *probe) {
	const limit = 20 * time.Millisecond
	g := p.gate()
	s := p.stream()
	begin := p.event(hipc.EventDefault)
	end := p.event(hipc.EventDefault)
	start := time.Now()
	p.EventRecord(begin, s)
	p.hold(g, s, limit)
	p.EventRecord(end, s)
	p.EventSync(end)
	wall := time.Since(start)
	elapsed := p.EventElapsed(begin, end)
	p.require(g.passed(), "an event was reached before the kernel ahead of it had ended")
	p.require(wall > limit*3/4, "a kernel that waits for %v ended after %v", limit, wall)
	p.require(
		limit/2 < elapsed && elapsed < 2*wall,
		"events measured %v for a wait of %v that took the host %v",
		elapsed,
		limit,
		wall,
	)
}
