package trace

// Arguments is what some tools record of calls beyond their names and times. Checking a trace needs none of it, and
// importing one does.
type Arguments struct {
	// Calls is keyed by correlation id.
	Calls   map[int64]CallArguments
	Streams map[int64]StreamSettings
}

// CallArguments is what is known of one call. A field is zero where that is nothing.
type CallArguments struct {
	// Stream is that of a call which puts no work on it: a wait, a record or a synchronisation.
	Stream    int64
	HasStream bool
	// Event and Exec are the tool's numbers for an event and for an instantiated graph.
	Event, Exec int64
	// Address and Bytes are those of an allocation or a free.
	Address, Bytes uint64
	// Pageable is set for a copy whose end on the host is not pinned.
	Pageable bool
	// Result is the error that the call returned.
	Result int64
}

// StreamSettings says how a stream was created.
type StreamSettings struct {
	Null, NonBlocking bool
	Priority          int32
}

// ReadWithArguments is [Read], and also fills in [Trace.Arguments] where the format has any.
func ReadWithArguments(paths ...string) (traces []*Trace, skipped []string, err error) {
	return read(loader{withArguments: true}, paths)
}

// editCalls reads the rows of a table that start with a process's global id and a correlation id.
func (n *nsysReader) editCalls(table, columns, filter string, edit func(*CallArguments, row)) {
	if !n.has(table, "correlationId") {
		return
	}
	n.each("SELECT "+columns+" FROM "+table+filter, func(r row) {
		pid, _ := splitGlobalID(r.integer(0))
		if t := n.all.byPID[pid]; t != nil {
			known := t.Arguments.Calls[r.integer(1)]
			edit(&known, r[2:])
			t.Arguments.Calls[r.integer(1)] = known
		}
	})
}

// readArguments reads the tables that Nsight Systems fills by default, and that of --cuda-memory-usage.
func (n *nsysReader) readArguments() {
	const ids = "globalPid, correlationId, "
	const none = 1<<32 - 1
	for _, t := range n.all.traces {
		t.Arguments = Arguments{Calls: map[int64]CallArguments{}, Streams: map[int64]StreamSettings{}}
	}
	streamAndEvent := func(a *CallArguments, r row) {
		if r.integer(0) != none {
			a.Stream = r.integer(0)
			a.HasStream = true
		}
		if r.integer(1) != none {
			a.Event = r.integer(1)
		}
	}
	n.editCalls(cupti+"CUDA_EVENT", ids+"streamId, eventId", "", streamAndEvent)
	n.editCalls(cupti+"SYNCHRONIZATION", ids+"streamId, eventId", "", streamAndEvent)
	n.editCalls(cupti+"GRAPH_TRACE", ids+"graphExecId", "", func(a *CallArguments, r row) { a.Exec = r.integer(0) })
	// Memory of kind 0 is pageable.
	n.editCalls(cupti+"MEMCPY", ids+"1", " WHERE srcKind = 0 OR dstKind = 0", func(a *CallArguments, _ row) {
		a.Pageable = true
	})
	n.editCalls("CUDA_GPU_MEMORY_USAGE_EVENTS", ids+"address, bytes", "", func(a *CallArguments, r row) {
		a.Address = uint64(r.integer(0))
		a.Bytes = uint64(r.integer(1))
	})
	n.editCalls(cupti+"RUNTIME", "globalTid, correlationId, returnValue", " WHERE returnValue != 0",
		func(a *CallArguments, r row) { a.Result = r.integer(0) })

	if !n.has("TARGET_INFO_CUDA_STREAM", "flag") {
		return
	}
	const nonBlockingFlag, nullFlag = 2, 3 // These are of CUpti_ActivityStreamFlag.
	n.each("SELECT processId, streamId, priority, flag FROM TARGET_INFO_CUDA_STREAM", func(r row) {
		if t := n.all.byPID[int(r.integer(0))]; t != nil {
			t.Arguments.Streams[r.integer(1)] = StreamSettings{
				Null:        r.integer(3) == nullFlag,
				NonBlocking: r.integer(3) == nonBlockingFlag,
				Priority:    int32(r.integer(2)),
			}
		}
	})
}
