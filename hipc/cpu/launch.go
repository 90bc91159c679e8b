package cpu

import (
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hipstress/hipc"
)

const maxCluster = 8

type module struct {
	device  *device
	image   *hipc.Image
	kernels map[string]uintptr
}

type kernel struct {
	hipc.HostKernel
	device *device
}

func (b *Backend) loadModule(d *device, image *hipc.Image) (hipc.Module, error) {
	if len(image.Host) == 0 {
		return 0, refuse(hipc.CodeInvalidImage, "the image has no kernels for the emulator")
	}
	return register[hipc.Module](b, &module{device: d, image: image, kernels: map[string]uintptr{}}), nil
}

func (b *Backend) unloadModule(handle hipc.Module) error {
	m, err := unregister[module](b, handle)
	if err != nil {
		return err
	}
	for _, kernelHandle := range m.kernels {
		delete(b.handles, kernelHandle)
	}
	return nil
}

// findKernel sets the handle of the kernel that has k's name.
func (b *Backend) findKernel(handle hipc.Module, k *hipc.Kernel) error {
	m, err := lookup[module](b, handle)
	if err != nil {
		return err
	}
	code, ok := m.image.Host[k.Name]
	if !ok {
		return refuse(hipc.CodeNotFound, "named symbol not found")
	}
	if m.kernels[k.Name] == 0 {
		m.kernels[k.Name] = register[uintptr](b, &kernel{code, m.device})
	}
	k.Handle = m.kernels[k.Name]
	return nil
}

func (b *Backend) launch(s *stream, c *hipc.Call) error {
	work, err := b.kernelWork(s.device, c)
	if err == nil {
		b.submit(s, work)
	}
	return err
}

// kernelWork runs one layer of the third dimension, since no kernel here tells the layers apart.
func (b *Backend) kernelWork(d *device, c *hipc.Call) (func() error, error) {
	k, err := lookup[kernel](b, c.Kernel.Handle)
	switch {
	case err != nil:
		return nil, err
	case k.device != d:
		return nil, refuse(hipc.CodeInvalidHandle, "the kernel and the stream belong to different devices")
	case c.NumArgs != k.Params:
		return nil, refuse(hipc.CodeInvalidValue, "the kernel takes another number of arguments")
	case c.Grid.Count() == 0, c.Block.Count() == 0, c.Block.Count()*uint64(max(c.BlockZ, 1)) > k.MaxThreads,
		c.Cluster > maxCluster, c.Grid.X%max(c.Cluster, 1) != 0:
		return nil, refuse(hipc.CodeInvalidValue, "invalid launch geometry")
	}
	l := &hipc.HostLaunch{
		Geometry: c.Geometry,
		WarpSize: d.WarpSize,
		Units:    d.Units,
		Args:     slices.Clone(c.Args[:c.NumArgs]),
	}
	return func() error { return b.runKernel(k, l) }, nil
}

// runKernel times one cluster, and shares out the rest among the cores if that is worth it.
func (b *Backend) runKernel(k *kernel, l *hipc.HostLaunch) error {
	const sliceTime = 500 * time.Microsecond
	cluster := uint64(max(l.Cluster, 1))
	blocks := l.Grid.Count()
	began := time.Now()
	if err := k.Run(l, 0, cluster); err != nil || cluster == blocks {
		return err
	}
	slice := cluster * uint64(1+sliceTime/max(time.Since(began), 1))
	if blocks-cluster <= slice {
		return k.Run(l, cluster, blocks)
	}
	slice = max(slice, blocks/cluster/256*cluster) // The first cluster may have met a cold cache.

	var g errgroup.Group
	var next atomic.Uint64
	next.Store(cluster)
	for range min(uint64(cap(b.cores)), blocks/slice) {
		g.Go(func() (err error) {
			for first := next.Add(slice) - slice; first < blocks && err == nil; first = next.Add(slice) - slice {
				b.cores <- struct{}{}
				err = k.Run(l, first, min(first+slice, blocks))
				<-b.cores
			}
			return err
		})
	}
	return g.Wait()
}
