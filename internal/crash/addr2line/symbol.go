package addr2line

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/symname"
)

// functionList is the code symbols in order of address, which is the order that "run#2" counts in.
type functionList struct {
	code    *codemap.Map
	symbols []program.Symbol
}

func newFunctionList(m *codemap.Map) *functionList {
	return &functionList{m, m.Symbols().Code()}
}

func (l *functionList) Len() int { return len(l.symbols) }

func (l *functionList) Entry(i int) symname.Entry {
	s := &l.symbols[i]
	return symname.Entry{Name: s.Name, Unit: s.File, Ada: symname.LooksLikeAda(s.Name)}
}

func (l *functionList) File(i int) string { return l.code.Line(l.symbols[i].Address).File }

// symbol finds a function by any of its names. A size other than 0 tells namesakes apart.
func (p *resolver) symbol(name string, size uint64) (program.Symbol, bool) {
	// perf follows each address with a comma, and "??" is our own answer. Neither should cost an index of names.
	if strings.Trim(name, ",?*") == "" {
		return program.Symbol{}, false
	}
	symbols := p.Symbols().CodeNamed(name)
	if len(symbols) == 0 {
		symbols = p.search(name)
	}
	if len(symbols) == 0 {
		return program.Symbol{}, false
	}
	// The kernel's sizes run to the next symbol, so they include padding.
	if fitting := closestSize(symbols, size); len(fitting) > 0 {
		symbols = fitting
	}
	first := symbols[0]
	if areSeveral(symbols) {
		p.warnings.once(fmt.Sprintf("%s: several symbols are named %s; using the one from %s (give an address to choose)",
			p.File.Name, name, cmp.Or(first.File, fmt.Sprintf("%#x", first.Address))))
	}
	return first, true
}

// search returns what a name that is no symbol stands for. A clone serves only where its origin is gone.
// A line has one answer, so a short name or a pattern that fits several functions has none.
func (p *resolver) search(name string) (symbols []program.Symbol) {
	if p.index == nil {
		p.functions = newFunctionList(p.Map)
		p.index = symname.NewIndex[int](p.functions)
	}
	found, clones := p.index.WithClones(name)
	if found == nil {
		found = clones
	}
	if found == nil && symname.HasWildcards(name) {
		found = p.index.Glob(name)
	}
	for _, i := range found {
		symbols = append(symbols, p.functions.symbols[i])
	}
	if len(symbols) > 0 && symname.Demangle(symbols[0].Name) == name {
		return p.Symbols().CodeNamed(symbols[0].Name) // a whole name is as good as its symbol
	}
	// A cold part of C++ has the short name of its function.
	if whole := slices.DeleteFunc(slices.Clone(symbols), isColdPart); len(whole) > 0 {
		symbols = whole
	}
	if areSeveral(symbols) {
		p.warnAmbiguous(name, found)
		return nil
	}
	return symbols
}

func (p *resolver) warnAmbiguous(name string, found []int) {
	choices := make([]string, len(found))
	for i, id := range found {
		choices[i] = status.Printable(p.index.Unique(id))
	}
	p.warnings.once(fmt.Sprintf("%s: %q fits several functions: write one of %s", p.File.Name, name, status.Examples(choices)))
}

func isColdPart(s program.Symbol) bool {
	_, isCold := symname.ColdParent(s.Name)
	return isCold
}

// areSeveral reports whether some symbols are more than aliases of one function.
func areSeveral(symbols []program.Symbol) bool {
	return slices.ContainsFunc(symbols, func(s program.Symbol) bool { return s.Address != symbols[0].Address })
}

// closestSize returns the largest of the symbols that fit in size bytes.
func closestSize(symbols []program.Symbol, size uint64) (closest []program.Symbol) {
	for _, s := range symbols {
		switch {
		case size == 0 || s.Size > size:
		case len(closest) == 0 || s.Size == closest[0].Size:
			closest = append(closest, s)
		case s.Size > closest[0].Size:
			closest = append(closest[:0], s)
		}
	}
	return closest
}
