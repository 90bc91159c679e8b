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
func mixShape(mix *[]plan.Use) Shape {
	return Shape{schema: mixSchema, read: func(v Value) error {
		err := each(v.items(), func(item Value) error { return readMixItem(mix, item) })
		if err == nil && len(*mix) == 0 {
			return v.Errorf("the mix is empty; name a workload, such as vector-ops")
		}
		return err
	}}
}

func readMixItem(mix *[]plan.Use, item Value) error {
	if item.isScalar() {
		return each(splitNames(item.Text()), func(name string) error { return item.locate(addUse(mix, name)) })
	}
	if !item.isMapping() {
		return item.expected("the name of a workload")
	}
	entries, err := item.entries(canonical)
	if err != nil {
		return err
	}
	return each(entries, func(e entry) error { return readUseWithOptions(mix, e) })
}

func readUseWithOptions(mix *[]plan.Use, e entry) error {
	name := e.key.Text()
	if len(*mix) > 0 && !isWorkload(name) {
		previous := (*mix)[len(*mix)-1].Name
		if hasOption(previous, canonical(name)) {
			return e.key.Errorf("%s is an option of %s; indent it further than that name", quote(name), previous)
		}
	}
	if canonical(name) == "name" && e.value.isScalar() {
		return e.key.Errorf("write the workload's name alone, or as a key with its options below it")
	}
	if err := addUse(mix, name); err != nil {
		return e.key.locate(err)
	}
	return readOptions(&(*mix)[len(*mix)-1], e.value)
}

func addUse(mix *[]plan.Use, name string) error {
	name, err := checkWorkload(name)
	if err != nil {
		return err
	}
	if uses(*mix, name) {
		return fmt.Errorf("%s is in the mix twice; remove one", name)
	}
	*mix = append(*mix, plan.Use{Name: name})
	return nil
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
