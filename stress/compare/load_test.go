package compare

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"hipstress/stress/report"
)

func write(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func save(t testing.TB, dir string, reports []*report.Report) {
	for _, r := range reports {
		var text strings.Builder
		if err := report.WriteJSON(&text, r); err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(dir, r.Host+".json"), text.String())
	}
}

func TestWhatCannotBeReadHidesNothingElse(t *testing.T) {
	dir := t.TempDir()
	reports := rack(3, 2, 0.01)
	slow(&reports[2].Devices[0], 0.5)
	save(t, dir, reports[:2])
	save(t, dir+"/rack2", reports[2:])
	write(t, dir+"/cut.JSON", `{"schema_version": 1, "verd`)
	write(t, dir+"/other.json", `{"name": "x"}`)
	write(t, dir+"/fleet.json", `{"fleet_schema_version": 1}`)
	write(t, dir+"/newer.json", `{"fleet_schema_version": 2}`)
	write(t, dir+"/slurm.out", "a log")
	write(t, dir+"/._n0.json", "a resource fork")
	write(t, dir+"/.snapshot/n0.json", "hidden")
	link := filepath.Join(t.TempDir(), "latest")
	err := errors.Join(
		syscall.Mkfifo(dir+"/pipe.json", 0o600),
		os.Symlink("nowhere", dir+"/dangling.json"),
		os.Symlink(dir, link),
	)
	if err != nil {
		t.Fatal(err)
	}

	in := Load([]string{link, dir + "/n0.json", dir + "/absent.json"})
	var unreadable []string
	for _, f := range in.Unreadable {
		unreadable = append(unreadable, filepath.Base(f.File))
	}
	want := []string{"cut.JSON", "dangling.json", "newer.json", "other.json", "pipe.json", "absent.json"}
	if !slices.Equal(unreadable, want) {
		t.Errorf("unreadable: %v, want %v", unreadable, want)
	}
	f := Compare(in, Options{Limits: DefaultLimits()})
	if f.Reports != 3 || !strings.HasPrefix(brief(f), "fail: fail slow n2/0, error unreadable") {
		t.Errorf("%d reports gave %s", f.Reports, brief(f))
	}
	if f := Compare(Load([]string{t.TempDir()}), Options{}); f.Verdict != report.Error {
		t.Errorf("no reports gave %s", f.Verdict)
	}
}

func TestLinkedFoldersAndPackedReportsAreRead(t *testing.T) {
	dir := t.TempDir()
	elsewhere := t.TempDir()
	reports := rack(2, 2, 0.01)
	save(t, elsewhere, reports[:1])
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	err := errors.Join(
		report.WriteJSON(packer, reports[1]),
		packer.Close(),
		os.Symlink(elsewhere, dir+"/rack"),
		os.Symlink(dir, elsewhere+"/loop"),
		os.Symlink("/not/mounted", dir+"/rack2"),
	)
	if err != nil {
		t.Fatal(err)
	}
	write(t, dir+"/n1.json.gz", packed.String())
	write(t, dir+"/n2.json.gz", packed.String()[:packed.Len()-4])
	write(t, dir+"/n3.json.zst", "\x28\xb5\x2f\xfd")
	if in := Load([]string{dir}); len(in.Runs) != 2 || len(in.Unreadable) != 3 {
		t.Errorf("%d reports, and unreadable: %v", len(in.Runs), in.Unreadable)
	}
}
