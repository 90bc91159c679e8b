package program

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"hipstress/stress/internal/quantity"
	"hipstress/stress/internal/suggest"
)

// Error is a fault in a program itself.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Parse reads the text form. Letter case and indentation mean nothing, and # starts a comment.
// Any error is an [*Error].
func Parse(text string) (*Program, error) {
	return ParseLines(strings.Split(text, "\n"), func(i int) int { return i + 1 })
}

// ParseLines is like [Parse], for lines that stand in a larger file. It asks number for each one's place there.
func ParseLines(lines []string, number func(index int) int) (*Program, error) {
	var ps parser
	for i, line := range lines {
		ps.line = number(i)
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(strings.ToLower(line)); len(words) > 0 {
			if err := ps.statement(words); err != nil {
				return nil, &Error{ps.line, err.Error()}
			}
		}
	}
	if len(ps.open) > 0 {
		return nil, &Error{ps.open[0].Line, "this repeat has no end"}
	}
	if ps.program.Len() == 0 {
		return nil, &Error{max(ps.line, 1), "the program has no operations"}
	}
	return &ps.program, nil
}

type parser struct {
	program Program
	line    int
	threads int
	// open holds the repeats whose end is still to come, outermost first.
	open []Op
}

func (ps *parser) statement(words []string) error {
	switch words[0] {
	case "processes", "rounds", "max-latency":
		return ps.setting(words)
	case SetupThread:
		return ps.thread(words)
	case "thread":
		return ps.thread(words[1:])
	case "end":
		return ps.end(words)
	}
	op, err := parseOp(words)
	if err != nil {
		return err
	}
	op.Line = ps.line
	switch {
	case len(ps.program.Threads) == 0:
		return errors.New("an operation belongs to a thread: put a line such as `thread main` above it")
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
	list := &ps.program.Threads[len(ps.program.Threads)-1].Ops
	if len(ps.open) > 0 {
		list = &ps.open[len(ps.open)-1].Body
	}
	*list = append(*list, op)
}

func (ps *parser) end(words []string) error {
	if len(ps.open) == 0 || len(words) > 1 {
		return errors.New("end stands alone on its line, and closes a repeat")
	}
	repeat := ps.open[len(ps.open)-1]
	if len(repeat.Body) == 0 {
		return errors.New("this repeat has no operations")
	}
	ps.open = ps.open[:len(ps.open)-1]
	ps.add(repeat)
	return nil
}

func (ps *parser) setting(words []string) (err error) {
	p := &ps.program
	if len(words) != 2 || len(p.Threads) > 0 {
		return fmt.Errorf("%s takes one value, and stands above the first thread", words[0])
	}
	var repeated bool
	switch words[0] {
	case "processes":
		repeated = p.Processes != 0
		p.Processes, err = quantity.Whole(words[1], 1, MaxProcesses)
	case "rounds":
		repeated = p.Rounds != 0
		p.Rounds, err = quantity.Whole(words[1], 1, MaxRounds)
	default:
		repeated = p.MaxLatency != 0
		p.MaxLatency, err = quantity.Time(words[1], 0, MaxDelay)
	}
	if repeated {
		return fmt.Errorf("%s is set twice", words[0])
	}
	return err
}

func (ps *parser) thread(words []string) (err error) {
	if len(ps.open) > 0 {
		return fmt.Errorf("the repeat on line %d has no end", ps.open[0].Line)
	}
	if len(words) == 0 || len(words) > 2 || len(words) == 2 && !strings.HasPrefix(words[1], "copies=") {
		return errors.New("write `thread NAME`, `thread NAME copies=N` or `setup`")
	}
	t := Thread{Name: words[0], Copies: 1}
	if len(words) == 2 {
		if t.Copies, err = quantity.Whole(strings.TrimPrefix(words[1], "copies="), 1, MaxThreads); err != nil {
			return err
		}
	}
	ps.threads += t.Copies
	switch {
	case ps.threads > MaxThreads:
		return fmt.Errorf("the program has more than %d threads", MaxThreads)
	case t.Name == SetupThread && ps.threads > 1:
		return errors.New("setup comes first, and has no copies")
	case slices.ContainsFunc(ps.program.Threads, func(u Thread) bool { return u.Name == t.Name }):
		return fmt.Errorf("there are two threads named %s", t.Name)
	}
	ps.program.Threads = append(ps.program.Threads, t)
	return checkName(t.Name)
}

func parseOp(words []string) (Op, error) {
	i := slices.IndexFunc(syntaxes[:], func(s syntax) bool { return s.name == words[0] })
	if i < 0 {
		return Op{}, unknownOp(words[0])
	}
	op := Op{Kind: Kind(i)}
	if err := op.setParams(words[1:]); err != nil {
		return op, fmt.Errorf("%w; the form is `%s`", err, op.Kind.Usage())
	}
	return op, nil
}

func unknownOp(word string) error {
	known := []string{"thread", SetupThread, "end", "processes", "rounds", "max-latency"}
	for kind := range NumKinds {
		known = append(known, kind.String())
	}
	return suggest.Unknown("operation", word, known)
}

// allOptions adds the option that every runtime call has.
func (s *syntax) allOptions() []*param {
	if s.traits&call == 0 {
		return s.options
	}
	return append(slices.Clip(s.options), pExpect)
}

func (op *Op) setParams(words []string) error {
	s := &syntaxes[op.Kind]
	for i, p := range s.args {
		if i == len(words) {
			return fmt.Errorf("%s is missing", p.hint)
		}
		if err := p.parse(op, words[i]); err != nil {
			return err
		}
	}
	unused := slices.Clone(s.allOptions())
	for _, word := range words[len(s.args):] {
		key, value, _ := strings.Cut(word, "=")
		i := slices.IndexFunc(unused, func(p *param) bool { return p.key == key })
		if i < 0 {
			return fmt.Errorf("%q is not an option here, or is given twice", word)
		}
		if err := unused[i].parse(op, value); err != nil {
			return err
		}
		unused = slices.Delete(unused, i, i+1)
	}
	return nil
}
