package report

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// Advise gives each fault the next action and the retest command that it lacks. It is the last step before a verdict,
// since the advice for one fault depends on the others.
func (r *Report) Advise() {
	r.Faults = slices.Clone(r.Faults)
	alone := len(r.FaultyDevices()) == 1
	for i := range r.Faults {
		f := &r.Faults[i]
		f.Action = cmp.Or(f.Action, r.usualAction(f, alone))
		if f.Retest == "" {
			f.Retest = r.retestCommand(f)
		}
	}
}

// usualAction goes by the kind of a fault that breaks no rule. alone is set if no other device has a fault.
func (r *Report) usualAction(f *Fault, alone bool) Action {
	if f.Cause == CauseCollective {
		return ActionRetest // The network is as likely a cause as any GPU.
	}
	if r.policy.ofPrograms && f.Kind != KindHealth {
		return ActionSuspectRuntime
	}
	switch f.Kind {
	case KindMismatch:
		// Wrong data that keeps coming from one GPU in a burn-in is that GPU's. On several it is more likely the
		// driver's, and in other runs the runtime's.
		if f.Peer != nil {
			return ActionReseat
		}
		if r.policy.burnIn && alone && f.Occurrences() > 1 {
			return ActionReplace
		}
		return ActionRetest
	case KindHang, KindCrash, KindAPIError:
		return ActionReset
	case KindHealth, KindSlow, KindOrder, KindLeak, KindLatency:
	}
	return ActionRetest
}

// devicesFlag matches that flag in a replay command, which spells it in one way.
var devicesFlag = regexp.MustCompile(` --devices ('[^']*'|\S+)`)

// retestCommand is the shortest command that would show the fault again, on the devices that it is about.
func (r *Report) retestCommand(f *Fault) string {
	rule := FindRule(f.Cause)
	devices := r.retestDevices(f)
	words := []string{"hipstress"}
	sheet := r.policy.expect
	switch {
	case f.Cause == CauseCollective,
		f.Cause == CauseExpect && f.Workload == LinksWorkload: // These take the other ends too.
		return cmp.Or(f.Replay, r.Replay)
	case f.Workload == LinksWorkload && f.Kind != KindMismatch: // A route is judged among all the others.
		words = append(words, "--workload", f.Workload, "--duration", "10s")
		devices = ""
	// The sheet also says in what twins may differ.
	case sheet != nil && (f.Cause == CauseExpect || isAmongTwins(rule)):
		words = append(words, "inspect", "--expect", sheet.File)
	case rule != nil && !rule.UnderLoad:
		words = append(words, "inspect")
	case rule != nil || r.policy.burnIn:
		words = append(words, "burn-in")
	case devices != "" && r.phaseCount > 0:
		return devicesFlag.ReplaceAllString(cmp.Or(f.Replay, r.Replay), "") + " --devices " + shellescape.Quote(devices)
	default: // A program names its devices itself.
		return cmp.Or(f.Replay, r.Replay)
	}
	if devices != "" {
		words = append(words, "--devices", devices)
	}
	// A vendor that the user chose may not be the one that the node's first back end has.
	if r.Emulated() || r.policy.backend == r.Backend && r.Backend != "" {
		words = append(words, "--backend", r.Backend)
	}
	if f.Device == Nowhere && r.policy.expectDevices > 0 {
		words = append(words, "--expect-devices", strconv.Itoa(r.policy.expectDevices))
	}
	health := r.policy.health
	// The kernel's log keeps its lines through a reset, and a retest is to show whether the trouble comes back.
	if d := r.Device(f.Device); d != nil && d.KnownHealth().KernelLog != nil && slices.Contains(words, "burn-in") {
		health.LogAge = 0
	}
	return shellescape.QuoteCommand(append(words, health.Flags()...))
}

// CommandOn returns the command with these words, for one device alone.
func (r *Report) CommandOn(words []string, d *Device) string {
	return shellescape.QuoteCommand(append(slices.Clip(words), "--devices", r.lastingName(d)))
}

// isAmongTwins reports whether a rule holds a GPU against the others, so that one alone cannot show the fault.
func isAmongTwins(rule *Rule) bool {
	ofFabric := rule == RuleFabricLinkDown || rule == RuleFabricSpeed
	return ofFabric || slices.Contains(slices.Collect(maps.Values(TwinRules)), rule)
}

// retestDevices lists the device of a fault, and its peer. It is empty for a fault that only the whole node shows.
func (r *Report) retestDevices(f *Fault) string {
	d := r.Device(f.Device)
	rule := FindRule(f.Cause)
	// A GPU on its own sends nothing over its links, so their errors would not rise again.
	needsTraffic := rule == RuleFabricErrors || rule == RuleFewFabricErrors
	if d == nil || isAmongTwins(rule) || needsTraffic {
		return ""
	}
	names := []string{r.lastingName(d)}
	if f.Peer != nil && r.Device(*f.Peer) != nil {
		names = append(names, r.lastingName(r.Device(*f.Peer)))
	}
	// A rate means nothing without a sound twin's.
	for i := 0; f.Kind == KindSlow && len(names) == 1 && i < len(r.Devices); i++ {
		if twin := &r.Devices[i]; twin.PeerKey() == d.PeerKey() && r.DeviceFaults(twin.Index) == nil {
			names = append(names, r.lastingName(twin))
		}
	}
	return strings.Join(names, ",")
}

// lastingName names a device in a way that outlasts a reboot. An address outlasts a replacement too, but the
// instances of a MIG GPU share one.
func (r *Report) lastingName(d *Device) string {
	if d.PCI != "" && d.KnownHealth().Partition != "MIG" {
		return d.PCI
	}
	return cmp.Or(d.UUID, strconv.Itoa(d.Index))
}
