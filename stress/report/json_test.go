package report_test

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"hipstress/stress/report"
)

// frozenJSON is a report of schema version 1. Never regenerate it: it shows that saved reports still load.
func frozenJSON(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func frozen(t testing.TB) *report.Report {
	r, err := report.Read(bytes.NewReader(frozenJSON(t)))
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

// covers reports whether got has all that want has. It may have more fields.
func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, _ := got.(map[string]any)
		for name := range want {
			if !covers(got[name], want[name]) {
				return false
			}
		}
		return true
	case []any:
		got, _ := got.([]any)
		for i := range want {
			if len(got) != len(want) || !covers(got[i], want[i]) {
				return false
			}
		}
		return true
	}
	return got == want
}

func TestVersion1LosesNothing(t *testing.T) {
	var saved, again any
	if err := json.Unmarshal(frozenJSON(t), &saved); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(render(t, report.WriteJSON, frozen(t))), &again); err != nil {
		t.Fatal(err)
	}
	if !covers(again, saved) {
		t.Error("a field of version 1 was renamed, dropped or changed")
	}
}

func TestFiguresThatJSONCannotHoldCostNoReport(t *testing.T) {
	r := frozen(t)
	d := &r.Devices[0]
	d.Progress = math.NaN()
	d.Work[0].Metrics = []report.Metric{{Name: "bad", Value: math.Inf(1)}, {Name: "good", Value: 3}}
	d.Health.Readings[0].Value = math.NaN()
	d.Sample("power", "W", 99, math.NaN())
	back, err := report.Read(strings.NewReader(render(t, report.WriteJSON, r)))
	if err != nil {
		t.Fatal(err)
	}
	if got := back.Devices[0].Work[0].Metrics; len(got) != 1 || got[0].Name != "good" || len(d.Work[0].Metrics) != 2 {
		t.Errorf("saved %v of %v", got, d.Work[0].Metrics)
	}
}

func TestReadTakesFilesAsPeopleSaveThem(t *testing.T) {
	clean := string(frozenJSON(t))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	var spread, compact bytes.Buffer
	_ = json.Indent(&spread, []byte(clean), "", "\t")
	_ = json.Compact(&compact, []byte(clean))
	want := frozen(t)
	wantBrief := frozen(t)
	for _, d := range wantBrief.Devices {
		for _, s := range d.Series {
			s.Seconds = nil
			s.Values = nil
		}
	}
	var brief report.BriefReader
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean,
		"UTF-16": utf16, "spread": spread.String(),
		"compact": compact.String(), "a later field": strings.Replace(clean, "{", `{"later": [1],`, 1),
	} {
		if got, err := report.Read(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: another report, or %v", name, err)
		}
		got, err := brief.Read(strings.NewReader(text))
		if err != nil {
			t.Fatalf("%s, in brief: %v", name, err)
		}
		for _, d := range got.Devices {
			for _, s := range d.Series {
				if len(s.Values) > 0 && name != "UTF-16" {
					t.Errorf("%s: the points of %s were kept", name, s.Name)
				}
				s.Seconds = nil
				s.Values = nil
			}
		}
		if !reflect.DeepEqual(got, wantBrief) {
			t.Errorf("%s, in brief: another report", name)
		}
	}
}

func TestBriefReaderLeavesTextAlone(t *testing.T) {
	r := &report.Report{Verdict: report.Error}
	for _, text := range []string{`"values": [1, 2]`, `values":[3]`, `\"seconds": [`} {
		r.Add(report.Untested(report.Nowhere, report.CauseSetup, "%s", text))
	}
	got, err := new(report.BriefReader).Read(strings.NewReader(render(t, report.WriteJSON, r)))
	if err != nil || !reflect.DeepEqual(got.Errors(), r.Errors()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestReadNamesTheCause(t *testing.T) {
	clean := string(frozenJSON(t))
	for _, c := range []struct{ text, want string }{
		{" \n", "empty"},
		{"hipstress 1.0 on node", "saves one with --json"},
		{clean[:len(clean)/2], "cut short"},
		{"{\n\n,}", "line 3"},
		{clean + clean, "after top-level value"},
		{`{"name": "x"}`, "no schema_version"},
		{`{"schema_version": 2, "devices": {}}`, "schema_version 2"},
		{`{"schema_version": 1}`, `the verdict is ""`},
		{`{"schema_version": 1, "verdict": "pass", "seed": "x"}`, "seed"},
		{strings.Replace(clean, `"fail"`, `"pass"`, 1), "contradicts itself"},
		{
			`{"schema_version": 1, "verdict": "pass", "devices": [{"verdict": "pass", "series": [null]}]}`,
			"one time for each value",
		},
		{`{"schema_version": 1, "verdict": "pass", "devices": [{"verdict": "fail"}]}`, `device 0 is "fail"`},
		{strings.Replace(clean, `"status": "fail"`, `"status": "FAIL"`, 1), `is "FAIL"`},
		{`{"schema_version": "1"}`, "schema_version is a string"},
		{`{"a":` + strings.Repeat("[", 20000), "depth"},
	} {
		if _, err := report.Read(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.30q: got %v, want %q", c.text, err, c.want)
		}
	}
}
