package fuzz

import (
	"cmp"
	"fmt"
	"regexp"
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

// Scenario returns a finding as a scenario file that is to be saved at path.
func (l *Lab) Scenario(f *Finding, path string) ([]byte, error) {
	head := fmt.Sprintf("# %s, in fresh processes, with hipstress %s:\n#   %s\n",
		f.Reproduction(), display.Line(l.Version), display.Line(l.Replay(path)))
	body, err := yaml.Dump(struct {
		Version     int               `yaml:"version"`
		Description string            `yaml:"description"`
		Timeout     string            `yaml:"timeout"`
		Env         map[string]string `yaml:"env,omitempty"`
		Program     string            `yaml:"program"`
	}{scenario.Version, f.Fault.Heading(), l.Plan.Timeout.String(), l.Plan.Env, f.Program.String()}, yaml.WithIndent(2))
	return append([]byte(head), body...), err
}

var lineCitation = regexp.MustCompile(`\bline \d+`)

// renumber gives a finding's program, and what its fault says of it, the line numbers of the saved file.
func (l *Lab) renumber(f *Finding) error {
	data, err := l.Scenario(f, "")
	if err != nil {
		return err
	}
	saved, err := scenario.Parse("the finding", data)
	if err != nil {
		return err
	}
	p, err := saved.Plan(scenario.Overrides{})
	if err != nil {
		return err
	}
	t := p.Program
	lines := map[string]string{}
	before := slices.Collect(f.Program.All())
	for i, op := range slices.Collect(t.Program.All()) {
		lines[fmt.Sprint("line ", before[i].Line)] = fmt.Sprint("line ", op.Line)
	}
	texts := []*string{&f.Fault.Message, &f.Fault.Case}
	if f.Fault.Mismatch != nil {
		f.Fault.Mismatch = new(*f.Fault.Mismatch)
		texts = append(texts, &f.Fault.Mismatch.Looks)
	}
	f.Fault.Threads = slices.Clone(f.Fault.Threads)
	for i := range f.Fault.Threads {
		texts = append(texts, &f.Fault.Threads[i].Note)
	}
	for _, text := range texts {
		*text = lineCitation.ReplaceAllStringFunc(
			*text,
			func(old string) string { return cmp.Or(lines[old], "a removed line") },
		)
	}
	f.Program = t.Program
	return nil
}

// Save writes a finding as a scenario file.
func (l *Lab) Save(f *Finding, path string) error {
	data, err := l.Scenario(f, path)
	if err != nil {
		return err
	}
	return output.WriteFile(path, data)
}
