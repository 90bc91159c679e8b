package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hipstress/hipc/sysfs"
	"hipstress/stress/internal/display"
	"hipstress/stress/report"
)

// crcErrorsPerSecond is DCGM's limit. It allows none of a link's other errors.
const crcErrorsPerSecond = 100

// fabricHistory sums up the readings of a GPU's links.
type fabricHistory struct {
	// latest has the best widths and speeds, since a link may slow down to save power. It is nil before any reading.
	latest *report.Fabric
	links  map[int]*linkRecord
}

type linkRecord struct {
	wasUp          bool
	bytesPerSecond float64
	// errors holds each counter's latest value, and rises what it has gained. A counter that falls has been reset.
	errors, rises map[string]uint64
}

// add takes in a reading, which the partitions of a GPU share and so must stay as it is.
func (h *fabricHistory) add(read *report.Fabric) {
	now := &report.Fabric{Kind: read.Kind, Width: read.Width, Speed: read.Speed, State: read.State}
	if h.latest == nil {
		h.links = map[int]*linkRecord{}
	} else {
		now.Width = max(now.Width, h.latest.Width)
		now.Speed = max(now.Speed, h.latest.Speed)
	}
	for _, link := range read.Links {
		known := h.links[link.Number]
		if known == nil {
			known = &linkRecord{errors: map[string]uint64{}, rises: map[string]uint64{}}
			h.links[link.Number] = known
		}
		known.wasUp = known.wasUp || link.Up
		known.bytesPerSecond = max(known.bytesPerSecond, link.BytesPerSecond)
		for name, value := range link.Errors {
			if before, seen := known.errors[name]; seen && value > before {
				known.rises[name] += value - before
			}
			known.errors[name] = value
		}
		link.BytesPerSecond = known.bytesPerSecond
		link.NewErrors = maps.Clone(known.rises)
		link.Errors = maps.Clone(known.errors)
		maps.DeleteFunc(link.Errors, func(_ string, value uint64) bool { return value == 0 })
		now.Links = append(now.Links, link)
	}
	h.latest = now
}

// unavailable names what a GPU with links has not said of them.
func (h *fabricHistory) unavailable(p *profile) []string {
	counts := false
	for _, link := range h.links {
		counts = counts || len(link.errors) > 0
	}
	switch {
	case p.partition == "MIG":
	case p.hasFabric && len(h.links) == 0:
		return []string{"NVLink state"}
	case p.hasFabric && h.latest.UpCount() > 0 && !counts:
		return []string{"NVLink errors"}
	case p.inHive && len(h.links) == 0:
		return []string{"xGMI state"}
	}
	return nil
}

// judgeFabric applies the rules that need only the one GPU. MIG turns a GPU's links off, and a reset takes them down.
func (j judge) judgeFabric(now *reading) {
	if now.fabric == nil || now.resetting || j.profile.partition == "MIG" {
		return
	}
	j.fabric.add(now.fabric)
	fabric := j.fabric.latest
	flagLink := func(rule *report.Rule, number int, format string, args ...any) {
		f := j.breach(rule, format, args...)
		f.Link = fabric.LinkName(number)
		f.Message = f.Link + " " + f.Message
		j.report.Flag(f)
	}
	for _, link := range fabric.Links {
		if !link.Up && j.fabric.links[link.Number].wasUp && j.reset == nil {
			flagLink(report.RuleFabricLinkDown, link.Number, "went down during the run")
		}
		var rises []string
		rule := report.RuleFewFabricErrors
		for _, name := range slices.Sorted(maps.Keys(link.NewErrors)) {
			rises = append(rises, name+" by "+display.Count(link.NewErrors[name]))
			if name != crcErrors || float64(link.NewErrors[name]) >= crcErrorsPerSecond*max(j.seconds, 1) {
				rule = report.RuleFabricErrors
			}
		}
		if rises != nil {
			flagLink(rule, link.Number, "has errors, which rose in %.0f s: %s", j.seconds, strings.Join(rises, ", "))
		}
	}
	switch fabric.State {
	case "", report.FabricHealthy:
	case report.FabricStarting:
		// A run that has got this far shows that CUDA can do without it.
		if j.inspecting {
			j.flag(report.RuleFabricStarting, "it has not joined the NVSwitches yet; is Fabric Manager running?")
		}
	default:
		j.flag(report.RuleFabricDegraded, "the driver says of its NVSwitch fabric: %s", fabric.State)
	}
}

// findOddLinks holds each GPU's links against those of the others of its model.
func findOddLinks(r *report.Report) {
	byModel := map[string][]*report.Device{}
	var models []string
	seen := map[string]bool{}
	for i := range r.Devices {
		d := &r.Devices[i]
		// The first partition of a GPU stands for all.
		card := sysfs.Card(d.PCI)
		if d.KnownHealth().Fabric == nil || seen[card] && card != "" {
			continue
		}
		seen[card] = true
		if byModel[d.Name] == nil {
			models = append(models, d.Name)
		}
		byModel[d.Name] = append(byModel[d.Name], d)
	}
	for _, model := range models {
		findLinksDown(r, byModel[model])
		findSlowLinks(r, byModel[model])
	}
}

// findLinksDown allows for cards that have no bridge, and for models and boards that use only some of their links.
func findLinksDown(r *report.Report, twins []*report.Device) {
	mostUp := 0
	connected := 0
	for _, d := range twins {
		mostUp = max(mostUp, d.Health.Fabric.UpCount())
		connected += min(d.Health.Fabric.UpCount(), 1)
	}
	var breaches []report.Fault
	for _, d := range twins {
		fabric := d.Health.Fabric
		down := fabric.Down()
		if down == nil {
			continue
		}
		// A GPU that has a place among switches, or that lists a link as enabled, is meant to have its links up.
		meantToBeUp := fabric.State != "" && fabric.State != report.FabricStarting || fabric.Kind == "xGMI"
		up := fabric.UpCount()
		aloneWithout := up == 0 && connected >= 3 && connected == len(twins)-1
		switch {
		case up > 0 && up < mostUp || up == 0 && meantToBeUp || aloneWithout:
			breach := report.RuleFabricLinkDown.Breach(d.Index, "%s", describeDown(fabric))
			if up < mostUp {
				breach.Message += fmt.Sprintf(", where its twins have %d", mostUp)
			}
			breach.Link = fabric.LinkName(down[0])
			breaches = append(breaches, breach)
		case meantToBeUp:
			r.Flag(report.RuleDoubtfulFabric.Breach(d.Index,
				"%s; no twin has more, so the board may be built that way", describeDown(fabric)))
		}
	}
	// Without switches a link is down at both of its ends.
	if len(breaches) == 2 && twins[0].Health.Fabric.State == "" {
		breaches[0].Message += fmt.Sprintf("; the other end is likely to be device %d", breaches[1].Device)
		breaches[1].Message += fmt.Sprintf("; the other end is likely to be device %d", breaches[0].Device)
	}
	for _, breach := range breaches {
		r.Flag(breach)
	}
}

func describeDown(fabric *report.Fabric) string {
	numbers := strings.Trim(fmt.Sprint(fabric.Down()), "[]")
	return fmt.Sprintf("%s %s down, which leaves %d up", fabric.Kind, numbers, fabric.UpCount())
}

func findSlowLinks(r *report.Report, twins []*report.Device) {
	// The driver's figures for equal links differ in their last digits.
	const tolerance = 0.95
	var best report.Fabric
	var fastest float64
	for _, d := range twins {
		best.Width = max(best.Width, d.Health.Fabric.Width)
		best.Speed = max(best.Speed, d.Health.Fabric.Speed)
		for _, link := range d.Health.Fabric.Links {
			fastest = max(fastest, link.BytesPerSecond)
		}
	}
	for _, d := range twins {
		fabric := d.Health.Fabric
		if fabric.Width > 0 && (fabric.Width < best.Width || fabric.Speed < tolerance*best.Speed) {
			r.Flag(report.RuleFabricSpeed.Breach(d.Index, "%s runs at %g Gb/s x%g, and its twins' at %g Gb/s x%g",
				fabric.Kind, fabric.Speed, fabric.Width, best.Speed, best.Width))
		}
		for _, link := range fabric.Links {
			if link.BytesPerSecond > 0 && link.BytesPerSecond < tolerance*fastest {
				breach := report.RuleFabricSpeed.Breach(
					d.Index,
					"%s runs at %s, and others at %s",
					fabric.LinkName(link.Number),
					display.Quantity(link.BytesPerSecond, "B/s"),
					display.Quantity(fastest, "B/s"),
				)
				breach.Link = fabric.LinkName(link.Number)
				r.Flag(breach)
			}
		}
	}
}
