package render

import (
	"cmp"
	"encoding/xml"
	"io"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"hipstress/hipc/toolkit"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
)

var formats = map[string]func(io.Writer, *report.Report) error{
	"txt": WriteText, "json": report.WriteJSON, "xml": WriteJUnit, "html": WriteHTML,
	"prom": WritePrometheus, "summary": WriteSummary,
}

func TestRenderings(t *testing.T) {
	for _, format := range []string{"txt", "xml", "prom"} {
		expectFile(t, "testdata/v1."+format, render(t, formats[format], frozen(t)))
	}
}

func passed() *report.Report {
	return reporttest.Node{Host: "node1", GPUs: 2, Length: time.Minute, Interval: time.Second, Noise: 0.01}.Report()
}

type junit struct {
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Name    string     `xml:"name,attr"`
		Failure []struct{} `xml:"failure"`
		Error   []struct{} `xml:"error"`
	} `xml:"testsuite>testcase"`
}

func parseJUnit(t *testing.T, r *report.Report) junit {
	var file junit
	if err := xml.Unmarshal([]byte(render(t, WriteJUnit, r)), &file); err != nil {
		t.Fatal(err)
	}
	return file
}

// Every device and case has passed so far, which must not make the run read as a pass.
func TestOnlyPassReadsAsPass(t *testing.T) {
	const passMetric = `hipstress_verdict{scenario="burn-in",verdict="pass"} 1`
	for _, verdict := range append(report.Verdicts(), "") {
		r := passed()
		r.Verdict = verdict
		file := parseJUnit(t, r)
		lines := strings.Split(strings.TrimSpace(render(t, WriteText, r)), "\n")
		for format, readsAsPass := range map[string]bool{
			"text":        strings.HasPrefix(lines[len(lines)-1], "PASS"),
			"summary":     strings.HasPrefix(render(t, WriteSummary, r), "PASS"),
			"JSON":        strings.Contains(render(t, report.WriteJSON, r), "\n  \"verdict\": \"pass\""),
			"HTML":        strings.Contains(render(t, WriteHTML, r), `<header class="good">`),
			"Prometheus":  strings.Contains(render(t, WritePrometheus, r), passMetric),
			"JUnit tally": file.Failures+file.Errors == 0,
			"JUnit test":  len(file.Cases[0].Failure)+len(file.Cases[0].Error) == 0,
		} {
			if readsAsPass != (verdict == report.Pass) {
				t.Errorf("verdict %q: %s reads as a pass: %v", verdict, format, readsAsPass)
			}
		}
	}
}

func TestEveryFormatLabelsTheEmulator(t *testing.T) {
	r := passed()
	r.Backend = "cpu"
	marks := map[string]string{"json": `"backend": "cpu"`, "prom": `hipstress_emulated{scenario="burn-in"} 1`}
	for format, write := range formats {
		if !strings.Contains(render(t, write, r), cmp.Or(marks[format], report.EmulatorLabel)) {
			t.Errorf("%s does not say that it is the emulator's", format)
		}
	}
}

func TestEmptyReportRenders(t *testing.T) {
	for format, write := range formats {
		text := render(t, write, &report.Report{})
		if !strings.Contains(strings.ToLower(text), "incomplete") || strings.Contains(text, "null") {
			t.Errorf("%s: %s", format, text)
		}
	}
}

func TestTextOfManyThreadsIsCompact(t *testing.T) {
	r := reporttest.Node{Host: "node1", GPUs: 8, Length: time.Hour}.Report()
	r.Threads = nil
	for _, phase := range strings.Split("abcdefghij", "") {
		for i := range 64 {
			thread := report.Thread{Phase: phase, Index: i, Device: i % 8, Streams: 16, Seconds: 1.25}
			r.Threads = append(r.Threads, thread)
		}
	}
	text := render(t, WriteText, r)
	if n := len(regexp.MustCompile(` 12\.5 s`).FindAllString(text, -1)); n != 64 || strings.Count(text, "\n") > 100 {
		t.Errorf("%d runtimes in\n%s", n, text)
	}
}

func TestTextTellsARepeatedFindingOnce(t *testing.T) {
	r := passed()
	for _, d := range r.Devices {
		for i, share := range []float64{96, 96, 50} {
			d.Work[i].Workload = "memory"
			d.Work[i].Metrics = []report.Metric{{Name: "tested", Value: share, Unit: "%"}}
		}
	}
	got := regexp.MustCompile(`tested +\d+`).FindAllString(render(t, WriteText, r), -1)
	if len(got) != 2 || !strings.HasSuffix(got[1], "50") {
		t.Errorf("got %q", got)
	}
}

// markup is text that means something in each format.
const markup = "</script><img src=x onerror=alert(1)>]]>\"\\ {{.}} %s \x1b[2J\x00\xff\nPASS: forged\r\u2028"

// marked returns a report with markup in each string that a user, a driver or a file can set.
func marked() *report.Report {
	r := passed()
	r.Host = markup
	r.Scenario = markup
	r.Version = markup
	r.Replay = markup
	r.Library = markup
	r.Environment = map[string]string{markup: markup}
	r.Add(report.Warning(report.Nowhere, report.CauseCoverage, "%s", markup))
	r.Injection = &report.Injection{Kind: markup, Detail: markup}
	r.Matrix = []report.Cell{{Name: markup, Settings: map[string]string{markup: markup}, Reason: markup}}
	r.Tables = []display.Table{
		{Title: markup, Columns: []string{markup}, Rows: [][]string{{markup}, {}}, Notes: []string{markup}},
	}
	r.Workloads[0].Name = markup
	r.Workloads[0].Cases[0].Name = markup
	r.Workloads[0].Cases[1].Reason = markup
	d := &r.Devices[0]
	d.Name = markup
	d.UUID = markup
	r.Node.Serial = markup
	d.Phases[1].Name = markup
	d.Health.Inventory.Serial = markup
	d.Health.Errors = []report.BlockErrors{{Block: markup}}
	d.Health.KernelLog = []string{markup}
	d.Work[0].Phase = markup
	d.Work[0].Unit = markup
	d.Work = append(d.Work, d.Work[0])
	d.Sample(markup, markup, 1, 2)
	d.Sample(markup, markup, 2, 3)
	f := reporttest.Hang(0)
	f.Title = markup
	f.Action = markup
	f.Retest = markup
	f.Message = markup
	f.Details = []string{markup}
	f.Threads[0].Call = markup
	return reporttest.Fail(r, f)
}

func TestUsersTextStaysText(t *testing.T) {
	r := marked()
	text := render(t, WriteText, r)
	if strings.ContainsAny(text, "\x1b\x00\r") || strings.Contains(text, "\nPASS") {
		t.Errorf("text has a control character or a forged verdict:\n%q", text)
	}
	if line := render(t, WriteSummary, r); strings.Count(line, "\n") != 1 {
		t.Errorf("the summary is not one line: %q", line)
	}
	if file := parseJUnit(t, r); file.Failures == 0 {
		t.Error("JUnit lost the failure")
	}
	if strings.Contains(render(t, WriteHTML, r), "<img") {
		t.Error("HTML took text for markup")
	}
}

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	promtool := toolkit.Program(t, "promtool")
	for name, r := range map[string]*report.Report{"frozen": frozen(t), "empty": {}, "marked": marked()} {
		text := render(t, WritePrometheus, r)
		check := exec.Command(promtool, "check", "metrics")
		check.Stdin = strings.NewReader(text)
		if out, err := check.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
		// promtool lets repeated samples through, and node_exporter does not.
		seen := map[string]bool{}
		for _, series := range regexp.MustCompile(`(?m)^hipstress_.*}`).FindAllString(text, -1) {
			if seen[series] {
				t.Errorf("%s: %s comes twice", name, series)
			}
			seen[series] = true
		}
	}
}
