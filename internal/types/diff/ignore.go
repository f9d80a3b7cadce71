package diff

import (
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/symname"
)

// isIgnored reports whether a pattern of --ignore fits a name, with its version or without.
func (c *comparer) isIgnored(name, file string) bool {
	if len(c.ignore) == 0 {
		return false
	}
	entry := symname.Entry{Name: symname.Unversioned(name), Aliases: []string{name}, Unit: file}
	isIn := func(written string) bool { return symname.IsFile(file, written) }
	return slices.ContainsFunc(c.ignore, func(p *symname.Pattern) bool { return p.Fit(&entry, isIn) != symname.NoFit })
}

// forget takes out the definitions that only ignored symbols reach. It comes when those of the other symbols are paired.
func (s *side) forget(ignored []*ctype.Type) {
	stillReached := s.reachedFrom(s.loose)
	for t := range s.reachedFrom(ignored) {
		if n, named := nameOf(t); named && !stillReached[t] {
			s.definitions[n] = slices.DeleteFunc(s.definitions[n], func(u *ctype.Type) bool { return u == t })
			s.declared[n] = true
		}
	}
}
