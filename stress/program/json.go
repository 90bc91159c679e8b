package program

import (
	"encoding/json"
	"errors"
)

// wire is the form in which a program goes to a worker process: its text, and each operation's line in
// the file that it came from.
type wire struct {
	Text  string
	Lines []int
}

// MarshalJSON implements [json.Marshaler].
func (p *Program) MarshalJSON() ([]byte, error) {
	w := wire{Text: p.String()}
	for op := range p.All() {
		w.Lines = append(w.Lines, op.Line)
	}
	return json.Marshal(w)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Program) UnmarshalJSON(data []byte) error {
	var w wire
	if err := json.Unmarshal(data, &w); err != nil {
		return err
	}
	q, err := Parse(w.Text)
	if err != nil {
		return err
	}
	if q.Len() != len(w.Lines) {
		return errors.New("a program's line numbers do not match its text")
	}
	for op := range q.All() {
		op.Line = w.Lines[0]
		w.Lines = w.Lines[1:]
	}
	*p = *q
	return nil
}
