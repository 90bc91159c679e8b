package scenario

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A setting is one thing that users can set in a T, which is a plan, a phase or the health limits. Its key, its
// flag, its matrix axis, its schema and its place in a report all come from this one declaration.
type setting[T any] struct {
	name string
	// help is both the flag's usage and what editors show beside the key. It names the value between back quotes.
	help  string
	value binding[T]
	// fileOnly is set if there is no flag.
	fileOnly bool

	// The rest applies to the settings of a phase.

	// group is shared by settings that stand in for each other. Giving one of them drops the others that a phase
	// would inherit, or that a flag would leave as they were.
	group string
	// axis is set if a matrix can vary the setting.
	axis bool
	// saved is set if reports record the setting, under its name and as fmt prints it. Baselines are matched by
	// these, so the spelling is part of a stored format.
	saved bool
}

// A binding ties a setting to its field in a T.
type binding[T any] struct {
	shape    func(*T) Shape
	get      func(*T) any
	copy     func(dst, src *T)
	isSwitch bool
	repeats  bool
}

// bind makes the binding of a field whose values have the given shape.
func bind[T, V any](field func(*T) *V, shape func(*V) Shape) binding[T] {
	return binding[T]{
		shape:    func(t *T) Shape { return shape(field(t)) },
		get:      func(t *T) any { return *field(t) },
		copy:     func(dst, src *T) { *field(dst) = *field(src) },
		isSwitch: reflect.TypeFor[V]().Kind() == reflect.Bool,
	}
}

func (s *setting[T]) doc() string { return strings.ReplaceAll(s.help, "`", "") }

// replaces reports whether giving s takes the place of other.
func (s *setting[T]) replaces(other *setting[T]) bool {
	return s == other || (s.group != "" && s.group == other.group)
}

// settings is a table of the settings of a T.
type settings[T any] []*setting[T]

// A layer holds the settings that one source gives: the top of a file, a phase, a cell of a matrix or the flags.
type layer[T any] struct {
	values T
	given  settings[T]
}

// shape reads a setting into the layer.
func (l *layer[T]) shape(s *setting[T]) Shape {
	return s.value.shape(&l.values).Then(func(Value) error {
		l.given = append(slices.Clip(l.given), s)
		return nil
	})
}

// with returns the layer with the settings of another added to it.
func (l layer[T]) with(other *layer[T]) layer[T] {
	for _, s := range other.given {
		s.value.copy(&l.values, &other.values)
	}
	l.given = slices.Concat(l.given, other.given)
	return l
}

// replaces reports whether the layer has anything that takes the place of a setting.
func (l *layer[T]) replaces(s *setting[T]) bool {
	return slices.ContainsFunc(l.given, func(given *setting[T]) bool { return given.replaces(s) })
}

// overlay puts a layer's settings into dst.
func (table settings[T]) overlay(dst *T, l *layer[T]) {
	for _, s := range table {
		// A setting that another of its group replaces is cleared by this, as the layer holds its zero value.
		if l.replaces(s) {
			s.value.copy(dst, &l.values)
		}
	}
}

// keys returns the settings as keys of a file, which are read into a layer.
func (table settings[T]) keys(l *layer[T]) []Field {
	var fields []Field
	for _, s := range table {
		fields = append(fields, Key(s.name, s.doc(), l.shape(s)))
	}
	return fields
}

// A Flag describes the command-line flag of a setting.
type Flag struct {
	// Usage names the value between back quotes.
	Name, Usage string
	// Switch is set for a flag that takes no value, and Repeats for one whose values add up, as if joined by commas.
	Switch, Repeats bool
}

func (table settings[T]) flags() []Flag {
	var flags []Flag
	for _, s := range table {
		if !s.fileOnly {
			flags = append(flags, Flag{Name: s.name, Usage: s.help, Switch: s.value.isSwitch, Repeats: s.value.repeats})
		}
	}
	return flags
}

// readFlags makes a layer of those flags that belong to the table.
func (table settings[T]) readFlags(flags Flags) (layer[T], error) {
	var l layer[T]
	for _, s := range table {
		text, given := flags[s.name]
		if !given {
			continue
		}
		if err := l.shape(s).ReadFlag(s.name, text); err != nil {
			return l, err
		}
	}
	return l, nil
}

// override puts into dst those flags that belong to the table.
func (table settings[T]) override(dst *T, flags Flags) error {
	l, err := table.readFlags(flags)
	if err != nil {
		return err
	}
	table.overlay(dst, &l)
	return nil
}

// save adds the saved settings that src has to a report's settings.
func (table settings[T]) save(saved map[string]string, prefix string, src *T) {
	for _, s := range table {
		value := s.value.get(src)
		if s.saved && !reflect.ValueOf(value).IsZero() {
			saved[prefix+s.name] = fmt.Sprint(value)
		}
	}
}
