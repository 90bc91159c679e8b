package scenario

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

const computeOnly = "version: 1\nworkloads: compute\n"

func TestBadSheets(t *testing.T) {
	for block, want := range map[string]string{
		"":                                  "the block is empty",
		"{memory: 80}":                      "out of range",
		"{model: ''}":                       "a name or a version",
		"{driver: '>= 570'}":                "570+",
		"{pci-id: 0x233010DE}":              "lspci",
		"{power-cap: '1,200W'}":             "such as 700W",
		"{link-speed: 5}":                   "Gen5",
		"{power-limit: 700}":                "power-cap",
		"{may-differ: [cap]}":               "power-cap",
		"{rates: {comptue: 1 TFLOPS}}":      `did you mean "compute"?`,
		"{rates: {compute.fp61: 1 TFLOPS}}": "unknown case",
		"{rates: {compute: 600}}":           "with its unit",
		"{rates: {compute: 1 TB/s}}":        "not in B/s",
		"{rates: {compute: 1 TOPS, Compute: 2 TOPS}}":  "set twice",
		"{count: 8, models: [{model: a}]}":             "in each of the models",
		"{models: [{model: a, count: 8}, {model: b}]}": "give one to each",
		"{models: [{count: 8}]}":                       `"model" is missing`,
		"{models: [{model: a}, {model: A}]}":           "listed twice",
	} {
		_, err := Parse("f", []byte(computeOnly+"expect: "+block))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", block, err, want)
		}
	}
}

func TestSheetsAsTheyAreTyped(t *testing.T) {
	for typed, clean := range map[string]string{
		"ecc: Enabled":                    "ecc: on",
		"ecc: DISABLED":                   "ecc: off",
		"pci-id: 0x1002:0x74A1":           "pci-id: '1002:74a1'",
		"vbios: 113-M3-102, 113-M3-103":   "vbios: [113-M3-102, 113-M3-103]",
		"power-cap: 500 W, 700 W":         "power-cap: [500W, 700W]",
		"may-differ: power-cap, firmware": "may-differ: [power-cap, firmware]",
		"link-speed: PCIe 5.0":            "link-speed: Gen5",
		"link-speed: PCIe Gen 4":          "link-speed: 16GT/s",
		"link-speed: 32.0 GT/s PCIe":      "link-speed: Gen5",
	} {
		got := mustPlan(t, computeOnly+"expect:\n  "+typed, Overrides{}).Expect
		want := mustPlan(t, computeOnly+"expect:\n  "+clean, Overrides{}).Expect
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", typed, got, want)
		}
	}
}

func TestASheetDeclaresWhatItStates(t *testing.T) {
	const block = "expect: {may-differ: ecc, partition: SPX, units: 1, " +
		"models: [{model: a, count: 4, power-cap: 1}, {model: b, count: 1}]}"
	p := mustPlan(t, computeOnly+block, Overrides{})
	if got := fmt.Sprint(p.Expect.MayDiffer, p.ExpectDevices); got != "[partition ecc] 5" {
		t.Errorf("got %s", got)
	}
}

func TestNoRateGoesUnmeasured(t *testing.T) {
	s := mustParse(t, "version: 1\nmatrix: {workloads: [compute, memory]}\nexpect: {rates: {memory: 1TB/s}}")
	cells, err := s.Cells(Overrides{})
	if err != nil || cells[0].Plan.Expect.Sheets[0].Rates != nil || len(cells[1].Plan.Expect.Sheets[0].Rates) != 1 {
		t.Errorf("got %+v, %v", cells, err)
	}
	if _, err := s.Cells(flags("workload", "compute")); err == nil || !strings.Contains(err.Error(), "has no memory") {
		t.Errorf("got %v", err)
	}
	if p, err := s.Plan(flags("workload", "compute", "expect", "none")); err != nil || p.Expect != nil {
		t.Errorf("got %+v, %v", p.Expect, err)
	}
}

func TestTheFlagTakesASheetOrAScenario(t *testing.T) {
	t.Chdir(t.TempDir())
	s := mustParse(t, computeOnly+"expect: {count: 8}")
	for text, want := range map[string]string{
		"expect: {count: 2}":                            "2",
		"\ufeffVersion: 1\r\nExpect:\r\n  count: 2\r\n": "2",
		computeOnly + "expect: {count: 2}":              "2",
		computeOnly:                                     "has no `expect:` block",
		"expect:\n  count: 2\nunits: 132":               `unknown key "units"`,
		"version: 2\nexpect: {count: 2}":                "newer hipstress",
	} {
		if err := os.WriteFile("sheet.yaml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		p, err := s.Plan(flags("expect", "sheet.yaml"))
		if err == nil && fmt.Sprint(p.ExpectDevices) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %d, %v; want %s", text, p.ExpectDevices, err, want)
		}
	}
}
