package gpu

import (
	"errors"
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

// buildBLAS compiles a stand-in for a matrix library, with kernels for gfx942, into a folder.
func buildBLAS(t *testing.T, kind *blasKind, folder string, flags ...string) string {
	t.Helper()
	source := `#include "testdata/blas.c"`
	for _, f := range kind.functions {
		source += fmt.Sprintf("\nSTAND_IN(%s, %q)", f.name, f.signature)
	}
	kernels := filepath.Join(folder, kind.kernelFolder, "library")
	if err := os.MkdirAll(kernels, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(kernels, "Kernels-gfx942.co"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(folder, kind.sonames[0])
	args := append([]string{"-w", "-shared", "-fPIC", "-Wl,-Bsymbolic", "-I.", "-o", file}, flags...)
	compile := exec.CommandContext(t.Context(), "gcc", append(args, "-x", "c", "-")...)
	compile.Stdin = strings.NewReader(source)
	toolkit.Output(t, compile)
	return file
}

// onlyBLAS makes a search look in one folder, and miss whatever this machine has installed.
func onlyBLAS(t *testing.T, folder string) {
	t.Setenv("LD_LIBRARY_PATH", folder)
	for _, kind := range []*blasKind{cublasLt, hipblasLt, rocblas} {
		sonames := kind.sonames
		kind.sonames = []string{"lib" + kind.title + "-stand-in.so"}
		t.Cleanup(func() { kind.sonames = sonames })
	}
}

func product(arch string, operands hipc.Number) *hipc.Gemm {
	return &hipc.Gemm{
		Arch: arch, Size: 256, TypeA: operands, TypeB: operands, TypeD: hipc.BFloat16,
		A: 1001, B: 1002, D: 1003, Workspace: 1004, WorkspaceBytes: 1005,
	}
}

func blasLog(t *testing.T, file string) string {
	lib, err := openLibrary(file)
	if err != nil {
		t.Fatal(err)
	}
	return goString(hipc.Ptr(lib.symbol("blas_log")))
}

// The stand-in numbers the handles that it makes from 1, and shows a pointer into the host's memory as *.
func TestProductsReachEachLibraryInOrder(t *testing.T) {
	const ltProduct = "Matmul 1 2 * 1001 3 1002 4 * 1003 5 1003 5 * 1004 1005 77;"
	for _, c := range []struct {
		vendor *vendor
		kind   *blasKind
		arch   string
		want   []string
	}{
		{cuda, cublasLt, "sm_90", []string{"MatmulDescCreate 68 0;", "LayoutCreate 14 256 256 256;", ltProduct}},
		{hip, hipblasLt, "gfx942", []string{"MatmulDescCreate 2 0;", "LayoutCreate 14 256 256 256;", ltProduct}},
		{hip, rocblas, "gfx942", []string{
			"set_workspace 1 1004 1005;",
			"set_stream 1 77;",
			"gemm_ex 1 112 111 256 256 256 * 1001 168 256 1002 168 256 * 1003 168 256 1003 168 256 151 0 0 0;",
		}},
	} {
		t.Run(c.kind.title, func(t *testing.T) {
			folder := t.TempDir()
			onlyBLAS(t, folder)
			file := buildBLAS(t, c.kind, folder)
			s := newStandIn(t, c.vendor)
			g := product(c.arch, hipc.BFloat16)
			s.GemmCreate(g, 5)
			s.Gemm(g, 77)
			s.GemmDestroy(g)
			log := blasLog(t, file)
			made := strings.Count(strings.ToLower(log), "create")
			if s.Err() != nil || g.Library != file || strings.Count(strings.ToLower(log), "destroy") != made {
				t.Fatalf("error %v from %s, after %s", s.Err(), g.Library, log)
			}
			for _, call := range c.want {
				if !strings.Contains(log, call) {
					t.Errorf("no call is %q in %s", call, log)
				}
			}
		})
	}
}

func TestRocblasTakesWhatHipblasLtLacks(t *testing.T) {
	folder := t.TempDir()
	onlyBLAS(t, folder)
	buildBLAS(t, hipblasLt, folder, "-DALGORITHMS=0")
	fallback := buildBLAS(t, rocblas, folder)
	s := newStandIn(t, hip)
	g := product("gfx942", hipc.BFloat16)
	s.GemmCreate(g, 5)
	if s.Err() != nil || g.Library != fallback {
		t.Errorf("error %v from %s", s.Err(), g.Library)
	}
	s.GemmCreate(product("gfx942", hipc.E4M3FNUZ), 5)
	if hipc.CodeOf(s.Err()) != hipc.CodeNotSupported {
		t.Errorf("a type that neither has gave %v", s.Err())
	}
}

func TestAnUnfitLibraryIsRefusedWithTheReason(t *testing.T) {
	otherHIP := filepath.Join(t.TempDir(), "libamdhip64.so.4")
	buildStandIn(t, hip, otherHIP)
	for reason, c := range map[string]struct {
		vendor *vendor
		kind   *blasKind
		arch   string
		flags  []string
	}{
		"cuBLASLt is not installed": {cuda, rocblas, "sm_90", nil},
		"has no kernels for gfx950": {hip, rocblas, "gfx950", nil},
		"was built for libamdhip64.so.4": {
			hip, rocblas, "gfx942", []string{"-Wl,--no-as-needed,-L" + filepath.Dir(otherHIP), "-l:libamdhip64.so.4"},
		},
		"needs a driver for CUDA 99999": {cuda, cublasLt, "sm_90", []string{"-DVERSION=999990000"}},
		"is older than 12.8":            {cuda, cublasLt, "sm_100", []string{"-DVERSION=120604"}},
	} {
		t.Run(reason, func(t *testing.T) {
			folder := t.TempDir()
			onlyBLAS(t, folder)
			buildBLAS(t, c.kind, folder, c.flags...)
			s := newStandIn(t, c.vendor)
			s.GemmCreate(&hipc.Gemm{Arch: c.arch}, 0)
			absent, ok := errors.AsType[*hipc.NoLibraryError](s.Err())
			if !ok || !strings.Contains(absent.Reason, reason) {
				t.Errorf("got %v", s.Err())
			}
		})
	}
}

func TestLibrariesAreFoundInToolkitsAndPythonEnvironments(t *testing.T) {
	for _, c := range []struct {
		vendor           *vendor
		variable, folder string
	}{
		{cuda, "CUDA_HOME", "lib64"},
		{cuda, "CONDA_PREFIX", "lib"},
		{cuda, "VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cublas/lib"},
		{cuda, "VIRTUAL_ENV", "lib/python3.13/site-packages/nvidia/cu13/lib"},
		{cuda, "HOME", ".local/lib/python3.10/site-packages/nvidia/cublas/lib"},
		{hip, "ROCM_PATH", "lib"},
		{hip, "VIRTUAL_ENV", "lib/python3.12/site-packages/_rocm_sdk_libraries_gfx94X_dcgpu/lib"},
		{hip, "VIRTUAL_ENV", "lib/python3.12/site-packages/torch/lib"},
	} {
		root := t.TempDir()
		file := filepath.Join(root, c.folder, "libwanted.so")
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		t.Setenv(c.variable, root)
		b := &backend{vendor: c.vendor}
		files := b.companionFiles(companion{sonames: []string{"libwanted.so"}, wheel: "cublas"})
		if !slices.Contains(files, file) {
			t.Errorf("with %s set, %s is not among %v", c.variable, c.folder, files)
		}
	}
}
