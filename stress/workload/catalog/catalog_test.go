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
	declaration := regexp.MustCompile(`(?m)^var \w+ = &workload\.Workload\{\s+Name: +"([^"]+)"`)
	sources, err := filepath.Glob("../*/*.go")
	if err != nil {
		t.Fatal(err)
	}
	var declared []string
	for _, path := range sources {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			declared = append(declared, string(match[1]))
		}
	}
	listed := append(Names(), Ceilings.Name)
	slices.Sort(declared)
	slices.Sort(listed)
	if !slices.Equal(declared, listed) {
		t.Errorf("the folders declare %v, and the catalog lists %v", declared, listed)
	}
}
