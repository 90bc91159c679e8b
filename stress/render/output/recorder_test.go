package output

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"hipstress/hipc/toolkit"
)

func writeString(w io.Writer, result string) error {
	_, err := io.WriteString(w, result)
	return err
}

func record(t *testing.T, paths ...string) *Recorder[string] {
	rec := new(Recorder[string])
	for _, path := range paths {
		rec.Add(open(t, path), writeString)
	}
	return rec
}

// refresh refreshes the files, waits for the writes, and leaves their results to be collected.
func refresh(rec *Recorder[string], result string, now float64) error {
	err := rec.Refresh(func() string { return result }, now)
	for _, output := range rec.outputs {
		if output.writing != nil {
			outcome := <-output.writing
			output.writing <- outcome
		}
	}
	return err
}

func expectContents(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestRefreshesAreSpacedOut(t *testing.T) {
	path := t.TempDir() + "/result"
	rec := record(t, path)
	must(t, rec.Begin("begun"))
	expectContents(t, path, "begun")
	must(t, refresh(rec, "first", 0), refresh(rec, "too soon", 0.5))
	expectContents(t, path, "first")
	must(t, refresh(rec, "second", 100), refresh(rec, "too soon", 101))
	expectContents(t, path, "second")
	rec.Hurry()
	must(t, refresh(rec, "a fault", 101))
	expectContents(t, path, "a fault")
	must(t, rec.Deliver("done"))
	expectContents(t, path, "done")
}

func TestStandardOutputWaitsForEveryOtherOutput(t *testing.T) {
	dir := t.TempDir()
	stdout, err := os.Create(dir + "/stdout")
	must(t, err, os.Mkdir(dir+"/gone", 0o755))
	defer func(original *os.File) { os.Stdout = original }(os.Stdout)
	os.Stdout = stdout
	rec := record(t, "-", "/dev/full", dir+"/gone/file", dir+"/file")
	must(t, os.Remove(dir+"/gone"))

	if err := rec.Deliver("pass"); !errors.Is(err, unix.ENOENT) {
		t.Errorf("the first loss is %v", err)
	}
	if err := rec.Deliver("one lost"); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("the second loss is %v", err)
	}
	must(t, rec.Deliver("two lost"), rec.Deliver("three lost"))
	expectContents(t, dir+"/stdout", "two lost")
	expectContents(t, dir+"/file", "three lost")
}

// fillDisk makes every write to a file fail, as on a full disk, until the returned function is called.
func fillDisk(t *testing.T) (free func()) {
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Max: limit.Max}))
	return func() { must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit)) }
}

// runAlone runs the test again in a process of its own, which has the given variable set.
func runAlone(t *testing.T, variable string) {
	t.Helper()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"=1")
	out := toolkit.Output(t, child)
	if !strings.Contains(out, "--- PASS: "+t.Name()+" ") {
		t.Fatalf("the test did not run:\n%s", out)
	}
}

func TestAFullDiskLeavesNoVerdict(t *testing.T) {
	// The disk is full for the whole process, and the one that go test starts keeps a log in a file.
	const alone = "HIPSTRESS_TEST_FULL_DISK"
	if os.Getenv(alone) == "" {
		runAlone(t, alone)
		return
	}
	for name, c := range map[string]struct {
		before func(*Recorder[string]) error
		want   string
	}{
		"at the start":      {func(*Recorder[string]) error { return nil }, ""},
		"during the run":    {func(rec *Recorder[string]) error { return rec.Begin("incomplete") }, "incomplete"},
		"at a second round": {func(rec *Recorder[string]) error { return rec.Deliver("PASS: new") }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			path := t.TempDir() + "/summary"
			must(t, os.WriteFile(path, []byte("PASS: old\n"), 0o644))
			rec := record(t, path)
			must(t, c.before(rec))
			free := fillDisk(t)
			err := rec.SaveFiles("ERROR: lost")
			free()
			if !errors.Is(err, unix.EFBIG) {
				t.Errorf("got %v", err)
			}
			expectContents(t, path, c.want)
		})
	}
}

func TestAFailedRefreshIsToldOnceAndLosesNothing(t *testing.T) {
	dir := t.TempDir() + "/flaky"
	must(t, os.Mkdir(dir, 0o755))
	rec := record(t, dir+"/summary")
	must(t, os.Remove(dir))
	told := 0
	for now := 0.0; now < 100; now += 20 {
		if refresh(rec, "incomplete", now) != nil {
			told++
		}
	}
	if told != 1 {
		t.Errorf("told %d times", told)
	}
	must(t, os.Mkdir(dir, 0o755), rec.Deliver("pass"))
	expectContents(t, dir+"/summary", "pass")
}

func TestAStuckDiskHoldsUpNeitherTheRunNorTheReport(t *testing.T) {
	defer func(wait time.Duration) { diskWait = wait }(diskWait)
	diskWait = time.Millisecond
	rec := record(t, t.TempDir()+"/result")
	rec.outputs[0].writing = make(chan error)
	must(t, rec.Refresh(func() string { return "incomplete" }, 0))
	if err := rec.Deliver("pass"); err == nil || !strings.Contains(err.Error(), "did not answer") {
		t.Errorf("got %v", err)
	}
	must(t, rec.Deliver("error"))
}
