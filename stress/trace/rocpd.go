package trace

import "fmt"

// rocpdReader reads the views of a rocpd database, which change less often than its tables.
type rocpdReader struct {
	*database
	all processes
	// kernels finds a kernel's record for its counters. It is nil if the database has none.
	kernels map[rocpdDispatch]int32
}

type rocpdDispatch struct{ pid, id int64 }

func readRocpd(d *database) []*Trace {
	r := rocpdReader{database: d}
	r.all.template = Trace{Traits: rocprofTraits("rocprofv3 rocpd"), Files: []string{d.path}, Whole: true}
	r.all.template.SharedStep = amdSharedStep
	d.layout = "rocpd database"
	if d.has("rocpd_metadata", "tag") {
		d.each(`SELECT value FROM rocpd_metadata WHERE tag = 'schema_version' LIMIT 1`, func(values row) {
			d.layout += fmt.Sprintf(" (schema %v)", values[0])
		})
	}
	if d.has("counters_collection", "value") || d.has("kernel_pmc_events", "pmc_value") {
		d.each(`SELECT 1 FROM rocpd_pmc_event LIMIT 1`, func(row) { r.kernels = map[rocpdDispatch]int32{} })
	}
	r.readKernels()
	r.readCounters()
	r.readCopies()
	r.readRegions()
	r.readAgents()
	return r.all.all()
}

// eachRecord reads a view of records. The row that visit gets starts with the name, then has the extra columns.
// What ties work to a call is stack_id: corr_id is the external id.
func (r *rocpdReader) eachRecord(view, extra string, fields Fields, visit func(*Trace, Record, row)) {
	const common = 6
	where := r.path + " " + view + " id"
	columns := r.columns(view, "id pid tid start end stack_id name")
	r.each("SELECT "+columns+", "+extra+" FROM "+view, func(values row) {
		t := r.all.of(int(values.integer(1)))
		record := Record{
			Table:       t.table(where, fields),
			Row:         values.integer(0),
			Thread:      values.integer(2),
			Start:       values.integer(3),
			End:         values.integer(4),
			Correlation: values.integer(5),
			Device:      NoDevice,
		}
		visit(t, record, values[common:])
	})
}

func (r *rocpdReader) readKernels() {
	// Where a column has two names, the second is that of schema 4.
	columns := r.columns("kernels", `stream_id agent_abs_index|agent_absolute_index dispatch_id
		grid_x grid_y grid_z workgroup_x workgroup_y workgroup_z lds_size|lds_block_size scratch_size`)
	r.eachRecord("kernels", columns, kernelFields, func(t *Trace, kernel Record, values row) {
		kernel.Stream = values.integer(1)
		kernel.Device = int32(values.integer(2))
		kernel.Dispatch = narrow(values.integer(3))
		kernel.SharedBytes = narrow(values.integer(10))
		kernel.ScratchBytes = narrow(values.integer(11))
		index := t.add(amdKernel(values.text(0), values.extent(4), values.extent(7)), kernel)
		if r.kernels != nil {
			r.kernels[rocpdDispatch{int64(t.PID), values.integer(3)}] = index
		}
	})
}

func (r *rocpdReader) readCounters() {
	if r.kernels == nil {
		return
	}
	// Schema 4 has a row for each instance of a counter's hardware block.
	query := `SELECT pid, dispatch_id, pmc_name, SUM(pmc_value) FROM kernel_pmc_events GROUP BY 1, 2, 3`
	if r.has("counters_collection", "value") {
		query = "SELECT " + r.columns(
			"counters_collection",
			"pid dispatch_id counter_name value",
		) + " FROM counters_collection"
	}
	r.each(query, func(values row) {
		pid := values.integer(0)
		if kernel, found := r.kernels[rocpdDispatch{pid, values.integer(1)}]; found {
			r.all.of(int(pid)).addCounter(kernel, values.text(2), values.float(3), 0)
		}
	})
}

func (r *rocpdReader) readCopies() {
	columns := r.columns("memory_copies", `stream_id size
		src_agent_abs_index|src_agent_absolute_index dst_agent_abs_index|dst_agent_absolute_index`)
	r.eachRecord("memory_copies", columns, copyFields, func(t *Trace, transfer Record, values row) {
		src := int32(values.integer(3))
		dst := int32(values.integer(4))
		shape, device := amdCopy(values.text(0), uint64(values.integer(2)), src, dst)
		transfer.Stream = values.integer(1)
		transfer.Device = device
		t.add(shape, transfer)
	})
}

// readRegions reads calls and markers. A marker's name is that of the ROCTx function, and its message is in extdata.
func (r *rocpdReader) readRegions() {
	const columns = `category, CASE WHEN extdata != '{}' THEN json_extract(extdata, '$.message') END`
	r.eachRecord("regions", columns, hostFields, func(t *Trace, region Record, values row) {
		kind, useful := amdDomain(values.text(1))
		if !useful {
			return
		}
		shape := Shape{Kind: kind, Name: values.text(0)}
		if kind == Marker && values[2] != nil {
			shape.Name = values.text(2)
		}
		t.add(shape, region)
	})
}

func (r *rocpdReader) readAgents() {
	// An agent's pid is the id of its process's row up to schema 3, and the system's number from schema 4.
	const query = `SELECT P.pid, A.absolute_index, A.type,
		json_extract(A.extdata, '$.domain'), json_extract(A.extdata, '$.location_id')
		FROM rocpd_info_agent A JOIN rocpd_info_process P ON A.pid IN (P.id, P.pid) AND P.guid = A.guid`
	r.each(query, func(values row) {
		if values[4] != nil {
			t := r.all.of(int(values.integer(0)))
			t.addAgent(int32(values.integer(1)), values.text(2) == "GPU", values.integer(3), values.integer(4))
		}
	})
}
