package workload

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"hipstress/hipc"
	"hipstress/hipc/sysfs"
)

func TestCacheBytesAllowsForInfinityCache(t *testing.T) {
	defer func(root string) { sysfs.Root = root }(sysfs.Root)
	sysfs.Root = t.TempDir()
	node := fstest.MapFS{
		"gpu_id":              {Data: []byte("7\n")},
		"properties":          {Data: []byte("location_id 768\ndomain 0\n")},
		"caches/0/properties": {Data: []byte("level 2\nsize 6144\n")},
		"caches/1/properties": {Data: []byte("level 3\nsize 98304\n")},
	}
	if err := os.CopyFS(filepath.Join(sysfs.Path("/sys"), sysfs.KFD, "topology/nodes/1"), node); err != nil {
		t.Fatal(err)
	}
	for d, want := range map[hipc.Device]uint64{
		{Arch: "gfx1100", PCI: "0000:03:00.0", L2Bytes: 6 << 20}: 96 << 20,
		{Arch: "gfx942", PCI: "0000:04:00.0", L2Bytes: 4 << 20}:  256 << 20,
		{Arch: "sm_90", PCI: "0000:05:00.0", L2Bytes: 50 << 20}:  50 << 20,
	} {
		if got := (&Lane{Device: d}).CacheBytes(); got != want {
			t.Errorf("%s: got %d, want %d", d.Arch, got, want)
		}
	}
}
