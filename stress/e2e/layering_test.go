package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// Imports point one way. Each rule covers indirect imports too, and leaves tests alone.
func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	rules := []struct{ packages, neverImport string }{
		{`hipstress/hipc(/.*)?`, `hipstress/stress(/.*)?`},
		{`hipstress/kernels(/.*)?`, `hipstress/stress(/.*)?`},
		{`hipstress/stress/report`, `hipstress/stress/(render|output|live|page)(/.*)?|html/template|encoding/xml`},
		{`hipstress/stress/workload(/.*)?`, `hipstress/stress/(supervise|worker|job|scenario|render)(/.*)?`},
		{`hipstress/stress/.*`, `hipstress/stress/cli`},
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	list.Dir = inRepository(".")
	listing, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range rules {
		covered := regexp.MustCompile("^(" + rule.packages + ")$")
		forbidden := regexp.MustCompile("^(" + rule.neverImport + ")$")
		applied := false
		for line := range strings.Lines(string(listing)) {
			names := strings.Fields(line)
			// The shared library is a second main package, and stands where the command does.
			if !covered.MatchString(names[0]) || names[0] == "hipstress/stress/library" {
				continue
			}
			applied = true
			for _, imported := range names[1:] {
				if forbidden.MatchString(imported) {
					t.Errorf("%s imports %s", names[0], imported)
				}
			}
		}
		if !applied {
			t.Errorf("no package matches %s", rule.packages)
		}
	}
}
