package program

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/internal/quantity"
)

// Mistake is a fault in a program itself.
type Mistake struct {
	Line    int
	Message string
}

// Mistakes is the error for a program that cannot be accepted. It is in the order of the lines.
type Mistakes []Mistake

// MaxMistakes is the most that are shown at once.
const MaxMistakes = 20

func (ms Mistakes) Error() string {
	lines := make([]string, len(ms))
	for i, m := range ms {
		lines[i] = fmt.Sprintf("line %d: %s", m.Line, m.Message)
	}
	return strings.Join(lines, "\n")
}

// Parse reads the text form. Letter case and indentation mean nothing, and # starts a comment.
// Any error is a [Mistakes].
func Parse(text string) (*Program, error) {
	return ParseLines(strings.Split(text, "\n"), func(i int) int { return i + 1 }, nil)
}

// ParseLines is like [Parse], for lines that stand in a larger file. It asks number for each one's place there.
// Params holds values to use in place of the first that each `param` line gives.
func ParseLines(texts []string, number func(index int) int, params map[string]string) (*Program, error) {
	ps := parser{variables: map[string]string{}, chosen: params, known: map[string]Op{}}
	lines := make([]sourceLine, len(texts))
	for i, text := range texts {
		lines[i] = newSourceLine(number(i), text)
	}
	ps.lines(lines)
	ps.closeRepeats()
	if ps.mistakes == nil && ps.program.Len() == 0 {
		ps.mistake(max(ps.line, 1), errors.New("the program has no operations"))
	}
	if ps.mistakes == nil && ps.emptyProcess() {
		ps.mistake(ps.line, errors.New("the last process has no thread"))
	}
	if ps.mistakes != nil {
		slices.SortStableFunc(ps.mistakes, func(a, b Mistake) int { return a.Line - b.Line })
		return nil, ps.mistakes
	}
	return &ps.program, nil
}

type parser struct {
	program  Program
	line     int
	threads  int
	mistakes Mistakes
	// open holds the repeats whose end is still to come, outermost first.
	open []Op
	// comment holds the lines of comment that wait for the operation or thread below them.
	comment string
	// known holds operations by their text. A long recording has few different lines, and they can share memory.
	known map[string]Op

	// variables holds the value of each param and loop variable, and chosen the params that the caller set.
	variables, chosen map[string]string
	// loops is the depth of for loops, and expanded the number of lines that they have made.
	loops, expanded int
}

func (ps *parser) mistake(line int, err error) {
	if err != nil && len(ps.mistakes) < MaxMistakes {
		ps.mistakes = append(ps.mistakes, Mistake{line, err.Error()})
	}
}

func (ps *parser) lines(lines []sourceLine) {
	for i := 0; i < len(lines) && len(ps.mistakes) < MaxMistakes; i++ {
		line := lines[i]
		ps.line = line.number
		if line.code == "" {
			ps.remember(line.comment)
			continue
		}
		code, err := ps.substitute(line.code)
		if line.startsWith("for") {
			length := loopEnd(lines[i:])
			if length < 0 {
				ps.mistake(line.number, errors.New("this for has no end"))
				continue
			}
			if err == nil {
				err = ps.forLoop(code, lines[i+1:i+length])
			}
			i += length
		} else if err == nil {
			err = ps.statement(code, line.comment)
		}
		if err != nil && line.startsWith("repeat") {
			ps.open = append(ps.open, Op{Kind: Repeat, Line: line.number}) // Its end is no further mistake.
		}
		ps.mistake(line.number, err)
	}
}

func (ps *parser) remember(comment string) {
	const most = 4 << 10
	if comment != "" && len(ps.comment) < most {
		ps.comment += comment + "\n"
	}
}

func (ps *parser) takeComment() string {
	comment := ps.comment
	ps.comment = ""
	return comment
}

func (ps *parser) statement(code, comment string) error {
	op, known := ps.known[code]
	if known {
		return ps.operation(op, comment)
	}
	words := strings.Fields(code)
	if structure := structures[strings.ToLower(words[0])]; structure != nil {
		ps.remember(comment)
		return structure(ps, words)
	}
	op, err := parseOp(words)
	if err != nil {
		return err
	}
	ps.known[code] = op
	return ps.operation(op, comment)
}

// structures holds the lines that are no operations, by their first word.
var structures = map[string]func(ps *parser, words []string) error{
	"processes":   (*parser).setting,
	"rounds":      (*parser).setting,
	"max-latency": (*parser).setting,
	"runtime":     (*parser).setting,
	"allow-races": (*parser).setting,
	"param":       (*parser).param,
	"process":     (*parser).process,
	"thread":      func(ps *parser, words []string) error { return ps.thread(words[1:]) },
	SetupThread:   (*parser).thread,
	"end":         (*parser).end,
}

func (ps *parser) operation(op Op, comment string) error {
	op.Line = ps.line
	if comment != "" || ps.comment != "" {
		detail := op.Edit()
		detail.Above = ps.takeComment()
		detail.Beside = comment
	}
	switch {
	case len(ps.program.Threads) == 0:
		ps.program.Threads = []Thread{{}} // One mistake says it for all the lines.
		return errors.New("an operation belongs to a thread: put a line such as `thread main` above it")
	case ps.emptyProcess():
		return errors.New("an operation belongs to a thread: put a line such as `thread main` below `process`")
	case op.Kind != Repeat:
		ps.add(op)
	case len(ps.open) == MaxNesting:
		return fmt.Errorf("repeats nest more than %d deep", MaxNesting)
	default:
		ps.open = append(ps.open, op)
	}
	return nil
}

func (ps *parser) add(op Op) {
	if len(ps.program.Threads) == 0 {
		return // That has been reported.
	}
	list := &ps.program.Threads[len(ps.program.Threads)-1].Ops
	if len(ps.open) > 0 {
		list = &ps.open[len(ps.open)-1].Body
	}
	*list = append(*list, op)
}

func (ps *parser) end(words []string) error {
	if len(ps.open) == 0 || len(words) > 1 {
		return errors.New("end stands alone on its line, and closes a repeat or a for")
	}
	repeat := ps.open[len(ps.open)-1]
	ps.open = ps.open[:len(ps.open)-1]
	ps.add(repeat)
	if len(repeat.Body) == 0 && ps.mistakes == nil {
		return errors.New("this repeat has no operations")
	}
	return nil
}

func (ps *parser) closeRepeats() {
	if len(ps.open) > 0 && len(ps.mistakes) < MaxMistakes {
		ps.mistake(ps.open[0].Line, errors.New("this repeat has no end"))
	}
	ps.open = nil
}

func (ps *parser) setting(words []string) (err error) {
	p := &ps.program
	p.Comment += ps.takeComment()
	name := strings.ToLower(words[0])
	if name == "allow-races" {
		p.AllowRaces = true
		if len(words) != 1 || len(p.Threads) > 0 {
			return errors.New("allow-races takes no value, and stands above the first thread")
		}
		return nil
	}
	if len(words) != 2 || len(p.Threads) > 0 {
		return fmt.Errorf("%s takes one value, and stands above the first thread", name)
	}
	var repeated bool
	switch value := strings.ToLower(words[1]); name {
	case "processes":
		repeated = p.Processes != 0
		p.Processes, err = quantity.Whole(value, 1, MaxProcesses)
	case "rounds":
		repeated = p.Rounds != 0
		p.Rounds, err = quantity.Whole(value, 1, MaxRounds)
	case "max-latency":
		repeated = p.MaxLatency != 0
		p.MaxLatency, err = quantity.Time(value, 0, MaxDelay)
	default:
		repeated = p.Runtime != ""
		p.Runtime = Runtime(value)
		if p.Runtime != HIP && p.Runtime != CUDA {
			err = fmt.Errorf("the runtime is hip or cuda, not %q", value)
		}
	}
	if repeated {
		return fmt.Errorf("%s is set twice", name)
	}
	return err
}

// emptyProcess reports whether the last `process` line has no thread below it yet.
func (ps *parser) emptyProcess() bool {
	p := &ps.program
	return len(p.Roles) > 0 && (len(p.Threads) == 0 || p.Threads[len(p.Threads)-1].Process < len(p.Roles)-1)
}

func (ps *parser) process(words []string) error {
	p := &ps.program
	ps.closeRepeats()
	if len(words) != 2 {
		return errors.New("write `process NAME`")
	}
	name := strings.ToLower(words[1])
	switch {
	case len(p.Roles) == 0 && len(p.Threads) > 0:
		return errors.New("in a program with `process` lines, every thread stands below one, and there is no setup")
	case p.Processes > 1:
		return errors.New("a program has either `processes N`, which all do the same, or `process` lines")
	case ps.emptyProcess():
		return errors.New("the process above has no thread")
	case len(p.Roles) == MaxProcesses:
		return fmt.Errorf("the program has more than %d processes", MaxProcesses)
	case slices.Contains(p.Roles, name):
		return fmt.Errorf("there are two processes named %s", name)
	}
	p.Roles = append(p.Roles, name)
	return checkName(name)
}

func (ps *parser) thread(words []string) (err error) {
	p := &ps.program
	ps.closeRepeats()
	// The thread is added whatever is wrong with its line, so that its operations are no further mistakes.
	p.Threads = append(p.Threads, Thread{Copies: 1, Process: max(len(p.Roles)-1, 0), Comment: ps.takeComment()})
	t := &p.Threads[len(p.Threads)-1]
	if len(words) == 0 || len(words) > 2 {
		return errThreadLine
	}
	if len(words) == 2 {
		copies, ok := strings.CutPrefix(strings.ToLower(words[1]), "copies=")
		if !ok {
			return errThreadLine
		}
		if t.Copies, err = quantity.Whole(copies, 1, MaxThreads); err != nil {
			return err
		}
	}
	name := strings.ToLower(words[0])
	ps.threads += t.Copies
	switch {
	case ps.threads > MaxThreads:
		return fmt.Errorf("the program has more than %d threads", MaxThreads)
	case name == SetupThread && len(p.Roles) > 0:
		return errors.New("a program with `process` lines has no setup: order its threads with a barrier")
	case name == SetupThread && ps.threads > 1:
		return errors.New("setup comes first, and has no copies")
	case slices.ContainsFunc(p.Threads, func(u Thread) bool { return u.Name == name }):
		return fmt.Errorf("there are two threads named %s", name)
	}
	t.Name = name
	return checkName(name)
}

var errThreadLine = errors.New("write `thread NAME`, `thread NAME copies=N` or `setup`")
