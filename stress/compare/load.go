package compare

import (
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

// Load reads the named files, and every *.json below the named folders. What cannot be read is a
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
			in.Unreadable = append(
				in.Unreadable,
				Finding{
					Kind:     Unreadable,
					Severity: Gap,
					Device:   report.Nowhere,
					File:     file.path,
					Message:  file.err.Error(),
				},
			)
		case file.saved != nil:
			in.Saved = append(in.Saved, file.saved)
		default:
			in.Runs = append(in.Runs, newRun(file.path, file.run))
		}
	}
	return in
}

// list finds each file once, however many paths lead to it.
func list(paths []string) []input {
	var files []input
	seen := map[string]bool{}
	add := func(path string, err error) {
		key, _ := filepath.Abs(path)
		if resolved, err := filepath.EvalSymlinks(key); err == nil {
			key = resolved
		}
		if !seen[key] {
			seen[key] = true
			files = append(files, input{path: path, err: err})
		}
	}
	stdout, _ := os.Stdout.Stat()
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			add(root, err)
			continue
		}
		// The slash makes the walk enter a root that is a link to a folder.
		_ = filepath.WalkDir(root+"/", func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				add(path, err)
			case path != root+"/" && strings.HasPrefix(entry.Name(), "."):
				if entry.IsDir() {
					return fs.SkipDir
				}
			case !entry.IsDir() && strings.EqualFold(filepath.Ext(path), ".json"):
				info, err := os.Stat(path)
				if err == nil && !info.Mode().IsRegular() {
					err = errors.New("not a regular file") // Opening a pipe could wait for ever.
				}
				if !os.SameFile(info, stdout) {
					add(path, err)
				}
			}
			return nil
		})
	}
	return files
}

func (in *input) read(reader *report.BriefReader) {
	f, err := os.Open(in.path)
	if err != nil {
		in.err = err
		return
	}
	defer func() { _ = f.Close() }()
	in.run, in.err = reader.Read(f)
	other, ok := errors.AsType[*report.OtherJSONError](in.err)
	if !ok {
		return
	}
	saved := new(Fleet)
	switch err := json.Unmarshal(other.JSON, saved); {
	case saved.SchemaVersion == 0:
	case saved.SchemaVersion != SchemaVersion:
		in.err = fmt.Errorf(
			"the comparison has fleet_schema_version %d, and this hipstress reads %d",
			saved.SchemaVersion,
			SchemaVersion,
		)
	case err != nil:
		in.err = err
	case slices.ContainsFunc(saved.Groups, func(g *Group) bool { return g == nil || slices.Contains(g.Measures, nil) }):
		in.err = errors.New("the comparison has null for a group or a measure")
	default:
		in.saved = saved
		in.err = nil
	}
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
