package trace

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// errNoTrace is an error in a file that was named, and a reason to pass over one that lies in a folder.
var errNoTrace = errors.New("not a trace")

// errCutOff describes a file that ends too soon.
var errCutOff = errors.New("the file is cut off: the tool was stopped while writing it, or the copy is incomplete")

const formats = "hipstress reads rocprofv3 (CSV, JSON, rocpd), Nsight Systems (SQLite) and `ncu --csv`"

// Read reads files and folders, which may hold several traces. It goes by content, not by name, and
// unpacks gzip. The second result lists the files in folders that are no traces.
func Read(paths ...string) (traces []*Trace, skipped []string, err error) {
	var l loader
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.IsDir():
			err = l.folder(path)
		default:
			err = l.file(path, false)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	traces = append(l.traces, l.csv.traces()...)
	if len(traces) == 0 {
		return nil, nil, fmt.Errorf(
			"%s: only summaries, with no records to check; give the whole folder that rocprofv3 wrote",
			paths[0],
		)
	}
	return traces, l.skipped, nil
}

type loader struct {
	traces  []*Trace
	csv     rocprofCSVs
	seen    []fs.FileInfo
	skipped []string
}

func (l *loader) folder(root string) error {
	found := false
	hint := errors.New(formats)
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		if info, statErr := os.Stat(path); statErr != nil || !info.Mode().IsRegular() {
			l.skipped = append(l.skipped, path)
		} else if err = l.file(path, true); errors.Is(err, errNoTrace) {
			l.skipped = append(l.skipped, path)
			if conversion(path) != "" {
				hint = err
			}
			return nil
		} else {
			found = true
		}
		return err
	})
	if err == nil && !found {
		return fmt.Errorf("%s: the folder holds no trace; %w", root, hint)
	}
	return err
}

func (l *loader) file(path string, inFolder bool) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(l.seen, func(seen fs.FileInfo) bool { return os.SameFile(seen, info) }) {
		return nil
	}
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	traces, err := l.parse(f, path, inFolder)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutOff
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	l.seen = append(l.seen, info)
	l.traces = append(l.traces, traces...)
	return nil
}

func (l *loader) parse(f *File, path string, inFolder bool) ([]*Trace, error) {
	head, err := f.Peek(sniffed)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(head) == 0:
		return nil, fmt.Errorf("%w: the file is empty", errNoTrace)
	case conversion(path) != "":
		return nil, fmt.Errorf("%w that hipstress can read; %s", errNoTrace, conversion(path))
	case bytes.HasPrefix(head, []byte("SQLite format 3\x00")):
		return readSQLite(f, path)
	case bytes.HasPrefix(head, []byte("hipstress ledger ")):
		return nil, fmt.Errorf("%w but a ledger, which goes after --ledger", errNoTrace)
	}
	text := bufio.NewReaderSize(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), bufferSize)
	head, _ = text.Peek(sniffed) // An error shows again at the next read.
	switch {
	case bytes.IndexByte(head, 0) >= 0:
		return nil, fmt.Errorf("%w; %s", errNoTrace, formats)
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) && bytes.Contains(head, []byte(`"rocprofiler-sdk-tool"`)):
		return readRocprofJSON(text, path)
	}
	s, err := openSheet(text, path, func(s *sheet) bool { return isNcu(s) || rocprofTableOf(s) != nil })
	switch {
	case err != nil:
		return nil, err
	case isNcu(s):
		return readNcu(s)
	default:
		return nil, l.csv.read(s, inFolder)
	}
}

// conversion says how to get a readable trace from a tool's other formats.
func conversion(path string) string {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".nsys-rep", ".qdrep":
		return "convert it with `nsys export --type sqlite " + path + "`"
	case ".qdstrm":
		return "import it with QdstrmImporter, then convert the report with `nsys export --type sqlite`"
	case ".ncu-rep":
		return "convert it with `ncu --import " + path + " --csv`"
	case ".pftrace", ".otf2":
		return "run rocprofv3 with `--output-format rocpd`, `json` or `csv`"
	case ".xlsx", ".xls", ".ods":
		return "give the CSV file that the tool wrote"
	default:
		return ""
	}
}

const (
	sniffed    = 512
	bufferSize = 64 << 10
)

// File is the content of a file, unpacked if it is gzip.
type File struct {
	*bufio.Reader
	file   *os.File
	packed bool
}

// Open opens a file that may be packed with gzip.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{Reader: bufio.NewReaderSize(file, bufferSize), file: file}
	if head, _ := f.Peek(2); string(head) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(f.Reader)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%s: unpacking it: %w", path, err), file.Close())
		}
		f.Reader = bufio.NewReaderSize(unpacked, bufferSize)
		f.packed = true
	}
	return f, nil
}

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }
