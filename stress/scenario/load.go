package scenario

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"hipstress/configs"
	"hipstress/stress/internal/suggest"
)

const (
	extension     = ".yaml"
	patternFolder = "patterns"
)

// Load reads a built-in scenario or a file. A built-in name wins over a file that has the same name.
func Load(nameOrPath string) (*Scenario, error) {
	name, data, err := read(nameOrPath)
	if err != nil {
		return nil, err
	}
	return Parse(name, data)
}

// Source returns the text that [Load] would read.
func Source(nameOrPath string) ([]byte, error) {
	_, data, err := read(nameOrPath)
	return data, err
}

func read(nameOrPath string) (name string, data []byte, err error) {
	for _, folder := range []string{"", patternFolder + "/"} {
		name = folder + canonical(nameOrPath) + extension
		if data, err = configs.FS.ReadFile(name); err == nil {
			return name, data, nil
		}
	}
	file, err := os.Open(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, notFound(nameOrPath)
	} else if err != nil {
		return "", nil, fmt.Errorf("reading the scenario: %w", err)
	}
	defer file.Close()
	if data, err = io.ReadAll(io.LimitReader(file, MaxBytes+MaxProgramBytes+1)); err != nil {
		return "", nil, fmt.Errorf("reading the scenario: %w", err)
	}
	return nameOrPath, data, nil
}

func notFound(nameOrPath string) error {
	var names []string
	for _, file := range builtinFiles() {
		names = append(names, stem(file))
	}
	hint := "`hipstress list` shows the built-in ones"
	if _, err := os.Stat(nameOrPath + extension); err == nil {
		hint = fmt.Sprintf("did you mean %q?", nameOrPath+extension)
	} else if isWorkload(nameOrPath) {
		hint = "to run the workload of that name, use --workload " + canonical(nameOrPath)
	} else if closest := suggest.Closest(stem(nameOrPath), names); closest != "" {
		hint = fmt.Sprintf("did you mean the built-in %q?", closest)
	}
	return fmt.Errorf("%q is neither a built-in scenario nor a file; %s", nameOrPath, hint)
}

// stem is a file's name without its folder and extension.
func stem(file string) string { return strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) }

// IsBuiltin reports whether [Load] takes a word for the name of a built-in scenario.
func IsBuiltin(word string) bool {
	return slices.ContainsFunc(builtinFiles(), func(file string) bool { return stem(file) == canonical(word) })
}

// Summary describes a built-in scenario.
type Summary struct {
	// Name is what [Load] takes.
	Name        string
	Description string
	// Pattern is set for a scenario that follows a known runtime bug.
	Pattern bool
}

// Builtin lists the built-in scenarios by name, with the patterns last.
func Builtin() []Summary {
	var all []Summary
	for _, file := range builtinFiles() {
		s := Summary{Name: stem(file), Pattern: path.Dir(file) == patternFolder}
		// Tests load every built-in scenario in full, so errors here would say nothing new.
		data, _ := configs.FS.ReadFile(file)
		if root, err := (&source{name: file, data: data}).parse(); err == nil {
			if description, ok := root.lookup("description"); ok {
				_ = Text(&s.Description).read(description)
			}
		}
		all = append(all, s)
	}
	return all
}

func builtinFiles() []string {
	// Glob fails only on a bad pattern.
	scenarios, _ := fs.Glob(configs.FS, "*"+extension)
	patterns, _ := fs.Glob(configs.FS, patternFolder+"/*"+extension)
	return append(scenarios, patterns...)
}
