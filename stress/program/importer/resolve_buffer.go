package importer

import (
	"cmp"
	"slices"

	"hipstress/stress/program"
)

// useBuffer finds the allocation that holds a call's range, and turns the address into an offset there.
func (r *resolver) useBuffer(c *call, place int, role program.Role) string {
	address := c.handles[place]
	id := r.bufferAt(address)
	if destroys(c.kind, role) {
		if address == 0 {
			return "of a null pointer"
		}
		if id == 0 || r.objects[id].address != address {
			return "of memory whose allocation the recording does not show"
		}
		c.objects[place] = id
		c.handles[place] = 0
		return ""
	}
	extent := c.extent(place)
	if b := &r.objects[id]; id != 0 && extent <= b.bytes-(address-b.address) {
		c.objects[place] = id
		c.handles[place] = address - b.address
		return ""
	}
	if extent > program.MaxBytes {
		return "of more unknown memory than can be stood in for"
	}
	c.objects[place] = r.standIn(c, place, extent)
	c.handles[place] = 0
	return ""
}

// standIn returns the buffer that serves for unknown memory, and makes it large enough.
func (r *resolver) standIn(c *call, place int, bytes uint64) objectID {
	key := standInKey{space: c.to, place: place}
	if place == secondPlace {
		key.space = c.from
	}
	if key.space == onDevice {
		key.device = c.device
	}
	id := r.standIns[key]
	if id == 0 {
		id = r.add(object{class: program.Buffer, device: c.device, space: key.space, guessed: true, standsIn: true})
		r.standIns[key] = id
	}
	r.objects[id].bytes = max(r.objects[id].bytes, bytes)
	if key.space != pageable { // No recording shows where pageable memory comes from, so that is no news.
		r.account.guess("which buffer a copy or a memset used")
	}
	return id
}

// search returns the position among the live allocations of the first that starts after an address.
func (r *resolver) search(address uint64) int {
	after, _ := slices.BinarySearchFunc(r.buffers, address, func(id objectID, target uint64) int {
		return cmp.Or(cmp.Compare(r.objects[id].address, target), -1)
	})
	return after
}

func (r *resolver) bufferAt(address uint64) objectID {
	if after := r.search(address); after > 0 {
		id := r.buffers[after-1]
		if b := &r.objects[id]; address-b.address < b.bytes {
			return id
		}
	}
	return 0
}
