package scenario

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"hipstress/stress/internal/quantity"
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

// checkOption returns an option's value in the spelling that reports save. Runs are compared only if their settings
// are spelt alike, so `Yes` becomes `true`, and 4Ki becomes 4096.
func checkOption(name, option, value string) (string, error) {
	w, err := catalog.Find(name)
	if err != nil {
		return "", err
	}
	if len(value) > maxOptionBytes {
		return "", fmt.Errorf("the value is longer than the limit of %d bytes", maxOptionBytes)
	}
	for _, spelling := range spellings(value) {
		if w.CheckOption(option, spelling) == nil {
			return spelling, nil
		}
	}
	return "", errors.New(clip(w.CheckOption(option, value).Error(), maxMessage))
}

// spellings lists the ways to read an option's value, with the plainest first. The value itself is among them.
func spellings(value string) []string {
	var all []string
	if n, err := quantity.Whole[uint64](value, 0, math.MaxUint64); err == nil {
		all = append(all, strconv.FormatUint(n, 10))
	}
	// Saved baselines have what strconv takes, such as True, as it was written.
	if _, err := strconv.ParseBool(value); err != nil {
		if on, err := quantity.Bool(value); err == nil {
			all = append(all, strconv.FormatBool(on))
		}
	}
	return append(all, value, canonical(value))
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
