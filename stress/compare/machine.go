package compare

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/render"
	"hipstress/stress/report"
)

// This file writes a comparison for CI systems and for monitoring.

// byHost groups the findings, of which each group keeps its order, the worst first.
func (f *Fleet) byHost() map[string][]*Finding {
	findings := map[string][]*Finding{}
	for i := range f.Findings {
		findings[f.Findings[i].Host] = append(findings[f.Findings[i].Host], &f.Findings[i])
	}
	return findings
}

// WriteJUnit writes the comparison with a test for its verdict, and a suite for each node. That has a test for each
// GPU, and one for what is wrong with the node as a whole. A warning is in its test's output.
func WriteJUnit(w io.Writer, f *Fleet) error {
	prefix := "hipstress."
	if f.Emulated {
		prefix += "emulator."
	}
	findings := f.byHost()
	whole := findingsTest("verdict", findings[""])
	whole.Verdict = f.Verdict
	whole.Message = f.summary()
	whole.Output = display.Join("\n", f.summary(), whole.Output)
	suites := []render.Suite{{Name: prefix + "fleet", Tests: []render.Test{whole}, Started: f.From}}
	for i := range f.Nodes {
		node := &f.Nodes[i]
		ofGPU, ofNode := node.split(findings[node.Host])
		tests := []render.Test{findingsTest("node", ofNode)}
		for j := range node.Devices {
			test := findingsTest(node.Devices[j].label(), ofGPU[j])
			// A GPU with no finding of its own may still have been in a run that did not finish.
			test.Verdict = node.Devices[j].Verdict
			tests = append(tests, test)
		}
		suites = append(suites, render.Suite{Name: prefix + "fleet." + node.Host, Host: node.Host, Tests: tests})
	}
	return render.WriteSuites(w, f.To.Sub(f.From).Seconds(), suites)
}

// split deals a node's findings to its GPUs, and returns those of none apart.
func (n *Node) split(findings []*Finding) (ofGPU [][]*Finding, ofNode []*Finding) {
	ofGPU = make([][]*Finding, len(n.Devices))
	for _, finding := range findings {
		owned := false
		for i := range n.Devices {
			if n.Devices[i].is(finding) {
				ofGPU[i] = append(ofGPU[i], finding)
				owned = true
			}
		}
		if !owned {
			ofNode = append(ofNode, finding)
		}
	}
	return ofGPU, ofNode
}

func findingsTest(name string, findings []*Finding) render.Test {
	test := render.Test{Name: name, Verdict: verdictOf(findings)}
	var problems, warnings []string
	for _, finding := range findings {
		line := display.Join(": ", string(finding.Kind), finding.Message)
		if finding.Severity == Warning {
			warnings = append(warnings, "warning: "+line)
			continue
		}
		test.Message = cmp.Or(test.Message, line)
		problems = append(problems, display.Join("\n  ", line, display.Labelled("report:", finding.File),
			display.Labelled("next:", string(finding.Action)), display.Labelled("retest:", finding.Retest)))
	}
	test.Text = strings.Join(problems, "\n")
	test.Output = strings.Join(warnings, "\n")
	return test
}

// WritePrometheus writes the comparison in Prometheus's text format. Its metrics start with hipstress_fleet, so that
// the file can share a folder with those of runs.
func WritePrometheus(w io.Writer, f *Fleet) error {
	e := render.NewExposition()
	e.Verdict("fleet_verdict", "1 for the verdict of the comparison.", f.Verdict, nil)
	e.Switch("fleet_emulated", "1 if every run was on the CPU emulator.", f.Emulated, nil)
	e.Add("fleet_reports", "Reports that could be read.", float64(f.Reports), nil)
	e.Add("fleet_gpus", "Distinct GPUs in the reports.", float64(f.GPUs), nil)
	if !f.To.IsZero() {
		e.Add("fleet_end_timestamp_seconds", "When the last run ended.", float64(f.To.UnixMilli())/1e3, nil)
	}
	for i := range f.Nodes {
		node := &f.Nodes[i]
		host := render.Labels{"host", node.Host}
		e.Verdict("fleet_node_verdict", "1 for the node's verdict.", node.Verdict, host)
		e.Add("fleet_node_gpus", "Distinct GPUs in the node's reports.", float64(node.GPUs), host)
		for _, g := range node.Devices {
			of := host.With("device", strconv.Itoa(g.Index), "uuid", g.UUID, "pci", g.PCI, "serial", g.Serial)
			e.Switch(
				"fleet_gpu_passed",
				"1 if the GPU passed its runs and the comparison.",
				g.Verdict == report.Pass,
				of,
			)
		}
	}
	for _, finding := range f.Findings {
		device := ""
		if finding.Device != report.Nowhere {
			device = strconv.Itoa(finding.Device)
		}
		e.Count("fleet_findings", "Findings of one kind about a GPU, a node or the fleet.", 1, render.Labels{
			"host", finding.Host, "device", device, "uuid", finding.UUID,
			"kind", string(finding.Kind), "severity", string(finding.Severity),
		})
	}
	for _, g := range f.Groups {
		for _, m := range g.Measures {
			of := render.Labels{
				"scenario",
				g.Scenario,
				"model",
				g.Model,
				"figure",
				m.Name,
				"load",
				m.Load,
				"unit",
				m.Unit,
			}
			const help = "A figure over a group of like GPUs, in the unit of the label."
			e.Add("fleet_figure", help, m.Min, of.With("statistic", "min"))
			e.Add("fleet_figure", help, m.Median, of.With("statistic", "median"))
			e.Add("fleet_figure", help, m.Max, of.With("statistic", "max"))
		}
	}
	return e.Write(w)
}
