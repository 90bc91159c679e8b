package catalog

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

// A workload that the catalog leaves out would build, and never run.
func TestEveryDeclaredWorkloadIsListed(t *testing.T) {
	declaration := regexp.MustCompile(`(?m)^var \w+ = &workload\.Workload\{`)
	sources, err := filepath.Glob("../*/*.go")
	if err != nil {
		t.Fatal(err)
	}
	declared := 0
	for _, path := range sources {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		declared += len(declaration.FindAll(source, -1))
	}
	listed := slices.Compact(append(Names(), Ceilings.Name))
	if declared != len(listed) {
		t.Errorf("the folders declare %d workloads, and the catalog lists %d: %v", declared, len(listed), listed)
	}
}
