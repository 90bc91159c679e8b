package fuzz

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"go.yaml.in/yaml/v4"

	"hipstress/stress/internal/display"
	"hipstress/stress/render/output"
	"hipstress/stress/scenario"
)

// Reproduction says how often the program failed.
func (f *Finding) Reproduction() string {
	if f.Tries == 0 {
		return "not tried again"
	}
	tries := "tries"
	if f.Tries == 1 {
		tries = "try"
	}
	return fmt.Sprintf("%s out of %d %s", display.Plural(f.Hits, "hit"), f.Tries, tries)
}

// Size says how far the program was shrunk.
func (f *Finding) Size() string {
	size := fmt.Sprintf("%s, from %s", display.Plural(f.Program.Len(), "operation"), display.Count(f.Was))
	if f.Cut {
		size += "; shrinking was cut short"
	}
	return size
}

// Replay is the shell command that runs a saved finding as it was found.
func (l *Lab) Replay(path string) string {
	words := []string{"hipstress", "run", path}
	if l.backend != "" {
		words = append(words, "--backend", l.backend)
	}
	if l.Plan.Devices != nil {
		words = append(words, "--devices", strings.Join(l.Plan.Devices, ","))
	}
	if l.Plan.Inject != "" {
		words = append(words, "--inject", l.Plan.Inject)
	}
	return shellescape.QuoteCommand(words)
}

// head returns a finding's file up to the line before its program. The number of its lines does not depend on the
// finding or on the path.
func (l *Lab) head(f *Finding, path string) ([]byte, error) {
	comment := fmt.Sprintf("# %s, in fresh processes, with hipstress %s:\n#   %s\n",
		f.Reproduction(), display.Line(l.Version), display.Line(l.Replay(path)))
	settings := struct {
		Version     int               `yaml:"version"`
		Description string            `yaml:"description"`
		Timeout     string            `yaml:"timeout"`
		Env         map[string]string `yaml:"env,omitempty"`
	}{scenario.Version, display.Line(f.Fault.Heading()), l.Plan.Timeout.String(), l.Plan.Env}
	const unlimited = -1
	keys, err := yaml.Dump(settings, yaml.WithIndent(2), yaml.WithLineWidth(unlimited))
	return fmt.Appendf(nil, "%s%s%sprogram: |\n", comment, l.Comment, keys), err
}

// CommentsOf returns the comments that start a line in a scenario file, for [Lab.Comment]. Those within the program
// are indented, and stay with their operations. The two lines that open a saved finding are written anew.
func CommentsOf(file []byte) string {
	lines := slices.Collect(strings.Lines(strings.TrimPrefix(string(file), "\ufeff")))
	if len(lines) > 2 && output.Finding.Recognises(bytes.NewReader(file)) {
		lines = lines[2:]
	}
	var comments strings.Builder
	for _, line := range lines {
		if strings.HasPrefix(line, "#") {
			comments.WriteString(display.Line(strings.TrimSpace(line)) + "\n")
		}
	}
	return comments.String()
}

// firstLine is the line at which the program starts in a saved finding. Programs are numbered from there before
// they run, so that what a fault says of their lines holds for the file.
func (l *Lab) firstLine() int {
	head, _ := l.head(&Finding{}, "") // Saving reports any error.
	return bytes.Count(head, []byte("\n")) + 1
}

// Scenario returns a finding as a scenario file that is to be saved at path.
func (l *Lab) Scenario(f *Finding, path string) ([]byte, error) {
	data, err := l.head(f, path)
	for line := range strings.Lines(f.Program.String()) {
		data = append(append(data, "  "...), line...)
	}
	return data, err
}

// Save writes a finding as a scenario file.
func (l *Lab) Save(f *Finding, path string) error {
	data, err := l.Scenario(f, path)
	if err != nil {
		return err
	}
	return output.WriteFile(path, data)
}
