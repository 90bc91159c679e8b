package program

import (
	"errors"
	"fmt"
	"strings"

	"hipstress/stress/internal/quantity"
)

// checkName keeps names to what is also an identifier in C++.
func checkName(name string) error {
	const letters, maxLength = "abcdefghijklmnopqrstuvwxyz", 32
	if name == "" || len(name) > maxLength || !strings.Contains(letters, name[:1]) ||
		strings.Trim(name, letters+"0123456789_") != "" {
		return fmt.Errorf("%q is not a name: use a letter, then up to 31 letters, digits or underscores", name)
	}
	return nil
}

// parseRef reads NAME, NAME[3], NAME[i] or NAME[i+1], and after it the +OFFSET of a range.
func parseRef(text string, role Role, ranged bool) (ref Ref, err error) {
	if text == NullStream && role.Implicit() || text == PerThreadStream && role != Stream {
		return ref, fmt.Errorf("%s is a stream, and this place takes the name of %s", text, role.WithArticle())
	}
	if text == NullStream || text == PerThreadStream {
		return Ref{Name: text}, nil
	}
	if plus := strings.LastIndexByte(text, '+'); ranged && plus > strings.LastIndexByte(text, ']') {
		if ref.Offset, err = quantity.Size(text[plus+1:], 0, maxSize); err != nil {
			return ref, err
		}
		text = text[:plus]
	}
	name, index, indexed := strings.Cut(text, "[")
	ref.Name = name
	if !indexed {
		return ref, checkName(name)
	}
	index, closed := strings.CutSuffix(index, "]")
	ref.Indexing = Fixed
	if index == "i" {
		index = "i+0"
	}
	if step, ok := strings.CutPrefix(index, "i+"); ok {
		ref.Indexing = ByCopy
		index = step
	}
	if ref.Index, err = quantity.Whole[int32](index, 0, MaxThreads-1); err != nil || !closed {
		return ref, fmt.Errorf("%q has a bad index: write s[i], s[i+1] or s[3], below %d", text, MaxThreads)
	}
	if !ref.Named() {
		return ref, errors.New("the null and per-thread streams take no index")
	}
	return ref, checkName(name)
}

// WithArticle names the role's class as a sentence needs it: "an event".
func (r Role) WithArticle() string {
	switch noun := r.String(); {
	case r == Addresses:
		return "a range of addresses"
	case r == Physical:
		return "physical memory"
	case noun[0] == 'e':
		return "an " + noun
	default:
		return "a " + noun
	}
}
