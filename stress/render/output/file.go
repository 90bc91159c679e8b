package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// WriteFile replaces the file at path atomically and durably, by way of any links. It is for a path
// that no flag names; see [Set.Add] for those.
func WriteFile(path string, data []byte) error {
	path, err := resolve(path)
	if err != nil {
		return err
	}
	return replace(path, data)
}

// pending starts the file that will take path's place. It is hidden and has another extension, so
// that whatever collects *.json or *.prom never sees half a file.
func pending(path string) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
}

// probe finds out whether the file may be replaced, and leaves it as it is. A full disk passes: the first write then
// fails, and takes away the verdict that the file still holds.
func probe(path string, exists bool) error {
	if exists {
		if err := unix.Access(path, unix.W_OK); err != nil {
			return err
		}
	}
	f, err := pending(path)
	switch {
	case err == nil:
		return f.Cleanup()
	case exists && (onlyInPlace(err) || errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT)):
		return nil
	}
	return err
}

func replace(path string, data []byte) error {
	err := renameOver(path, data)
	if onlyInPlace(err) {
		return overwrite(path, data)
	}
	return err
}

// onlyInPlace reports whether err leaves open that the file can be written although it cannot be
// replaced. So it is with a bind mount, such as a container's termination log, and in another's folder.
func onlyInPlace(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EBUSY) || errors.Is(err, unix.EROFS)
}

func renameOver(path string, data []byte) error {
	f, err := pending(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Cleanup() }()
	if _, err := f.Write(data); err != nil {
		return err
	}
	if err := f.CloseAtomicallyReplace(); err != nil {
		return err
	}
	// Until the folder is on disk, a power cut could bring back an earlier run's pass. Not every
	// file system can sync a folder, and the file is whole either way.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

func overwrite(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}
