package output

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func contents(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func open(t *testing.T, path string) *Target {
	t.Helper()
	target, err := new(Set).Add("json", path, Summary)
	must(t, err)
	return target
}

func TestBadPathsAreRefusedAndNothingChanges(t *testing.T) {
	t.Chdir(t.TempDir())
	defer func(wait time.Duration) { readerWait = wait }(readerWait)
	readerWait = 0
	must(t,
		os.WriteFile("old", []byte("PASS: kept"), 0o644),
		os.WriteFile("input", nil, 0o644),
		os.WriteFile("notes", []byte("PASS: so far\nbut there is more\n"), 0o644),
		os.Mkdir("folder", 0o755),
		os.Mkdir("inputs", 0o755),
		os.Mkdir("searched", 0o755),
		os.WriteFile("searched/empty", nil, 0o644),
		os.Symlink("inputs", "shortcut"),
		os.Symlink("old", "link"),
		os.Link("old", "twin"),
		os.Symlink("loop", "loop"),
		os.Symlink("new", "ahead"),
		unix.Mkfifo("pipe", 0o600),
	)
	for _, c := range []struct{ first, path, want string }{
		{"old", "", "empty"},
		{"old", "--html", "looks like a flag"},
		{"old", "folder", "is a folder"},
		{"old", "none/", "is a folder"},
		{"old", "none/a.json", "none does not exist"},
		{"old", "old/a.json", "not a directory"},
		{"old", strings.Repeat("n", 300), "too long"},
		{"old", "loop", "too many levels"},
		{"old", "pipe", "nothing reads"},
		{"old", "/dev/fd/999", "bad file descriptor"},
		{"old", "{node}.json", "{node} is no placeholder"},
		{"old", "./input", "replace an input"},
		{"old", "shortcut/new", "folder of inputs"},
		{"searched/new", "searched/empty", "replace an input"},
		{"old", "notes", "is not a one-line summary"},
		{"old", "link", "both name"},
		{"old", "twin", "both name"},
		{"new", "folder/../new", "both name"},
		{"new", "ahead", "both name"},
		{"-", "-", "both name standard output"},
		{"-", "/dev/stdout", "both name standard output"},
	} {
		set := Set{Inputs: []string{"input", "inputs"}, Searched: []string{"searched"}}
		_, err := set.Add("json", c.first, Summary)
		must(t, err)
		_, err = set.Add("junit", c.path, Summary)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "--junit") {
			t.Errorf("%.20q after %q: got %v, want %q", c.path, c.first, err, c.want)
		}
	}
	if left, _ := os.ReadDir("."); len(left) != 12 || contents("old") != "PASS: kept" {
		t.Errorf("checking changed the folder: %v", left)
	}
}

func TestPermissions(t *testing.T) {
	if os.Geteuid() == 0 {
		const nobody = 65534 // Root may write anywhere.
		must(t, unix.Setresuid(nobody, nobody, 0))
		t.Cleanup(func() { must(t, unix.Setresuid(0, 0, 0)) })
	}
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/mine", nil, 0o644), os.WriteFile(dir+"/locked", nil, 0o444), os.Chmod(dir, 0o555))
	defer func() { must(t, os.Chmod(dir, 0o755)) }()
	for _, name := range []string{"/locked", "/new"} {
		_, err := new(Set).Add("json", dir+name, Summary)
		if err == nil || !strings.Contains(err.Error(), "permission denied") {
			t.Errorf("%s: %v", name, err)
		}
	}
	must(t, open(t, dir+"/mine").Write([]byte("in place")))
	if contents(dir+"/mine") != "in place" {
		t.Error("a writable file in a locked folder was not written")
	}
}

func TestAFileIsReplacedWholeThroughItsLink(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("run.json", []byte("PASS: old"), 0o640), os.Symlink("run.json", "latest"))
	reader, err := os.Open("run.json")
	must(t, err)
	defer func() { _ = reader.Close() }()
	must(t, open(t, "latest").Write([]byte("new")))

	seen, _ := io.ReadAll(reader)
	link, _ := os.Readlink("latest")
	info, _ := os.Stat("run.json")
	left, _ := os.ReadDir(".")
	replaced := string(seen) == "PASS: old" && contents("run.json") == "new"
	if !replaced || link != "run.json" || info.Mode().Perm() != 0o640 || len(left) != 2 {
		t.Errorf("an earlier reader saw %q; the link is %q, the mode %v, the folder %v", seen, link, info.Mode(), left)
	}
}

func TestStreamsAreWrittenAndNotReplaced(t *testing.T) {
	dir := t.TempDir()
	must(t, unix.Mkfifo(dir+"/pipe", 0o600))
	read := make(chan string)
	go func() { read <- contents(dir + "/pipe") }()
	pipe := open(t, dir+"/pipe")
	long := strings.Repeat("more than a pipe holds ", 1<<15)
	must(t, pipe.Write([]byte(long)), pipe.Stream().Close())
	if got := <-read; got != long || pipe.IsFile() {
		t.Errorf("the pipe gave %d of %d bytes", len(got), len(long))
	}

	fd, err := unix.Open(dir+"/log", unix.O_WRONLY|unix.O_CREAT, 0o644)
	must(t, err)
	_, err = unix.Write(fd, []byte("before "))
	log := open(t, fmt.Sprint("/dev/fd/", fd))
	must(t, err, log.Write([]byte("after")), log.Stream().Close())
	if contents(dir+"/log") != "before after" {
		t.Errorf("the log holds %q", contents(dir+"/log"))
	}

	var set Set
	for _, flag := range []string{"json", "html"} {
		if null, err := set.Add(flag, os.DevNull, Summary); err != nil || null.IsFile() || set.Text() != os.Stdout {
			t.Errorf("--%s %s: %v", flag, os.DevNull, err)
		}
	}
	if _, err := set.Add("junit", "/dev/stdout", Summary); err != nil || set.Text() != os.Stderr {
		t.Errorf("the text shares standard output: %v", err)
	}
}

func TestExpand(t *testing.T) {
	t.Setenv("SLURMD_NODENAME", "../gpu{job}")
	t.Setenv("SLURM_JOB_ID", "42")
	for path, want := range map[string]string{
		"a/{job}/{HOST}.json": `a/42/\.\._gpu\{job\}\.json`,
		"{time}":              `\d{8}T\d{6}Z`,
		"{{host}-{job}-{":     `\{host\}-42-\{`,
	} {
		if got, err := Expand(path); err != nil || !regexp.MustCompile("^"+want+"$").MatchString(got) {
			t.Errorf("%s gave %s, %v", path, got, err)
		}
	}
	dir := t.TempDir()
	must(t, open(t, dir+"/{job}.json").Write([]byte("x")))
	if contents(filepath.Join(dir, "42.json")) != "x" {
		t.Error("a flag's path was not expanded")
	}
}
