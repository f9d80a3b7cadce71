package view

import (
	"slices"

	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/trace/file"
)

// Patterns choose functions by name. Each takes all that it fits: a recording
// must decide about one function before it knows which others there are.
type Patterns []*symname.Pattern

// Add adds a list of patterns, with commas between them.
func (p *Patterns) Add(list string) {
	for _, text := range symname.SplitList(list) {
		*p = append(*p, symname.NewPattern(text))
	}
}

// Match reports whether a pattern fits a function. Before a colon may stand its source file or its module.
func (p Patterns) Match(f *file.Function) bool {
	entry := entryOf(f)
	isIn := func(written string) bool { return symname.IsFile(f.File, written) || symname.IsFile(f.Module, written) }
	return slices.ContainsFunc(p, func(pattern *symname.Pattern) bool { return pattern.Fit(&entry, isIn) != symname.NoFit })
}

func entryOf(f *file.Function) symname.Entry {
	return symname.Entry{Name: f.Name, Ada: symname.IsAdaFile(f.File), IsDemangled: true}
}
