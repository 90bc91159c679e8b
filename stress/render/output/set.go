// Package output delivers results to the paths that flags name, so that none is lost, left half written or written
// over something else.
package output

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Set is the outputs of one command. The zero value is empty.
type Set struct {
	// Inputs are the files and folders that the command reads. No output may be one of them, or lie inside one.
	Inputs []string
	// Searched are files and folders among which the command finds its inputs, passing over its own earlier results.
	// There an output may be a new file or such a result. Even an empty file may be an input.
	Searched []string
	// IsArgument, if set, reports whether a word is more likely meant as an argument than as a file's name.
	IsArgument func(word string) bool

	targets []*Target
}

// Add checks that the path given to a flag can be written, and that nothing else claims it. It changes no file.
func (s *Set) Add(flag, path string, kind Kind) (*Target, error) {
	if s.IsArgument != nil && s.IsArgument(path) {
		return nil, fmt.Errorf("--%s needs a file's name, and %q names a scenario or a command; "+
			"for a file of that name, write ./%[2]s", flag, path)
	}
	target := &Target{flag: flag, name: path}
	if err := target.open(); err != nil {
		return nil, target.blame(err)
	}
	for _, other := range s.targets {
		if err := checkApart(other, target); err != nil {
			return nil, err
		}
	}
	if target.IsFile() {
		if err := s.checkFile(target, kind); err != nil {
			return nil, target.blame(err)
		}
	}
	s.targets = append(s.targets, target)
	return target, nil
}

// Text returns the stream for the text that people read: standard output, unless an output has that to itself.
func (s *Set) Text() *os.File {
	if slices.ContainsFunc(s.targets, (*Target).isStdout) {
		return os.Stderr
	}
	return os.Stdout
}

// Has reports whether the file at path is one of the outputs.
func (s *Set) Has(path string) bool {
	file, err := resolve(path)
	return err == nil && slices.ContainsFunc(s.targets, func(t *Target) bool { return t.file == file })
}

func checkApart(first, second *Target) error {
	if first.isStdout() && second.isStdout() {
		return fmt.Errorf("--%s and --%s both name standard output, which holds one output alone",
			first.flag, second.flag)
	}
	samePath := second.IsFile() && first.file == second.file
	sameFile := !second.isDevice() && os.SameFile(first.existing, second.existing)
	if samePath || sameFile {
		return fmt.Errorf(
			"--%s and --%s both name %s; give each a file of its own",
			first.flag,
			second.flag,
			second.name,
		)
	}
	return nil
}

var errInput = errors.New("that would replace an input, or change a folder of inputs; name another file")

// checkFile refuses a file that the output must not replace, or cannot.
func (s *Set) checkFile(target *Target, kind Kind) error {
	if liesIn(target.file, s.Inputs) {
		return errInput
	}
	if target.existing == nil {
		return probe(target.file, false)
	}
	empty := target.existing.Size() == 0
	ownKind := false
	if !empty {
		file, err := os.Open(target.file)
		if err != nil {
			return err
		}
		ownKind = kind.recognise(file)
		_ = file.Close()
	}
	switch {
	case ownKind:
	case liesIn(target.file, s.Searched):
		return errInput
	case !empty:
		return fmt.Errorf("the file is there already, and is not %s; name another, or remove it first", kind.name)
	}
	return probe(target.file, true)
}

// liesIn reports whether a resolved path is one of the places, or is below one, whatever links lead to them.
func liesIn(path string, places []string) bool {
	var chain []os.FileInfo
	for ; ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil {
			chain = append(chain, info)
		}
		if path == "/" {
			break
		}
	}
	return slices.ContainsFunc(places, func(place string) bool {
		info, err := os.Stat(place)
		return err == nil && slices.ContainsFunc(chain, func(link os.FileInfo) bool { return os.SameFile(info, link) })
	})
}
