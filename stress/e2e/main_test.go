package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"hipstress/hipc/gpu"
	"hipstress/stress/cli"
	"hipstress/stress/e2e/simnode"
)

// inRepository returns the absolute path of a file that is named from the top of the repository.
func inRepository(name string) string {
	folder, err := os.Getwd()
	if err != nil {
		panic(err)
	}
	return filepath.Join(folder, "..", "..", name)
}

// TestMain puts this test binary on the path as hipstress, which does what the program's main does.
func TestMain(m *testing.M) {
	// Many tests only wait for a timeout, so twice as many run at once as there are cores. A flag still overrides this.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"hipstress": func() {
		simnode.Attach()
		gpu.Exit(cli.Main(os.Args))
	}})
}

// slow marks a test that -short leaves out, and lets it run beside the others.
func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it takes more than a second")
	}
	t.Parallel()
}
