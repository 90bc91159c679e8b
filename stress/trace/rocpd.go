package trace

// readRocpd reads the views of a rocpd database, which stay the same when its tables change. What
// ties work to a call is stack_id: corr_id is the external id.
func readRocpd(d *database) []*Trace {
	all := processes{like: Trace{Format: Rocpd, Files: []string{d.path}, Whole: true}}
	const common = `SELECT id, pid, tid, start, "end", stack_id, name, `
	record := func(r row, where string, fields Fields) (*Trace, Record) {
		t := all.of(int(r.integer(1)))
		return t, Record{
			Table: t.table(where, fields), Row: r.integer(0), Thread: r.integer(2),
			Start: r.integer(3), End: r.integer(4), Correlation: r.integer(5), Device: NoDevice,
		}
	}

	type dispatch struct{ pid, id int64 }
	counted := false
	dispatches := map[dispatch]int32{}
	if d.has("counters_collection", "value") {
		d.each(`SELECT 1 FROM rocpd_pmc_event LIMIT 1`, func(row) { counted = true })
	}
	where := d.path + " kernels id"
	d.each(
		common+`stream_id, agent_abs_index, grid_x, grid_y, grid_z, workgroup_x, workgroup_y, workgroup_z, dispatch_id FROM kernels`,
		func(r row) {
			t, kernel := record(r, where, kernelFields)
			kernel.Stream = r.integer(7)
			kernel.Device = int32(r.integer(8))
			if i := t.add(amdKernel(r.text(6), r.extent(9), r.extent(12)), kernel); counted {
				dispatches[dispatch{r.integer(1), r.integer(15)}] = i
			}
		},
	)
	if counted {
		d.each(`SELECT pid, dispatch_id, counter_name, value FROM counters_collection`, func(r row) {
			if i, found := dispatches[dispatch{r.integer(0), r.integer(1)}]; found {
				all.of(int(r.integer(0))).count(i, r.text(2), r.float(3))
			}
		})
	}

	where = d.path + " memory_copies id"
	d.each(common+`stream_id, size, src_agent_abs_index, dst_agent_abs_index FROM memory_copies`, func(r row) {
		t, transfer := record(r, where, copyFields)
		shape, device := amdCopy(r.text(6), uint64(r.integer(8)), int32(r.integer(9)), int32(r.integer(10)))
		transfer.Stream = r.integer(7)
		transfer.Device = device
		t.add(shape, transfer)
	})

	// A marker's name is that of the ROCTx function, and its message is in extdata.
	where = d.path + " regions id"
	d.each(
		common+`category, CASE WHEN extdata != '{}' THEN json_extract(extdata, '$.message') END FROM regions`,
		func(r row) {
			if kind, useful := amdDomain(r.text(7)); useful {
				shape := Shape{Kind: kind, Name: r.text(6)}
				if kind == Marker && r[8] != nil {
					shape.Name = r.text(8)
				}
				t, call := record(r, where, hostFields)
				t.add(shape, call)
			}
		},
	)

	d.each(
		`SELECT P.pid, A.absolute_index, A.type, json_extract(A.extdata, '$.domain'), json_extract(A.extdata, '$.location_id')
		FROM rocpd_info_agent A JOIN rocpd_info_process P ON P.id = A.pid AND P.guid = A.guid`,
		func(r row) {
			if r[4] != nil {
				all.of(int(r.integer(0))).addAgent(int32(r.integer(1)), r.text(2) == "GPU", r.integer(3), r.integer(4))
			}
		},
	)
	return all.all()
}
