package compare

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"hipstress/stress/report"
)

// maxReaders bounds the reports that are in memory whole at one time.
const maxReaders = 8

// Inputs is what some files and folders hold.
type Inputs struct {
	Runs       []Run
	Unreadable []Finding
	// Saved holds earlier comparisons, which often lie beside the runs that they were made from.
	Saved []*Fleet
}

// input is one file, and what became of reading it.
type input struct {
	path  string
	run   *report.Report
	saved *Fleet
	err   error
}

// Load reads the named files, and every *.json and *.json.gz below the named folders. What cannot be read is a
// finding, and hides nothing else.
func Load(paths []string) Inputs {
	files := list(paths)
	var next atomic.Int64
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxReaders) {
		readers.Go(func() {
			var reader report.BriefReader
			for i := next.Add(1) - 1; i < int64(len(files)); i = next.Add(1) - 1 {
				if files[i].err == nil {
					files[i].read(&reader)
				}
			}
		})
	}
	readers.Wait()

	var in Inputs
	for _, file := range files {
		if named, ok := errors.AsType[*fs.PathError](file.err); ok {
			file.err = named.Err
		}
		switch {
		case file.err != nil:
			finding := nodeFinding(Unreadable, "", file.err.Error())
			finding.File = file.path
			in.Unreadable = append(in.Unreadable, finding)
		case file.saved != nil:
			in.Saved = append(in.Saved, file.saved)
		default:
			in.Runs = append(in.Runs, newRun(file.path, file.run))
		}
	}
	return in
}

func (in *input) read(reader *report.BriefReader) {
	in.run, in.err = readReport(in.path, reader)
	if other, ok := errors.AsType[*report.OtherJSONError](in.err); ok {
		saved, err := parseFleet(other.JSON)
		if saved != nil || err != nil {
			in.saved = saved
			in.err = err
		}
	}
}

func readReport(path string, reader *report.BriefReader) (*report.Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if !strings.EqualFold(filepath.Ext(path), ".gz") {
		return reader.Read(file)
	}
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return reader.Read(unpacked)
}

// parseFleet reads a saved comparison. It returns neither one nor an error if the JSON is something else.
func parseFleet(data []byte) (*Fleet, error) {
	saved := new(Fleet)
	err := json.Unmarshal(data, saved)
	hasNull := func(g *Group) bool { return g == nil || slices.Contains(g.Measures, nil) }
	switch {
	case saved.SchemaVersion == 0:
		return nil, nil
	case saved.SchemaVersion != SchemaVersion:
		return nil, fmt.Errorf("the comparison has fleet_schema_version %d, and this hipstress reads %d",
			saved.SchemaVersion, SchemaVersion)
	case err != nil:
		return nil, err
	case slices.ContainsFunc(saved.Groups, hasNull):
		return nil, errors.New("the comparison has null for a group or a measure")
	}
	return saved, nil
}

// LoadBaseline reads a baseline: reports of good runs, or one saved comparison.
func LoadBaseline(path string) (*Fleet, error) {
	in := Load([]string{path})
	switch {
	case len(in.Unreadable) > 0:
		return nil, fmt.Errorf("%s: %s", in.Unreadable[0].File, in.Unreadable[0].Message)
	case len(in.Runs) > 0:
		in.Saved = []*Fleet{Compare(in, Options{Limits: DefaultLimits()})}
	case len(in.Saved) != 1:
		return nil, fmt.Errorf(
			"%s holds no reports; name reports of good runs, or one file saved by compare --json",
			path,
		)
	}
	if len(in.Saved[0].Groups) == 0 {
		return nil, fmt.Errorf("%s has no figures from a GPU that passed", path)
	}
	return in.Saved[0], nil
}
