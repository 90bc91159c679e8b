package trace

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
)

const bufferSize = 64 << 10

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
