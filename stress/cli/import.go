package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"hipstress/stress/internal/display"
	"hipstress/stress/program"
	"hipstress/stress/program/importer"
	"hipstress/stress/render/output"
	"hipstress/stress/scenario"
)

var _ = registerCommand(func() *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "turn a log or a trace of an application into a scenario with a program",
		ArgsUsage: "FILE...",
		Description: "A FILE is a log that HIP wrote under AMD_LOG_LEVEL=4, or any trace that check-trace reads.\n" +
			"Exit codes: 0 imported, 2 bad flags or a bad file, 3 the scenario could not be saved.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "save the scenario as `FILE`; - is standard output", TakesFile: true},
			textFlag("last", "keep only the last `N` calls, and those that made what they use"),
			textFlag(
				"process",
				"of several processes, import the one with this `ID` or rank (default: one that hangs)",
			),
		},
		Action: importRecording,
	}
})

// importHeading starts each imported scenario, and so tells it from a file that an import may not replace.
const importHeading = "# Imported by hipstress "

var importKind = output.KindByStart("a scenario that import saved", `\A`+importHeading)

func importRecording(c *cli.Context) error {
	if c.NArg() == 0 || !c.IsSet("out") {
		return errors.New("import needs a recording and a place for the scenario: hipstress import FILE... --out FILE")
	}
	last := 0
	if err := readFlags(c, map[string]scenario.Shape{"last": scenario.Int(&last, 1, program.MaxSteps)}); err != nil {
		return err
	}
	paths := c.Args().Slice()
	outputs := newOutputSet(c, paths...)
	target, err := outputs.Add("out", c.String("out"), importKind)
	if err != nil {
		return err
	}

	recordings, err := importer.Read(paths...)
	if err != nil {
		return err
	}
	recording, err := importer.Choose(recordings, c.String("process"))
	if err != nil {
		return fmt.Errorf("--process: %w", err)
	}
	imported, err := importer.Import(recording, last)
	if err != nil {
		return fmt.Errorf("%s: %w", paths[0], err)
	}

	var account strings.Builder
	printAccount(display.NewPrinter(&account), imported, recording, recordings)
	if err := target.Write(importedScenario(imported.Program, paths[0], account.String())); err != nil {
		return cannotTest(err)
	}
	if target.IsFile() {
		fmt.Fprintf(&account, "\nRun it with: hipstress run %s\n", shellescape.Quote(c.String("out")))
	}
	_, err = outputs.Text().WriteString(account.String())
	return cannotTest(err)
}

// importedScenario returns the text of a scenario that has a program, with the account of its import above it.
func importedScenario(p *program.Program, source, account string) []byte {
	var text strings.Builder
	fmt.Fprintf(&text, "%s%s from %s\n#\n", importHeading, display.Line(version), display.Line(filepath.Base(source)))
	for line := range strings.Lines(account) {
		text.WriteString(strings.TrimSpace("# "+line) + "\n")
	}
	fmt.Fprintf(&text, "version: %d\nprogram: |\n", scenario.Version)
	for line := range strings.Lines(p.String()) {
		text.WriteString("  ")
		text.WriteString(line)
	}
	return []byte(text.String())
}

// printAccount says what a program has of its recording, and what it lacks.
func printAccount(
	p *display.Printer,
	imported *importer.Imported,
	from *importer.Recording,
	all []*importer.Recording,
) {
	account := &imported.Account
	acting := account.Calls - account.Questions - account.Earlier
	share := 100 * float64(account.Kept()) / float64(max(acting, 1))
	fields := []display.Field{
		{Label: "calls", Value: fmt.Sprintf("%s, of which %s only ask something",
			display.Count(account.Calls), display.Count(account.Questions))},
		{Label: "kept", Value: fmt.Sprintf("%s of the %s others (%.1f%%)",
			display.Count(account.Kept()), display.Count(acting), share)},
		{Label: "program", Value: fmt.Sprintf("%s, in %s",
			display.Plural(imported.Threads, "thread"), display.Plural(imported.Program.Len(), "line"))},
		{Label: "never returned", Value: strings.Join(imported.Unreturned, "\n")},
	}
	if account.Earlier > 0 {
		fields[0].Value += ", and " + display.Count(account.Earlier) + " came before the last ones"
	}
	if len(all) > 1 {
		chosen := fmt.Sprintf("%s; the files have %s, and --process chooses", from.Process, importer.ProcessNames(all))
		fields = append([]display.Field{{Label: "process", Value: chosen}}, fields...)
	}
	p.Fields("", fields)
	p.Table(accountTable("Dropped", account.Dropped()))
	p.Table(accountTable("Guessed", account.Guessed()))
	_ = p.Flush() // A Builder does not fail.
}

func accountTable(title string, entries []importer.Entry) display.Table {
	const mostRows = 30
	table := display.NewTable(title, "times", "what")
	for _, entry := range entries[:min(len(entries), mostRows)] {
		table.Add(display.Count(entry.Count), entry.What)
	}
	if more := len(entries) - mostRows; more > 0 {
		table.Notes = []string{"and " + display.Plural(more, "more kind")}
	}
	return table
}
