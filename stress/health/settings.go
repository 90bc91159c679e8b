package health

import (
	"fmt"
	"math"
	"strings"
	"time"

	"hipstress/stress/plan"
	"hipstress/stress/scenario"
)

// section names both the part of a scenario file and the plan's extra that hold the settings.
const section = "health"

// Settings are the limits that a run is judged by.
type Settings struct {
	// Off reads and judges nothing.
	Off bool
	// LeaveBusy puts no load on a device that something else is using.
	LeaveBusy bool
	// MaxTemp is in °C. Zero is the device's own limit.
	MaxTemp float64
	// MaxSlowdown is the time in slowdown, within a window of three times that, which fails a device.
	MaxSlowdown time.Duration
	// SlowPercent is how far a device's rate may be below that of its peers.
	SlowPercent float64
	// MaxCorrectable counts new errors over the run, and MaxReplays new replays a minute.
	MaxCorrectable int
	MaxReplays     int
	// MinLinkWidth is in lanes. Zero is what both the device and its slot can do.
	MinLinkWidth float64
}

// Defaults returns the settings that hold where neither a scenario nor a flag says otherwise.
func Defaults() *Settings {
	return &Settings{MaxSlowdown: 10 * time.Second, SlowPercent: 10, MaxReplays: 8}
}

// SettingsOf returns the defaults, changed by what the plan's scenario sets.
func SettingsOf(p *plan.Plan) (*Settings, error) {
	s := Defaults()
	return s, p.Extra(section, s)
}

// An Option is a setting as users write it. It is both a flag and a key of a scenario's health section.
type Option struct {
	// Usage has its placeholder in back quotes.
	Name, Usage string
	// Switch is set for an option that is true or false.
	Switch bool
	Shape  scenario.Shape
}

// Options lists the settings, with shapes that read into s.
func (s *Settings) Options() []Option {
	return []Option{
		{
			Name: "max-temp", Shape: scenario.Float(&s.MaxTemp, "°Cc", 20, 130, "85"),
			Usage: "fail a GPU and take its load off above `CELSIUS` (default: the GPU's own limit)",
		},
		{
			Name:  "max-slowdown",
			Shape: scenario.Duration(&s.MaxSlowdown).Then(s.checkSlowdown),
			Usage: "fail a GPU that spends `TIME` in thermal or hardware slowdown, within three times that (default: 10s)",
		},
		{
			Name: "slow", Shape: scenario.Float(&s.SlowPercent, "%", 1, 100, "15%"),
			Usage: "fail a GPU whose rate is more than `PERCENT` below that of its peers (default: 10%)",
		},
		{
			Name: "max-correctable", Shape: scenario.Int(&s.MaxCorrectable, 0, math.MaxInt32),
			Usage: "warn above `N` new correctable errors (default: 0)",
		},
		{
			Name: "max-replays", Shape: scenario.Int(&s.MaxReplays, 0, math.MaxInt32),
			Usage: "warn above `N` link replays a minute (default: 8)",
		},
		{
			Name:  "min-link-width",
			Shape: scenario.Float(&s.MinLinkWidth, "xX", 1, 32, "16"),
			Usage: "warn when the PCIe link has fewer than `LANES` under load (default: all that the GPU and its slot have)",
		},
		{
			Name: "leave-busy", Switch: true, Shape: scenario.Bool(&s.LeaveBusy),
			Usage: "in a burn-in scenario, leave a GPU that something else is using untested",
		},
		{
			Name: "no-health", Switch: true, Shape: scenario.Bool(&s.Off),
			Usage: "read no sensors or counters, and compare no rates",
		},
	}
}

func (s *Settings) checkSlowdown(scenario.Value) error {
	if s.MaxSlowdown < briefSlowdown*time.Second {
		return fmt.Errorf(
			"expected at least %ds, since healthy GPUs slow down for a moment, found %v",
			briefSlowdown,
			s.MaxSlowdown,
		)
	}
	return nil
}

func init() {
	scenario.Register(scenario.Section{
		Name: section,
		Doc:  "Limits on the sensors and counters of each GPU. Flags of the same names override them.",
		Shape: func(p *plan.Plan) scenario.Shape {
			s := Defaults()
			var fields []scenario.Field
			for _, o := range s.Options() {
				fields = append(fields, scenario.Key(o.Name, strings.ReplaceAll(o.Usage, "`", ""), o.Shape))
			}
			return scenario.Object(fields...).Then(func(scenario.Value) error { return p.SetExtra(section, s) })
		},
	})
}
