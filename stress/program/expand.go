package program

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"hipstress/stress/internal/quantity"
)

// Variables are text. A `for` loop is written out before its lines are parsed, with each $NAME replaced, so that a
// variable can stand anywhere and nothing after the parser has to know of it.

// A sourceLine is a line of the text with its number in its file.
type sourceLine struct {
	number int
	// code has no comment and no space around it.
	code    string
	comment string
}

func newSourceLine(number int, text string) sourceLine {
	code, comment, found := strings.Cut(text, "#")
	if found {
		comment = "#" + strings.TrimRight(comment, " \t\r")
	}
	return sourceLine{number, strings.TrimSpace(code), comment}
}

func (l sourceLine) startsWith(word string) bool {
	if len(l.code) < len(word) || !strings.EqualFold(l.code[:len(word)], word) {
		return false
	}
	return len(l.code) == len(word) || l.code[len(word)] == ' ' || l.code[len(word)] == '\t'
}

// A variable is $NAME or ${NAME}, and in braces it may have one step of arithmetic: ${k+1}, ${k*4096}, ${k%2}.
var variable = regexp.MustCompile(`\$(?:(\w+)|\{(\w+)(?:([-+*/%])(\w+))?\})`)

func (ps *parser) substitute(code string) (string, error) {
	if !strings.Contains(code, "$") {
		return code, nil
	}
	var failure error
	code = variable.ReplaceAllStringFunc(code, func(use string) string {
		parts := variable.FindStringSubmatch(use)
		name := strings.ToLower(parts[1] + parts[2])
		value, known := ps.variables[name]
		var err error
		switch {
		case !known:
			err = fmt.Errorf("%s is neither a param nor the variable of a for loop", use)
		case parts[3] != "":
			value, err = calculate(value, parts[3], parts[4])
		}
		if failure == nil {
			failure = err
		}
		return value
	})
	return code, failure
}

func calculate(left, operator, right string) (string, error) {
	const most = 1 << 50
	a, err := quantity.Size(left, 0, most)
	if err != nil {
		return "", err
	}
	b, err := quantity.Size(right, 0, most)
	if err != nil {
		return "", err
	}
	var result int64
	switch {
	case operator == "+":
		result = int64(a + b)
	case operator == "-":
		result = int64(a) - int64(b)
	case operator == "*" && (b == 0 || a <= math.MaxInt64/b):
		result = int64(a * b)
	case operator == "/" && b != 0:
		result = int64(a / b)
	case operator == "%" && b != 0:
		result = int64(a % b)
	default:
		return "", fmt.Errorf("%s%s%s has no value that a program can use", left, operator, right)
	}
	return strconv.FormatInt(result, 10), nil
}

// loopEnd returns the position of the `end` of the loop that starts at lines[0], or -1.
func loopEnd(lines []sourceLine) int {
	depth := 0
	for i, line := range lines {
		if line.startsWith("for") || line.startsWith("repeat") {
			depth++
		}
		if line.startsWith("end") {
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return -1
}

// forLoop parses a loop's body once for each value of its variable.
func (ps *parser) forLoop(head string, body []sourceLine) error {
	words := strings.Fields(head)
	if len(words) < 4 || !strings.EqualFold(words[2], "in") {
		return errors.New("write `for NAME in 0..7`, or `for NAME in 4KiB 1MiB 64MiB`")
	}
	name := strings.ToLower(words[1])
	if err := ps.checkVariable(name); err != nil {
		return err
	}
	if ps.loops == MaxNesting {
		return fmt.Errorf("for loops nest more than %d deep", MaxNesting)
	}
	values, err := loopValues(words[3:])
	if err != nil {
		return err
	}
	ps.loops++
	mistakes := len(ps.mistakes)
	for _, value := range values {
		ps.variables[name] = value
		ps.expanded += max(len(body), 1)
		if ps.expanded > maxExpanded {
			err = fmt.Errorf("for loops make more than %d lines: use `repeat` where the turns are alike", maxExpanded)
			break
		}
		ps.lines(body)
		if len(ps.mistakes) > mistakes {
			break // Each further turn would have the same mistakes.
		}
	}
	ps.loops--
	delete(ps.variables, name)
	return err
}

// maxExpanded bounds the lines that for loops make.
const maxExpanded = 1 << 17

func (ps *parser) checkVariable(name string) error {
	if _, taken := ps.variables[name]; taken {
		return fmt.Errorf("$%s has a value already", name)
	}
	return checkName(name)
}

func loopValues(words []string) ([]string, error) {
	from, to, isRange := strings.Cut(words[0], "..")
	if !isRange || len(words) > 1 {
		return words, nil
	}
	first, err := quantity.Whole(from, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	last, err := quantity.Whole(to, first, first+maxExpanded)
	if err != nil {
		return nil, err
	}
	var values []string
	for n := first; n <= last; n++ {
		values = append(values, strconv.Itoa(n))
	}
	return values, nil
}

// Param is a variable of the whole program. With several values, the program is run once for each.
type Param struct {
	Name   string
	Values []string
}

func (ps *parser) param(words []string) error {
	if len(words) < 3 || len(ps.program.Threads) > 0 || ps.loops > 0 {
		return errors.New("write `param NAME VALUE...` above the first thread")
	}
	name := strings.ToLower(words[1])
	if err := ps.checkVariable(name); err != nil {
		return err
	}
	values, err := loopValues(words[2:])
	if err != nil {
		return err
	}
	ps.program.Params = append(ps.program.Params, Param{name, values})
	ps.variables[name] = cmp.Or(ps.chosen[name], values[0])
	return nil
}
