package main

import (
	"bytes"
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hipstress/hipc"
	"hipstress/kernels"
	"hipstress/kernels/mutate"
	"hipstress/kernels/target"
	"hipstress/stress/workload"
)

// A device is the emulator with one thing wrong: its kernels have hooks, and its copies can be damaged. It finishes
// each piece of work before it takes the next, so that a run can be repeated.
type device struct {
	library *mutate.Library
	// modules is as in [subject].
	modules string
	// copyFault is nil unless it is the copies that are damaged.
	copyFault *copyFault
	// soundSteps is the field steps of a sound run. A launch that takes far more counts as endless.
	soundSteps map[string]uint64
	// bypass names the kernels that are to run without hooks.
	bypass map[string]bool
	// compare makes each launch run without the fault too, to find out what the fault changes.
	compare bool

	regions   []mutate.Region
	capturing bool
	// mu keeps the branches of a graph from running kernels at the same time.
	mu sync.Mutex

	// What happened.
	copies []hipc.Call
	// steps has the most that a launch took, for each kernel.
	steps   map[string]uint64
	changes []change
	// overwritten is set if a copy has replaced what a damaged one wrote, before anything read that.
	overwritten bool
	stoppedBy   error
	buildErr    error
}

// A change is memory that a fault has left different.
type change struct {
	// writer is a kernel's name, or the kind of a copy.
	writer string
	// argument is the kernel's first argument that points into the allocation.
	argument int
	// offset is that of the first changed byte, from the start of the allocation or the copy.
	offset int
	// keepsTotal is set if the 64-bit words of the allocation or the copy still have the right sum.
	keepsTotal bool
	// onlyBlanks is set if every word that a copy has damaged still held the poison that it was cleared to.
	onlyBlanks bool
	// unread is the memory that a copy has damaged, until a copy or a kernel may have read it.
	unread mutate.Region
}

// image returns a module whose kernels have hooks.
func (d *device) image(module string) (*hipc.Image, error) {
	hooked, err := d.library.Kernels(filepath.Join(d.modules, module+".cpp"))
	d.buildErr = cmp.Or(d.buildErr, err)
	image := &hipc.Image{Host: map[string]hipc.HostKernel{}}
	for _, kernel := range hooked {
		run := func(l *hipc.HostLaunch, first, _ uint64) error {
			if first > 0 {
				return nil // The call for the first block has run them all.
			}
			return d.launch(kernel, l)
		}
		image.Host[kernel.Name] = hipc.HostKernel{Params: kernel.Params, MaxThreads: kernel.MaxThreads, Run: run}
		if d.bypass[kernel.Name] {
			plain, err := kernels.Image(module, target.Host)
			if err != nil {
				return nil, err
			}
			image.Host[kernel.Name] = plain.Host[kernel.Name]
		}
	}
	return image, err
}

// do is the device's [workloadtest.Tamper].
func (d *device) do(next hipc.Doer, c *hipc.Call) error {
	isCopy := (c.Op == hipc.OpCopy || c.Op == hipc.OpCopyAsync) && c.Bytes > 0 && !d.capturing
	if isCopy {
		d.copies = append(d.copies, *c)
		d.read(mutate.Region{Start: c.Src, Bytes: c.Bytes})
		d.overwrite(mutate.Region{Start: c.Dst, Bytes: c.Bytes})
	}
	if isCopy && d.copyFault != nil && d.copyFault.strikes(c) {
		return d.damagedCopy(next, c)
	}
	if c.Op == hipc.OpLaunch {
		regions, _ := d.regionsOf(c.Args[:c.NumArgs])
		for _, r := range regions {
			d.read(r)
		}
	}
	if err := next.Do(c); err != nil {
		return err
	}
	//exhaustive:ignore // The others change nothing that the device keeps track of.
	switch c.Op {
	case hipc.OpMalloc, hipc.OpMallocAsync, hipc.OpHostAlloc, hipc.OpHostRegister:
		d.regions = append(d.regions, mutate.Region{Start: c.Dst, Bytes: c.Bytes})
	case hipc.OpFree, hipc.OpFreeAsync, hipc.OpHostFree, hipc.OpHostUnregister:
		d.regions = slices.DeleteFunc(d.regions, func(r mutate.Region) bool { return r.Start == c.Dst })
	case hipc.OpCaptureBegin, hipc.OpCaptureEnd:
		d.capturing = c.Op == hipc.OpCaptureBegin
	case hipc.OpEventElapsed:
		// A workload that tunes its launches to the device's speed then keeps them as short as it can.
		c.Elapsed = time.Second
	case hipc.OpLaunch, hipc.OpGraphLaunch, hipc.OpCopyAsync, hipc.OpMemsetAsync:
		if !d.capturing {
			return finish(next, c)
		}
	}
	return nil
}

func finish(next hipc.Doer, c *hipc.Call) error {
	return next.Do(&hipc.Call{Op: hipc.OpStreamSync, Stream: c.Stream})
}

func (d *device) damagedCopy(next hipc.Doer, c *hipc.Call) error {
	destination := hipc.View[byte](c.Dst, c.Bytes)
	before := slices.Clone(destination)
	if err := next.Do(c); err != nil {
		return err
	}
	if err := finish(next, c); err != nil {
		return err
	}
	right := slices.Clone(destination)
	d.copyFault.damage(destination, before)
	if offset := firstDifference(destination, right); offset >= 0 {
		end := len(right)
		for destination[end-1] == right[end-1] {
			end--
		}
		damage := change{
			writer:     c.Kind.String(),
			offset:     offset,
			keepsTotal: total(destination) == total(right),
			onlyBlanks: differsOnlyInBlanks(destination, right),
		}
		// The host reads its own memory with no call.
		if c.Kind != hipc.DeviceToHost && c.Kind != hipc.HostToHost {
			damage.unread = mutate.Region{Start: c.Dst + uint64(offset), Bytes: uint64(end - offset)}
		}
		d.changes = append(d.changes, damage)
	}
	return nil
}

// read notes that a copy reads some memory.
func (d *device) read(r mutate.Region) {
	for i := range d.changes {
		if u := &d.changes[i].unread; u.Start < r.Start+r.Bytes && r.Start < u.Start+u.Bytes {
			*u = mutate.Region{}
		}
	}
}

// overwrite forgets the damage that a copy replaces before anything has read it.
func (d *device) overwrite(r mutate.Region) {
	d.changes = slices.DeleteFunc(d.changes, func(c change) bool {
		u := c.unread
		isReplaced := u.Bytes > 0 && r.Start <= u.Start && u.Start+u.Bytes <= r.Start+r.Bytes
		d.overwritten = d.overwritten || isReplaced
		return isReplaced
	})
}

// regionsOf returns the allocations that a launch's arguments point into, and for each the first such argument.
func (d *device) regionsOf(args []uint64) (regions []mutate.Region, arguments []int) {
	for i, arg := range args {
		at := slices.IndexFunc(d.regions, func(r mutate.Region) bool { return arg-r.Start < r.Bytes })
		if at >= 0 && !slices.Contains(regions, d.regions[at]) {
			regions = append(regions, d.regions[at])
			arguments = append(arguments, i)
		}
	}
	return regions, arguments
}

func (d *device) launch(kernel mutate.Kernel, l *hipc.HostLaunch) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	launch := mutate.Launch{HostLaunch: l, Kernel: kernel, MostSteps: math.MaxUint64}
	if sound, known := d.soundSteps[kernel.Name]; known {
		launch.MostSteps = 8*sound + 100_000
	}
	var arguments []int
	launch.Regions, arguments = d.regionsOf(l.Args)
	var before [][]byte
	if d.compare {
		before = save(launch.Regions)
	}
	counts, err := d.library.Run(launch)
	d.steps[kernel.Name] = max(d.steps[kernel.Name], counts.Steps)
	if err != nil {
		d.stoppedBy = err
		return &hipc.Error{Call: hipc.OpLaunch.String(), Code: hipc.CodeLaunchFailure, Text: err.Error()}
	}
	if !d.compare || counts.Strikes == 0 {
		return nil
	}

	damaged := save(launch.Regions)
	restore(launch.Regions, before)
	launch.Sound = true
	launch.MostSteps = math.MaxUint64
	_, err = d.library.Run(launch)
	for i, sound := range save(launch.Regions) {
		if offset := firstDifference(damaged[i], sound); offset >= 0 {
			d.changes = append(d.changes, change{
				writer:     kernel.Name,
				argument:   arguments[i],
				offset:     offset,
				keepsTotal: total(damaged[i]) == total(sound),
			})
		}
	}
	restore(launch.Regions, damaged)
	return err
}

func total(data []byte) (sum uint64) {
	for _, word := range workload.ViewAs[uint64](data) {
		sum += word
	}
	return sum
}

// differsOnlyInBlanks reports whether each damaged 32-bit word should have been poison.
func differsOnlyInBlanks(damaged, right []byte) bool {
	const wordBytes = 4
	blank := bytes.Repeat([]byte{workload.Poison}, wordBytes)
	for start := 0; start < len(right); start += wordBytes {
		end := min(start+wordBytes, len(right))
		isDamaged := !bytes.Equal(damaged[start:end], right[start:end])
		if isDamaged && !bytes.Equal(right[start:end], blank) {
			return false
		}
	}
	return true
}

func save(regions []mutate.Region) (contents [][]byte) {
	for _, r := range regions {
		contents = append(contents, slices.Clone(hipc.View[byte](r.Start, r.Bytes)))
	}
	return contents
}

func restore(regions []mutate.Region, contents [][]byte) {
	for i, r := range regions {
		copy(hipc.View[byte](r.Start, r.Bytes), contents[i])
	}
}

// firstDifference returns -1 if there is none.
func firstDifference(a, b []byte) int {
	if bytes.Equal(a, b) {
		return -1
	}
	offset := 0
	for a[offset] == b[offset] {
		offset++
	}
	return offset
}
