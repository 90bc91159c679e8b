package render

import (
	"flag"
	"io"
	"os"
	"strings"
	"testing"

	"hipstress/stress/report"
)

var update = flag.Bool("update", false, "rewrite the expected renderings")

// expectFile compares a rendering with the file that holds the expected one, or with -update writes that file.
func expectFile(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%s is out of date (%v): run `go test ./stress/render -update` and read the diff", path, err)
	}
}

// frozen returns the stored report of schema version 1.
func frozen(t testing.TB) *report.Report {
	file, err := os.Open("../report/testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	r, err := report.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func render(t testing.TB, write func(io.Writer, *report.Report) error, r *report.Report) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}
