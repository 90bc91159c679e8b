package workload

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"hipstress/stress/internal/quantity"
	"hipstress/stress/internal/suggest"
)

// Option is a setting of one workload.
type Option struct {
	Name, Help, Default string
	// Check refuses a bad value, and says what a good one is.
	Check func(value string) error
}

// HasOption reports whether the workload takes an option.
func (w *Workload) HasOption(name string) bool {
	return slices.ContainsFunc(w.Options, func(o Option) bool { return o.Name == name })
}

// CheckOption refuses an option that the workload lacks, or a bad value for it.
func (w *Workload) CheckOption(name, value string) error {
	var names []string
	for _, o := range w.Options {
		if o.Name == name {
			return o.Check(value)
		}
		names = append(names, o.Name)
	}
	if names == nil {
		return fmt.Errorf("%s takes no options", w.Name)
	}
	return suggest.Unknown("option", name, names)
}

// NewSetup returns a setup with the given options, which have passed CheckOption, over the defaults.
func (w *Workload) NewSetup(given map[string]string) *Setup {
	s := &Setup{options: map[string]string{}, given: map[string]bool{}}
	for _, o := range w.Options {
		value, ok := given[o.Name]
		if !ok {
			value = o.Default
		}
		s.options[o.Name] = value
		s.given[o.Name] = ok
	}
	return s
}

// Option returns an option's value.
func (s *Setup) Option(name string) string { return s.options[name] }

// Given reports whether an option was set, rather than left at its default.
func (s *Setup) Given(name string) bool { return s.given[name] }

// Bool returns the value of a [BoolOption].
func (s *Setup) Bool(name string) bool {
	value, _ := quantity.Bool(s.options[name]) // CheckOption has accepted it.
	return value
}

// Int returns the value of an [IntOption].
func (s *Setup) Int(name string) int {
	value, _ := quantity.Whole(s.options[name], 0, math.MaxInt) // CheckOption has accepted it.
	return value
}

// BoolOption is an option that is off unless it is set.
func BoolOption(name, help string) Option {
	check := func(value string) error {
		if _, err := quantity.Bool(value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	return Option{Name: name, Help: help, Default: "false", Check: check}
}

// IntOption is an option that takes a whole number from low, which is not negative, to high.
func IntOption(name, help string, byDefault, low, high int) Option {
	check := func(value string) error {
		if _, err := quantity.Whole(value, low, high); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	return Option{Name: name, Help: help, Default: strconv.Itoa(byDefault), Check: check}
}
