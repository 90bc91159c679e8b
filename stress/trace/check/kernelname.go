package check

import (
	"regexp"
	"strings"
)

// Most of hipstress's kernels have plain names, which a trace must give as they are. Those that stand in for a C++
// program's have its mangled symbols, and each tracer spells those in its own way.

// decoration matches what may stand around a function's own name: an unnamed namespace, the arguments of a template,
// and the parameters.
var decoration = regexp.MustCompile(`\(anonymous namespace\)::|<?unnamed>::|<[^<>]*>|\(.*`)

// ledgerName returns the ledger's name for a kernel of the trace, or the trace's name if the ledger has none for it.
func (p *process) ledgerName(name string) string {
	if p.kernels[name] || len(p.mangled) == 0 {
		return name
	}
	bare := decoration.ReplaceAllString(strings.TrimPrefix(name, "void "), "")
	for own, symbol := range p.mangled {
		if bare == own || name == symbol {
			return own
		}
	}
	return name
}
