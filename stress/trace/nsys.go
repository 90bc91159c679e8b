package trace

import (
	"fmt"
	"strings"
	"time"

	"hipstress/hipc"
)

// nsysReader reads the SQLite export of Nsight Systems, which leaves out the tables that have no rows.
type nsysReader struct {
	*database
	all     processes
	strings map[int64]string
}

const cupti = "CUPTI_ACTIVITY_KIND_"

func readNsys(d *database) []*Trace {
	n := nsysReader{database: d, strings: map[int64]string{}}
	n.all.like = Trace{Format: Nsys, Files: []string{d.path}, Whole: true}
	if d.has("TARGET_INFO_SESSION_START_TIME", "utcEpochNs") {
		d.each(
			"SELECT utcEpochNs FROM TARGET_INFO_SESSION_START_TIME",
			func(r row) { n.all.like.Began = time.Unix(0, r.integer(0)) },
		)
	}
	d.each("SELECT id, value FROM StringIds", func(r row) { n.strings[r.integer(0)] = r.text(1) })
	n.readWork()
	n.readHost()
	n.readDevices()
	return n.all.all()
}

// A global id packs the process's number above the thread's, in 24 bits each.
func splitGlobalID(id int64) (pid int, tid int64) { return int(id >> 24 & 0xffffff), id & 0xffffff }

// work reads a table of device work. The row that shape gets starts with the extra columns.
func (n *nsysReader) work(table, extra string, fields Fields, shape func(t *Trace, r row) Shape) {
	table = cupti + table
	if !n.has(table, "start") {
		return
	}
	where := n.path + " " + table + " rowid"
	const shared = 7
	n.each(
		`SELECT rowid, globalPid, start, "end", deviceId, streamId, correlationId`+extra+" FROM "+table,
		func(r row) {
			pid, _ := splitGlobalID(r.integer(1))
			t := n.all.of(pid)
			record := Record{
				Table: t.table(
					where,
					HasStream|HasCorrelation|HasTime|fields,
				),
				Row:         r.integer(0),
				Start:       r.integer(2),
				End:         r.integer(3),
				Device:      int32(r.integer(4)),
				Stream:      r.integer(5),
				Correlation: r.integer(6),
			}
			s := shape(t, r[shared:])
			if s.Name == hipc.PeerToPeer.String() {
				record.Device = NoDevice
			}
			t.add(s, record)
		},
	)
}

func (n *nsysReader) readWork() {
	const kernels = cupti + "KERNEL"
	columns := fmt.Sprintf(
		", demangledName, shortName, %s, gridX, gridY, gridZ, blockX, blockY, blockZ",
		n.or(kernels, "mangledName"),
	)
	n.work("KERNEL", columns, HasGeometry|HasAxes, func(_ *Trace, r row) Shape {
		// A kernel has three names. Where they disagree, the odd one is the one to check.
		name := n.strings[r.integer(0)]
		short := n.strings[r.integer(1)]
		if mangled := n.strings[r.integer(2)]; r[2] != nil && !strings.Contains(mangled, short) &&
			strings.Contains(name, short) {
			name = mangled
		} else if !strings.Contains(name, short) &&
			!strings.Contains(mangled, short) {
			name = short
		}
		return Shape{Kind: Kernel, Name: name, Grid: r.extent(3), Block: r.extent(6)}
	})
	n.work("MEMCPY", ", bytes, copyKind", HasSize, func(_ *Trace, r row) Shape {
		return Shape{Kind: Copy, Bytes: uint64(r.integer(0)), Name: cuptiDirection(r.integer(1))}
	})
	n.work(
		"MEMSET",
		", bytes",
		HasSize,
		func(_ *Trace, r row) Shape { return Shape{Kind: Memset, Bytes: uint64(r.integer(0))} },
	)
	n.work("GRAPH_TRACE", "", 0, func(*Trace, row) Shape { return Shape{Kind: Graph} })
}

// cuptiDirection names a CUpti_ActivityMemcpyKind.
func cuptiDirection(kind int64) string {
	switch kind {
	case 1:
		return hipc.HostToDevice.String()
	case 2:
		return hipc.DeviceToHost.String()
	case 8:
		return hipc.DeviceToDevice.String()
	case 9:
		return hipc.HostToHost.String()
	case 10:
		return hipc.PeerToPeer.String()
	default:
		return fmt.Sprintf("kind-%d", kind)
	}
}

func (n *nsysReader) readHost() {
	read := func(table, columns string, fields Fields, shape func(r row) Shape) {
		if !n.has(table, "start") {
			return
		}
		where := n.path + " " + table + " rowid"
		n.each(`SELECT rowid, globalTid, start, "end", `+columns, func(r row) {
			pid, tid := splitGlobalID(r.integer(1))
			t := n.all.of(pid)
			t.add(shape(r), Record{
				Table: t.table(where, fields), Row: r.integer(0), Thread: tid, Start: r.integer(2), End: r.integer(3),
				Correlation: r.integer(4), Device: NoDevice,
			})
		})
	}
	read(cupti+"RUNTIME", "correlationId, nameId FROM "+cupti+"RUNTIME", hostFields, func(r row) Shape {
		return Shape{Kind: Call, Name: n.strings[r.integer(5)]}
	})
	// The two types are the ranges. The table also holds names of threads and the like.
	read(
		"NVTX_EVENTS",
		"0, text, textId FROM NVTX_EVENTS WHERE eventType IN (59, 60)",
		HasThread|HasTime,
		func(r row) Shape {
			if r[5] == nil {
				return Shape{Kind: Marker, Name: n.strings[r.integer(6)]}
			}
			return Shape{Kind: Marker, Name: r.text(5)}
		},
	)
}

func (n *nsysReader) readDevices() {
	if !n.has("TARGET_INFO_CUDA_DEVICE", "cudaId") || !n.has("TARGET_INFO_GPU", "busLocation") {
		return
	}
	n.each(
		"SELECT D.pid, D.cudaId, G.busLocation FROM TARGET_INFO_CUDA_DEVICE D JOIN TARGET_INFO_GPU G ON G.id = D.gpuId",
		func(r row) {
			var domain, bus, device int64
			if _, err := fmt.Sscanf(r.text(2), "%x:%x:%x", &domain, &bus, &device); err == nil {
				if t := n.all.byPID[int(r.integer(0))]; t != nil {
					t.addAgent(int32(r.integer(1)), true, domain, bus<<8|device<<3)
				}
			}
		},
	)
}
