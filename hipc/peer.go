package hipc

// CodeTooManyPeers is the answer to enabling a ninth peer on a device that has no NVSwitch.
const CodeTooManyPeers Code = 711

// PeerLink is what the runtime knows of the link from one device to another that it can address.
type PeerLink struct {
	// Atomics is set if the link carries atomic operations. On NVIDIA only NVLink does.
	Atomics bool
	// Rank is equal for links that the runtime takes to be equally fast.
	Rank int
}

// PeerLink describes the link over which a device addresses a peer.
func (t *Thread) PeerLink(device, peer int) PeerLink {
	c := t.do(Call{Op: OpPeerLink, Device: device, SrcDevice: peer})
	return PeerLink{Atomics: c.Done, Rank: c.Priority}
}

// DisablePeer undoes [Thread.EnablePeer], if that was done.
func (t *Thread) DisablePeer(peer int) { t.do(Call{Op: OpDisablePeer, Device: peer}) }
