package scenario

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"hipstress/stress/plan"
	"hipstress/stress/report"
)

// severityBinding adds the rules that a flag names to those of the file. Other flags replace the file's value.
func severityBinding() binding[plan.Health] {
	b := bind(func(h *plan.Health) *map[string]plan.Level { return &h.Levels }, severityShape)
	b.repeats = true
	b.copy = func(dst, src *plan.Health) {
		levels := map[string]plan.Level{}
		maps.Copy(levels, dst.Levels)
		maps.Copy(levels, src.Levels)
		dst.Levels = levels
	}
	return b
}

// severityShape is a mapping from rules to levels, or the same on one line, as a flag has it: "a=warn,b=fail".
func severityShape(dst *map[string]plan.Level) Shape {
	*dst = map[string]plan.Level{}
	var fields []Field
	for _, rule := range report.Rules() {
		var level plan.Level
		shape := Choice(&level, plan.Levels()...).Then(func(Value) error {
			(*dst)[string(rule.Name)] = level
			return nil
		})
		fields = append(fields, Key(string(rule.Name), rule.Title+" (default: "+string(rule.Level)+")", shape))
	}
	mapping := Object(fields...)
	return Shape{
		schema: func() object { return anyOf(mapping.schema(), object{"type": "string"}) },
		read: func(v Value) error {
			if !v.isScalar() {
				return mapping.read(v)
			}
			pairs := &yaml.Node{Kind: yaml.MappingNode, Line: v.node.Line}
			for pair := range strings.SplitSeq(v.Text(), ",") {
				words := strings.Split(pair, "=")
				if len(words) != 2 || slices.Contains(words, "") {
					return v.expected("RULE=LEVEL, such as link-width=warn")
				}
				pairs.Content = append(pairs.Content, v.word(words[0]), v.word(words[1]))
			}
			return mapping.read(v.child(pairs, v.key))
		},
	}
}
