package view

import (
	"slices"
	"strings"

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

// String returns the patterns as one list.
func (p Patterns) String() string {
	texts := make([]string, len(p))
	for i, pattern := range p {
		texts[i] = pattern.String()
	}
	return strings.Join(texts, ",")
}

// Match reports whether a pattern fits a function, or any of its twins. Before a colon may stand its source file or its module.
func (p Patterns) Match(f *file.Function) bool { return slices.ContainsFunc(candidates(f), p.fit) }

// Cover reports whether the patterns fit a function, whichever of its twins it is.
func (p Patterns) Cover(f *file.Function) bool {
	return !slices.ContainsFunc(candidates(f), func(twin file.Function) bool { return !p.fit(twin) })
}

// candidates returns the functions of the source that a function of the trace may be.
func candidates(f *file.Function) (twins []file.Function) {
	if f.Twins == "" {
		return []file.Function{*f}
	}
	for name := range strings.SplitSeq(f.Twins, "\n") {
		twin := file.Function{Name: name, Module: f.Module}
		if source, bare, isQualified := symname.CutFile(name); isQualified {
			twin.File, twin.Name = source, bare
		}
		twins = append(twins, twin)
	}
	return twins
}

func (p Patterns) fit(f file.Function) bool {
	entry := entryOf(&f)
	isIn := func(written string) bool { return symname.IsFile(f.File, written) || symname.IsFile(f.Module, written) }
	return slices.ContainsFunc(p, func(pattern *symname.Pattern) bool { return pattern.Fit(&entry, isIn) != symname.NoFit })
}

func entryOf(f *file.Function) symname.Entry {
	entry := symname.Entry{Name: f.Name, Ada: symname.IsAdaFile(f.File), IsDemangled: true}
	if plain := symname.WithoutVariantMark(f.Name); plain != f.Name {
		entry.Aliases = []string{plain}
	}
	return entry
}
