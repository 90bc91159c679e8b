package program

import (
	"fmt"
	"strings"

	"hipstress/stress/internal/quantity"
)

// String is the text form, which [Parse] reads back.
func (p *Program) String() string {
	var b strings.Builder
	if p.Processes > 1 {
		fmt.Fprintf(&b, "processes %d\n", p.Processes)
	}
	if p.Rounds > 1 {
		fmt.Fprintf(&b, "rounds %d\n", p.Rounds)
	}
	if p.MaxLatency > 0 {
		fmt.Fprintf(&b, "max-latency %s\n", quantity.FormatTime(p.MaxLatency))
	}
	for _, t := range p.Threads {
		switch {
		case t.Name == SetupThread:
			b.WriteString("setup\n")
		case t.Copies > 1:
			fmt.Fprintf(&b, "thread %s copies=%d\n", t.Name, t.Copies)
		default:
			fmt.Fprintf(&b, "thread %s\n", t.Name)
		}
		printOps(&b, t.Ops, "  ")
	}
	return b.String()
}

func printOps(b *strings.Builder, ops []Op, indent string) {
	for i := range ops {
		b.WriteString(indent + ops[i].String() + "\n")
		if ops[i].Kind == Repeat {
			printOps(b, ops[i].Body, indent+"  ")
			b.WriteString(indent + "end\n")
		}
	}
}

// String is the operation's line.
func (op *Op) String() string {
	s := &syntaxes[op.Kind]
	words := []string{s.name}
	for _, p := range s.args {
		text, _ := p.format(op)
		words = append(words, text)
	}
	for _, p := range s.allOptions() {
		if text, set := p.format(op); set {
			words = append(words, p.option(text))
		}
	}
	return strings.Join(words, " ")
}

func (r Ref) String() string {
	text := r.Name
	switch {
	case r.Indexing == Fixed:
		text += fmt.Sprintf("[%d]", r.Index)
	case r.Indexing == ByCopy && r.Index == 0:
		text += "[i]"
	case r.Indexing == ByCopy:
		text += fmt.Sprintf("[i+%d]", r.Index)
	}
	if r.Offset != 0 {
		text += "+" + quantity.FormatSize(r.Offset)
	}
	return text
}
