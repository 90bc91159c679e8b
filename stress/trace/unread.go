package trace

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// This file knows the tools' other formats, so that a user who gives one is told what to do.

// unreadError is about a file of a known kind that hipstress does not read.
type unreadError struct{ kind, advice string }

func unread(kind, advice string) error { return &unreadError{kind, advice} }

func (e *unreadError) Error() string {
	return fmt.Sprintf("it is %s, which hipstress does not read; %s", e.kind, e.advice)
}

func (e *unreadError) Unwrap() error { return errNoTrace }

const (
	convertToOpen = "convert it to hipstress's open format, which docs/open-format.md describes"
	rerunRocprof  = "run rocprofv3 with `--output-format rocpd`, `json` or `csv`, or " + convertToOpen
	exportSQLite  = "give the output of `nsys export --type sqlite`"
	unpackFirst   = "unpack it first"
	giveResults   = "give the results.json that rocprof writes with --hip-trace"
)

// unreadByName lists kinds by patterns of their names in lower case. FILE in the advice stands for the path.
var unreadByName = []struct{ patterns, kind, advice string }{
	{"*.nsys-rep *.qdrep", "a report of Nsight Systems", "convert it with `nsys export --type sqlite FILE`"},
	{"*.qdstrm", "a raw stream of Nsight Systems", "import it with QdstrmImporter, and " + exportSQLite},
	{"*.arrows *.h5 *.parquet", "an export in Arrow, HDF5 or Parquet", "for Nsight Systems, " + exportSQLite},
	{"*.ncu-rep *.ncu-repz", "a report of Nsight Compute", "convert it with `ncu --import FILE --csv`"},
	{"*.pftrace *.perfetto-trace", "a Perfetto trace", rerunRocprof},
	{"*.otf2", "an OTF2 archive", rerunRocprof},
	{"*.cubex", "a Score-P profile", "record a trace with SCOREP_ENABLE_TRACING=true, and " + convertToOpen},
	{"tautrace.*.trc tau.trc events.*.edf profile.*.*.*", "TAU's output", convertToOpen},
	{"*.hpcrun *.hpctrace", "HPCToolkit's measurements", convertToOpen},
	{"*.xplane.pb", "a profile of XLA or TensorFlow", convertToOpen},
	{"*.xlsx *.xls *.ods", "a spreadsheet", "give the CSV file that the tool wrote"},
}

// unreadByStart lists kinds by their first bytes.
var unreadByStart = []struct{ start, kind, advice string }{
	{"HPCTOOLKIT", "an HPCToolkit database", convertToOpen},
	{`{"otherData":{"hipstress_timeline"`, "a timeline that hipstress wrote", "give the tracer's own file"},
	{`{"type":"String"`, "a JSON export of Nsight Systems", exportSQLite},
	{`{"data":["`, "a JSON export of Nsight Systems", exportSQLite},
	{"PK\x03\x04", "a zip archive", unpackFirst},
	{"\x28\xb5\x2f\xfd", "packed with zstd", unpackFirst},
	{"\xfd7zXZ\x00", "packed with xz", unpackFirst},
	{"BZh", "packed with bzip2", unpackFirst},
}

// unreadFile returns the error for a file of a known kind that is not read, or nil.
func unreadFile(path string, head []byte) error {
	name := strings.ToLower(filepath.Base(path))
	for _, known := range unreadByName {
		for pattern := range strings.FieldsSeq(known.patterns) {
			// TAU's pattern also fits a name such as profile.pt.trace.json.
			if fits, _ := filepath.Match(pattern, name); fits && !startsAsJSON(head) {
				return unread(known.kind, strings.ReplaceAll(known.advice, "FILE", shellescape.Quote(path)))
			}
		}
	}
	for _, known := range unreadByStart {
		if bytes.HasPrefix(head, []byte(known.start)) {
			return unread(known.kind, known.advice)
		}
	}
	const tarMagicAt = 257
	if len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar")) {
		return unread("a tar archive", unpackFirst)
	}
	return nil
}

// unreadSheet returns the error for a CSV file of a known kind that is not read, or nil.
func unreadSheet(s *sheet) error {
	switch {
	case s.has("index", "kernelname", "gpu-id"):
		return unread("the CSV of rocprof", giveResults)
	case s.has("dispatch_id", "gpu_id", "kernel_name"):
		return unread("the CSV of rocprofv2", "run it with `--hip-trace --plugin json`, or use rocprofv3")
	case s.has("start_(ns)", "duration_(ns)"), s.has("time_(%)", "total_time_(ns)"):
		return unread("a table of `nsys stats`", exportSQLite)
	default:
		return nil
	}
}

// unreadDatabase returns the error for a database that is neither of the two that are read.
func unreadDatabase(d *database) error {
	switch {
	case d.has("rocpd_op", "gpuId"):
		return unread("a trace of rocmProfileData (RPD)", convertToOpen)
	case d.has("HIP", "BeginNs"), d.has("KERN", "KernelName"):
		return unread("the database of rocprof", giveResults)
	case d.has("StringTable", "value"):
		return unread("a profile of nvprof", "trace with Nsight Systems, or "+convertToOpen)
	case d.has("rocpd_metadata", "tag"):
		return fmt.Errorf("the rocpd database has no view `kernels`, so rocprofv3 may not have finished it; %s",
			"run it again, or with `--output-format json`")
	default:
		return fmt.Errorf("%w: the database is neither an export of Nsight Systems nor a rocpd", errNoTrace)
	}
}
