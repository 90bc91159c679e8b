package importer

import (
	"slices"

	"hipstress/stress/program"
)

// objectID is one life of a stream, event, buffer, pool, graph or exec. Zero is no object.
type objectID int32

// The streams that always exist have the first ids.
const (
	nullStreamID objectID = iota + 1
	perThreadStreamID
)

type object struct {
	class program.Role
	// device is the one that was current when the object was created or first used.
	device int16
	// guessed is set for an object whose creation the recording does not show.
	guessed bool
	// recorded is set for an event once it has been recorded, and capturing for a stream while it is captured.
	recorded, capturing bool
	// A buffer has these. StandsIn marks one that serves for all unknown memory of its kind.
	space          space
	address, bytes uint64
	standsIn       bool
	// creation is the index, among the resolved calls, of the call that created the object.
	creation int
}

// resolver turns a recording's handles and addresses into objects. Runtimes reuse a handle once it is free, and a
// recording may begin after an object was made.
type resolver struct {
	account *Account
	// objects is indexed by id.
	objects []object
	live    map[handleKey]objectID
	// unbound holds the live objects whose handle is not known yet, oldest first. Finished holds those that no later
	// call names, in the order of their last use. Both are candidates for a call with an unknown handle.
	unbound, finished map[family][]objectID
	// lastUse has the index of the last call that names each handle.
	lastUse map[handleKey]int32
	streams map[uint64]streamSettings
	// resolved holds the calls so far.
	resolved []call
	// buffers holds the live allocations in the order of their addresses.
	buffers  []objectID
	standIns map[standInKey]objectID
}

type handleKey struct {
	class  program.Role
	handle uint64
}

// family holds the objects that the same kind of call destroys.
type family struct {
	class program.Role
	// freedBy is set for buffers.
	freedBy program.Kind
	space   space
}

func familyOf(c *call, class program.Role) family {
	f := family{class: class}
	switch {
	case class != program.Buffer:
	case c.kind == program.MallocAsync || c.kind == program.FreeAsync:
		f.freedBy = program.FreeAsync
	case c.kind == program.Register || c.kind == program.Unregister:
		f.freedBy = program.Unregister
	case c.kind == program.MallocPinned || c.to == pinned:
		f.space = pinned
	}
	return f
}

// standInKey keeps a copy's two ends in different buffers, so that they cannot overlap.
type standInKey struct {
	space  space
	device int16
	place  int
}

// resolve fills in the objects of each call, except for those whose indexes are in refused. It returns the calls that
// can be made, and the objects by id.
func resolve(recording *Recording, refused map[int]string, account *Account) ([]call, []object) {
	r := &resolver{
		account:  account,
		objects:  []object{{}, {class: program.Stream}, {class: program.Stream}},
		live:     map[handleKey]objectID{},
		unbound:  map[family][]objectID{},
		finished: map[family][]objectID{},
		lastUse:  lastUses(recording.calls),
		streams:  recording.streams,
		resolved: make([]call, 0, len(recording.calls)),
		standIns: map[standInKey]objectID{},
	}
	r.live[handleKey{program.Stream, nullStream}] = nullStreamID
	r.live[handleKey{program.Stream, perThreadStream}] = perThreadStreamID
	for i, c := range recording.calls {
		c.index = int32(i)
		if reason, ok := refused[i]; ok {
			account.drop(reason)
		} else if reason := r.resolveCall(&c); reason != "" {
			account.drop(c.kind.String() + " " + reason)
		} else {
			r.resolved = append(r.resolved, c)
		}
	}
	return r.endCaptures(r.resolved), r.objects
}

func lastUses(calls []call) map[handleKey]int32 {
	last := map[handleKey]int32{}
	for i := range calls {
		for place, role := range placeRoles(calls[i].kind) {
			if role != noRole && role.Class() != program.Buffer {
				last[handleKey{role.Class(), calls[i].handles[place]}] = int32(i)
			}
		}
	}
	return last
}

// resolveCall returns why the call cannot be made, or else nothing.
func (r *resolver) resolveCall(c *call) string {
	if movesBytes(c.kind) {
		if c.bytes == 0 || c.rows != nil && c.rows.Count == 0 {
			return "of no bytes"
		}
		if c.rows != nil &&
			(c.rows.Count > program.MaxRows || max(c.rows.ToPitch, c.rows.FromPitch) > program.MaxPitch) {
			return "of more rows, or a longer pitch, than programs allow"
		}
	}
	if isAboutValue(c.kind) && (c.number == 0 || c.number > program.MaxValue) {
		return "of zero, or of a larger value than programs allow"
	}
	roles := placeRoles(c.kind)
	for place, role := range roles {
		if role == noRole || creates(c.kind, role) {
			continue
		}
		if reason := r.use(c, place, role); reason != "" {
			return reason
		}
	}
	if reason := r.followState(c); reason != "" {
		return reason
	}
	for place, role := range roles {
		switch {
		case role == noRole:
		case creates(c.kind, role):
			c.objects[place] = r.create(c, role.Class(), c.handles[place])
			c.handles[place] = 0
		case destroys(c.kind, role):
			r.destroy(c.objects[place], c.handles[place])
		}
	}
	return ""
}

// creates and destroys count a registration as an allocation, as the memory that it pins is otherwise unknown.
func creates(kind program.Kind, role program.Role) bool {
	return kind == program.Register || kind.Creates(role)
}

func destroys(kind program.Kind, role program.Role) bool {
	return kind == program.Unregister || kind.Destroys(role)
}

// use finds the object at one place of a call.
func (r *resolver) use(c *call, place int, role program.Role) string {
	key := handleKey{role.Class(), c.handles[place]}
	switch {
	case key.handle == unknownHandle && destroys(c.kind, role):
		return r.useUnknown(c, place, familyOf(c, key.class))
	case key.class == program.Buffer:
		return r.useBuffer(c, place, role)
	case role == program.Pool && key.handle == 0 && c.kind == program.MallocAsync:
		return "" // It allocates from the default pool.
	}
	id, known := r.live[key]
	if !known {
		id = r.bind(c, key)
	}
	if id == 0 && destroys(c.kind, role) {
		return "of an object that the recording shows nowhere else"
	}
	if id == 0 {
		id = r.add(object{class: key.class, device: c.device, guessed: true})
	}
	c.objects[place] = id
	if key.handle != unknownHandle {
		r.live[key] = id
	}
	neverNamedAgain := key.handle == unknownHandle || r.lastUse[key] == c.index
	namedTwice := place == secondPlace && c.objects[firstPlace] == id
	if neverNamedAgain && !namedTwice && id > perThreadStreamID && !destroys(c.kind, role) {
		r.finished[family{class: key.class}] = append(r.finished[family{class: key.class}], id)
	}
	return ""
}

// useUnknown picks the object for a call that destroys one which it does not name: the latest that is of no more use.
func (r *resolver) useUnknown(c *call, place int, f family) string {
	for _, candidates := range []map[family][]objectID{r.finished, r.unbound} {
		if last := len(candidates[f]) - 1; last >= 0 {
			r.account.guess("which object a call destroyed or freed: the latest that is of no more use")
			c.objects[place] = candidates[f][last]
			c.handles[place] = 0
			candidates[f] = candidates[f][:last]
			return ""
		}
	}
	return "of an object that the recording shows nowhere else"
}

// bind returns the object that a handle which has not been seen before most likely stands for, or zero. Events are
// used soon after they are made, and other objects in the order in which they were made.
func (r *resolver) bind(c *call, key handleKey) objectID {
	f := family{class: key.class}
	waiting := r.unbound[f]
	if len(waiting) == 0 {
		return 0
	}
	id := waiting[0]
	r.unbound[f] = waiting[1:]
	if last := len(waiting) - 1; key.class == program.Event {
		id = waiting[last]
		r.unbound[f] = waiting[:last]
	}
	if key.class == program.Graph && len(waiting) > 1 {
		r.account.guess("which of several captured graphs a call means: the oldest that no call has used")
	}
	// The first use shows the device, where a trace does not show that of the creation.
	if creation := &r.resolved[r.objects[id].creation]; key.class == program.Stream || key.class == program.Event {
		creation.device = c.device
		if settings, known := r.streams[key.handle]; known && key.class == program.Stream {
			creation.flags = settings.flags
			creation.number = settings.priority
		}
	}
	return id
}

func (r *resolver) add(o object) objectID {
	r.objects = append(r.objects, o)
	return objectID(len(r.objects) - 1)
}

func (r *resolver) create(c *call, class program.Role, handle uint64) objectID {
	id := r.add(object{class: class, device: c.device, address: handle, bytes: c.bytes, creation: len(r.resolved)})
	switch f := familyOf(c, class); {
	case handle == 0:
		r.unbound[f] = append(r.unbound[f], id)
	case class == program.Buffer:
		r.buffers = slices.Insert(r.buffers, r.search(handle), id)
	default:
		r.live[handleKey{class, handle}] = id
	}
	return id
}

func (r *resolver) destroy(id objectID, handle uint64) {
	o := &r.objects[id]
	if o.class != program.Buffer {
		if key := (handleKey{o.class, handle}); r.live[key] == id {
			delete(r.live, key)
		}
		return
	}
	if o.address != 0 {
		position := r.search(o.address) - 1
		r.buffers = slices.Delete(r.buffers, position, position+1)
	}
}

// followState keeps track of events and captures. It refuses a call that needs what came before the recording.
func (r *resolver) followState(c *call) string {
	stream := &r.objects[c.objects[streamPlace]]
	event := &r.objects[c.objects[firstPlace]]
	//exhaustive:ignore // The other kinds need no state.
	switch c.kind {
	case program.Record:
		event.recorded = true
	case program.Wait, program.EventSync, program.EventPoll, program.EventQuery, program.EventElapsed:
		if !event.recorded || c.kind == program.EventElapsed && !r.objects[c.objects[secondPlace]].recorded {
			return "of an event whose record the recording does not show"
		}
	case program.CaptureBegin:
		stream.capturing = true
	case program.CaptureEnd:
		if !stream.capturing {
			return "of a capture whose start the recording does not show"
		}
		stream.capturing = false
	case program.Malloc, program.MallocPinned, program.MallocAsync, program.Register:
		if c.bytes == 0 {
			return "of no bytes"
		}
	}
	return ""
}

// endCaptures adds an end for each capture that is still open when the recording ends.
func (r *resolver) endCaptures(calls []call) []call {
	for i := len(calls) - 1; i >= 0; i-- {
		begin := calls[i]
		if begin.kind != program.CaptureBegin || !r.objects[begin.objects[streamPlace]].capturing {
			continue
		}
		r.objects[begin.objects[streamPlace]].capturing = false
		r.account.guess("the end of a capture that the recording breaks off in")
		end := begin
		end.kind = program.CaptureEnd
		end.flags = 0
		end.start = calls[len(calls)-1].start
		end.end = end.start
		end.objects[firstPlace] = r.add(object{class: program.Graph, device: begin.device})
		calls = append(calls, end)
	}
	return calls
}
