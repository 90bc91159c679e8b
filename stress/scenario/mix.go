package scenario

import (
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/plan"
	"hipstress/stress/workload/catalog"
)

// mixShape reads workloads with their options. These are the same mix:
//
//	workloads: [a, {b: {option: 1}}]
//	workloads: {a: , b: {option: 1}}
//
// Without options, `a, b` will do, as on the command line.
func mixShape(dst *[]plan.Use) Shape {
	add := func(at Value, name string) (*plan.Use, error) {
		name, err := checkWorkload(name)
		if err == nil && uses(*dst, name) {
			err = fmt.Errorf("%s is in the mix twice; remove one", name)
		}
		if err != nil {
			return nil, at.locate(err)
		}
		*dst = append(*dst, plan.Use{Name: name})
		return &(*dst)[len(*dst)-1], nil
	}
	readItem := func(item Value) error {
		if item.isScalar() {
			return each(splitNames(item.Text()), func(name string) error {
				_, err := add(item, name)
				return err
			})
		}
		if !item.isMapping() {
			return item.expected("the name of a workload")
		}
		entries, err := item.entries(canonical)
		if err != nil {
			return err
		}
		return each(entries, func(e entry) error {
			if n := len(
				*dst,
			); n > 0 && hasOption((*dst)[n-1].Name, canonical(e.key.Text())) &&
				!isWorkload(e.key.Text()) {
				return e.key.Errorf(
					"%s is an option of %s; indent it further than that name",
					quote(e.key.Text()),
					(*dst)[n-1].Name,
				)
			}
			if canonical(e.key.Text()) == "name" && e.value.isScalar() {
				return e.key.Errorf("write the workload's name alone, or as a key with its options below it")
			}
			use, err := add(e.key, e.key.Text())
			if err != nil {
				return err
			}
			return readOptions(use, e.value)
		})
	}
	return Shape{schema: mixSchema, read: func(v Value) error {
		if err := each(v.items(), readItem); err != nil || len(*dst) > 0 {
			return err
		}
		return v.Errorf("the mix is empty; name a workload, such as vector-ops")
	}}
}

func readOptions(use *plan.Use, v Value) error {
	entries, err := v.entries(canonical)
	if err != nil {
		return err
	}
	return each(entries, func(e entry) error {
		name := canonical(e.key.Text())
		if err := checkOptionName(use.Name, name); err != nil {
			return e.key.locate(err)
		}
		var value string
		if err := optionShape(use.Name, name, &value).read(e.value); err != nil {
			return err
		}
		setOption(use, name, value)
		return nil
	})
}

// optionShape reads an option's value as the command line would have it: a list is joined by commas.
func optionShape(workload, option string, dst *string) Shape {
	var parts []string
	return List(&parts, Text).Then(func(Value) (err error) {
		*dst, err = checkOption(workload, option, strings.Join(parts, ","))
		return err
	})
}

func setOption(use *plan.Use, name, value string) {
	if use.Options == nil {
		use.Options = map[string]string{}
	}
	use.Options[name] = value
}

func splitNames(text string) []string {
	return slices.DeleteFunc(strings.Split(text, ","), func(name string) bool { return strings.TrimSpace(name) == "" })
}

// workloadNames checks names, which may themselves be lists with commas, and drops repeats.
func workloadNames(lists []string) ([]string, error) {
	var names []string
	for _, name := range splitNames(strings.Join(lists, ",")) {
		name, err := checkWorkload(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil, fmt.Errorf("no workload is named; choose from %s", strings.Join(catalog.Names(), ", "))
	}
	return names, nil
}

func uses(mix []plan.Use, name string) bool {
	return slices.ContainsFunc(mix, func(u plan.Use) bool { return u.Name == name })
}
