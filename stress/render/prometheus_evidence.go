package render

import "hipstress/stress/report"

// This file writes the metrics that say what is wrong with a device, and which part it is.

// addFindings counts faults and findings by their cause, for each device or with "" for the node.
func (r *view) addFindings(e *Exposition, run Labels) {
	add := func(severity string, cause report.Cause, about report.Subject, action report.Action, count uint64) {
		uuid := ""
		if d := r.devices[about.Device]; d != nil {
			uuid = d.UUID
		}
		peer := ""
		if about.Peer != nil {
			peer = index(*about.Peer)
		}
		e.Count("findings", "Faults and findings with one cause. Those of the node have no device.", count,
			run.With("device", index(about.Device), "uuid", uuid, "peer", peer, "link", about.Link,
				"severity", severity, "cause", string(cause), "action", string(action)))
	}
	for i := range r.Faults {
		f := &r.Faults[i]
		cause := f.Cause
		if cause == "" {
			cause = report.Cause(f.Kind)
		}
		add("fail", cause, report.Subject{Device: f.Device, Peer: f.Peer, Link: f.Link}, f.Action, f.Occurrences())
	}
	for _, f := range r.Findings {
		if f.Severity != report.SeverityNote {
			add(string(f.Severity), f.Cause, f.Subject, f.Action, 1)
		}
	}
}

func addEvidence(e *Exposition, d *report.Device, of Labels) {
	h := d.KnownHealth()
	if part := h.Inventory; part != (report.Inventory{}) {
		e.Add("device_board_info", "The device's board and its place; always 1.", 1, of.With(
			"serial", part.Serial, "part", part.PartNumber, "vbios", part.VBIOS, "firmware", part.Firmware,
			"slot", part.Slot, "module", part.Module))
	}
	if link := h.PCIe; link != nil {
		addState := func(state string, lanes, speed float64) {
			const help = " of the PCIe link: the worst and the best seen, and the most that it can have."
			if lanes > 0 {
				e.Add("device_link_lanes", "Lanes"+help, lanes, of.With("state", state))
			}
			if speed > 0 {
				e.Add("device_link_transfers_per_second", "Speed"+help, speed*1e9, of.With("state", state))
			}
		}
		// A link that saves power must not set off an alert.
		if !link.Idle {
			addState("worst", link.Width, link.Speed)
		}
		addState("best", link.BestWidth, link.BestSpeed)
		addState("max", link.MaxWidth, link.MaxSpeed)
	}
	addFabric(e, h.Fabric, of)
	for _, block := range h.Errors {
		const help = "ECC errors in one block of the chip since the driver was loaded."
		in := of.With("block", block.Block)
		e.Add("device_ecc_errors", help, float64(block.Correctable), in.With("type", "correctable"))
		e.Add("device_ecc_errors", help, float64(block.Uncorrectable), in.With("type", "uncorrectable"))
	}
	for _, page := range h.BadPages {
		e.Count("device_bad_pages", "Bad pages that the report lists.", 1, of.With("state", string(page.State)))
	}
}
