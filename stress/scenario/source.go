package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
	"go.yaml.in/yaml/v4/plugin/tabindent"
)

// Limits on a file. The last two apply after its aliases are expanded.
const (
	// MaxBytes leaves out the lines of a program, which cost the YAML parser little and can be millions.
	MaxBytes        = 1 << 20
	MaxProgramBytes = 256 << 20
	MaxDepth        = 32
	MaxValues       = 200_000
	MaxText         = 4 * MaxBytes
)

// Error is a problem at one place in a scenario file.
type Error struct {
	File string
	// Line counts from 1. It is 0 for a problem with the file as a whole.
	Line    int
	Message string
	// Excerpt is the text of the line.
	Excerpt string
}

func (e *Error) Error() string {
	switch {
	case e.Line == 0:
		return fmt.Sprintf("%s: %s", e.File, e.Message)
	case e.Excerpt == "":
		return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
	default:
		return fmt.Sprintf("%s:%d: %s\n%5d | %s", e.File, e.Line, e.Message, e.Line, e.Excerpt)
	}
}

// source is a file's text, kept so that errors can quote it.
type source struct {
	name string
	data []byte
}

func (s *source) errorf(line int, format string, args ...any) error {
	text := s.line(line)
	return &Error{
		File: s.name, Line: line, Message: fmt.Sprintf(format, args...) + pasted(text),
		Excerpt: strings.TrimRight(strings.Map(printable, text), " "),
	}
}

func (s *source) line(number int) string {
	for line := range bytes.Lines(s.data) {
		number--
		if number == 0 {
			return clip(string(line), 120)
		}
	}
	return ""
}

// pasted names what a line has picked up from a web page or a chat, which is hard to see in an editor.
func pasted(line string) string {
	switch {
	case strings.HasPrefix(strings.TrimSpace(line), "```"):
		return "; this line is a Markdown code fence, so remove it"
	case strings.ContainsAny(line, "\u00a0\u202f"):
		return "; this line has a no-break space, so retype its spaces"
	case strings.ContainsAny(line, "“”‘’–"):
		return "; this line has a typographic quote or dash, so retype it"
	default:
		return ""
	}
}

func printable(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return ' '
	case !unicode.IsPrint(r):
		return -1
	default:
		return r
	}
}

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "..."
}

// parse returns the file's one document, which is within the limits.
func (s *source) parse() (Value, error) {
	ofProgram := programBytes(s.data)
	if ofProgram > MaxProgramBytes {
		return Value{}, s.errorf(0, "the program is larger than the limit of %d MiB", MaxProgramBytes>>20)
	}
	if len(s.data)-ofProgram > MaxBytes {
		return Value{}, s.errorf(
			0,
			"the file is larger than the limit of %d MiB; only `program: |` may hold more",
			MaxBytes>>20,
		)
	}
	loader, err := yaml.NewLoader(bytes.NewReader(s.data),
		yaml.WithPlugin(tabindent.New(), loaderlimits.New(loaderlimits.DepthValue(MaxDepth))))
	if err != nil {
		return Value{}, err
	}
	root := Value{src: s}
	for {
		var doc yaml.Node
		if err := loader.Load(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Value{}, s.syntaxError(err)
		}
		if len(doc.Content) == 0 || (Value{node: doc.Content[0]}).empty() {
			continue
		}
		if root.node != nil {
			return Value{}, s.errorf(doc.Line, "a second YAML document starts here; a file holds one scenario")
		}
		root.node = doc.Content[0]
	}
	if root.node == nil {
		return Value{}, s.errorf(0, "the file is empty; `hipstress show default` prints a scenario to start from")
	}
	expanded := expansion{text: -ofProgram}
	if err := expanded.add(root.node, 0); err != nil {
		return Value{}, s.errorf(0, "%v", err)
	}
	return root, nil
}

// programBytes measures the indented lines that follow `program: |`.
func programBytes(data []byte) int {
	size := 0
	within := false
	for line := range bytes.Lines(data) {
		switch {
		case !within:
			within = programKey.Match(line)
		case unicode.IsSpace(rune(line[0])):
			size += len(line)
		default:
			return size
		}
	}
	return size
}

var programKey = regexp.MustCompile(`^\x{feff}?(?i:program): *\|`)

func (s *source) syntaxError(err error) error {
	e, ok := errors.AsType[*yaml.LoadError](err)
	// The parser takes a key before a no-break space for the start of a text, and trips only on a later line.
	before, _, noBreak := bytes.Cut(s.data, []byte(":\u00a0"))
	switch {
	case !ok:
		return s.errorf(0, "not valid YAML: %v", err)
	case e.Stage == yaml.ReaderStage:
		line := lineAfter(s.data[:min(e.Mark.Index, len(s.data))])
		return s.errorf(line, "%s; save the file as UTF-8 text", e.Message)
	case strings.Contains(e.Message, "max depth"): // The parser has no error of its own for this.
		return s.errorf(e.Mark.Line, "%v", errTooDeep)
	case noBreak && lineAfter(before) <= e.Mark.Line:
		return s.errorf(lineAfter(before), "not valid YAML")
	case bytes.Contains(s.data, []byte("\n\t")) && bytes.Contains(s.data, []byte("\n ")):
		const hint = "the file indents with both tabs and spaces, so use spaces alone"
		return s.errorf(e.Mark.Line, "not valid YAML: %s; %s", e.Message, hint)
	case pasted(s.line(e.ContextMark.Line)) != "":
		return s.errorf(e.ContextMark.Line, "not valid YAML: %s", e.Message)
	case e.ContextMsg != "" && e.ContextMark.Line != e.Mark.Line:
		const format = "not valid YAML: %s %s from line %d; check the indentation, colons, brackets and quotes"
		return s.errorf(e.Mark.Line, format, e.Message, e.ContextMsg, e.ContextMark.Line)
	default:
		const hint = "check the indentation, and quote text that holds a colon"
		return s.errorf(e.Mark.Line, "not valid YAML: %s; %s", e.Message, hint)
	}
}

func lineAfter(text []byte) int { return 1 + bytes.Count(text, []byte("\n")) }

var errTooDeep = fmt.Errorf("values are nested deeper than the limit of %d", MaxDepth)

// expansion measures a document as if its aliases were written out. It gives up at the first limit, so
// that its own time is bounded however the aliases multiply or loop.
type expansion struct{ values, text int }

func (x *expansion) add(n *yaml.Node, depth int) error {
	n = resolve(n)
	x.values++
	x.text += len(n.Value)
	switch {
	case depth > MaxDepth:
		return errTooDeep
	case x.values > MaxValues:
		return fmt.Errorf("with its aliases expanded, the file has more than the limit of %d values", MaxValues)
	case x.text > MaxText:
		return fmt.Errorf("with its aliases expanded, the file has more than the limit of %d MiB of text", MaxText>>20)
	}
	for _, child := range n.Content {
		if err := x.add(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
