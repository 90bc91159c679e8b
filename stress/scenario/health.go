package scenario

import (
	"fmt"
	"math"
	"strings"

	"hipstress/stress/plan"
)

// A HealthOption is a setting as users write it. It is both a flag and a key of a scenario's health section.
type HealthOption struct {
	// Usage has its placeholder in back quotes.
	Name, Usage string
	// Switch is set for an option that is true or false.
	Switch bool
	Shape  Shape
}

// HealthOptions lists the settings, with shapes that read into s.
func HealthOptions(s *plan.Health) []HealthOption {
	checkSlowdown := func(Value) error {
		if s.MaxSlowdown < plan.MinSlowdown {
			return fmt.Errorf("expected at least %v, since healthy GPUs slow down for a moment, found %v",
				plan.MinSlowdown, s.MaxSlowdown)
		}
		return nil
	}
	return []HealthOption{
		{
			Name: "max-temp", Shape: Float(&s.MaxTemp, "°Cc", 20, 130, "85"),
			Usage: "fail a GPU and take its load off above `CELSIUS` (default: the GPU's own limit)",
		},
		{
			Name:  "max-slowdown",
			Shape: Duration(&s.MaxSlowdown).Then(checkSlowdown),
			Usage: "fail a GPU that spends `TIME` in thermal or hardware slowdown, within three times that (default: 10s)",
		},
		{
			Name: "slow", Shape: Float(&s.SlowPercent, "%", 1, 100, "15%"),
			Usage: "fail a GPU whose rate is more than `PERCENT` below that of its peers (default: 10%)",
		},
		{
			Name: "max-correctable", Shape: Int(&s.MaxCorrectable, 0, math.MaxInt32),
			Usage: "warn above `N` new correctable errors (default: 0)",
		},
		{
			Name: "max-replays", Shape: Int(&s.MaxReplays, 0, math.MaxInt32),
			Usage: "warn above `N` link replays a minute (default: 8)",
		},
		{
			Name:  "min-link-width",
			Shape: Float(&s.MinLinkWidth, "xX", 1, 32, "16"),
			Usage: "warn when the PCIe link has fewer than `LANES` under load (default: all that the GPU and its slot have)",
		},
		{
			Name: "leave-busy", Switch: true, Shape: Bool(&s.LeaveBusy),
			Usage: "in a burn-in scenario, leave a GPU that something else is using untested",
		},
		{
			Name: "no-health", Switch: true, Shape: Bool(&s.Off),
			Usage: "read no sensors or counters, and compare no rates",
		},
	}
}

func healthShape(s *plan.Health) Shape {
	var fields []Field
	for _, o := range HealthOptions(s) {
		fields = append(fields, Key(o.Name, strings.ReplaceAll(o.Usage, "`", ""), o.Shape))
	}
	return Object(fields...)
}
