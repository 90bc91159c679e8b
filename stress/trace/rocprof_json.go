package trace

import (
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
)

// jsonProcess is the part of rocprofv3's results that the checks use.
type jsonProcess struct {
	Metadata struct {
		PID int `json:"pid"`
	} `json:"metadata"`
	Agents []struct {
		ID       jsonHandle `json:"id"`
		Type     int        `json:"type"`
		Domain   int64      `json:"domain"`
		Location int64      `json:"location_id"`
	} `json:"agents"`
	Counters []struct {
		ID   jsonHandle `json:"id"`
		Name string     `json:"name"`
	} `json:"counters"`
	Strings struct {
		// Kinds is indexed by a record's kind, and its Operations by the record's operation.
		Kinds []struct {
			Kind       string   `json:"kind"`
			Operations []string `json:"operations"`
		} `json:"buffer_records"`
		// Markers holds the messages by correlation id.
		Markers []struct {
			Key   uint64 `json:"key"`
			Value string `json:"value"`
		} `json:"marker_api"`
	} `json:"strings"`
	Symbols []struct {
		ID   uint64 `json:"kernel_id"`
		Name string `json:"formatted_kernel_name"`
	} `json:"kernel_symbols"`
	Callbacks struct {
		Counters []struct {
			Thread   uint64      `json:"thread_id"`
			Stream   *jsonHandle `json:"stream_id"`
			Dispatch jsonKernel  `json:"dispatch_data"`
			Values   []struct {
				ID    jsonHandle `json:"counter_id"`
				Value float64    `json:"value"`
			} `json:"records"`
		} `json:"counter_collection"`
	} `json:"callback_records"`
	// Buffers is nil in the file that --output-config writes, which has the same key at its top.
	Buffers *struct {
		Kernels []jsonKernel `json:"kernel_dispatch"`
		Copies  []jsonCopy   `json:"memory_copy"`
		Calls   []jsonRecord `json:"hip_api"`
		Markers []jsonRecord `json:"marker_api"`
	} `json:"buffer_records"`
}

type jsonHandle struct {
	Handle uint64 `json:"handle"`
}

type jsonRecord struct {
	Kind        uint32 `json:"kind"`
	Operation   uint32 `json:"operation"`
	Thread      uint64 `json:"thread_id"`
	Start       uint64 `json:"start_timestamp"`
	End         uint64 `json:"end_timestamp"`
	Correlation struct {
		Internal uint64 `json:"internal"`
	} `json:"correlation_id"`
}

type jsonKernel struct {
	jsonRecord
	Stream *jsonHandle `json:"stream_id"`
	Info   struct {
		Agent    jsonHandle `json:"agent_id"`
		Kernel   uint64     `json:"kernel_id"`
		Dispatch *uint32    `json:"dispatch_id"`
		Shared   *uint32    `json:"group_segment_size"`
		Scratch  *uint32    `json:"private_segment_size"`
		Grid     jsonDim    `json:"grid_size"`
		Block    jsonDim    `json:"workgroup_size"`
	} `json:"dispatch_info"`
}

type jsonDim struct {
	X uint32 `json:"x"`
	Y uint32 `json:"y"`
	Z uint32 `json:"z"`
}

type jsonCopy struct {
	jsonRecord
	Stream *jsonHandle `json:"stream_id"`
	Src    jsonHandle  `json:"src_agent_id"`
	Dst    jsonHandle  `json:"dst_agent_id"`
	Bytes  *uint64     `json:"bytes"`
}

func readRocprofJSON(text io.Reader, path string) ([]*Trace, error) {
	var file struct {
		Processes []*jsonProcess `json:"rocprofiler-sdk-tool"`
	}
	if err := json.UnmarshalRead(text, &file, fastJSON); err != nil {
		return nil, fmt.Errorf("not rocprofv3's JSON: %w", err)
	}
	file.Processes = slices.DeleteFunc(
		file.Processes,
		func(p *jsonProcess) bool { return p == nil || p.Buffers == nil },
	)
	if len(file.Processes) == 0 {
		return nil, unread("rocprofv3's record of its settings", "give the file that ends in _results.json")
	}
	var traces []*Trace
	for _, p := range file.Processes {
		traced := Trace{Traits: rocprofTraits("rocprofv3 JSON"), Files: []string{path}, Whole: true}
		traced.PID = p.Metadata.PID
		counted := traced
		p.addKernels(&traced, &counted, path)
		p.addOthers(&traced, path)
		traces = append(traces, withCounters(&traced, &counted)...)
	}
	return traces, nil
}

func (p *jsonProcess) addOthers(t *Trace, path string) {
	const gpu = 2 // ROCPROFILER_AGENT_TYPE_GPU
	for _, a := range p.Agents {
		t.addAgent(a.ID.agent(), a.Type == gpu, a.Domain, a.Location)
	}
	b := p.Buffers
	t.Records = slices.Grow(t.Records, len(b.Copies)+len(b.Calls)+len(b.Markers))
	where := path + " memory_copy element"
	for i := range b.Copies {
		c := &b.Copies[i]
		fields := copyFields &^ HasSize
		bytes := take(c.Bytes, HasSize, &fields)
		r := c.record(t, where, i, fields, c.Stream)
		_, operation := p.names(&c.jsonRecord)
		shape, device := amdCopy(operation, bytes, c.Src.agent(), c.Dst.agent())
		r.Device = device
		t.add(shape, r)
	}
	where = path + " hip_api element"
	for i := range b.Calls {
		domain, function := p.names(&b.Calls[i])
		if kind, useful := amdDomain(domain); useful {
			t.add(Shape{Kind: kind, Name: function}, b.Calls[i].record(t, where, i, hostFields, nil))
		}
	}
	messages := map[uint64]string{}
	for _, m := range p.Strings.Markers {
		messages[m.Key] = m.Value
	}
	where = path + " marker_api element"
	for i := range b.Markers {
		domain, _ := p.names(&b.Markers[i])
		if kind, useful := amdDomain(domain); useful {
			shape := Shape{Kind: kind, Name: messages[b.Markers[i].Correlation.Internal]}
			t.add(shape, b.Markers[i].record(t, where, i, hostFields, nil))
		}
	}
}

func (p *jsonProcess) addKernels(traced, counted *Trace, path string) {
	symbols := map[uint64]string{}
	counters := map[jsonHandle]string{}
	for _, s := range p.Symbols {
		symbols[s.ID] = s.Name
	}
	for _, c := range p.Counters {
		counters[c.ID] = c.Name
	}
	add := func(t *Trace, where string, i int, k *jsonKernel) int32 {
		fields := kernelFields &^ (HasDispatch | HasShared | HasScratch)
		dispatch := take(k.Info.Dispatch, HasDispatch, &fields)
		shared := take(k.Info.Shared, HasShared, &fields)
		scratch := take(k.Info.Scratch, HasScratch, &fields)
		r := k.record(t, where, i, fields, k.Stream)
		r.Dispatch = dispatch
		r.SharedBytes = shared
		r.ScratchBytes = scratch
		g := k.Info.Grid
		b := k.Info.Block
		r.Device = k.Info.Agent.agent()
		return t.add(amdKernel(symbols[k.Info.Kernel], [3]uint32{g.X, g.Y, g.Z}, [3]uint32{b.X, b.Y, b.Z}), r)
	}
	where := path + " kernel_dispatch element"
	traced.Records = make([]Record, 0, len(p.Buffers.Kernels))
	for i := range p.Buffers.Kernels {
		add(traced, where, i, &p.Buffers.Kernels[i])
	}
	where = path + " counter_collection element"
	for i, c := range p.Callbacks.Counters {
		c.Dispatch.Thread = c.Thread
		c.Dispatch.Stream = c.Stream
		record := add(counted, where, i, &c.Dispatch)
		// A counter has a value for each instance of its hardware block.
		sums := map[jsonHandle]float64{}
		for _, v := range c.Values {
			sums[v.ID] += v.Value
		}
		for _, v := range c.Values {
			if sum, first := sums[v.ID]; first {
				counted.addCounter(record, counters[v.ID], sum, 0)
				delete(sums, v.ID)
			}
		}
	}
}

func (p *jsonProcess) names(r *jsonRecord) (domain, operation string) {
	if int(r.Kind) >= len(p.Strings.Kinds) {
		return "", ""
	}
	kind := &p.Strings.Kinds[r.Kind]
	if int(r.Operation) < len(kind.Operations) {
		operation = kind.Operations[r.Operation]
	}
	return kind.Kind, operation
}

func (r *jsonRecord) record(t *Trace, where string, index int, fields Fields, stream *jsonHandle) Record {
	record := Record{
		Row: int64(index), Start: int64(r.Start), End: int64(r.End), Thread: int64(r.Thread),
		Correlation: int64(r.Correlation.Internal), Device: NoDevice,
	}
	if stream != nil {
		record.Stream = int64(stream.Handle)
	} else {
		fields &^= HasStream
	}
	record.Table = t.table(where, fields)
	return record
}

// agent keeps the low 31 bits of a handle. That is enough, as the handles of one process are consecutive.
func (h jsonHandle) agent() int32 { return int32(h.Handle & (1<<31 - 1)) }
