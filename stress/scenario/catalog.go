package scenario

import (
	"errors"
	"fmt"

	"hipstress/stress/workload"
	"hipstress/stress/workload/catalog"
)

// checkWorkload returns the proper spelling of a workload's name.
func checkWorkload(name string) (string, error) {
	name = canonical(name)
	_, err := catalog.Find(name)
	return name, err
}

func isWorkload(name string) bool {
	_, err := checkWorkload(name)
	return err == nil
}

func hasOption(name, option string) bool {
	w, err := catalog.Find(name)
	return err == nil && w.HasOption(option)
}

func checkOptionName(name, option string) error {
	if hasOption(name, option) {
		return nil
	}
	_, err := checkOption(name, option, "")
	return err
}

const maxOptionBytes = 1024

// checkOption returns the value as the workload wants it spelt. It may be given as any other value
// may: `Yes` for `true`, or 4Ki for 4096.
func checkOption(name, option, value string) (string, error) {
	w, err := catalog.Find(name)
	if err != nil {
		return "", err
	}
	if len(value) > maxOptionBytes {
		return "", fmt.Errorf("the value is longer than the limit of %d bytes", maxOptionBytes)
	}
	if err = w.CheckOption(option, value); err == nil {
		return value, nil
	}
	if on, notBool := parseBool(value); notBool == nil && w.CheckOption(option, fmt.Sprint(on)) == nil {
		return fmt.Sprint(on), nil
	}
	var n int64
	if Int(&n, 0, maxExact).ReadFlag(option, value) == nil && w.CheckOption(option, fmt.Sprint(n)) == nil {
		return fmt.Sprint(n), nil
	}
	if w.CheckOption(option, canonical(value)) == nil {
		return canonical(value), nil
	}
	return "", errors.New(clip(err.Error(), maxMessage))
}

func optionsSchema(w *workload.Workload) object {
	var fields []Field
	for _, o := range w.Options {
		doc := o.Help
		if o.Default != "" {
			doc += " (default: " + o.Default + ")"
		}
		fields = append(fields, Key(o.Name, doc, optionShape(w.Name, o.Name, new(string))))
	}
	schema := Object(fields...).schema()
	schema["description"] = w.Summary
	return schema
}

func mixSchema() object {
	withOptions := object{}
	for _, w := range catalog.All() {
		withOptions[w.Name] = optionsSchema(w)
	}
	return oneOrMore(anyOf(
		namesSchema(),
		object{"type": "object", "properties": withOptions, "additionalProperties": false, "minProperties": 1},
	))
}

func namesSchema() object {
	return anyOf(object{"enum": catalog.Names()}, object{"type": "string", "pattern": ","})
}
