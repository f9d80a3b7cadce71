package ci

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/stack/graph"
)

// With --wrap=f, a linker sends the calls of f to __wrap_f, and those of __real_f to f. The graphs
// were written before that, and nothing records the option, so the names are taken as its evidence.
// GNU ld leaves alone the calls in the unit that defines f, and lld does not.
const (
	wrapPrefix = "__wrap_"
	realPrefix = "__real_"
)

// findWrappers lists the names that may be wrapped, and whether each must be.
func (l *linker) findWrappers() {
	l.wrapped = map[string]bool{}
	if l.program != nil {
		for _, s := range l.program.list {
			l.noteWrapper(s.name)
		}
	} else {
		for name := range l.globals {
			l.noteWrapper(name)
		}
	}
	for _, s := range l.scopes {
		for i := range s.declared {
			declared, _ := s.linkName(s.declared[i].title)
			name, isReal := l.realName(declared)
			_, hasWrapper := l.wrapped[name]
			if isReal && (hasWrapper || l.program == nil) { // nothing else lets the program link
				l.wrapped[name] = true
			}
			s.callsReal = s.callsReal || isReal
		}
	}
}

func (l *linker) noteWrapper(symbol string) {
	if name, isWrapper := strings.CutPrefix(symbol, wrapPrefix); isWrapper {
		l.wrapped[name] = false
	}
}

// realName returns the f of a __real_f that nothing defines.
func (l *linker) realName(symbol string) (name string, isReal bool) {
	name, isReal = strings.CutPrefix(symbol, realPrefix)
	return name, isReal && l.globals[symbol] == nil
}

// resolveCall is resolve for a direct call, which the linker may have sent elsewhere.
func (l *linker) resolveCall(s *scope, caller graph.ID, title string) target {
	name, prefixed := s.linkName(title)
	if original, isReal := l.realName(name); isReal {
		return l.resolveGlobal(original)
	}
	isCertain, mayBeWrapped := l.wrapped[name]
	if !mayBeWrapped {
		return l.resolve(s, title)
	}
	own := s.own[s.ownKey(title, name)]
	isOwn := prefixed || s.defines(name)
	// A written graph that has the wrapper and no call of the real function is of a program that is linked already.
	isLinked := s.written() && s.defines(wrapPrefix+name) && !s.callsReal
	isUnwrapped := isOwn && (l.program.isFromGNULinker() || l.graph.Functions[caller].Name == wrapPrefix+name)
	if isLinked || isUnwrapped || (own != nil && own.binding == local) {
		return l.resolve(s, title)
	}
	wrapper := l.resolveGlobal(wrapPrefix + name)
	if isCertain && !isOwn {
		return wrapper
	}
	plain := l.resolve(s, title)
	either := l.oneOf(slices.Concat(l.members(wrapper), l.members(plain)))
	either.mayBeExternal = plain.mayBeExternal
	return either
}

// defines reports whether the unit has a body of that name.
func (s *scope) defines(name string) bool {
	if s.defined == nil {
		s.defined = make(map[string]bool, len(s.bodies))
		for i := range s.bodies {
			s.defined[s.bodies[i].name] = true
		}
	}
	return s.defined[name]
}
