package trace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// errNoTrace describes a file that is no trace. In a folder such a file is passed over; one that was named is an error.
var errNoTrace = errors.New("not a trace")

// errCutOff describes a file that ends too soon.
var errCutOff = errors.New("the file is cut off: the tool was stopped while writing it, or the copy is incomplete")

const formats = "hipstress reads PyTorch's profiler, Nsight Systems (SQLite), `ncu --csv`, " +
	"rocprofv3 (CSV, JSON, rocpd), rocprof (JSON) and its own open format"

// sniffed is how many bytes of a file tell its format. PyTorch can put pages of settings before its events.
const sniffed = bufferSize

// Read reads files and folders, which may hold several traces. It goes by content, not by name, and
// unpacks gzip. The second result lists the files in which there is nothing to check.
func Read(paths ...string) (traces []*Trace, skipped []string, err error) {
	return read(loader{}, paths)
}

func read(l loader, paths []string) (traces []*Trace, skipped []string, err error) {
	l.done = map[fileID]bool{}
	for _, path := range paths {
		if err := l.readNamed(path); err != nil {
			return nil, nil, err
		}
	}
	traces = append(l.traces, l.csv.traces()...)
	if len(traces) == 0 {
		const advice = "give the whole folder that rocprofv3 wrote"
		return nil, nil, fmt.Errorf("%s: only summaries, with no records to check; %s", paths[0], advice)
	}
	return traces, l.skipped, nil
}

// loader gathers the traces of many files.
type loader struct {
	withArguments bool

	traces []*Trace
	csv    rocprofCSVs
	// done holds the files that have been read, so that a second path to one does not double its records.
	done    map[fileID]bool
	skipped []string
}

type fileID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{stat.Dev, stat.Ino}
}

// readNamed reads a path that the user gave, which must hold a trace.
func (l *loader) readNamed(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return l.readFile(path, info, false)
	}
	search := folderSearch{visited: map[fileID]bool{}, advice: errors.New(formats)}
	if err := l.readFolder(path, info, &search); err != nil {
		return err
	}
	if !search.found {
		return fmt.Errorf("%s: the folder holds no trace; %w", path, search.advice)
	}
	return nil
}

// folderSearch is the state of looking through one named folder.
type folderSearch struct {
	// visited ends a loop of links.
	visited map[fileID]bool
	found   bool
	// advice is what to tell the user if no trace is found.
	advice error
}

// readFolder reads all that lies under a folder, through links too.
func (l *loader) readFolder(folder string, info fs.FileInfo, search *folderSearch) error {
	if search.visited[idOf(info)] {
		return nil
	}
	search.visited[idOf(info)] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := l.readEntry(filepath.Join(folder, entry.Name()), search); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) readEntry(path string, search *folderSearch) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return l.readFolder(path, info, search)
	}
	if err != nil || !info.Mode().IsRegular() {
		l.skipped = append(l.skipped, path)
		return nil
	}
	err = l.readFile(path, info, true)
	if !errors.Is(err, errNoTrace) {
		search.found = true
		return err
	}
	l.skipped = append(l.skipped, path)
	if _, known := errors.AsType[*unreadError](err); known {
		search.advice = err
	}
	return nil
}

func (l *loader) readFile(path string, info fs.FileInfo, inFolder bool) error {
	if l.done[idOf(info)] {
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
	for _, t := range traces {
		t.InFolder = inFolder
	}
	l.done[idOf(info)] = true
	l.traces = append(l.traces, traces...)
	return nil
}

// parse tells a file's format from its content, and hands it to that format's reader.
func (l *loader) parse(f *File, path string, inFolder bool) ([]*Trace, error) {
	head, err := f.Peek(sniffed)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case len(head) == 0:
		return nil, fmt.Errorf("%w: the file is empty", errNoTrace)
	case bytes.HasPrefix(head, []byte("SQLite format 3\x00")):
		return readSQLite(f, path, l.withArguments)
	case bytes.HasPrefix(head, []byte("hipstress ledger ")):
		return nil, fmt.Errorf("%w but a ledger, which goes after --ledger", errNoTrace)
	}
	if err := unreadFile(path, head); err != nil {
		return nil, err
	}
	text := bufio.NewReaderSize(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), bufferSize)
	head, _ = text.Peek(sniffed) // An error shows again at the next read.
	if bytes.IndexByte(head[:min(len(head), 512)], 0) >= 0 {
		return nil, fmt.Errorf("%w; %s", errNoTrace, formats)
	}
	if read := jsonReaderFor(head); read != nil {
		return read(text, path)
	}
	return l.parseSheet(text, path, inFolder)
}

// startsAsJSON reports whether a file starts with an object, or with an array of objects.
func startsAsJSON(head []byte) bool {
	inside := bytes.TrimPrefix(bytes.TrimSpace(head), []byte("["))
	return bytes.HasPrefix(bytes.TrimSpace(inside), []byte("{"))
}

// jsonReaderFor returns the reader for a file in one of the JSON formats, or nil.
func jsonReaderFor(head []byte) func(io.Reader, string) ([]*Trace, error) {
	has := func(word string) bool { return bytes.Contains(head, []byte(`"`+word+`"`)) }
	switch {
	case !startsAsJSON(head):
		return nil
	case has(openFormatName):
		return readOpenFormat
	case has("rocprofiler-sdk-tool"):
		return readRocprofJSON
	case has("traceEvents"), has("deviceProperties"), has("ph"):
		return readChrome
	default:
		return nil
	}
}

func (l *loader) parseSheet(text *bufio.Reader, path string, inFolder bool) ([]*Trace, error) {
	known := func(s *sheet) bool { return isNcu(s) || rocprofTableOf(s) != nil || unreadSheet(s) != nil }
	s, err := openSheet(text, path, known)
	if err != nil {
		return nil, err
	}
	if err := unreadSheet(s); err != nil {
		return nil, err
	}
	if isNcu(s) {
		return readNcu(s)
	}
	used, err := l.csv.read(s, inFolder)
	if !used {
		l.skipped = append(l.skipped, path)
	}
	return nil, err
}
