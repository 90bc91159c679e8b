package scenario

import (
	"errors"
	"fmt"
	"math"
	"time"

	"hipstress/stress/internal/quantity"
	"hipstress/stress/plan"
)

// healthSettings stand in a file's health section.
var healthSettings = settings[plan.Health]{
	{
		name:  "max-temp",
		help:  "fail a GPU and take its load off above `CELSIUS` (default: the GPU's own limit)",
		value: bind(func(h *plan.Health) *float64 { return &h.MaxTemp }, measured(quantity.Celsius, 20, 130)),
	},
	{
		name:  "max-slowdown",
		help:  "fail a GPU that spends `TIME` in thermal or hardware slowdown, within three times that (default: 10s)",
		value: bind(func(h *plan.Health) *time.Duration { return &h.MaxSlowdown }, slowdownShape),
	},
	{
		name:  "slow",
		help:  "fail a GPU whose rate is more than `PERCENT` below that of its peers (default: 10%)",
		value: bind(func(h *plan.Health) *float64 { return &h.SlowPercent }, measured(quantity.Percent, 1, 100)),
	},
	{
		name:  "max-correctable",
		help:  "fail a GPU above `N` new correctable errors (default: 1000 a day, with a warning for fewer)",
		value: bind(func(h *plan.Health) *int { return &h.MaxCorrectable }, between(0, math.MaxInt32)),
	},
	{
		name:  "max-replays",
		help:  "fail a GPU above `N` link replays a minute (default: what the link's specification allows)",
		value: bind(func(h *plan.Health) *int { return &h.MaxReplays }, between(0, math.MaxInt32)),
	},
	{
		name:  "min-link-width",
		help:  "fail a GPU whose PCIe link has fewer than `LANES` (default: all that both GPU and slot have)",
		value: bind(func(h *plan.Health) *float64 { return &h.MinLinkWidth }, measured(quantity.Lanes, 1, 32)),
	},
	{
		name:  "log-age",
		help:  "fail a GPU for a fatal line in the kernel log from up to `TIME` before the run (default: 1h)",
		value: bind(func(h *plan.Health) *time.Duration { return &h.LogAge }, ageShape),
	},
	{
		name:  "severity",
		help:  "set rules to fail, untested, warn or ignore, as a `LIST` such as link-speed=warn,ecc-off=fail",
		value: severityBinding(),
	},
	{
		name:  "strict",
		help:  "make every warning fail the run",
		value: bind(func(h *plan.Health) *bool { return &h.Strict }, Bool),
	},
	{
		name:  "leave-busy",
		help:  "in a burn-in scenario, leave a GPU that something else is using untested",
		value: bind(func(h *plan.Health) *bool { return &h.LeaveBusy }, Bool),
	},
	{
		name:  "no-health",
		help:  "read no sensors or counters, and compare no rates",
		value: bind(func(h *plan.Health) *bool { return &h.Off }, Bool),
	},
}

// HealthFlags returns the flags that say how a node is judged, which are among [RunFlags].
func HealthFlags() []Flag { return append(healthSettings.flags(), expectFlag) }

func ageShape(dst *time.Duration) Shape { return Time(dst, 0, MaxDuration) }

func slowdownShape(dst *time.Duration) Shape {
	return Duration(dst).Then(func(Value) error {
		if *dst < plan.MinSlowdown {
			const format = "expected at least %v, since healthy GPUs slow down for a moment, found %v"
			return fmt.Errorf(format, plan.MinSlowdown, *dst)
		}
		return nil
	})
}

// checkHealth refuses limits that contradict each other or the rest of the plan.
func checkHealth(p *plan.Plan) error {
	switch h := p.Health; {
	case h.LeaveBusy && !p.BurnIn:
		return errors.New("leave-busy needs a scenario with `burn-in: true`, " +
			"since others start their load without waiting")
	case h.Off && h.LeaveBusy:
		return errors.New("no-health cannot see which GPUs are busy; add --leave-busy=false to test them regardless")
	case h.Off && h.MaxTemp > 0:
		return errors.New("no-health cannot enforce max-temp; give only one of them")
	case h.Off && (h.MaxCorrectable != plan.Unset || h.MaxReplays != plan.Unset || h.MinLinkWidth > 0):
		return errors.New("no-health cannot enforce max-correctable, max-replays or min-link-width; drop it or them")
	}
	return nil
}
