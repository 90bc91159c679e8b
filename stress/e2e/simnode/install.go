package simnode

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"hipstress/hipc/sysfs"
	"hipstress/kernels/target"
)

// variable names the folder of the installed node.
const variable = "SIMNODE"

// Install writes the node to a folder that lasts as long as the test, and returns the variables to add to the
// program's environment. Runs that share them share the node's progress through its changes.
func (n *Node) Install(t testing.TB) []string {
	t.Helper()
	dir := t.TempDir()
	check(os.WriteFile(filepath.Join(dir, "script.json"), must(json.Marshal(n.stages())), 0o600))
	check(os.Symlink("0", filepath.Join(dir, "stage")))
	n.tree().write(dir, nil)

	hip := filepath.Join(dir, "libamdhip64.so.6")
	cuda := filepath.Join(dir, "libcuda.so.580.95.05")
	if n.NVIDIA {
		check(os.WriteFile(cuda, cudaLibrary(), 0o600))
	} else {
		check(os.WriteFile(hip, hipLibrary(), 0o600))
	}
	// A library that cannot be loaded also keeps the loader from finding a real one further down its path.
	nvml := []byte("not a library")
	if n.NVIDIA && !n.NoNVML {
		nvml = nvmlLibrary()
	}
	check(os.WriteFile(filepath.Join(dir, "libnvidia-ml.so.1"), nvml, 0o600))
	return []string{
		variable + "=" + dir,
		"HIPSTRESS_HIP_LIBRARY=" + hip,
		"HIPSTRESS_CUDA_LIBRARY=" + cuda,
		"LD_LIBRARY_PATH=" + dir,
	}
}

// RuntimeWasCalled reports whether any process with this environment has called HIP or CUDA.
func RuntimeWasCalled(environment []string) bool {
	_, err := os.Stat(filepath.Join(strings.TrimPrefix(environment[0], variable+"="), firstCall))
	return err == nil
}

// Attach makes this process see the node that its environment names, if it names one.
func Attach() {
	dir := os.Getenv(variable)
	if dir == "" {
		return
	}
	installed = &script{dir: dir}
	check(json.Unmarshal(must(os.ReadFile(installed.path("script.json"))), &installed.stages))
	sysfs.Root = dir
	sysfs.KFDEvents = openKFDEvents
	target.StandIn = true
	installed.keepCounting()
	go installed.follow()
}

// installed is the node that this process is attached to.
var installed *script

var (
	hipLibrary  = sync.OnceValue(func() []byte { return compile(slices.Sorted(maps.Keys(hipFunctions()))) })
	cudaLibrary = sync.OnceValue(func() []byte { return compile(slices.Sorted(maps.Keys(cudaFunctions()))) })
	nvmlLibrary = sync.OnceValue(func() []byte { return compile(slices.Sorted(maps.Keys(nvmlFunctions()))) })
)

//go:embed testdata/library.c
var librarySource string

// compile returns a library that exports the functions, each of which calls [simnodeServe].
func compile(functions []string) []byte {
	var source strings.Builder
	source.WriteString(librarySource)
	for _, name := range functions {
		fmt.Fprintf(&source, "EXPORT(%s)\n", name)
	}
	dir := must(os.MkdirTemp("", "simnode"))
	defer os.RemoveAll(dir)
	library := filepath.Join(dir, "library.so")
	gcc := exec.Command("gcc", "-shared", "-fPIC", "-pthread", "-x", "c", "-", "-o", library)
	gcc.Stdin = strings.NewReader(source.String())
	if output, err := gcc.CombinedOutput(); err != nil {
		panic(fmt.Errorf("gcc: %w\n%s", err, output))
	}
	return must(os.ReadFile(library))
}
