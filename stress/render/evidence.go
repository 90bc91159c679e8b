package render

import (
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/internal/display"
	"hipstress/stress/render/page"
	"hipstress/stress/report"
)

// This file words what a vendor asks for before it replaces a part, and what an operator is to do next.

// actionAdvice has the sentence for each action.
var actionAdvice = map[report.Action]string{
	report.ActionRetest:         "retest; if the fault comes back on this GPU, replace it",
	report.ActionFixSetup:       "correct the set-up, and retest",
	report.ActionSuspectRuntime: "suspect the runtime before the GPU: export the program for its vendor",
	report.ActionReportBug:      "report this to the makers of hipstress",
	report.ActionReset:          "reset the GPU, and retest; if the fault comes back, replace it",
	report.ActionReboot:         "reboot the node, and retest",
	report.ActionReseat:         "reseat the GPU with its riser and cables, and retest; if the fault stays, replace it",
	report.ActionReplace:        "replace the GPU, and send this report with it",
	report.ActionCheckCooling:   "check the airflow or the coolant, and the heat sink; then retest",
	report.ActionCheckPower:     "check the power supplies and cables; then retest",
}

// advice words a fault's action. An action from a later release is shown as it is.
func advice(f *report.Fault) string {
	if f.Action == report.ActionRetest && f.Device == report.Nowhere {
		return "retest" // There is no one GPU to replace.
	}
	if sentence, known := actionAdvice[f.Action]; known {
		return sentence
	}
	return string(f.Action)
}

// actionOrder has the actions in the order in which one makes another needless.
var actionOrder = []report.Action{
	report.ActionReportBug, report.ActionSuspectRuntime, report.ActionRetest, report.ActionFixSetup, report.ActionReset,
	report.ActionReboot, report.ActionCheckCooling, report.ActionCheckPower, report.ActionReseat, report.ActionReplace,
}

// gravest returns the fault that asks for the most, or nil if there is none.
func gravest(faults []*report.Fault) *report.Fault {
	if len(faults) == 0 {
		return nil
	}
	return slices.MaxFunc(faults, func(a, b *report.Fault) int {
		return slices.Index(actionOrder, a.Action) - slices.Index(actionOrder, b.Action)
	})
}

func (r *view) nodeLine() string {
	n := r.Node
	return display.Join(", ", n.Product, display.Labelled("serial", n.Serial), display.Labelled("BIOS", n.BIOS),
		display.Labelled("kernel", n.Kernel))
}

// linkLine gives the worst state of a device's PCIe link, beside what it can do if that is more.
func linkLine(h *report.Health) string {
	link := h.PCIe
	if link == nil {
		return h.Link
	}
	if link.Idle {
		return display.Join(", ", display.Join(" ", linkState(link.BestSpeed, link.BestWidth), "at idle"),
			betterLink(link, link.BestSpeed, link.BestWidth))
	}
	return display.Join(", ", linkState(link.Speed, link.Width), betterLink(link, link.Speed, link.Width))
}

func betterLink(link *report.PCIeLink, speed, width float64) string {
	if link.MaxSpeed <= speed && link.MaxWidth <= width {
		return ""
	}
	return "can do " + linkState(link.MaxSpeed, link.MaxWidth)
}

// linkState leaves out what is not known.
func linkState(speed, width float64) string {
	var parts []string
	if speed > 0 {
		parts = append(parts, fmt.Sprintf("%g GT/s", speed))
	}
	if width > 0 {
		parts = append(parts, fmt.Sprintf("x%g", width))
	}
	return strings.Join(parts, " ")
}

// identity gives all that tells one GPU from every other, and its state.
func identity(d *report.Device) []display.Field {
	h := d.KnownHealth()
	part := h.Inventory
	return []display.Field{
		{Label: "model", Value: d.Name},
		{Label: "serial", Value: part.Serial},
		{Label: "part number", Value: part.PartNumber},
		{Label: "place", Value: display.Join(", ", d.PCI, part.Place())},
		{Label: "UUID", Value: d.UUID},
		{Label: "firmware", Value: display.Join(", ", display.Labelled("VBIOS", part.VBIOS), part.Firmware)},
		{Label: "PCIe link", Value: linkLine(&h)},
	}
}

func (r *view) boardTable() display.Table {
	columns := []string{r.DeviceNoun(), "serial", "part number", "slot", "module", "VBIOS", "firmware", "ECC"}
	t := display.NewTable("Boards", columns...)
	for i := range r.Devices {
		h := r.Devices[i].KnownHealth()
		if part := h.Inventory; part != (report.Inventory{}) {
			t.Add(index(r.Devices[i].Index), part.Serial, part.PartNumber, part.Slot, part.Module, part.VBIOS,
				part.Firmware, h.ECC)
		}
	}
	return t
}

// damageTables list the errors of each block, the bad pages and the kernel's messages, with at most so many rows each.
func (r *view) damageTables(limit int) []display.Table {
	noun := r.DeviceNoun()
	errors := display.NewTable("ECC errors since the driver was loaded",
		noun, "block", "correctable", "new in this run", "uncorrectable", "new in this run")
	pages := display.NewTable("Bad pages", noun, "address", "size", "state")
	log := display.NewTable("Kernel log", noun, "message")
	// Where there are more rows than fit, those of the GPUs that failed matter most.
	devices := slices.SortedStableFunc(slices.Values(r.Devices), func(a, b report.Device) int {
		return min(len(r.faults[b.Index]), 1) - min(len(r.faults[a.Index]), 1)
	})
	for i := range devices {
		device := index(devices[i].Index)
		h := devices[i].KnownHealth()
		for _, e := range h.Errors {
			errors.Add(device, e.Block, display.Count(e.Correctable), display.Count(e.NewCorrectable),
				display.Count(e.Uncorrectable), display.Count(e.NewUncorrectable))
		}
		for _, p := range h.BadPages {
			size := ""
			if p.Bytes > 0 {
				size = display.Bytes(p.Bytes)
			}
			pages.Add(device, p.Address, size, string(p.State))
		}
		for _, line := range h.KernelLog {
			log.Add(device, line)
		}
	}
	return []display.Table{errors.Head(limit, "block"), pages.Head(limit, "page"), log.Head(limit, "line")}
}

// maxTickets is the most GPUs that get a card of their own on the page.
const maxTickets = 64

// tickets has a card for each GPU that failed, with all that a vendor needs to know of it.
func (r *view) tickets() []page.Card {
	var cards []page.Card
	for i := range r.Devices {
		d := &r.Devices[i]
		worst := gravest(r.faults[d.Index])
		if worst == nil || len(cards) == maxTickets {
			continue
		}
		var headings []string
		for _, f := range r.faults[d.Index] {
			if !slices.Contains(headings, f.Heading()) {
				headings = append(headings, f.Heading())
			}
		}
		cards = append(cards, page.Card{
			Title: display.Join(": ", r.deviceLabel(d), advice(worst)),
			Fields: slices.Concat(
				[]display.Field{{Label: "faults", Value: strings.Join(headings, "\n")}},
				identity(d),
				[]display.Field{
					{Label: "node", Value: display.Join(", ", r.Host, r.nodeLine())},
					{Label: "software", Value: r.backendLine()},
					{Label: "tested", Value: display.Join(", ", r.Scenario, display.Time(r.Started))},
					{Label: "retest", Value: worst.Retest},
				}),
		})
	}
	return cards
}
