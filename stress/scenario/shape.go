package scenario

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"hipstress/stress/internal/suggest"
)

// A Shape is a form that a value may take, bound to the variable that receives it. It both reads the
// value and describes it as JSON Schema, so that the two cannot drift apart.
type Shape struct {
	read func(Value) error
	// schema is a function since a run never needs it.
	schema func() object
}

// object is a piece of JSON.
type object = map[string]any

// Then adds a step that runs once the value has been read without error. An error from it points at the
// value, unless it comes from [Value.Errorf] or [Line.Errorf].
func (s Shape) Then(step func(Value) error) Shape {
	return Shape{schema: s.schema, read: func(v Value) error {
		if err := s.read(v); err != nil {
			return err
		}
		return v.locate(step(v))
	}}
}

// orNothing lets the value be left out after its key.
func orNothing(s Shape) Shape {
	return Shape{
		read: func(v Value) error {
			if v.empty() {
				return nil
			}
			return s.read(v)
		},
		schema: func() object { return anyOf(s.schema(), object{"type": "null"}) },
	}
}

// Field is a key of an [Object].
type Field struct {
	name, doc string
	shape     Shape
	required  bool
}

// Key declares a key, in lower case with hyphens. Editors show doc beside it.
func Key(name, doc string, shape Shape) Field { return Field{name: name, doc: doc, shape: shape} }

// Required makes the key's absence an error.
func (f Field) Required() Field {
	f.required = true
	return f
}

// Object is a mapping with the given keys and no others. Letter case does not matter, nor does writing
// an underscore or a space for a hyphen.
func Object(fields ...Field) Shape {
	return Shape{
		read:   func(v Value) error { return readObject(fields, v) },
		schema: func() object { return objectSchema(fields) },
	}
}

func readObject(fields []Field, v Value) error {
	entries, err := v.entries(canonical)
	if err != nil {
		return err
	}
	if err := each(entries, func(e entry) error { return readField(fields, e) }); err != nil {
		return err
	}
	return each(fields, func(f Field) error {
		if f.required && !slices.ContainsFunc(entries, f.matches) {
			return v.Errorf("the key %q is missing: %s", f.name, f.doc)
		}
		return nil
	})
}

func objectSchema(fields []Field) object {
	properties := object{}
	var required []string
	for _, f := range fields {
		property := f.shape.schema()
		property["description"] = f.doc
		properties[f.name] = property
		if f.required {
			required = append(required, f.name)
		}
	}
	schema := object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
	if required != nil {
		schema["type"] = "object"
		schema["required"] = required
	}
	return schema
}

func (f Field) matches(e entry) bool { return f.name == canonical(e.key.Text()) }

func readField(fields []Field, e entry) error {
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.matches(e) }); i >= 0 {
		return fields[i].shape.read(e.value)
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return e.key.Errorf("%v", suggest.Unknown("key", e.key.Text(), names))
}

// Map is a mapping whose keys the user chooses. It calls entry with each key, in the file's order, for
// the shape of that key's value. To build the schema, it calls entry with an empty key.
func Map(entryShape func(key Value) Shape) Shape {
	return Shape{
		read: func(v Value) error {
			entries, err := v.entries(verbatim)
			if err != nil {
				return err
			}
			return each(entries, func(e entry) error { return entryShape(e.key).read(e.value) })
		},
		schema: func() object {
			return object{
				"type":                 []string{"object", "null"},
				"additionalProperties": entryShape(Value{node: &yaml.Node{}}).schema(),
			}
		},
	}
}

// List is one or more values. A single one needs no brackets.
func List[T any](dst *[]T, item func(*T) Shape) Shape {
	return Shape{
		read: func(v Value) error {
			items := v.items()
			if len(items) == 0 {
				return v.Errorf("the list is empty; add to it or remove the key")
			}
			*dst = nil
			return each(items, func(v Value) error {
				var element T
				err := item(&element).read(v)
				*dst = append(*dst, element)
				return err
			})
		},
		schema: func() object { return oneOrMore(item(new(T)).schema()) },
	}
}

func oneOrMore(item object) object {
	return anyOf(object{"type": "array", "items": item, "minItems": 1}, item)
}

func anyOf(choices ...object) object { return object{"anyOf": choices} }

// Line is a line of text in a scenario file.
type Line struct {
	Text string
	// Number counts from 1 at the top of the file.
	Number int
	src    *source
}

// Errorf returns an [Error] that points at the line.
func (l Line) Errorf(format string, args ...any) error {
	return l.src.errorf(l.Number, format, args...)
}

// Lines is text that is read a line at a time: a `|` block, or a list of strings. Blank lines are kept.
func Lines(dst *[]Line) Shape {
	return Shape{
		read: func(v Value) error {
			*dst = nil
			return each(v.items(), func(item Value) error {
				if !item.isScalar() {
					return item.expected("lines of text after `|`")
				}
				if item.node.Style&yaml.FoldedStyle != 0 {
					return item.Errorf("`>` joins the lines below it into one; write `|` to keep them apart")
				}
				// Only a literal block has the file's own line breaks. It starts below its `|`.
				step := 0
				if item.node.Style&yaml.LiteralStyle != 0 {
					step = 1
				}
				number := item.node.Line
				for text := range strings.Lines(item.Text()) {
					number += step
					*dst = append(*dst, Line{Text: strings.TrimSuffix(text, "\n"), Number: number, src: v.src})
				}
				return nil
			})
		},
		schema: func() object { return oneOrMore(object{"type": "string"}) },
	}
}
