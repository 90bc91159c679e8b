package main

import (
	"os"
	"path/filepath"
	"testing"

	"hipstress/kernels/target"
)

func TestObjectsAreFresh(t *testing.T) {
	modules, err := findModules("..")
	if err != nil || len(modules) == 0 {
		t.Fatalf("found modules %v: %v", modules, err)
	}
	for _, module := range modules {
		want, err := sourceSum("..", module, target.All())
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(sumPath("..", module)); string(got) != want {
			t.Errorf("the objects of %s are stale; run: go generate ./kernels", module)
		}
		if got, _ := os.ReadFile(emulatedTablePath("..", module)); string(got) != tableHeader(module, target.Host) {
			t.Errorf("the emulator's table of %s is stale; run: go generate ./kernels", module)
		}
	}
}

func TestAnEditMakesOnlyItsUsersStale(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	sum := func(module string) string {
		digest, err := sourceSum(dir, module, target.All())
		if err != nil {
			t.Fatal(err)
		}
		return digest
	}
	write("inner.h", "")
	write("outer.h", `#include "inner.h"`)
	write("user.cpp", `#include "outer.h"`)
	write("other.cpp", "")
	user := sum("user")
	other := sum("other")
	write("inner.h", "int changed;")
	if sum("user") == user {
		t.Error("a module is fresh after an edit to a header that it includes")
	}
	if sum("other") != other {
		t.Error("a module is stale after an edit to a header that it does not include")
	}
}
