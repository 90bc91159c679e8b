package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Stdout is the path that stands for standard output.
const Stdout = "-"

// Target is a place for one output: a file, which is replaced as a whole at each write, or a stream
// such as a pipe or a terminal, which takes one write.
type Target struct {
	flag string
	// name is the path as the user would know it, and file the same with links resolved.
	name, file string
	stream     *os.File
	// existing describes what was at the path before the run, if anything was.
	existing fs.FileInfo
}

// IsFile reports whether the target can be written more than once.
func (t *Target) IsFile() bool { return t.stream == nil }

// Path is the absolute path of a file, with placeholders and links resolved. It is empty for a stream.
func (t *Target) Path() string { return t.file }

// Stream is the open stream, or nil for a file.
func (t *Target) Stream() *os.File { return t.stream }

// Write replaces a file's contents, atomically and durably, or sends data to a stream.
func (t *Target) Write(data []byte) error {
	if t.IsFile() {
		return t.blame(replace(t.file, data))
	}
	_, err := t.stream.Write(data)
	return t.blame(err)
}

// discard takes the verdict out of a file that could not be written. A full disk usually has room for an empty file,
// which every reader takes for an error, whereas some would overlook a missing one.
func (t *Target) discard() error {
	if replace(t.file, nil) == nil {
		return nil
	}
	if err := os.Remove(t.file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--%s: %q is out of date, and cannot be removed", t.flag, t.name)
	}
	return nil
}

func (t *Target) isStdout() bool { return t.stream == os.Stdout }

func (t *Target) isDevice() bool { return t.existing != nil && t.existing.Mode()&fs.ModeDevice != 0 }

// blame names the flag and the user's path in place of any temporary file's.
func (t *Target) blame(err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("--%s: cannot write %q: %w", t.flag, t.name, err)
}

func (t *Target) open() error {
	switch {
	case t.name == Stdout:
		t.stream = os.Stdout
		return nil
	case t.name == "":
		return errors.New("the path is empty; give a file, or - for standard output")
	case strings.HasPrefix(t.name, "--"):
		return errors.New("that looks like a flag; give a file, or - for standard output")
	case strings.HasSuffix(t.name, "/"):
		return errFolder
	}
	name, err := Expand(t.name)
	if err != nil {
		return err
	}
	t.name = name
	path, err := resolve(name)
	if err != nil {
		return err
	}
	if fd, ok := descriptor(path); ok {
		return t.openDescriptor(fd)
	}
	t.existing, err = os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch {
	case t.existing == nil:
	case t.existing.IsDir():
		return errFolder
	case t.existing.Mode().Type() == fs.ModeDevice:
		return errors.New("it is a block device")
	case !t.existing.Mode().IsRegular():
		t.stream, err = openStream(path, t.existing.Mode())
		return err
	}
	// Replacing the file that the shell has redirected into would lose what else is written there.
	for _, std := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := std.Stat(); err == nil && os.SameFile(info, t.existing) {
			t.stream = std
			return nil
		}
	}
	t.file = path
	return nil
}

var errFolder = errors.New("it is a folder; name a file in it")

// resolve makes a path absolute and follows its links, so that a write replaces what a link points at,
// which need not exist yet. It stops at a link to one of this process's descriptors.
func resolve(path string) (string, error) {
	const maxLinks = 40 // as in Linux
	if !filepath.IsAbs(path) {
		cwd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = cwd + "/" + path // Join would take "link/.." out before the link is followed.
	}
	for range maxLinks {
		given, base := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(given)
		if errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("the folder %s does not exist", filepath.Clean(given))
		} else if err != nil {
			return "", err
		}
		path = filepath.Join(dir, base)
		link, notLink := os.Readlink(path)
		if _, isDescriptor := descriptor(path); isDescriptor || notLink != nil {
			return path, nil
		}
		path = link
		if !filepath.IsAbs(link) {
			path = dir + "/" + link
		}
	}
	return "", unix.ELOOP
}

// descriptor recognises what /dev/stdout, /dev/fd/N and the shell's >(command) resolve to.
func descriptor(path string) (int, bool) {
	dir, base := filepath.Split(path)
	fd, err := strconv.Atoi(base)
	if err != nil {
		return 0, false
	}
	own, _ := filepath.EvalSymlinks("/proc/self/fd")
	return fd, dir == own+"/"
}

// openDescriptor shares the descriptor's offset, where opening its path would start a log afresh.
func (t *Target) openDescriptor(fd int) error {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	switch {
	case err != nil:
		return err
	case flags&unix.O_ACCMODE == unix.O_RDONLY:
		return errors.New("it is open only for reading")
	case fd == unix.Stdout:
		t.stream = os.Stdout
	case fd == unix.Stderr:
		t.stream = os.Stderr
	default:
		// A descriptor that is closed on exec was not inherited: it is the Go runtime's, or another output's.
		if own, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); own&unix.FD_CLOEXEC != 0 {
			return errors.New("that descriptor is not open, or another output has it")
		}
		unix.CloseOnExec(fd) // Its reader must not wait for the workers too.
		t.stream = os.NewFile(uintptr(fd), t.name)
	}
	return nil
}

// readerWait is how long a named pipe's reader has to turn up.
var readerWait = 5 * time.Second

func openStream(path string, mode fs.FileMode) (*os.File, error) {
	for deadline := time.Now().Add(readerWait); ; time.Sleep(10 * time.Millisecond) {
		f, err := os.OpenFile(path, os.O_WRONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
		if mode.Type() != fs.ModeNamedPipe || !errors.Is(err, unix.ENXIO) {
			return f, err
		}
		if time.Now().After(deadline) {
			return nil, errors.New("it is a named pipe that nothing reads; start the reader first")
		}
	}
}
