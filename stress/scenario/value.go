package scenario

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Value is a value in a scenario file, which knows where it stands.
type Value struct {
	src  *source
	node *yaml.Node
	// key is the key that the value, or the list that holds it, stands under.
	key string
}

// Text is the value as it was written, without quotes. It is empty for lists and mappings.
func (v Value) Text() string { return v.node.Value }

// Errorf returns an [Error] that points at the value.
func (v Value) Errorf(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if v.key != "" {
		message = strings.Map(printable, clip(v.key, 40)) + ": " + message
	}
	return v.src.errorf(v.node.Line, "%s", message)
}

// locate makes err point at the value, unless it points somewhere already.
func (v Value) locate(err error) error {
	if _, located := errors.AsType[*Error](err); err == nil || located {
		return err
	}
	return v.Errorf("%v", err)
}

// expected says that the value is not of the wanted kind.
func (v Value) expected(want string) error {
	switch {
	case v.empty():
		return v.Errorf("expected %s, found nothing", want)
	case v.isList():
		return v.Errorf("expected %s, found a list", want)
	case v.isMapping():
		return v.Errorf("expected %s, found keys and values", want)
	default:
		return v.Errorf("expected %s, found %s", want, quote(v.Text()))
	}
}

func quote(s string) string { return fmt.Sprintf("%q", clip(s, 60)) }

func (v Value) isList() bool    { return v.node.Kind == yaml.SequenceNode }
func (v Value) isMapping() bool { return v.node.Kind == yaml.MappingNode }
func (v Value) isScalar() bool  { return v.node.Kind == yaml.ScalarNode && !v.empty() }
func (v Value) empty() bool     { return v.node.Kind == yaml.ScalarNode && v.node.ShortTag() == "!!null" }

func (v Value) child(n *yaml.Node, key string) Value {
	return Value{src: v.src, node: resolve(n), key: key}
}

// items returns the elements of a list. Anything else counts as a list of one.
func (v Value) items() []Value {
	if !v.isList() {
		return []Value{v}
	}
	items := make([]Value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = v.child(n, v.key)
	}
	return items
}

type entry struct{ key, value Value }

// entries returns the pairs of a mapping in the file's order, followed by those merged in with `<<`.
// Keys that fold to the same text are the same key.
func (v Value) entries(fold func(string) string) ([]entry, error) {
	if v.empty() {
		return nil, nil
	}
	if !v.isMapping() {
		return nil, v.expected("`key: value` lines")
	}
	var entries []entry
	var merged []Value
	lines := map[string]int{}
	for i := 0; i < len(v.node.Content); i += 2 {
		key := v.child(v.node.Content[i], v.key)
		if !key.isScalar() {
			return nil, key.expected("a key")
		}
		if key.node.ShortTag() == "!!merge" {
			merged = append(merged, v.child(v.node.Content[i+1], key.Text()).items()...)
			continue
		}
		switch line, repeated := lines[fold(key.Text())]; {
		case repeated && line == key.node.Line:
			return nil, key.Errorf("%s is set twice; remove one of the two", quote(key.Text()))
		case repeated:
			return nil, key.Errorf("%s is already set on line %d; remove one of the two", quote(key.Text()), line)
		}
		lines[fold(key.Text())] = key.node.Line
		entries = append(entries, entry{key, v.child(v.node.Content[i+1], key.Text())})
	}
	for _, m := range merged {
		more, err := m.entries(fold)
		if err != nil {
			return nil, err
		}
		for _, e := range more {
			if _, ok := lines[fold(e.key.Text())]; !ok {
				lines[fold(e.key.Text())] = e.key.node.Line
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

// lookup returns the value of a mapping's key.
func (v Value) lookup(name string) (Value, bool) {
	entries, _ := v.entries(canonical) // Reading the mapping reports what is wrong with it.
	for _, e := range entries {
		if canonical(e.key.Text()) == name {
			return e.value, true
		}
	}
	return Value{}, false
}

// canonical spells a name as this program does, whatever its letter case and word separator.
func canonical(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == ' ' {
			return '-'
		}
		return r
	}, strings.ToLower(strings.TrimSpace(name)))
}

func verbatim(name string) string { return name }

const (
	// maxProblems bounds the errors of one load.
	maxProblems = 10
	// maxMessage bounds the length of an error that another package worded.
	maxMessage = 400
)

// each reads every item and gathers the errors, so that one edit can fix them all.
func each[T any](items []T, read func(T) error) error {
	var problems []error
	for _, item := range items {
		err := read(item)
		if several, ok := err.(interface{ Unwrap() []error }); ok {
			problems = append(problems, several.Unwrap()...)
		} else if err != nil {
			problems = append(problems, err)
		}
		if len(problems) >= maxProblems {
			return errors.Join(problems[:maxProblems]...)
		}
	}
	return errors.Join(problems...)
}

// word returns a node for a part of the value's text, so that an error in it has the value's line.
func (v Value) word(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(text), Line: v.node.Line}
}
