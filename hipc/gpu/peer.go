package gpu

import "hipstress/hipc"

// peerAttributes are the numbers of the attributes of a link, which differ between the vendors.
type peerAttributes struct{ rank, atomics uint64 }

var (
	hipPeerAttributes  = peerAttributes{rank: 0, atomics: 2}
	cudaPeerAttributes = peerAttributes{rank: 1, atomics: 3}
)

func (b *backend) describePeerLink(c *hipc.Call) error {
	from, to, err := bothHandles(b.deviceHandle, c.Device, c.SrcDevice)
	if err != nil {
		return err
	}
	attributes := hipPeerAttributes
	if b.contexts {
		attributes = cudaPeerAttributes
	}
	rank, err := get[int32](b, fnPeerAttribute, attributes.rank, from, to)
	if err != nil {
		return err
	}
	atomics, err := get[int32](b, fnPeerAttribute, attributes.atomics, from, to)
	c.Priority = int(rank)
	c.Done = atomics != 0
	return err
}

func (b *backend) disablePeer(peer int) error {
	context, err := b.contextHandle(peer)
	if err == nil {
		err = b.run(fnDisablePeer, context)
	}
	if hipc.CodeOf(err) == codePeerNotEnabled {
		return nil
	}
	return err
}

// CUDA's attribute for the compute mode, and the mode in which no process may use the device.
const (
	cudaAttributeComputeMode = 20
	cudaModeProhibited       = 2
)

// explainNoContext replaces the error of a device that refused a context if an administrator has closed it to all
// work, which says nothing against the device.
func (b *backend) explainNoContext(device uint64, err error) error {
	const deviceUnavailable = 46
	mode, modeErr := get[int32](b, fnDeviceAttribute, cudaAttributeComputeMode, device)
	if modeErr != nil || mode != cudaModeProhibited {
		return err
	}
	return b.failure(fnContextRetain, deviceUnavailable,
		"the compute mode is PROHIBITED; `nvidia-smi --compute-mode=DEFAULT` allows work again")
}
