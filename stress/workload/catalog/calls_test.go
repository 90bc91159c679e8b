package catalog

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"hipstress/hipc"
	"hipstress/stress/workload"
	"hipstress/stress/workload/workloadtest"
)

func TestNoLaunchOrCopyCanGoMissing(t *testing.T) {
	isWork := func(c *hipc.Call) bool { return c.Op == hipc.OpLaunch || c.Op == hipc.OpCopyAsync }
	for name, options := range map[string]map[string]string{
		"compute":  {"blocks": "3", "depth": "1"},
		"memory":   {"size": "20KiB"},
		"transfer": {"streams": "1", "cases": "pageable,unaligned,peer"},
	} {
		for n := 0; ; n++ {
			f, struck := workloadtest.Nth(n, isWork, workloadtest.Drop)
			faults, err := workloadtest.Run(t, find(t, name), options, 1, f)
			if err != nil || (len(faults) == 0) != (*struck == "") {
				t.Fatalf("%s without call %d (%s): faults %v, error %v", name, n, *struck, faults, err)
			}
			if *struck == "" {
				break
			}
		}
	}
}

// Data that came again would let a stale result pass, and try nothing new.
func TestEachIterationHasFreshData(t *testing.T) {
	for _, c := range []struct {
		name, cases string
		data        func(*hipc.Call) string
	}{
		{"compute", "int8,fp64", func(c *hipc.Call) string {
			if c.Op != hipc.OpCopyAsync || c.Kind != hipc.HostToDevice {
				return ""
			}
			return string(hipc.View[byte](c.Src, c.Bytes))
		}},
		{"memory", "own-address", launchArgument("memory_write", 8)},
		{"memory", "walking-bits", launchArgument("memory_write", 8)},
		{"memory", "random", launchArgument("memory_write", 8)},
		{"transfer", "pageable", launchArgument("transfer_fill", 3)},
	} {
		seen := map[string]int{}
		workloadtest.MustPass(t, find(t, c.name), map[string]string{"cases": c.cases, "size": "4KiB"}, 3,
			func(call *hipc.Call) { seen[c.data(call)]++ })
		delete(seen, "")
		if len(seen) < 3 || slices.Max(slices.Collect(maps.Values(seen))) > 1 {
			t.Errorf("%s, %s: three iterations had %d sets of data", c.name, c.cases, len(seen))
		}
	}
}

func launchArgument(kernel string, i int) func(*hipc.Call) string {
	return func(c *hipc.Call) string {
		if !workloadtest.LaunchOf(kernel)(c) {
			return ""
		}
		return fmt.Sprint(c.Args[i])
	}
}

func find(t *testing.T, name string) *workload.Workload {
	t.Helper()
	w, err := Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return w
}
