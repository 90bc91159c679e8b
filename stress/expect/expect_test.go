package expect

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
	"hipstress/stress/scenario"
)

func node(host string) *report.Report {
	return reporttest.Node{Host: host, GPUs: 4, Length: time.Minute, Noise: 0.01}.Report()
}

func parse(t *testing.T, block string) *plan.Expect {
	t.Helper()
	s, err := scenario.Parse("sheet.yaml", []byte("version: 1\nworkloads: [compute, memory, transfer]\n"+block))
	if err != nil {
		t.Fatal(err)
	}
	p, err := s.Plan(scenario.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	return p.Expect
}

// outcome holds a run to a sheet, and lists "DEVICE TITLE" for each fault and "DEVICE untested" for each gap.
// Without worked, the run is an inspection.
func outcome(e *plan.Expect, r *report.Report, worked func(int) bool) string {
	if worked == nil {
		Inspect(e, r, nil)
	} else {
		CheckSetup(e, r, nil)
		CheckRun(e, r, worked)
	}
	var lines []string
	for _, f := range r.Faults {
		lines = append(lines, fmt.Sprint(f.Device, " ", strings.TrimSuffix(f.Title, " is not as expected")))
	}
	for _, f := range r.Findings {
		if f.Severity == report.SeverityUntested {
			lines = append(lines, fmt.Sprint(f.Device, " untested"))
		}
	}
	return strings.Join(lines, ", ")
}

func allWorked(int) bool { return true }

func setReading(d *report.Device, name string, value float64) {
	d.Health.Readings = slices.DeleteFunc(d.Health.Readings, func(m report.Metric) bool { return m.Name == name })
	if value > 0 {
		d.Health.Readings = append(d.Health.Readings, report.Metric{Name: name, Value: value})
	}
}

// Each way in which a GPU can fall short breaks one line of the sheet that a good fleet gives.
func TestADraftedSheetPassesGoodNodesAndBlamesEachShortfall(t *testing.T) {
	block, err := Draft([]*report.Report{node("a"), node("b"), node("c")}, 0.1)
	if err != nil {
		t.Fatal(err)
	}
	sheet := parse(t, block)
	type gpu = *report.Device
	brief := func(d gpu) {
		d.Work[1].Seconds = 1
		d.Work[1].Amount = 1
	}
	chooseLoad := func(d gpu, factor float64) {
		d.Work[0].Metrics[0].Value *= factor
		d.Work[0].Metrics = append(d.Work[0].Metrics, report.Metric{Name: report.MetricMixSpeed, Value: 85, Unit: "%"})
	}
	for _, c := range []struct {
		want   string
		change func(gpu)
	}{
		{"", func(gpu) {}},
		{"", func(d gpu) { d.MemoryBytes -= 1 << 30 }},
		{"", func(d gpu) { d.Work[2].Amount /= 2 }}, // The host sets the pace of transfer, so it has no line.
		{"", func(d gpu) { d.Work[0].Amount /= 2 }}, // compute has a line for each type instead.
		{"2 model", func(d gpu) { d.Name = "Simulated GPU 40GB" }},
		{"2 memory", func(d gpu) { d.MemoryBytes = 64 << 30 }},
		{"2 units", func(d gpu) { d.Units = 130 }},
		{"2 power-cap", func(d gpu) { d.Health.PowerLimitWatts = 750 }},
		{"2 ecc", func(d gpu) { d.Health.ECC = "off" }},
		{"2 vbios", func(d gpu) { d.Health.Inventory.VBIOS = "96.00.30.00.01" }},
		{"2 firmware", func(d gpu) { d.Health.Inventory.Firmware = "570.1" }},
		{"2 link-width", func(d gpu) { d.Health.PCIe.Width = 8 }},
		{"2 link-speed", func(d gpu) { d.Health.PCIe.Speed = 16 }},
		{"2 max-temp", func(d gpu) { setReading(d, "peak temperature", 90) }},
		{"2 max-memory-temp", func(d gpu) { setReading(d, "peak memory temperature", 99) }},
		{"2 min-power", func(d gpu) { setReading(d, report.ReadingPhasePower, 500) }},
		{"2 the rate of memory", func(d gpu) { d.Work[1].Amount *= 0.85 }},
		{"2 the rate of compute.bf16", func(d gpu) { d.Work[0].Metrics[0].Value *= 0.85 }},

		{"2 untested", func(d gpu) { d.Health.ECC = "" }},
		{"2 untested", func(d gpu) { d.Health.PCIe = nil }},
		{"2 untested", func(d gpu) { setReading(d, report.ReadingPhasePower, 0) }},
		{"2 untested", func(d gpu) { d.Work[0].Metrics = nil }},
		{"2 untested", brief},
		{"2 untested", func(d gpu) { chooseLoad(d, 0.85) }},
		{"2 the rate of compute.bf16", func(d gpu) { chooseLoad(d, 0.5) }},
		{"2 untested", func(d gpu) {
			d.Health.Shared = true
			d.Work[1].Amount /= 2
		}},
	} {
		r := node("d")
		c.change(&r.Devices[2])
		if got := outcome(sheet, r, allWorked); got != c.want {
			t.Errorf("got %q, want %q, for %+v\nwith\n%s", got, c.want, r.Devices[2], block)
		}
	}
}

func TestSheetsAsUsersWriteThem(t *testing.T) {
	const all = "0 %[1]s, 1 %[1]s, 2 %[1]s, 3 %[1]s"
	for block, want := range map[string]string{
		"{Model: simulated gpu, ECC: yes, memory: 80GB, link-speed: Gen5, power_cap: [500W, 700]}": "",

		"{driver: 580}":                    "",
		"{driver: [535, 570.86+]}":         "",
		"{runtime: 9.9+}":                  "",
		"{driver: 58}":                     "-1 driver",
		"{driver: 580.100+}":               "-1 driver",
		"{model: GPU 80}":                  fmt.Sprintf(all, "model"),
		"{count: 3}":                       "-1 count",
		"{partition: SPX}":                 fmt.Sprintf(all, "partition"),
		"{partition: whole}":               "",
		"{rates: {compute: 500 TFLOPS}}":   "",
		"{rates: {transfer: 60GB/s}}":      fmt.Sprintf(all, "the rate of transfer"),
		"{rates: {compute.bf16: 1 GB/s}}":  fmt.Sprintf(all, "untested"),
		"{rates: {compute.fp8: 1 TFLOPS}}": fmt.Sprintf(all, "untested"),

		"{units: 200, models: [{model: Simulated}, {model: Simulated GPU, units: 132}]}": "",
	} {
		if got := outcome(parse(t, "expect: "+block), node("a"), allWorked); got != want {
			t.Errorf("%s: got %q, want %q", block, got, want)
		}
	}
}

func TestAGPUWhoseLoadWasCutIsNotCalledSlow(t *testing.T) {
	r := node("a")
	r.Devices[1].Work[0].Amount = 1
	sheet := parse(t, "expect: {min-power: 600, rates: {compute: 500 TFLOPS}}")
	if got := outcome(sheet, r, func(device int) bool { return device != 1 }); got != "" {
		t.Error(got)
	}
}

func TestAnIdleLinkIsHeldToWhatItCanDo(t *testing.T) {
	sheet := parse(t, "expect: {link-speed: Gen5}")
	for want, worked := range map[string]func(int) bool{"1 link-speed": nil, "1 link-speed, 0 untested": allWorked} {
		r := node("a")
		*r.Devices[0].Health.PCIe = report.PCIeLink{Idle: true, BestSpeed: 2.5, MaxSpeed: 32}
		*r.Devices[1].Health.PCIe = report.PCIeLink{Idle: true, BestSpeed: 2.5, MaxSpeed: 16}
		if got := outcome(sheet, r, worked); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnInspectionKnowsAnAMDGPUByItsPCIID(t *testing.T) {
	for block, want := range map[string]string{
		"{model: MI250X, pci-id: '10de:2330', runtime: 7}": "",
		"{model: MI250X, pci-id: '1002:740c'}":             "0 model",
		"{model: MI250X}":                                  "0 untested",
	} {
		r := node("a")
		r.Backend = "hip"
		r.Devices = r.Devices[:1]
		if got := outcome(parse(t, "expect: "+block), r, nil); got != want {
			t.Errorf("%s: got %q, want %q", block, got, want)
		}
	}
}

func TestBadNodesDoNotLowerADraft(t *testing.T) {
	var fleet []*report.Report
	for i := range 6 {
		fleet = append(fleet, node(fmt.Sprint("n", i)))
	}
	for i := range fleet[0].Devices {
		fleet[0].Devices[i].Work[1].Amount *= 0.6
		fleet[0].Devices[i].Health.PowerLimitWatts = 500
	}
	fleet[1].Devices = fleet[1].Devices[:3]
	reporttest.Fail(fleet[2], reporttest.Hang(0)).Devices[0].Name = "Broken"
	block, err := Draft(fleet, 0.1)
	if err != nil || !strings.Contains(block, "count: 4\n") {
		t.Fatal(block, err)
	}
	got := outcome(parse(t, block), fleet[0], allWorked)
	if !strings.Contains(got, "3 power-cap") || !strings.Contains(got, "3 the rate of memory") {
		t.Errorf("the slow node has %q with\n%s", got, block)
	}
}

func TestADraftOfTwoModelsKeepsTheirNamesAsText(t *testing.T) {
	r := node("a")
	r.Devices[3].Name = "Odd: [card] #1\nunits: 1"
	r.Devices[3].Units = 48
	block, err := Draft([]*report.Report{r}, 0.1)
	if err != nil {
		t.Fatal(err)
	}
	sheet := parse(t, block)
	if got := outcome(sheet, r, allWorked); got != "" || len(sheet.Sheets) != 2 || sheet.Sheets[0].Units != 48 {
		t.Errorf("got %q with\n%s", got, block)
	}
	if _, err := Draft([]*report.Report{node("b"), r}, 0.1); err == nil || !strings.Contains(err.Error(), "one kind") {
		t.Errorf("two kinds of node give %v", err)
	}
}
