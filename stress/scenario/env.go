package scenario

import (
	"fmt"
	"strings"
)

// Limits on environment variables. Every cell of a matrix has a copy of them.
const (
	maxVariables     = 256
	maxVariableName  = 256
	maxVariableBytes = 32 << 10
)

func envShape(dst *map[string]string) Shape {
	return Map(func(name Value) Shape {
		var value string
		return envValueShape(name, &value).Then(func(Value) error {
			if *dst == nil {
				*dst = map[string]string{}
			}
			(*dst)[name.Text()] = value
			if len(*dst) == maxVariables+1 {
				return fmt.Errorf("there are more than the limit of %d variables", maxVariables)
			}
			return nil
		})
	})
}

// envValueShape keeps a value exactly as it is written: 010 stays 010, and true stays true.
func envValueShape(name Value, dst *string) Shape {
	return Shape{schema: anyScalar, read: func(v Value) error {
		switch {
		case !isVariableName(name.Text()):
			const format = "%s is not a variable's name; write `NAME: value`, with letters, digits and _ in the name"
			return name.Errorf(format, quote(name.Text()))
		case !v.isScalar():
			return v.expected(`the variable's value, or "" for an empty one`)
		case strings.ContainsRune(v.Text(), 0):
			return v.Errorf("a variable cannot hold a zero byte")
		case len(v.Text()) > maxVariableBytes:
			return v.Errorf("the value is longer than the limit of %d KiB", maxVariableBytes>>10)
		}
		*dst = v.Text()
		return nil
	}}
}

func isVariableName(name string) bool {
	const digits = "0123456789"
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	if name == "" || len(name) > maxVariableName || strings.Contains(digits, name[:1]) {
		return false
	}
	return strings.Trim(name, letters+digits) == ""
}
