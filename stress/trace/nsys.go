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

var nsysTraits = Traits{
	Format: "Nsight Systems",
	Clock:  OwnClock,
	Grid:   GridInBlocks,
	// One switch turns on all of CUDA's tracing.
	AlwaysCovers:         [NumKinds]bool{Kernel: true, Copy: true, Memset: true, Call: true},
	Options:              [NumKinds]string{Marker: "--trace cuda,nvtx"},
	GraphNodesOption:     "--cuda-graph-trace=node",
	RuntimeDeviceNumbers: true,
}

func readNsys(d *database, withArguments bool) []*Trace {
	n := nsysReader{database: d, strings: map[int64]string{}}
	d.layout = "export of Nsight Systems"
	n.all.template = Trace{Traits: nsysTraits, Files: []string{d.path}, Whole: true}
	if d.has("TARGET_INFO_SESSION_START_TIME", "utcEpochNs") {
		d.each("SELECT utcEpochNs FROM TARGET_INFO_SESSION_START_TIME", func(r row) {
			n.all.template.Began = time.Unix(0, r.integer(0))
		})
	}
	d.each("SELECT id, value FROM StringIds", func(r row) { n.strings[r.integer(0)] = r.text(1) })
	n.readWork()
	n.readHost()
	n.readDevices()
	if withArguments {
		n.readArguments()
	}
	return n.all.all()
}

// A global id packs the process's number above the thread's, in 24 bits each.
func splitGlobalID(id int64) (pid int, tid int64) { return int(id >> 24 & 0xffffff), id & 0xffffff }

// readWorkTable reads a table of device work. The row that shapeOf gets starts with the extra columns. It may add
// to the record.
func (n *nsysReader) readWorkTable(table, extra string, fields Fields, shapeOf func(row, *Record) Shape) {
	table = cupti + table
	if !n.has(table, "start") {
		return
	}
	const common = 7
	where := n.path + " " + table + " rowid"
	columns := n.columns(table, "globalPid start end deviceId streamId correlationId")
	n.each("SELECT rowid, "+columns+extra+" FROM "+table, func(r row) {
		pid, _ := splitGlobalID(r.integer(1))
		t := n.all.of(pid)
		record := Record{
			Table:       t.table(where, HasStream|HasCorrelation|HasTime|fields),
			Row:         r.integer(0),
			Start:       r.integer(2),
			End:         r.integer(3),
			Device:      int32(r.integer(4)),
			Stream:      r.integer(5),
			Correlation: r.integer(6),
		}
		shape := shapeOf(r[common:], &record)
		if shape.Kind == Copy && shape.Name == hipc.PeerToPeer.String() {
			record.Device = NoDevice
		}
		t.add(shape, record)
	})
}

func (n *nsysReader) readWork() {
	mangled := n.columnOrNull(cupti+"KERNEL", "mangledName")
	columns := ", demangledName, shortName, " + mangled + ", gridX, gridY, gridZ, blockX, blockY, blockZ"
	fields := HasGeometry | HasAxes
	if n.has(cupti+"KERNEL", "staticSharedMemory") {
		columns += ", staticSharedMemory + dynamicSharedMemory"
		fields |= HasShared
	}
	n.readWorkTable("KERNEL", columns, fields, func(r row, kernel *Record) Shape {
		if fields&HasShared != 0 {
			kernel.SharedBytes = narrow(r.integer(9))
		}
		return Shape{Kind: Kernel, Name: n.kernelName(r), Grid: r.extent(3), Block: r.extent(6)}
	})
	n.readWorkTable("MEMCPY", ", bytes, copyKind", HasSize, func(r row, _ *Record) Shape {
		return Shape{Kind: Copy, Bytes: uint64(r.integer(0)), Name: cuptiDirection(r.integer(1))}
	})
	n.readWorkTable("MEMSET", ", bytes", HasSize, func(r row, _ *Record) Shape {
		return Shape{Kind: Memset, Bytes: uint64(r.integer(0))}
	})
	n.readWorkTable("GRAPH_TRACE", "", 0, func(row, *Record) Shape { return Shape{Kind: Graph} })
}

// kernelName picks one of a kernel's three names. The two long ones contain the short one. Where one of the three
// breaks that rule it is picked, so that the checker sees it.
func (n *nsysReader) kernelName(r row) string {
	demangled := n.strings[r.integer(0)]
	short := n.strings[r.integer(1)]
	mangled := n.strings[r.integer(2)]
	inDemangled := strings.Contains(demangled, short)
	inMangled := strings.Contains(mangled, short)
	switch {
	case inDemangled && !inMangled && r[2] != nil:
		return mangled
	case !inDemangled && !inMangled:
		return short
	default:
		return demangled
	}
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

// readHostTable reads a table of calls or markers. The row that shapeOf gets starts with the correlation id.
func (n *nsysReader) readHostTable(table, columns, filter string, fields Fields, shapeOf func(row) Shape) {
	if !n.has(table, "start") {
		return
	}
	const common = 4
	where := n.path + " " + table + " rowid"
	n.each(`SELECT rowid, globalTid, start, "end", `+columns+" FROM "+table+filter, func(r row) {
		pid, tid := splitGlobalID(r.integer(1))
		t := n.all.of(pid)
		t.add(shapeOf(r[common:]), Record{
			Table:       t.table(where, fields),
			Row:         r.integer(0),
			Thread:      tid,
			Start:       r.integer(2),
			End:         r.integer(3),
			Correlation: r.integer(4),
			Device:      NoDevice,
		})
	})
}

func (n *nsysReader) readHost() {
	n.readHostTable(cupti+"RUNTIME", "correlationId, nameId", "", hostFields, func(r row) Shape {
		return Shape{Kind: Call, Name: n.strings[r.integer(1)]}
	})
	// Type 59 is a push-pop range and 60 a start-end range. The table also holds names of threads and the like.
	const ranges = " WHERE eventType IN (59, 60)"
	n.readHostTable("NVTX_EVENTS", "0, text, textId", ranges, HasThread|HasTime, func(r row) Shape {
		if r[1] == nil {
			return Shape{Kind: Marker, Name: n.strings[r.integer(2)]}
		}
		return Shape{Kind: Marker, Name: r.text(1)}
	})
}

func (n *nsysReader) readDevices() {
	if !n.has("TARGET_INFO_CUDA_DEVICE", "cudaId") || !n.has("TARGET_INFO_GPU", "busLocation") {
		return
	}
	const query = `SELECT D.pid, D.cudaId, G.busLocation
		FROM TARGET_INFO_CUDA_DEVICE D JOIN TARGET_INFO_GPU G ON G.id = D.gpuId`
	n.each(query, func(r row) {
		var domain, bus, device int64
		_, err := fmt.Sscanf(r.text(2), "%x:%x:%x", &domain, &bus, &device)
		t := n.all.byPID[int(r.integer(0))]
		if err == nil && t != nil {
			t.addAgent(int32(r.integer(1)), true, domain, bus<<8|device<<3)
		}
	})
}
