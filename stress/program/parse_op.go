package program

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"hipstress/stress/internal/suggest"
)

func parseOp(words []string) (Op, error) {
	name := strings.ToLower(words[0])
	i := slices.IndexFunc(syntaxes[:], func(s syntax) bool { return s.name == name })
	if i < 0 {
		return Op{}, unknownOp(name)
	}
	op := Op{Kind: Kind(i)}
	if err := op.setParams(words[1:]); err != nil {
		return op, fmt.Errorf("%w; the form is `%s`", err, op.Kind.Usage())
	}
	return op, nil
}

func unknownOp(word string) error {
	known := append(slices.Sorted(maps.Keys(structures)), "for")
	for kind := range NumKinds {
		known = append(known, kind.String())
	}
	return suggest.Unknown("operation", word, known)
}

// allOptions adds the options that every runtime call has.
func (s *syntax) allOptions() []*param {
	if s.traits&call == 0 {
		return s.options
	}
	return append(slices.Clip(s.options), pExpect, pWithin)
}

func (op *Op) setParams(words []string) error {
	s := &syntaxes[op.Kind]
	for i, p := range s.args {
		if i == len(words) {
			return fmt.Errorf("%s is missing", p.hint)
		}
		if err := p.read(op, words[i]); err != nil {
			return err
		}
	}
	unused := slices.Clone(s.allOptions())
	for _, word := range words[len(s.args):] {
		key, value, _ := strings.Cut(word, "=")
		i := slices.IndexFunc(unused, func(p *param) bool { return strings.EqualFold(p.key, key) })
		if i < 0 {
			return fmt.Errorf("%q is not an option here, or is given twice", word)
		}
		if err := unused[i].read(op, value); err != nil {
			return err
		}
		unused = slices.Delete(unused, i, i+1)
	}
	return nil
}

func (p *param) read(op *Op, text string) error {
	if !p.keepsCase {
		text = strings.ToLower(text)
	}
	return p.parse(op, text)
}
