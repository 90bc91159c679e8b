package report_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	generate "github.com/invopop/jsonschema"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"hipstress/stress/report"
)

var update = flag.Bool("update", false, "rewrite the schema")

// golden compares got with a file, or with -update writes the file.
func golden(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s is out of date (%v): run `go test ./stress/report -update` and read the diff", path, err)
	}
}

func enum[T ~string](values ...T) *generate.Schema {
	s := &generate.Schema{Type: "string"}
	for _, v := range values {
		s.Enum = append(s.Enum, v)
	}
	return s
}

func TestSchemaFollowsTheTypes(t *testing.T) { golden(t, "report.schema.json", schemaOfTypes(t)) }

func schemaOfTypes(t *testing.T) []byte {
	r := generate.Reflector{Anonymous: true, ExpandedStruct: true, AllowAdditionalProperties: true}
	r.Mapper = func(typ reflect.Type) *generate.Schema {
		switch typ {
		case reflect.TypeFor[report.Verdict]():
			return enum(report.Verdicts()...)
		case reflect.TypeFor[report.Severity]():
			return enum(report.Severities()...)
		case reflect.TypeFor[report.Kind]():
			return enum(report.Kinds()...)
		case reflect.TypeFor[report.Status]():
			return enum(report.Statuses()...)
		case reflect.TypeFor[report.Mode]():
			return enum(report.Native, report.Portable, "")
		}
		return nil
	}
	if err := r.AddGoComments("hipstress/stress/report", "."); err != nil {
		t.Fatal(err)
	}
	for name, comment := range r.CommentMap {
		r.CommentMap[name] = strings.Join(strings.Fields(comment), " ")
	}
	schema := r.Reflect(&report.File{})
	schema.Title = "hipstress report"
	version, _ := schema.Properties.Get("schema_version")
	version.Const = report.SchemaVersion
	data, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return append(data, '\n')
}

// stored lists every field of a schema with its type, and every word that it may hold.
func stored(path string, s map[string]any, definitions map[string]any) (lines []string) {
	if ref, ok := s["$ref"].(string); ok {
		s = definitions[strings.TrimPrefix(ref, "#/$defs/")].(map[string]any)
	}
	words, _ := s["enum"].([]any)
	for _, word := range words {
		lines = append(lines, fmt.Sprintf("%s %q", path, word))
	}
	properties, _ := s["properties"].(map[string]any)
	for name, property := range properties {
		lines = append(lines, stored(path+"."+name, property.(map[string]any), definitions)...)
	}
	if items, ok := s["items"].(map[string]any); ok {
		return stored(path+"[]", items, definitions)
	} else if lines == nil {
		return []string{fmt.Sprint(path, " ", s["type"])}
	}
	return lines
}

// The frozen report has only some of the fields. This list has all, and -update only ever adds to it.
func TestNoStoredFieldIsDroppedOrRetyped(t *testing.T) {
	const list = "testdata/v1.fields"
	var schema map[string]any
	if err := json.Unmarshal(schemaOfTypes(t), &schema); err != nil {
		t.Fatal(err)
	}
	fields := stored("", schema, schema["$defs"].(map[string]any))
	promised, _ := os.ReadFile(list)
	for line := range strings.Lines(string(promised)) {
		if !slices.Contains(fields, strings.TrimSpace(line)) {
			t.Fatalf("saved reports have %s", line)
		}
	}
	slices.Sort(fields)
	golden(t, list, []byte(strings.Join(fields, "\n")+"\n"))
}

func TestReportsMeetTheSchema(t *testing.T) {
	parse := func(text string) any {
		v, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("report.schema.json", parse(report.Schema)); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("report.schema.json")
	frozen := string(frozenJSON(t))
	for name, text := range map[string]string{
		"frozen": frozen,
		"empty":  render(t, report.WriteJSON, &report.Report{}),
		"bare": render(t, report.WriteJSON, &report.Report{
			Devices: make([]report.Device, 1), Workloads: make([]report.Workload, 1),
		}),
	} {
		if err := schema.Validate(parse(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for old, wrong := range map[string]string{
		`"fail"`: `"ok"`, `"hang"`: `"stall"`, `"seed"`: `"sed"`, `"schema_version": 1`: `"schema_version": 2`,
	} {
		if schema.Validate(parse(strings.Replace(frozen, old, wrong, 1))) == nil {
			t.Errorf("the schema takes %s in place of %s", wrong, old)
		}
	}
}
