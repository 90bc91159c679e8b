package gpu

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"hipstress/hipc"
	"hipstress/hipc/toolkit"
)

// newRuntimeStandIn returns a stand-in that also has the runtime API. For CUDA, the one file is both libraries.
func newRuntimeStandIn(t *testing.T, v *vendor) standIn {
	file := filepath.Join(t.TempDir(), v.sonames[0])
	source := "#define VENDOR " + v.name + "\n"
	if v == cuda {
		source += "#define CUDA_RUNTIME\n"
	}
	compileStandIn(t, standInSource(v)+"\n"+source+`#include "testdata/runtime_api.c"`, file)
	t.Setenv(cudaRuntime.variable, file)
	b, err := v.bind(file)
	if err != nil {
		t.Fatal(err)
	}
	runtime.LockOSThread()
	return standIn{b, hipc.NewThread(b)}
}

func TestRegisteredLaunch(t *testing.T) {
	for v, want := range map[*vendor]string{
		hip:  "binary 148495046 starting 4c435f5f;",
		cuda: "binary 1466243b1 starting ba55ed50;",
	} {
		s := newRuntimeStandIn(t, v)
		image := &hipc.Image{Code: []byte("code\x00"), Registered: []string{"first", "second"}}
		s.RegisteredKernel(image, "first")
		second := s.RegisteredKernel(image, "second")
		if got := s.calls(); strings.Count(got, "binary") != 1 || !strings.Contains(got, want) {
			t.Errorf("%s: registering made the calls %q, want %q once; %v", v.name, got, want, s.Err())
		}
		geometry := hipc.Geometry{Grid: hipc.Dim{X: 8, Y: 3}, Block: hipc.Dim{X: 64, Y: 2}, SharedBytes: 100}
		s.Launch(second, geometry, 5, 21, 22)
		if got := s.calls(); got != "launch second 8 3 1 64 2 1 100 5 21 22" || s.Err() != nil {
			t.Errorf("%s: the launch was %q; %v", v.name, got, s.Err())
		}

		s.failNext(hipc.CodeNoBinaryForGPU)
		s.RegisteredKernel(image, "first")
		if err := s.TakeErr(); hipc.CodeOf(err) != hipc.CodeNotSupported {
			t.Errorf("%s: a binary that the runtime refused gave %v", v.name, err)
		}
	}
}

func TestWithoutARuntimeAPIRegisteringIsNotSupported(t *testing.T) {
	newer := newRuntimeStandIn(t, cuda)
	hipc.View[int32](newer.variable("version"), 1)[0] = 12_080
	for want, s := range map[string]standIn{
		"lacks __hipRegisterFatBinary": newStandIn(t, hip),
		"newer than the driver":        newer,
	} {
		s.RegisteredKernel(&hipc.Image{Registered: []string{"k"}}, "k")
		if err := s.Err(); hipc.CodeOf(err) != hipc.CodeNotSupported || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFatBinaryIsAsNVIDIAWritesIt(t *testing.T) {
	tool := filepath.Join(filepath.Dir(toolkit.Ptxas.Need(t)), "fatbinary")
	for _, target := range []string{"sm_75", "sm_90a"} {
		ptx := filepath.Join(t.TempDir(), "k.ptx")
		text := ".version 8.3\n.target " + target + "\n.address_size 64\n.visible .entry k(){ret;}\n"
		if err := os.WriteFile(ptx, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		image := "--image3=kind=ptx,sm=" + strings.TrimPrefix(target, "sm_") + ",file=" + ptx
		toolkit.Output(
			t,
			exec.CommandContext(t.Context(), tool, "-64", "--compress=false", "--create="+ptx+".out", image),
		)
		want, _ := os.ReadFile(ptx + ".out")
		if got := cudaFatBinary(&hipc.Image{Code: cString(text), Target: target}); !bytes.Equal(got, want) {
			t.Errorf("%s: got\n%x\nwant\n%x", target, got, want)
		}
	}
}

// TestTheTracersROCmComesFirst has a library of rocprofv3's loaded, as the tool preloads it.
func TestTheTracersROCmComesFirst(t *testing.T) {
	folder := t.TempDir()
	sdk := filepath.Join(folder, "librocprofiler-sdk.so.1")
	compileStandIn(t, "int sdk;", sdk)
	lib, err := openLibrary(sdk)
	if err != nil {
		t.Fatal(err)
	}
	defer lib.close()
	t.Setenv("ROCM_PATH", "/another/rocm")
	folders := rocmFolders(t.TempDir())
	if at := slices.Index(folders, folder); at < 0 || at > slices.Index(folders, "/another/rocm/lib") {
		t.Errorf("the folders are %q, and the tracer's is %s", folders, folder)
	}
}
