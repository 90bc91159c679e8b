package program

import (
	"fmt"
	"strings"

	"hipstress/stress/internal/quantity"
)

// String is the text form, which [Parse] reads back.
func (p *Program) String() string {
	var b strings.Builder
	b.WriteString(p.Comment)
	if p.Runtime != "" {
		fmt.Fprintf(&b, "runtime %s\n", p.Runtime)
	}
	if p.AllowRaces {
		b.WriteString("allow-races\n")
	}
	if p.Processes > 1 {
		fmt.Fprintf(&b, "processes %d\n", p.Processes)
	}
	if p.Rounds > 1 {
		fmt.Fprintf(&b, "rounds %d\n", p.Rounds)
	}
	if p.MaxLatency > 0 {
		fmt.Fprintf(&b, "max-latency %s\n", quantity.FormatTime(p.MaxLatency))
	}
	for i, t := range p.Threads {
		if p.startsProcess(i) {
			fmt.Fprintf(&b, "process %s\n", p.Roles[t.Process])
		}
		b.WriteString(t.Comment)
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
		detail := ops[i].Detail()
		for line := range strings.Lines(detail.Above) {
			b.WriteString(indent + line)
		}
		b.WriteString(indent)
		ops[i].print(b)
		if detail.Beside != "" {
			b.WriteString("  " + detail.Beside)
		}
		b.WriteByte('\n')
		if ops[i].Kind == Repeat {
			printOps(b, ops[i].Body, indent+"  ")
			b.WriteString(indent + "end\n")
		}
	}
}

// String is the operation's line, without its comments.
func (op *Op) String() string {
	var b strings.Builder
	op.print(&b)
	return b.String()
}

func (op *Op) print(b *strings.Builder) {
	s := &syntaxes[op.Kind]
	b.WriteString(s.name)
	for _, p := range s.args {
		text, _ := p.format(op)
		b.WriteByte(' ')
		b.WriteString(text)
	}
	for _, p := range s.allOptions() {
		if text, set := p.format(op); set {
			b.WriteByte(' ')
			b.WriteString(p.option(text))
		}
	}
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

// Number gives each operation the line that it has in the text form, if that starts at a line.
func (p *Program) Number(first int) {
	head := *p
	head.Threads = nil
	line := first + strings.Count(head.String(), "\n")
	var number func(ops []Op)
	number = func(ops []Op) {
		for i := range ops {
			line += strings.Count(ops[i].Detail().Above, "\n")
			ops[i].Line = line
			line++
			if ops[i].Kind == Repeat {
				number(ops[i].Body)
				line++
			}
		}
	}
	for i, t := range p.Threads {
		if p.startsProcess(i) {
			line++
		}
		line += 1 + strings.Count(t.Comment, "\n")
		number(t.Ops)
	}
}

func (p *Program) startsProcess(thread int) bool {
	return len(p.Roles) > 0 && (thread == 0 || p.Threads[thread].Process != p.Threads[thread-1].Process)
}
