// Command gen compiles the kernels for every GPU target, with clang and no vendor toolkit.
//
//	go run ./kernels/gen [-add TARGET] [-force] [-only TARGET,...] [MODULE...]
//
// It skips a module if neither its source nor a header that it includes has changed since its objects were made.
// With -only it compiles just those targets, which is quick while editing a kernel. The module then stays stale for
// the tests, until a run without -only.
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"hipstress/kernels/target"
)

func main() {
	log.SetFlags(0)
	add := flag.String("add", "", "add a `target`, such as gfx1153")
	force := flag.Bool("force", false, "compile even what seems up to date")
	only := flag.String("only", "", "compile only these `targets`, such as sm_90a,gfx942")
	flag.Parse()
	if err := run(target.Target(*add), *force, *only, flag.Args()); err != nil {
		log.Fatal("gen: ", err)
	}
}

func run(add target.Target, force bool, only string, modules []string) error {
	if _, err := os.Stat("kernels"); err == nil {
		if err := os.Chdir("kernels"); err != nil {
			return err
		}
	}
	known := target.All()
	added := []target.Target(nil)
	if add != "" && (len(modules) > 0 || only != "") {
		return errors.New("-add compiles every module, so it takes neither modules nor -only")
	}
	if add != "" && !slices.Contains(known, add) {
		added = append(added, add)
	}
	if len(modules) == 0 {
		var err error
		if modules, err = findModules("."); err != nil {
			return err
		}
	}
	for _, module := range modules {
		if err := writeEmulatedTable(module); err != nil {
			return err
		}
	}
	if only != "" {
		return buildOnly(modules, strings.Split(only, ","))
	}
	for _, module := range modules {
		if err := update(module, known, added, force); err != nil {
			return err
		}
	}
	if added == nil {
		return nil
	}
	var list bytes.Buffer
	for _, t := range slices.Concat(known, added) {
		fmt.Fprintln(&list, t)
	}
	return os.WriteFile("target/targets.txt", list.Bytes(), 0o666)
}

// buildOnly compiles the modules for some targets, and leaves their digests as they were.
func buildOnly(modules, names []string) error {
	var targets []target.Target
	for _, name := range names {
		if !slices.Contains(target.All(), target.Target(name)) {
			return fmt.Errorf("-only: there is no target %q; there are %v", name, target.All())
		}
		targets = append(targets, target.Target(name))
	}
	for _, module := range modules {
		if err := build(module, targets); err != nil {
			return err
		}
	}
	return nil
}

// update compiles a module for the added targets and, if its sources have changed, for the known ones.
func update(module string, known, added []target.Target, force bool) error {
	all := slices.Concat(known, added)
	sumKnown, errKnown := sourceSum(".", module, known)
	sumAll, errAll := sourceSum(".", module, all)
	if err := cmp.Or(errKnown, errAll); err != nil {
		return err
	}
	needed := all
	if old, _ := os.ReadFile(sumPath(".", module)); string(old) == sumKnown && !force {
		needed = added
	}
	if len(needed) == 0 {
		return nil
	}
	if err := build(module, needed); err != nil {
		return err
	}
	return os.WriteFile(sumPath(".", module), []byte(sumAll), 0o666)
}

func build(module string, targets []target.Target) error {
	log.Println("compiling", module)
	if err := os.MkdirAll(filepath.Join("objects", module), 0o777); err != nil {
		return err
	}
	var g errgroup.Group
	g.SetLimit(runtime.NumCPU())
	for _, t := range targets {
		g.Go(func() error {
			return withTable(module, t, func(extra ...string) error { return compile(module, t, extra) })
		})
	}
	return g.Wait()
}

func compile(module string, t target.Target, extra []string) error {
	var stderr bytes.Buffer
	args := slices.Concat(flags(t), moduleFlags(module, t), extra, []string{module + ".cpp", "-o", "-"})
	cmd := exec.Command(compiler, args...)
	cmd.Stderr = &stderr
	code, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w; install clang-22 and lld-22", err)
	} else if err != nil {
		return fmt.Errorf("%s for %s: %w\n%s", module, t, err, &stderr)
	}
	return store(filepath.Join("objects", module, string(t)+".gz"), code)
}

// store leaves a file with the same content alone, since compressors change from one Go release to the next.
func store(path string, code []byte) error {
	old, _ := os.ReadFile(path)
	if r, err := gzip.NewReader(bytes.NewReader(old)); err == nil {
		if content, _ := io.ReadAll(r); bytes.Equal(content, code) {
			return nil
		}
	}
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = w.Write(code) // A buffer takes every write.
	_ = w.Close()
	return os.WriteFile(path, packed.Bytes(), 0o666)
}
