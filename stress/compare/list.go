package compare

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// reportName matches the names in a folder that may be reports. Those packed with anything but gzip cannot be read,
// and are listed so that they are reported rather than overlooked.
var reportName = regexp.MustCompile(`(?i)\.json(\.(gz|bz2|xz|zst|lz4|zip))?$`)

// lister finds each file once, however many paths and links lead to it.
type lister struct {
	files []input
	// seen holds the resolved paths of files and folders.
	seen map[string]bool
	// stdout is the file that the shell has redirected this comparison into, if any.
	stdout fs.FileInfo
}

// list returns the named files, and the reports below the named folders.
func list(paths []string) []input {
	l := lister{seen: map[string]bool{}}
	l.stdout, _ = os.Stdout.Stat()
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && info.IsDir() {
			l.addFolder(path)
		} else {
			l.addFile(path, err)
		}
	}
	return l.files
}

func (l *lister) firstVisit(path string) bool {
	key, _ := filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(key); err == nil {
		key = resolved
	}
	first := !l.seen[key]
	l.seen[key] = true
	return first
}

func (l *lister) addFile(path string, err error) {
	if l.firstVisit(path) {
		l.files = append(l.files, input{path: path, err: err})
	}
}

func (l *lister) addFolder(folder string) {
	if !l.firstVisit(folder) {
		return
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		l.files = append(l.files, input{path: folder, err: err})
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		// Join would take "link/.." out before the link is followed.
		path := strings.TrimSuffix(folder, "/") + "/" + entry.Name()
		info, err := os.Stat(path)
		switch {
		case err != nil:
			l.addFile(path, err) // A link that leads nowhere may stand for a rack whose file system is not mounted.
		case info.IsDir():
			l.addFolder(path)
		case !reportName.MatchString(path) || os.SameFile(info, l.stdout):
		case !info.Mode().IsRegular():
			l.addFile(path, errors.New("not a regular file")) // Opening a pipe could wait for ever.
		default:
			l.addFile(path, nil)
		}
	}
}
