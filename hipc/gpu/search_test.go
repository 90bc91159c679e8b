package gpu

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/hipc/toolkit"
)

func clearEnvironment(t *testing.T) {
	t.Helper()
	variables := []string{
		"ROCM_PATH", "ROCM_HOME", "HIP_PATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", hip.variable,
	}
	for _, name := range variables {
		t.Setenv(name, "")
	}
}

func create(t *testing.T, file string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, nil, 0o755); err != nil {
		t.Fatal(err)
	}
}

func TestROCmIsFoundWherePeopleInstallIt(t *testing.T) {
	clearEnvironment(t)
	root := t.TempDir()
	var want []string
	for _, file := range []string{
		"chosen/lib/libamdhip64.so.5",
		"loader/libamdhip64.so.6",
		"venv/lib/python3.12/site-packages/_rocm_sdk_core/lib/libamdhip64.so.7",
		"conda/lib/libamdhip64.so.6",
		"spack/lib/libamdhip64.so",
		"opt/rocm/lib/libamdhip64.so.6",
		"opt/rocm/core-7.10/lib/libamdhip64.so.7",
		"opt/rocm/core-7.9/lib/libamdhip64.so.7",
		"opt/rocm-6.10.0/lib/libamdhip64.so.6",
		"opt/rocm-6.4.1/lib/libamdhip64.so.6",
	} {
		want = append(want, filepath.Join(root, file))
		create(t, filepath.Join(root, file))
	}
	create(t, root+"/spack/bin/hipconfig")
	for name, folder := range map[string]string{
		"ROCM_PATH": "chosen", "LD_LIBRARY_PATH": "loader", "VIRTUAL_ENV": "venv",
		"CONDA_PREFIX": "conda", "PATH": "spack/bin",
	} {
		t.Setenv(name, filepath.Join(root, folder))
	}
	if got := filesIn(rocmFolders(root+"/opt"), hip.sonames); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestOpenSaysWhatItTriedAndGoesOn(t *testing.T) {
	clearEnvironment(t)
	empty := t.TempDir()
	broken := t.TempDir()
	old := t.TempDir()
	good := t.TempDir()
	v := *hip
	v.sonames = []string{"libstandin.so.7", "libstandin.so.6"}
	v.folders = func() []string { return []string{empty, broken, old, good} }
	create(t, broken+"/libstandin.so.7")
	buildStandIn(t, hip, old+"/libstandin.so.6", fnStreamWait)
	_, err := v.open()
	mustContain(t, err, "libstandin.so.7, libstandin.so.6", empty, broken+"/libstandin.so.7: file too short",
		old+"/libstandin.so.6 lacks hipStreamWaitEvent", "ROCM_PATH")

	buildStandIn(t, hip, good+"/libstandin.so.6")
	if b, err := v.open(); err != nil || b.(*backend).path != good+"/libstandin.so.6" {
		t.Errorf("the good library was not opened: %v", err)
	}

	t.Setenv(v.variable, empty+"/mine.so")
	_, err = v.open()
	mustContain(t, err, "HIPSTRESS_HIP_LIBRARY="+empty+"/mine.so", "No such file")
}

func mustContain(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("%q is missing from: %v", part, err)
		}
	}
}

func TestRealLibraries(t *testing.T) {
	for _, c := range []struct {
		name    string
		vendor  *vendor
		part    toolkit.Part
		absent  []function
		message string
	}{
		{
			"HIP5", hip, toolkit.HIP5Library, []function{
				fnCopyBatch, fnAddMallocNode, fnAddFreeNode, fnNodeSetEnabled,
				fnProperties6, fnLaunchCluster, fnHostFunc},
			"hipInit failed with error 10",
		},
		{"HIP6", hip, toolkit.HIP6Library, []function{fnLaunchCluster, fnCopyBatch}, "hipInit failed with error 10"},
		{"CUDA", cuda, toolkit.CUDAStub, nil, "cuInit failed with error 34"},
	} {
		t.Run(c.name, func(t *testing.T) {
			file := c.part.Need(t)
			if os.Getenv(c.vendor.variable) != file {
				// Two versions of a runtime cannot share a process.
				child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestRealLibraries$/^"+c.name+"$")
				child.Env = append(
					os.Environ(),
					c.vendor.variable+"="+file,
					"ROCR_VISIBLE_DEVICES=-1",
					"CUDA_VISIBLE_DEVICES=-1",
				)
				toolkit.Output(t, child)
				return
			}
			opened, err := c.vendor.open()
			if err != nil {
				t.Fatal(err)
			}
			b := opened.(*backend)
			for f := range numFunctions {
				if name := b.symbol(f).name; name != "" && b.has(f) == slices.Contains(c.absent, f) {
					t.Errorf("%s: resolved is %v", name, b.has(f))
				}
			}
			_, err = b.System()
			mustContain(t, err, b.path, "finds no usable GPU", c.message, `CUDA_VISIBLE_DEVICES="-1"`)
			if err := b.Do(&hipc.Call{Op: hipc.OpMalloc, Bytes: 1}); hipc.CodeOf(err) == 0 {
				t.Errorf("allocating with no device: %v", err)
			}
		})
	}
}

func TestHIPIsFirstUnlessOnlyNVIDIAsDriverIsThere(t *testing.T) {
	present := []string{os.DevNull}
	absent := []string{t.TempDir() + "/absent"}
	for _, c := range []struct {
		amd, nvidia []string
		want        string
	}{
		{present, present, "hip cuda"}, {present, absent, "hip cuda"},
		{absent, absent, "hip cuda"}, {absent, present, "cuda hip"},
	} {
		first := *hip
		second := *cuda
		first.nodes = c.amd
		second.nodes = c.nvidia
		if got := strings.Join(inOrder(&first, &second), " "); got != c.want {
			t.Errorf("with %v and %v the order is %s, want %s", c.amd, c.nvidia, got, c.want)
		}
	}
}
