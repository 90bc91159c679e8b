package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hipstress/hipc/toolkit"
)

// cannotTest runs the program with every real GPU hidden, and demands exit code 3 and some words.
func cannotTest(t *testing.T, setting, command string, words ...string) {
	t.Helper()
	run := exec.CommandContext(t.Context(), "hipstress", strings.Fields(command)...)
	run.Env = append(os.Environ(), "ROCR_VISIBLE_DEVICES=-1", "CUDA_VISIBLE_DEVICES=-1", setting)
	out, err := run.CombinedOutput()
	if run.ProcessState.ExitCode() != 3 {
		t.Errorf("hipstress %s: %v, want exit code 3\n%s", command, err, out)
	}
	for _, word := range words {
		if !strings.Contains(string(out), word) {
			t.Errorf("hipstress %s does not say %q:\n%s", command, word, out)
		}
	}
}

func TestRealRuntimesWithNoDevice(t *testing.T) {
	t.Run("HIP 5", func(t *testing.T) {
		cannotTest(t, "HIPSTRESS_HIP_LIBRARY="+toolkit.HIP5Library.Need(t), "--backend hip",
			"libamdhip64.so.5", "finds no usable GPU", "hipInit failed", "ROCR_VISIBLE_DEVICES", "--backend cpu")
	})
	t.Run("HIP 6 under ROCM_PATH", func(t *testing.T) {
		root := filepath.Dir(filepath.Dir(toolkit.HIP6Library.Need(t)))
		cannotTest(t, "ROCM_PATH="+root, "selftest", "libamdhip64.so.6.3", "hipErrorNoDevice", "--backend cpu")
	})
	t.Run("CUDA", func(t *testing.T) {
		cannotTest(
			t,
			"HIPSTRESS_CUDA_LIBRARY="+toolkit.CUDAStub.Need(t),
			"--backend cuda",
			"cuInit failed",
			"--backend cpu",
		)
	})
}

func TestUnknownChip(t *testing.T) {
	hip := toolkit.HIP6Library.Need(t)
	library := filepath.Join(t.TempDir(), "unknown.so")
	toolkit.Output(
		t,
		exec.CommandContext(t.Context(), "gcc", "-shared", "-fPIC", "testdata/unknown_chip.c", "-o", library,
			"-Wl,--no-as-needed", hip, "-Wl,-rpath,"+filepath.Dir(hip)),
	)
	for _, command := range []string{"smoke --backend hip", "selftest --backend hip"} {
		t.Setenv("CHIP", "gfx1399:xnack-")
		cannotTest(
			t,
			"HIPSTRESS_HIP_LIBRARY="+library,
			command,
			"no kernels for gfx1399",
			"go run ./kernels/gen -add gfx1399",
		)
		t.Setenv("CHIP", "gfx1103")
		cannotTest(
			t,
			"HIPSTRESS_HIP_LIBRARY="+library,
			command,
			"gfx11-generic",
			"HIP 6.4",
			"go run ./kernels/gen -add gfx1103",
		)
	}
}
