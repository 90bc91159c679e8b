// Package kernels holds the GPU code. A module is one HIP C++ source in this folder. cgo compiles it for
// the emulator, and go generate compiles it for every GPU target into the objects that are embedded here.
package kernels

//go:generate go run ./gen

import (
	"compress/gzip"
	"embed"
	"fmt"
	"io"

	"hipstress/hipc"
	"hipstress/kernels/scatter"
	"hipstress/kernels/target"
)

//go:embed objects/*/*.gz
var objects embed.FS

// Image returns a module's code for a target.
func Image(module string, t target.Target) (*hipc.Image, error) {
	if t == target.Host {
		return hostImage(module)
	}
	code, err := unpack("objects/" + module + "/" + string(t) + ".gz")
	if err != nil {
		return nil, fmt.Errorf("reading the %s kernels for %s: %w", module, t, err)
	}
	if t.SM() > 0 {
		code = append(code, 0)
	}
	return &hipc.Image{Code: code, Target: string(t)}, nil
}

func unpack(path string) ([]byte, error) {
	f, err := objects.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	r, err := gzip.NewReader(f)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// Modules names every module.
func Modules() []string {
	entries, _ := objects.ReadDir("objects") // It is embedded.
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names
}

// Mix is a bijection that scatters nearby numbers. It is mix in portable.h.
func Mix(x uint32) uint32 { return scatter.Mix(x) }
