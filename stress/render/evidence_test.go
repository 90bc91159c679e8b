package render

import (
	"io"
	"strings"
	"testing"

	"hipstress/stress/report"
	"hipstress/stress/report/reporttest"
)

// damaged is a run in which GPU 1 has bad memory and a bad link, and GPU 0 a warning.
func damaged() *report.Report {
	r := passed()
	r.Node = report.Node{Serial: "NODE-77", Kernel: "6.8.0"}
	h := r.Devices[1].Health
	h.Inventory.Serial = "SERIAL-1"
	h.PCIe.Width = 1
	h.PCIe.Speed = 2.5
	h.Errors = []report.BlockErrors{{Block: "umc", Uncorrectable: 57, NewUncorrectable: 3}}
	h.BadPages = []report.BadPage{{Address: "0x1f000", Bytes: 4096, State: report.PageFailed}}
	h.KernelLog = []string{"Xid 64"}
	r.Add(report.Warning(0, "ecc-off", "ECC is off"))
	reporttest.Fail(r, report.RuleLinkWidth.Breach(1, "narrow"), report.RuleRepairFailed.Breach(1, "a page"))
	r.Advise()
	return r
}

func TestEveryFormCarriesTheEvidence(t *testing.T) {
	const link = "2.5 GT/s x1, can do 32 GT/s x16"
	const retest = "hipstress inspect --devices 0000:2b:00.0"
	forPeople := []string{
		"SERIAL-1",
		"NODE-77",
		"6.8.0",
		link,
		retest,
		"replace the GPU",
		"reseat the GPU",
		"ECC is off",
	}
	gpu := `{scenario="burn-in",device="1",uuid="` + passed().Devices[1].UUID + `",`
	for _, c := range []struct {
		write func(io.Writer, *report.Report) error
		want  []string
	}{
		{WriteText, append([]string{"umc", "0x1f000", "Xid 64"}, forPeople...)},
		{WriteHTML, append([]string{"<h3>GPU 1 (0000:2b:00.0): replace", "0x1f000", `"name":"memory"`}, forPeople...)},
		{WriteJUnit, append([]string{"warning: ecc-off: ECC is off"}, forPeople...)},
		{WritePrometheus, []string{
			"hipstress_device_link_lanes" + gpu + `state="worst"} 1` + "\n",
			"hipstress_device_link_transfers_per_second" + gpu + `state="max"} 32000000000`,
			"hipstress_device_ecc_errors" + gpu + `block="umc",type="uncorrectable"} 57`,
			"hipstress_device_bad_pages" + gpu + `state="failed"} 1`,
			"hipstress_device_board_info" + gpu + `serial="SERIAL-1"`,
			"hipstress_findings" + gpu + `peer="",link="",severity="fail",cause="link-width",action="reseat"} 1`,
			`severity="warning",cause="ecc-off"`,
		}},
	} {
		text := render(t, c.write, damaged())
		for _, want := range c.want {
			if !strings.Contains(text, want) {
				t.Errorf("no %s in\n%.3000s", want, text)
			}
		}
	}
}

func TestEveryRulesActionHasItsAdvice(t *testing.T) {
	for _, rule := range report.Rules() {
		if actionAdvice[rule.Action] == "" {
			t.Errorf("%s has the action %q", rule.Name, rule.Action)
		}
	}
}
