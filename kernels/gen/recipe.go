package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"hipstress/kernels/target"
)

const compiler = "clang-22"

func flags(t target.Target) []string {
	args := []string{
		"-std=c++17",
		"-O3",
		"-ffp-contract=off",
		"-fno-strict-aliasing",
		"-Wall",
		"-Werror",
		"--cuda-device-only",
		"-fuse-cuid=none",
	}
	for _, f := range t.Features() {
		args = append(args, "-D"+string(f)+"=1")
	}
	if t.SM() > 0 {
		// An old PTX version keeps old drivers working: 7.0 needs CUDA 11.0, and 8.0 needs 12.0.
		ptx := "+ptx70"
		if t.SM() > 80 {
			ptx = "+ptx80"
		}
		return append(
			args,
			"-x",
			"cuda",
			"-nocudainc",
			"-nocudalib",
			"--cuda-path=/nonexistent",
			"-Wno-unknown-cuda-version",
			"--cuda-gpu-arch="+string(t),
			"--cuda-feature="+ptx,
			"-fno-verbose-asm",
			"-S",
		)
	}
	// Every HIP since 5.7 loads version 5, but families need version 6.
	version := "5"
	if t.Generic() {
		version = "6"
	}
	return append(args, "-x", "hip", "-nogpuinc", "-nogpulib", "--no-gpu-bundle-output",
		"-mcode-object-version="+version, "--offload-arch="+string(t))
}

// findModules names the kernel sources in dir.
func findModules(dir string) ([]string, error) {
	files, err := filepath.Glob(filepath.Join(dir, "*.cpp"))
	var modules []string
	for _, f := range files {
		if name := strings.TrimSuffix(filepath.Base(f), ".cpp"); name != "emulator" {
			modules = append(modules, name)
		}
	}
	return modules, err
}

func sumPath(dir, module string) string {
	return filepath.Join(dir, "objects", module, "sources.sha256")
}

var include = regexp.MustCompile(`(?m)^#include "(.+)"`)

// sourceSum is a digest of all that a module's objects are made from.
func sourceSum(dir, module string, targets []target.Target) (string, error) {
	h := sha256.New()
	for _, t := range targets {
		_, _ = fmt.Fprintln(h, slices.Concat(flags(t), moduleFlags(module, t)))
		_, _ = fmt.Fprint(h, tableHeader(module, t))
	}
	files := []string{module + ".cpp"}
	for i := 0; i < len(files); i++ {
		text, err := os.ReadFile(filepath.Join(dir, files[i]))
		if err != nil {
			return "", err
		}
		h.Write(text)
		for _, m := range include.FindAllSubmatch(text, -1) {
			if name := string(m[1]); name != "emulator.h" && !slices.Contains(files, name) {
				files = append(files, name)
			}
		}
	}
	return fmt.Sprintf("%x\n", h.Sum(nil)), nil
}
