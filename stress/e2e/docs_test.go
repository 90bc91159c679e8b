package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hipstress/hipc/toolkit"
)

// scaledDown puts a page's commands on the emulator, and makes them short.
const scaledDown = `
hipstress() {
	local more
	case $1 in
	list | show | expect | report | export | ledger | check-trace | completion) ;;
	compare) more=--allow-emulated ;;
	devices | inspect | selftest | shrink) more="--backend cpu" ;;
	fuzz) more="--backend cpu"; [[ $* == *--inject* ]] || more+=" --duration 200ms" ;;
	bench)
		more="--backend cpu --devices 0 --trials 1 --elements 1024"
		[[ $* == *--filter* ]] || more+=" --filter blocked-128x16"
		;;
	*)
		more="--backend cpu"
		command hipstress show "$1" 2>/dev/null | grep -q '^program:' ||
			more+=" --duration 50ms --elements 1024 --threads 2 --streams 2"
		[[ $* != *--duration* ]] || more+=" --duration 50ms"
		[[ $* != *--memory* ]] || more+=" --memory 1MiB"
		[[ $* != *--expect-devices* ]] || more+=" --expect-devices 2"
		;;
	esac
	# A flag takes one value, so those that are scaled down leave the page's command.
	local kept=()
	while [ $# -gt 0 ]; do
		if [[ $1 == --* && "$more " == *"$1 "?* && $1 != --devices ]]; then shift; else kept+=("$1"); fi
		shift
	done
	command hipstress "${kept[@]}" $more
}
# .ci/run itself builds, generates and tests.
go() { if [ "$1 $2" = "run ." ]; then hipstress "${@:3}"; fi; }
`

var (
	fenced   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	exitNote = regexp.MustCompile(`#.*\bexit (\d+)`)
	fileNote = regexp.MustCompile(`^# (\S+\.yaml)`)
	link     = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
)

func eachPage(t *testing.T, f func(t *testing.T, path, text string)) {
	pages, _ := filepath.Glob(inRepository("docs/*.md"))
	for _, path := range append(pages, inRepository("README.md")) {
		t.Run(filepath.Base(path), func(t *testing.T) { f(t, path, readFile(t, path)) })
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// A page's sh blocks run in order in one folder, and each line exits 0 unless its comment says "exit N".
func TestDocsCommandsRun(t *testing.T) {
	slow(t)
	eachPage(t, func(t *testing.T, path, text string) {
		if filepath.Base(path) == "adding-a-workload.md" {
			t.Skip("it rebuilds the program, so .ci/check.d/new-workload.sh follows it")
		}
		t.Parallel()
		folder := t.TempDir()
		script := scaledDown
		for _, name := range []string{"stress", "configs"} {
			if err := os.Symlink(inRepository(name), filepath.Join(folder, name)); err != nil {
				t.Fatal(err)
			}
		}
		if strings.Contains(text, "\npython3 ") {
			toolkit.Program(t, "python3")
		}
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			language := block[1]
			body := block[2]
			switch {
			case language == "":
				t.Errorf("a block does not say its language:\n%s", body)
			case language == "yaml" && strings.Contains(body, "version: 1"):
				name := "example.yaml"
				if given := fileNote.FindStringSubmatch(body); given != nil {
					name = given[1]
				}
				script += fmt.Sprintf(
					"cat >%[1]s <<'EOF'\n%sEOF\nhipstress show %[1]s >/dev/null || exit\n",
					name,
					body,
				)
			case language == "sh":
				for line := range strings.Lines(strings.ReplaceAll(body, "\\\n", "")) {
					want := "0"
					if note := exitNote.FindStringSubmatch(line); note != nil {
						want = note[1]
					}
					script += fmt.Sprintf(
						"%s[ $? = %s ] || { cat <<'EOF'\nwrong exit code from: %[1]sEOF\nexit 1; }\n",
						line,
						want,
					)
				}
			}
		}
		shell := exec.CommandContext(t.Context(), "bash", "-c", script)
		shell.Dir = folder
		if out, err := shell.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out[max(0, len(out)-2000):])
		}
	})
}

// hasHeading reports whether a page has the heading that a link's anchor names.
func hasHeading(page, anchor string) bool {
	heading := regexp.MustCompile("(?mi)^#+ " + strings.ReplaceAll(anchor, "-", ".") + "$")
	return heading.MatchString(strings.NewReplacer("`", "", ",", "", "'", "").Replace(page))
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, l := range link.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
			target := path
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(path), l[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Error(err)
			} else if l[2] != "" && !hasHeading(readFile(t, target), l[2]) {
				t.Errorf("%s has no heading %s", target, l[2])
			}
		}
	})
}
