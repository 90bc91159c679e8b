package output

import (
	"encoding/json"
	"io"
	"regexp"
)

// Kind is a sort of file that hipstress writes. An output replaces only a file of its own kind, since a flag whose
// value was forgotten takes the next word: in `compare --json runs/*.json`, that is a node's report.
type Kind struct {
	// name completes "the file is not ...".
	name string
	// recognise reports whether a file that is not empty is of this kind.
	recognise func(io.Reader) bool
}

// The kinds. Each also covers what earlier releases wrote.
var (
	RunJSON = Kind{"the JSON report of a run", func(file io.Reader) bool {
		keys := jsonKeys(file)
		return keys["schema_version"] && keys["verdict"] && !keys["tolerances"]
	}}
	ComparisonJSON = Kind{"the JSON of a comparison", func(file io.Reader) bool {
		return jsonKeys(file)["fleet_schema_version"]
	}}
	PairsJSON = Kind{"the JSON of a search in pairs", func(file io.Reader) bool {
		return jsonKeys(file)["pairs_schema_version"]
	}}
	TraceCheckJSON = Kind{"the JSON of a trace check", func(file io.Reader) bool {
		keys := jsonKeys(file)
		return keys["schema_version"] && keys["tolerances"]
	}}
	HTML       = KindByStart("a page that hipstress wrote", `(?s)\A\s*<!DOCTYPE html>.*<title>\w+: hipstress`)
	JUnit      = KindByStart("JUnit XML that hipstress wrote", `\A<\?xml [^>]*>\s*<testsuites name="hipstress"`)
	Prometheus = KindByStart("metrics that hipstress wrote", `\A# HELP hipstress_`)
	Summary    = KindByStart("a one-line summary", `\A(PASS|FAIL|ERROR|INTERRUPTED|INCOMPLETE): .*\n?\z`)
	Benchstat  = KindByStart("benchmark results that hipstress wrote", `\A# hipstress `)
	Timeline   = KindByStart("a timeline that hipstress wrote", `\A\{"otherData":\{"hipstress_timeline"`)
	Ledger     = KindByStart("a ledger", `\Ahipstress ledger \d+\n`)
	Export     = KindByStart(
		"a program that hipstress exported",
		`(?m)^// hipstress wrote this file from the program:$`,
	)
	Finding = KindByStart("a program that fuzz or shrink saved", `\A# .*, in fresh processes, with hipstress `)
)

// Recognises reports whether a file that is not empty is of the kind.
func (k Kind) Recognises(file io.Reader) bool { return k.recognise(file) }

// KindByStart returns the kind of the files whose first 64 KiB match a regular expression.
func KindByStart(name, pattern string) Kind {
	return Kind{name, func(file io.Reader) bool {
		start, err := io.ReadAll(io.LimitReader(file, 64<<10))
		return err == nil && regexp.MustCompile(pattern).Match(start)
	}}
}

// jsonKeys returns the keys of the JSON object in a file, up to where the file is broken or cut short.
func jsonKeys(file io.Reader) map[string]bool {
	// The keys that tell the kinds apart come early, and a trace in JSON can be gigabytes long.
	const searchedBytes = 16 << 20
	decoder := json.NewDecoder(io.LimitReader(file, searchedBytes))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil
	}
	keys := map[string]bool{}
	for {
		token, _ := decoder.Token()
		key, isKey := token.(string)
		if !isKey {
			return keys
		}
		keys[key] = true
		if decoder.Decode(new(json.RawMessage)) != nil {
			return keys
		}
	}
}
