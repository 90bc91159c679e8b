package trace

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func swap(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func TestJSONFormats(t *testing.T) {
	const (
		none   = "[0 0 0] [0 0 0] "
		kineto = "process 70\nAPI call cuLaunchKernel " + none + "0B t77 s0 c11 6869181218001421+1800\n" +
			"kernel first [64 3 1] [64 2 1] 0B t0 s13 d0 c11 6869181218004001+500\n" +
			"copy device-to-host " + none + "512B t0 s13 d0 c12 6869181218005000+2240\n" +
			"memset  " + none + "4B t0 s13 d0 c13 6869181218008500+960\n"
		rocprof1 = "process 70\nmarker phase " + none + "0B t77 s0 c0 41+460\n" +
			"API call hipModuleLaunchKernel " + none + "0B t77 s3 c0 51+10\n" +
			"copy host-to-device " + none + "0B t77 s3 d2 c0 303+101\n" +
			"kernel first " + none + "0B t77 s3 d2 c0 101+101\n"
		rocprof2 = "API call hipModuleLaunchKernel " + none + "0B t77 s0 c11 51000+3000\n" +
			"kernel first " + none + "0B t0 s0 d3 c11 101000+4000\n" +
			"copy device-to-host " + none + "0B t0 s0 c12 106000+1000\n" +
			"memset  " + none + "0B t0 s0 c13 108000+1000\n"
		open = "process 70\nAPI call cuLaunchKernel " + none + "0B t77 s0 c11 51+10\n" +
			"kernel first [64 3 1] [64 2 1] 0B t0 s13 d0 c11 101+101\n" +
			"copy host-to-device " + none + "512B t0 s13 c0 303+101\nwaves of 1: 768\nmap[0:0001:75:00]\n"
	)
	kinetoJSON := sample("kineto_cuda.json")
	events := kinetoJSON[strings.Index(kinetoJSON, "[\n") : strings.LastIndex(kinetoJSON, "]")+1]
	for name, c := range map[string]struct{ file, want string }{
		"Kineto":             {kinetoJSON, kineto},
		"Kineto, packed":     {packed(kinetoJSON), kineto},
		"Kineto, bare array": {events, kineto},
		"Kineto, on Windows": {"\ufeff" + swap(kinetoJSON, "\n", "\r\n"), kineto},
		"rocprof":            {sample("rocprof1.json"), rocprof1},
		"rocprofv2":          {sample("rocprof2.json"), rocprof2},
		"open":               {sample("open.jsonl"), open},
		"open, on Windows":   {"\ufeff\r\n" + swap(sample("open.jsonl"), "\n", "\r\n\r\n"), open},
	} {
		if got := show(t, false, "trace", c.file); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c.want)
		}
	}
}

// wantErrors reads each file, and demands an error that names it, has the words, and is no raw error of SQLite's.
func wantErrors(t *testing.T, cases []struct{ name, file, want string }) {
	t.Helper()
	for _, c := range cases {
		got := show(t, false, c.name, c.file)
		named := strings.HasPrefix(got, "error: ") && strings.Contains(got, c.name)
		if !named || !strings.Contains(got, c.want) || strings.Contains(got, "SQL logic") {
			t.Errorf("%s: got %q, want an error with %q", c.name, got, c.want)
		}
	}
}

func TestKindsThatAreNotReadAreNamed(t *testing.T) {
	database := func(table, column string) string { return sqliteFile(t, "CREATE TABLE "+table+" ("+column+")") }
	wantErrors(t, []struct{ name, file, want string }{
		{"a.pftrace", "\n\x00", "it is a Perfetto trace, which hipstress does not read; run rocprofv3 with"},
		{"traces.otf2", "\x03B", "an OTF2 archive"},
		{"tautrace.0.0.0.trc", "\x00", "TAU's output"},
		{"meta.db", "HPCTOOLKITmeta", "an HPCToolkit database"},
		{"a b.ncu-rep", "NVR", "a b.ncu-rep' --csv"},
		{"a.zst", "\x28\xb5\x2f\xfd", "packed with zstd"},
		{"a.json", `{"traceEvents": [{"ph": "X", "name": "xla"}]}`, "from neither PyTorch nor rocprof"},
		{"a.json", `{"otherData":{"hipstress_timeline":1},"traceEvents":[]}`, "a timeline that hipstress wrote"},
		{"config.json", `{"rocprofiler-sdk-tool": [{"metadata": {"pid": 70}}]}`, "record of its settings"},
		{"results.csv", `"Index","KernelName","gpu-id"` + "\n", "the CSV of rocprof"},
		{"a.csv", "Start (ns),Duration (ns),CorrId\n", "nsys export --type sqlite"},
		{"a.rpd", database("rocpd_op", "gpuId"), "rocmProfileData"},
		{"results.db", database("HIP", "BeginNs"), "the database of rocprof"},
		{"a.nvvp", database("StringTable", "value"), "nvprof"},
		{"a.db", database("rocpd_metadata", "tag"), "may not have finished it"},
	})
}

const rocpdVersion = "CREATE VIEW rocpd_metadata AS SELECT 'schema_version' tag, '9.9' value;"

func TestDatabasesOfAnotherLayoutAreExplained(t *testing.T) {
	wantErrors(t, []struct{ name, file, want string }{
		{"a.db", sqliteFile(t, rocpdVersion+swap(rocpdSQL, "9 agent_abs_index", "9 agent")),
			"this rocpd database (schema 9.9): kernels has no column agent_abs_index"},
		{"a.db", sqliteFile(t, swap(rocpdSQL, "rocpd_info_process", "other")), "tables or views are not as expected"},
		{"a.sqlite", sqliteFile(t, swap(nsysSQL, "gridX", "x")), "does not know the layout of this export of Nsight"},
	})
}

func TestRocpdOfSchema4(t *testing.T) {
	schema4 := swap(rocpdSQL,
		"abs_index", "absolute_index",
		"lds_size", "lds_block_size",
		"SELECT 1 pid, 'g' guid", "SELECT 70 pid, 'g' guid",
		"counters_collection AS SELECT 70 pid, 1 dispatch_id, 'SQ_WAVES' counter_name, 384.0 value",
		"kernel_pmc_events AS SELECT 70 pid, 1 dispatch_id, 'SQ_WAVES' pmc_name, 300.0 pmc_value "+
			"UNION SELECT 70, 1, 'SQ_WAVES', 84.0")
	want := results + waves + agents
	if got := show(t, false, "a.db", sqliteFile(t, schema4)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTheSettingsInRocprofsFolderAreNoTrace(t *testing.T) {
	const settings = `{"rocprofiler-sdk-tool": [{"metadata": {"pid": 70, "config": {}}}]}`
	got := show(t, true, "70_config.json", settings, "70_kernel_trace.csv", kernelCSV)
	if got != kernels {
		t.Errorf("got\n%s\nwant\n%s", got, kernels)
	}
}

func TestCountersAreScaledToTheirUnits(t *testing.T) {
	for file, want := range map[string]string{
		swap(counterCSV, `"SQ_WAVES",1.000000`, `"FETCH_SIZE",2.5`):                         "FETCH_SIZE of 0: 2560\n",
		swap(ncuCSV, `"Threads","thread","24,576"`, `"dram__bytes_read.sum","Mbyte","1.5"`): "of 0: 1.5e+06\n",
	} {
		if got := show(t, false, "trace", file); !strings.HasSuffix(got, want) {
			t.Errorf("got\n%s\nwant it to end in %s", got, want)
		}
	}
}

func TestMistakesInTheOpenFormat(t *testing.T) {
	good := sample("open.jsonl")
	const secondCopy = `{"kind": "copy", "direction": "host-to-device", "start": 1, "end": 2, "bytes": 1}`
	wantErrors(t, []struct{ name, file, want string }{
		{"t", swap(good, `"version": 1`, `"version": 2, "new": 1`), `line 1: the header must have "version": 1`},
		{"t", swap(good, `"boottime"`, `"tsc"`), `"clock" is "tsc"; it must be one of boottime, launch-order`},
		{"t", swap(good, `"grid": "blocks", `, ""), `"grid" is ""; it must be one of blocks, threads`},
		{"t", swap(good, `, "copy"`, ""), `line 4: the record is a copy, which the header's "covers" does not list`},
		{
			"t",
			swap(good, `77, "correlation"`, `77, "corelation"`),
			`line 2: the format has no key "corelation"; did you`,
		},
		{"t", swap(good, `"start": 101`, `"start": 1.5`), `line 3: "start" has a value of the wrong type`},
		{"t", swap(good, `[64, 3, 1]`, `[64, 3]`), `line 3: "grid" has a value of the wrong type`},
		{"t", swap(good, `"start": 101, `, ""), `line 3: a record needs "start" and "end"`},
		{"t", swap(good, `"waves"`, `"wavs"`), `does not know the counter "wavs"`},
		{"t", swap(good, `"host-to-device"`, `"HtoD"`), `"direction" is "HtoD"`},
		{"t", good + secondCopy, `line 5: this copy and the one in line 4 differ in whether they have "stream"`},
		{"t", swap(good, `"version": 1,`, "\"version\": 1,\n"), "write each object on one line"},
		{"t", good[:len(good)-9], "the file is cut off"},
		{"t", sample("kineto_cuda.json")[:700], "the file is cut off"},
	})
}

// TestTheSchemaIsTheReaders holds the published schema to the keys and words that the reader takes.
func TestTheSchemaIsTheReaders(t *testing.T) {
	const path = "../../configs/tracers/open-format.schema.json"
	compiled, err := jsonschema.NewCompiler().Compile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(sample("open.jsonl")) {
		value, _ := jsonschema.UnmarshalJSON(strings.NewReader(line))
		if err := compiled.Validate(value); err != nil {
			t.Error(err)
		}
	}
	type property struct {
		Enum  []string
		Items struct{ Enum []string }
	}
	var schema struct {
		Defs map[string]struct{ Properties map[string]property } `json:"$defs"`
	}
	text, _ := os.ReadFile(path)
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	header := schema.Defs["header"].Properties
	record := schema.Defs["record"].Properties
	for _, c := range []struct{ inSchema, inReader []string }{
		{slices.Collect(maps.Keys(header)), keysOf(&openHeader{})},
		{slices.Collect(maps.Keys(record)), keysOf(&openRecord{})},
		{header["clock"].Enum, slices.Collect(maps.Keys(openClocks))},
		{header["grid"].Enum, slices.Collect(maps.Keys(openGrids))},
		{header["covers"].Items.Enum, slices.Collect(maps.Keys(openKinds))},
		{header["habits"].Items.Enum, slices.Collect(maps.Keys(openHabits))},
		{record["kind"].Enum, slices.Collect(maps.Keys(openKinds))},
		{record["direction"].Enum, slices.Collect(maps.Keys(openDirections))},
	} {
		slices.Sort(c.inSchema)
		slices.Sort(c.inReader)
		if !slices.Equal(c.inSchema, c.inReader) {
			t.Errorf("the schema has %q, and the reader %q", c.inSchema, c.inReader)
		}
	}
}
