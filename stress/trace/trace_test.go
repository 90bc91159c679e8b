package trace

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func sample(name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Small files in each format.
var (
	kernelCSV   = sample("rocprof_kernels.csv")
	copyCSV     = sample("rocprof_copies.csv")
	counterCSV  = sample("rocprof_counters.csv")
	ncuCSV      = sample("ncu.csv")
	resultsJSON = sample("rocprof.json")
	rocpdSQL    = sample("rocpd.sql")
	nsysSQL     = sample("nsys.sql")
)

// What show makes of them.
const (
	kernels = `kernel first [4096 6 1] [64 2 1] 0B t77 s5 d2 c11 2000000000000123+4444
kernel second [32 1 1] [32 1 1] 0B t78 s6 d2 c12 2000000000005001+1001
`
	counters = "process 70\nkernel second [32 1 1] [32 1 1] 0B t78 s0 d-1 c12 0+0\nSQ_WAVES of 0: 1\n"
	ncu      = "process 70\nkernel first [64 3 1] [64 2 1] 0B t0 s13 d0 c0 0+1081920\nThreads of 0: 24576\n"

	dispatch      = "process 70\nkernel first [4096 6 1] [64 2 1] 0B t77 s5 d9 c11 101+101\n"
	waves, agents = "SQ_WAVES of 0: 384\n", "map[9:0001:75:00]\n"
	results       = dispatch + `copy host-to-device [0 0 0] [0 0 0] 512B t77 s5 d9 c13 303+101
API call hipModuleLaunchKernel [0 0 0] [0 0 0] 0B t77 s0 c11 51+10
marker phase [0 0 0] [0 0 0] 0B t77 s0 c10 41+460
`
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
			fmt.Fprintf(&b, "%v %s %v %v %dB ", s.Kind, s.Name, s.Grid, s.Block, s.Bytes)
			fmt.Fprintf(&b, "t%d s%d%s c%d %d+%d\n", r.Thread, r.Stream, device, r.Correlation, r.Start, r.End-r.Start)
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
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(kernelCSV, ",", "\t"))
	for name, c := range map[string]struct{ file, want string }{
		"kernels":       {kernelCSV, kernels},
		"no final line": {strings.TrimSpace(kernelCSV), kernels},
		"gzip":          {packed(kernelCSV), kernels},
		"Excel":         {"\ufeff" + swap(kernelCSV, `"`, "", "\n", "\r\n"), kernels},
		"Macintosh":     {swap(kernelCSV, "\n", "\r"), kernels},
		"semicolons":    {"sep=;\n" + swap(kernelCSV, ",4096", ";4.096", ",", ";"), kernels},
		"UTF-16":        {utf16, kernels},
		"title, blank":  {"Run 7,,,\n\n" + swap(kernelCSV, "\n", "\n,,,\n", "Kernel_Name", "kernel name"), kernels},
		"grouped":       {swap(kernelCSV, "2000000000000123", `"2,000,000,000,000,123"`, ",64,", ",64.0,"), kernels},
		"2024": {
			swap(kernelCSV, `"Stream_Id",`, "", `"Agent 2",1,5`, "2,1", `"Agent 2",1,6`, "2,1"),
			swap(kernels, "s5", "s0", "s6", "s0"),
		},
		"copies":        {copyCSV, "copy device-to-host [0 0 0] [0 0 0] 0B t0 s5 d2 c13 2000000000007001+1002\n"},
		"counters":      {counterCSV, counters},
		"JSON":          {resultsJSON, results + agents + dispatch + waves + agents},
		"rocpd":         {sqliteFile(t, rocpdSQL), results + waves + agents},
		"nsys":          {packed(sqliteFile(t, nsysSQL)), nsys},
		"nsys name":     {sqliteFile(t, swap(nsysSQL, "1 shortName", "3 shortName")), swap(nsys, "first", "other")},
		"nsys symbol":   {sqliteFile(t, swap(nsysSQL, "1 mangledName", "3 mangledName")), swap(nsys, "first", "other")},
		"ncu":           {ncuCSV, ncu},
		"ncu in German": {swap(ncuCSV, `","`, `";"`, "1,081.92", "1.081,92", "24,576", "24.576"), ncu},
		"ncu raw page": {`"ID","Process ID","Kernel Name","Stream","Block Size","Grid Size","Device",` +
			`"gpu__time_duration.sum","Threads"
"","","","","","","","ns","thread"
"0","70","first","13","(64, 2, 1)","(64, 3, 1)","0","1,081,920","24,576"
`, ncu},
	} {
		if got := show(t, false, "trace", c.file); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}

	database := sqliteFile(t, nsysSQL)
	wantErrors(t, []struct{ name, file, want string }{
		{"t.csv", swap(kernelCSV, "2000000000000123", "2E+15"),
			`line 2: Start_Timestamp is "2E+15", so a spreadsheet has rounded it`},
		{"t.csv", swap(kernelCSV, `"`, "", "123,", "120,", "567,", "570,", "001,", "000,", "002,", "000,"),
			"every timestamp ends in zeros"},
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
		{"t.csv", "==PROF== Connected\n==ERROR== ERR_NVGPUCTRPERM\nPASS\n",
			`ncu wrote no table, and said "==ERROR== ERR_NVGPUCTRPERM"`},
		{"t", "\x7fELF\x00\x00", "not a trace"},
		{"t.nsys-rep", "x", "nsys export --type sqlite"},
		{"t.csv", "Name,Calls,TotalDurationNs\n", "only summaries"},
	})
}

func TestFolders(t *testing.T) {
	got := show(t, true,
		"host/70_counter_collection.csv", counterCSV,
		"host/70_kernel_trace.csv", kernelCSV,
		"host/70_kernel_stats.csv", "Name,Calls,TotalDurationNs\n",
		"host/71_kernel_trace.csv", kernelCSV,
		"notes.txt", "hello")
	if want := kernels + counters + kernels; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	got = show(t, true, "report1.nsys-rep", "x")
	if !strings.Contains(got, "holds no trace") || !strings.Contains(got, "nsys export") {
		t.Errorf("a folder with only a report: %s", got)
	}
	got = show(t, true, "70_kernel_trace.csv", kernelCSV[:len(kernelCSV)-30], "70_results.json", resultsJSON)
	if !strings.Contains(got, "cut off") {
		t.Errorf("a folder with a damaged file: %s", got)
	}
}

func TestNothingInAFolderIsLeftOutUnsaid(t *testing.T) {
	root := t.TempDir()
	linked := t.TempDir()
	stats := filepath.Join(root, "70_kernel_stats.csv")
	err := errors.Join(
		os.WriteFile(stats, []byte("Name,Calls,TotalDurationNs\n"), 0o600),
		os.WriteFile(filepath.Join(linked, "70_kernel_trace.csv"), []byte(kernelCSV), 0o600),
		os.Symlink(linked, filepath.Join(root, "link")),
		os.Symlink(root, filepath.Join(linked, "loop")),
	)
	if err != nil {
		t.Fatal(err)
	}
	traces, skipped, err := Read(root)
	if err != nil || len(traces) != 1 || len(traces[0].Records) != 2 || !slices.Equal(skipped, []string{stats}) {
		t.Errorf("%d traces; skipped %q; %v", len(traces), skipped, err)
	}
}
