package trace

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	kernelCSV = `"Kind","Agent_Id","Queue_Id","Stream_Id","Thread_Id","Dispatch_Id","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp",` +
		`"Workgroup_Size_X","Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z"
"KERNEL_DISPATCH","Agent 2",1,5,77,1,"first.kd",11,2000000000000123,2000000000004567,64,2,1,4096,6,1
"KERNEL_DISPATCH","Agent 2",1,6,78,2,"second",12,2000000000005001,2000000000006002,32,1,1,32,1,1
`
	kernels = `kernel first [4096 6 1] [64 2 1] 0B t77 s5 d2 c11 2000000000000123+4444
kernel second [32 1 1] [32 1 1] 0B t78 s6 d2 c12 2000000000005001+1001
`
	copyCSV = `"Kind","Direction","Stream_Id","Source_Agent_Id","Destination_Agent_Id","Correlation_Id","Start_Timestamp","End_Timestamp"
"MEMORY_COPY","MEMORY_COPY_DEVICE_TO_HOST",5,"Agent 2","Agent 0",13,2000000000007001,2000000000008003
`
	counterCSV = `"Correlation_Id","Dispatch_Id","Agent_Id","Queue_Id","Process_Id","Thread_Id","Grid_Size","Kernel_Name","Workgroup_Size","Counter_Name","Counter_Value"
12,2,"GPU 0",1,70,78,32,"second",32,"GRBM_COUNT",99.000000
12,2,"GPU 0",1,70,78,32,"second",32,"SQ_WAVES",1.000000`
	counters = "process 70\nkernel second [32 1 1] [32 1 1] 0B t78 s0 d-1 c12 0+0\nSQ_WAVES of 0: 1\n"
	ncuCSV   = `==PROF== Connected to process 70
a line, of the "program's" own, output
"ID","Process ID","Kernel Name","Stream","Block Size","Grid Size","Device","Section Name","Metric Name","Metric Unit","Metric Value","Rule Name"
"0","70","first","13","(64, 2, 1)","(64, 3, 1)","0","Speed","Duration","us","1,081.92"
"0","70","first","13","(64, 2, 1)","(64, 3, 1)","0","Speed","","","","Advice"
"0","70","first","13","(64, 2, 1)","(64, 3, 1)","0","Launch","Threads","thread","24,576"
`
	ncu = "process 70\nkernel first [64 3 1] [64 2 1] 0B t0 s13 d0 c0 0+1081920\nThreads of 0: 24576\n"

	resultsJSON = `{"rocprofiler-sdk-tool": [{"metadata": {"pid": 70},
"buffer_records": {
 "kernel_dispatch": [{"thread_id": 77, "correlation_id": {"internal": 11, "external": 4}, "start_timestamp": 101, "end_timestamp": 202, "stream_id": {"handle": 5},
  "dispatch_info": {"agent_id": {"handle": 9}, "kernel_id": 3, "dispatch_id": 1, "workgroup_size": {"x": 64, "y": 2, "z": 1}, "grid_size": {"x": 4096, "y": 6, "z": 1}}}],
 "memory_copy": [{"kind": 1, "operation": 1, "thread_id": 77, "correlation_id": {"internal": 13}, "start_timestamp": 303, "end_timestamp": 404,
  "src_agent_id": {"handle": 8}, "dst_agent_id": {"handle": 9}, "bytes": 512, "stream_id": {"handle": 5}}],
 "hip_api": [{"kind": 0, "operation": 0, "thread_id": 77, "correlation_id": {"internal": 11}, "start_timestamp": 51, "end_timestamp": 61, "args": []}],
 "marker_api": [{"kind": 2, "operation": 0, "thread_id": 77, "correlation_id": {"internal": 10}, "start_timestamp": 41, "end_timestamp": 501}]},
"callback_records": {"counter_collection": [{"thread_id": 77, "stream_id": {"handle": 5},
  "dispatch_data": {"correlation_id": {"internal": 11}, "start_timestamp": 101, "end_timestamp": 202,
  "dispatch_info": {"agent_id": {"handle": 9}, "kernel_id": 3, "workgroup_size": {"x": 64, "y": 2, "z": 1}, "grid_size": {"x": 4096, "y": 6, "z": 1}}},
  "records": [{"counter_id": {"handle": 7}, "value": 300.0}, {"counter_id": {"handle": 7}, "value": 84.0}]}]},
"agents": [{"id": {"handle": 9}, "type": 2, "domain": 1, "location_id": 29952}],
"counters": [{"id": {"handle": 7}, "name": "SQ_WAVES"}],
"kernel_symbols": [{"kernel_id": 3, "formatted_kernel_name": "first"}],
"strings": {"marker_api": [{"key": 10, "value": "phase"}], "buffer_records": [
 {"kind": "HIP_RUNTIME_API_EXT", "operations": ["hipModuleLaunchKernel"]},
 {"kind": "MEMORY_COPY", "operations": ["MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_DEVICE"]},
 {"kind": "MARKER_CORE_RANGE_API", "operations": ["roctxThreadRangeA"]}]}}]}`
	dispatch      = "process 70\nkernel first [4096 6 1] [64 2 1] 0B t77 s5 d9 c11 101+101\n"
	waves, agents = "SQ_WAVES of 0: 384\n", "map[9:0001:75:00]\n"
	results       = dispatch + `copy host-to-device [0 0 0] [0 0 0] 512B t77 s5 d9 c13 303+101
API call hipModuleLaunchKernel [0 0 0] [0 0 0] 0B t77 s0 c11 51+10
marker phase [0 0 0] [0 0 0] 0B t77 s0 c10 41+460
`
	rocpdSQL = `
CREATE VIEW kernels AS SELECT 1 id, 70 pid, 77 tid, 101 start, 202 "end", 11 stack_id, 4 corr_id, 'first' name, 5 stream_id, 9 agent_abs_index,
	4096 grid_x, 6 grid_y, 1 grid_z, 64 workgroup_x, 2 workgroup_y, 1 workgroup_z, 1 dispatch_id;
CREATE VIEW memory_copies AS SELECT 1 id, 70 pid, 77 tid, 303 start, 404 "end", 13 stack_id, 'MEMORY_COPY_HOST_TO_DEVICE' name, 5 stream_id, 512 size,
	8 src_agent_abs_index, 9 dst_agent_abs_index;
CREATE VIEW regions AS SELECT 11 id, 70 pid, 77 tid, 51 start, 61 "end", 11 stack_id, 'hipModuleLaunchKernel' name, 'HIP_RUNTIME_API_EXT' category, '{}' extdata
	UNION ALL SELECT 10, 70, 77, 41, 501, 10, 'roctxThreadRangeA', 'MARKER_CORE_RANGE_API', '{"message": "phase"}'
	UNION ALL SELECT 12, 70, 77, 52, 53, 12, 'hsa_signal_store', 'HSA_CORE_API', '{}';
CREATE VIEW rocpd_pmc_event AS SELECT 1;
CREATE VIEW counters_collection AS SELECT 70 pid, 1 dispatch_id, 'SQ_WAVES' counter_name, 384.0 value;
CREATE VIEW rocpd_info_process AS SELECT 1 id, 'g' guid, 70 pid;
CREATE VIEW rocpd_info_agent AS SELECT 1 pid, 'g' guid, 9 absolute_index, 'GPU' type, '{"domain": 1, "location_id": 29952}' extdata;`
	nsysSQL = `
CREATE TABLE StringIds AS SELECT 1 id, 'first' value UNION SELECT 2, 'cuLaunchKernel' UNION SELECT 3, 'other';
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT 101 start, 202 "end", 0 deviceId, 13 streamId, 11 correlationId, (1<<48)+(70<<24) globalPid,
	1 demangledName, 1 shortName, 1 mangledName, 64 gridX, 3 gridY, 1 gridZ, 64 blockX, 2 blockY, 1 blockZ;
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT 51 start, 61 "end", (1<<48)+(71<<24)+77 globalTid, 11 correlationId, 2 nameId;`
	nsys = `process 70
kernel first [64 3 1] [64 2 1] 0B t0 s13 d0 c11 101+101
process 71
API call cuLaunchKernel [0 0 0] [0 0 0] 0B t77 s0 c11 51+10
`
)

func sqliteFile(t *testing.T, script string) string {
	path := filepath.Join(t.TempDir(), "db")
	db, err := sql.Open("sqlite", path)
	if err == nil {
		defer db.Close()
		_, err = db.ExecContext(t.Context(), "PRAGMA synchronous = OFF;"+script)
	}
	data, _ := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func packed(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

// show reads files that it writes from pairs of a name and a content, one by one or as a folder.
func show(t *testing.T, asFolder bool, files ...string) string {
	dir := filepath.Join(t.TempDir(), "a folder?#")
	paths := []string{dir}
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(files[i+1]), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
		paths = append(paths, path)
	}
	paths = paths[1:]
	if asFolder {
		paths = []string{dir}
	}
	traces, _, err := Read(paths...)
	if err != nil {
		return "error: " + err.Error()
	}
	var b strings.Builder
	for _, tr := range traces {
		if tr.PID != 0 {
			fmt.Fprintln(&b, "process", tr.PID)
		}
		for _, r := range tr.Records {
			s := tr.Shapes[r.Shape]
			device := fmt.Sprint(" d", r.Device)
			if r.Device == NoDevice {
				device = ""
			}
			fmt.Fprintf(
				&b,
				"%v %s %v %v %dB t%d s%d%s c%d %d+%d\n",
				s.Kind,
				s.Name,
				s.Grid,
				s.Block,
				s.Bytes,
				r.Thread,
				r.Stream,
				device,
				r.Correlation,
				r.Start,
				r.End-r.Start,
			)
		}
		for _, c := range tr.Counters {
			fmt.Fprintf(&b, "%s of %d: %v\n", c.Name, c.Record, c.Value)
		}
		if tr.Addresses != nil {
			fmt.Fprintln(&b, tr.Addresses)
		}
	}
	return b.String()
}

func TestFormats(t *testing.T) {
	swap := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(kernelCSV, ",", "\t"))
	for name, c := range map[string]struct{ file, want string }{
		"kernels":         {kernelCSV, kernels},
		"no final line":   {strings.TrimSpace(kernelCSV), kernels},
		"gzip":            {packed(kernelCSV), kernels},
		"Excel":           {"\ufeff" + swap(kernelCSV, `"`, "", "\n", "\r\n"), kernels},
		"Macintosh":       {swap(kernelCSV, "\n", "\r"), kernels},
		"semicolons":      {"sep=;\n" + swap(kernelCSV, ",4096", ";4.096", ",", ";"), kernels},
		"UTF-16":          {utf16, kernels},
		"title and blank": {"Run 7,,,\n\n" + swap(kernelCSV, "\n", "\n,,,\n", "Kernel_Name", "kernel name"), kernels},
		"grouped":         {swap(kernelCSV, "2000000000000123", `"2,000,000,000,000,123"`, ",64,", ",64.0,"), kernels},
		"2024":            {swap(kernelCSV, `"Stream_Id",`, "", `"Agent 2",1,5`, "2,1", `"Agent 2",1,6`, "2,1"), swap(kernels, "s5", "s0", "s6", "s0")},
		"copies":          {copyCSV, "copy device-to-host [0 0 0] [0 0 0] 0B t0 s5 d2 c13 2000000000007001+1002\n"},
		"counters":        {counterCSV, counters},
		"JSON":            {resultsJSON, results + agents + dispatch + waves + agents},
		"rocpd":           {sqliteFile(t, rocpdSQL), results + waves + agents},
		"nsys":            {packed(sqliteFile(t, nsysSQL)), nsys},
		"nsys short name": {sqliteFile(t, swap(nsysSQL, "1 shortName", "3 shortName")), swap(nsys, "first", "other")},
		"nsys symbol":     {sqliteFile(t, swap(nsysSQL, "1 mangledName", "3 mangledName")), swap(nsys, "first", "other")},
		"ncu":             {ncuCSV, ncu},
		"ncu in German":   {swap(ncuCSV, `","`, `";"`, "1,081.92", "1.081,92", "24,576", "24.576"), ncu},
		"ncu raw page": {`"ID","Process ID","Kernel Name","Stream","Block Size","Grid Size","Device","gpu__time_duration.sum","Threads"
"","","","","","","","ns","thread"
"0","70","first","13","(64, 2, 1)","(64, 3, 1)","0","1,081,920","24,576"
`, ncu},
	} {
		if got := show(t, false, "trace", c.file); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}

	database := sqliteFile(t, nsysSQL)
	for _, c := range []struct{ name, file, want string }{
		{"t.csv", swap(kernelCSV, "2000000000000123", "2E+15"), `line 2: Start_Timestamp is "2E+15", so a spreadsheet has rounded it`},
		{"t.csv", swap(kernelCSV, `"`, "", "123,", "120,", "567,", "570,", "001,", "000,", "002,", "000,"), "every timestamp ends in zeros"},
		{"t.csv", swap(ncuCSV, `"us","1,081.92"`, `"ns","81,92"`), "a spreadsheet has misread it"},
		{"t.csv", swap(kernelCSV, ",77,", ",seven,"), `line 2: Thread_Id is "seven", not a whole number`},
		{"t.csv", swap(kernelCSV, ",4096,6,1", ""), "line 2: the row has 13 of the header's 16 cells"},
		{"t.csv", swap(kernelCSV, "Grid_Size_Y", "Y"), "the header has no column grid_size_y"},
		{"t.csv", kernelCSV[:len(kernelCSV)-2], "line 3: the file is cut off"},
		{"t.csv", kernelCSV[:len(kernelCSV)-30], "line 3: the file is cut off"},
		{"t.csv", copyCSV[:len(copyCSV)-2], "line 2: the file is cut off"},
		{"t.csv", ncuCSV[:len(ncuCSV)-4], "line 6: the file is cut off"},
		{"t.json", resultsJSON[:len(resultsJSON)/2], "the file is cut off"},
		{"t.gz", packed(resultsJSON)[:300], "the file is cut off"},
		{"t.sqlite", database[:len(database)-4096], "cut off or damaged"},
		{"t.sqlite", sqliteFile(t, "CREATE TABLE a (b)"), "not a trace: the database is neither"},
		{"t.csv", "", "not a trace: the file is empty"},
		{"t.csv", "a,b,c\n1,2,3\n", "not a trace: no line is a header"},
		{"t.csv", "==PROF== Connected\n==ERROR== ERR_NVGPUCTRPERM\nPASS\n", `ncu wrote no table, and said "==ERROR== ERR_NVGPUCTRPERM"`},
		{"t.json", `{"traceEvents": []}`, "not a trace"},
		{"t", "\x7fELF\x00\x00", "not a trace"},
		{"t.nsys-rep", "x", "nsys export --type sqlite"},
		{"t.csv", "Name,Calls,TotalDurationNs\n", "only summaries"},
	} {
		if got := show(
			t,
			false,
			c.name,
			c.file,
		); !strings.HasPrefix(got, "error: ") || !strings.Contains(got, c.want) ||
			!strings.Contains(got, c.name) {
			t.Errorf("got %q, want an error with %q", got, c.want)
		}
	}
}

func TestFolders(t *testing.T) {
	got := show(
		t,
		true,
		"host/70_counter_collection.csv",
		counterCSV,
		"host/70_kernel_trace.csv",
		kernelCSV,
		"host/70_kernel_stats.csv",
		"Name,Calls,TotalDurationNs\n",
		"host/71_kernel_trace.csv",
		kernelCSV,
		"notes.txt",
		"hello",
	)
	if want := kernels + counters + kernels; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := show(
		t,
		true,
		"report1.nsys-rep",
		"x",
	); !strings.Contains(got, "holds no trace") ||
		!strings.Contains(got, "nsys export") {
		t.Errorf("a folder with only a report: %s", got)
	}
	if got := show(
		t,
		true,
		"70_kernel_trace.csv",
		kernelCSV[:len(kernelCSV)-30],
		"70_results.json",
		resultsJSON,
	); !strings.Contains(
		got,
		"cut off",
	) {
		t.Errorf("a folder with a damaged file: %s", got)
	}
}
