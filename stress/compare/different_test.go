package compare

import (
	"bytes"
	"encoding/xml"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
)

// savedBaseline returns the comparison of some runs as a later one would read it.
func savedBaseline(t *testing.T, reports []*report.Report) *Fleet {
	t.Helper()
	var saved bytes.Buffer
	if err := WriteJSON(&saved, compare(reports, Options{})); err != nil {
		t.Fatal(err)
	}
	baseline, err := LoadBaseline(write(t, filepath.Join(t.TempDir(), "fleet.json"), saved.String()))
	if err != nil {
		t.Fatal(err)
	}
	return baseline
}

func capAt(watts float64, reports ...*report.Report) {
	for _, r := range reports {
		for i := range r.Devices {
			r.Devices[i].Health.PowerLimitWatts = watts
		}
	}
}

func TestAGPUThatDiffers(t *testing.T) {
	good := savedBaseline(t, rack(3, 2, 0.01))
	firstRelease, err := LoadBaseline("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	type fleet = []*report.Report
	lowCap := func(f fleet) { f[1].Devices[1].Health.PowerLimitWatts = 300 }
	powerCap := []report.Trait{report.TraitPowerCap}
	for name, c := range map[string]struct {
		change func(fleet)
		opts   Options
		want   string
	}{
		"in its cap":        {lowCap, Options{}, "fail: fail different n1/1"},
		"once":              {lowCap, Options{Baseline: good}, "fail: fail different n1/1"},
		"by a flag's leave": {lowCap, Options{MayDiffer: powerCap}, "pass: warning uncompared n1/1"},

		"in its units": {func(f fleet) { f[1].Devices[1].Units = 114 }, Options{}, "fail: fail different n1/1"},
		"in memory":    {func(f fleet) { f[0].Devices[0].MemoryBytes /= 2 }, Options{}, "fail: fail different n0/0"},
		"in ECC":       {func(f fleet) { f[2].Devices[0].Health.ECC = "off" }, Options{}, "fail: fail different n2/0"},
		"as a whole node": {
			func(f fleet) { capAt(500, f[2]) }, Options{}, "fail: fail different n2/0, fail different n2/1",
		},
		"by its sheet's leave": {
			func(f fleet) { lowCap(f); f[1].MayDiffer = powerCap }, Options{}, "pass: warning uncompared n1/1",
		},
		"by leave, and so lacks a baseline once": {
			lowCap, Options{MayDiffer: powerCap, Baseline: good}, "error: error uncompared n1/1",
		},
		"in firmware": {
			func(f fleet) { f[0].Devices[1].Health.Inventory.VBIOS = "95" }, Options{}, "pass: warning different n0/1",
		},
		"in firmware, strictly": {
			func(f fleet) { f[0].Devices[1].Health.Inventory.VBIOS = "95" }, Options{Strict: true},
			"fail: fail different n0/1",
		},
		"with most of the fleet, from the baseline": {
			func(f fleet) { capAt(500, f[:2]...) }, Options{Baseline: good},
			"fail: fail different n0/0, fail different n0/1, fail different n1/0, fail different n1/1",
		},
		"with most of the fleet, from an old baseline": {
			func(f fleet) { capAt(500, f[1:]...) }, Options{Baseline: firstRelease},
			"fail: fail different n1/0, fail different n1/1, fail different n2/0, fail different n2/1",
		},
		"and has failed for that already": {
			func(f fleet) { lowCap(f); reporttest.Fail(f[1], reporttest.Hang(1)) }, Options{}, "fail: fail failed n1/1",
		},
	} {
		reports := rack(3, 2, 0.01)
		c.change(reports)
		if got := brief(compare(reports, c.opts)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestAMissingGPUIsNamedFromTheBaseline(t *testing.T) {
	baseline := savedBaseline(t, rack(2, 4, 0.01))
	gone := baseline.Nodes[1].Devices[1]
	for name, change := range map[string]func(left []report.Device){
		"the others are as they were": func([]report.Device) {},
		"another has been swapped":    func(left []report.Device) { left[0].UUID = "GPU-new" },
		"another has its address":     func(left []report.Device) { left[1].PCI = gone.PCI },
	} {
		reports := rack(2, 4, 0.01)
		reports[1].Devices = slices.Delete(reports[1].Devices, 1, 2)
		change(reports[1].Devices)
		f := compare(reports, Options{Baseline: baseline, Devices: 4})
		if brief(f) != "fail: fail missing n1" || f.Findings[0].UUID != gone.UUID ||
			!strings.Contains(f.Findings[0].Message, "GPU 1 at 0000:2b:00.0, module 2, serial "+gone.Serial) {
			t.Errorf("%s: %+v", name, f.Findings)
		}
	}
}

func TestJUnitAndPrometheusBlameTheRightGPU(t *testing.T) {
	reports := rack(3, 2, 0.01)
	slow(&reports[1].Devices[1], 0.8)
	reports[2].Verdict = report.Interrupted
	reports[2].Devices[0].Verdict = report.Interrupted
	f := compare(reports, Options{Hosts: []string{"n7"}})

	var out bytes.Buffer
	var file struct {
		Cases []struct {
			Class   string     `xml:"classname,attr"`
			Name    string     `xml:"name,attr"`
			Failure []struct{} `xml:"failure"`
			Error   []struct{} `xml:"error"`
		} `xml:"testsuite>testcase"`
	}
	if err := WriteJUnit(&out, f); err != nil || xml.Unmarshal(out.Bytes(), &file) != nil {
		t.Fatal(err, &out)
	}
	var bad []string
	for _, c := range file.Cases {
		name, _, _ := strings.Cut(strings.TrimPrefix(c.Class, "hipstress.")+" "+c.Name, " at ")
		if c.Failure != nil {
			bad = append(bad, name+" fails")
		} else if c.Error != nil {
			bad = append(bad, name+" errs")
		}
	}
	const want = "fleet verdict fails, fleet.n1 GPU 1 fails, " +
		"fleet.n2 node errs, fleet.n2 GPU 0 errs, fleet.n7 node errs"
	if got := strings.Join(bad, ", "); got != want {
		t.Errorf("JUnit:\n got %s\nwant %s", got, want)
	}

	out.Reset()
	if err := WritePrometheus(&out, f); err != nil {
		t.Fatal(err)
	}
	slowGPU := `host="n1",device="1",uuid="` + reports[1].Devices[1].UUID + `",`
	for _, line := range []string{
		`hipstress_fleet_verdict{verdict="fail"} 1`,
		`hipstress_fleet_node_verdict{host="n0",verdict="pass"} 1`,
		`hipstress_fleet_node_verdict{host="n7",verdict="error"} 1`,
		`hipstress_fleet_findings{` + slowGPU + `kind="slow",severity="fail"} 1`,
		`hipstress_fleet_gpu_passed{` + slowGPU + `pci="0000:2b:00.0",serial="` + f.Nodes[1].Devices[1].Serial + `"} 0`,
	} {
		if !strings.Contains(out.String(), line+"\n") {
			t.Errorf("no %s in\n%s", line, &out)
		}
	}
}

func TestAReportFromTheFutureAnswersNoRollCall(t *testing.T) {
	reports := rack(2, 2, 0.01)
	now := reports[0].Started.Add(time.Hour)
	reports[1].Started = now.AddDate(2, 0, 0)
	if got := brief(compare(reports, Options{Nodes: 2, Now: now})); got != "error: error stale n1" {
		t.Error(got)
	}
}

func TestOneSlowDataTypeWarnsUnlessTheGPUChoseItsLoad(t *testing.T) {
	reports := rack(3, 2, 0.01)
	compute := &reports[1].Devices[0].Work[0]
	compute.Metrics[0].Value *= 0.8
	if got := brief(compare(reports, Options{})); got != "pass: warning slow n1/0" {
		t.Error(got)
	}
	compute.Amount *= 0.8
	compute.Metrics = append(compute.Metrics, report.Metric{Name: report.MetricMixSpeed, Value: 80, Unit: "%"})
	if got := brief(compare(reports, Options{})); got != "pass:" {
		t.Errorf("under its own load: %s", got)
	}
}
