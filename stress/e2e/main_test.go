package e2e

import (
	"os"
	"path/filepath"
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
