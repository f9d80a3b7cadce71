package value

import (
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/symname"
)

// holds reports whether a symbol covers an address. One of no size has its first byte alone.
func holds(s *ctfelf.Symbol, address uint64) bool { return address-s.Value < max(s.Size, 1) }

// symbol is a variable or function of a module.
type symbol struct {
	ctfelf.Symbol
	file   string // that a static is from
	module *module
}

func (s *symbol) address() uint64 { return s.Value + s.module.Bias }

func (s *symbol) isGlobal() bool { return !s.Local() }

// localName returns the name of a static in a function, and that function if the symbol says it:
// clang's symbol is "function.name", but gcc's only "name.0". Any other symbol has no local name.
func (s *symbol) localName() (name, function string) {
	if !s.Local() || s.Type() == elf.STT_FUNC {
		return "", ""
	}
	link := symname.Unversioned(s.Name)
	plain := symname.Unrenamed(link)
	if function, own, found := strings.Cut(plain, "."); found {
		return own, function
	}
	if symname.IsNumbered(link) {
		return plain, ""
	}
	return "", ""
}

func (s *symbol) isInFunction() bool {
	name, _ := s.localName()
	return name != ""
}

func (s *symbol) isColdPart() bool {
	_, isCold := symname.ColdParent(s.Name)
	return isCold
}

// isPrivate holds for what could be taken for a namesake that the compiler optimized away.
func (s *symbol) isPrivate() bool { return (s.Local() && !s.module.isProgram) || s.isInFunction() }

func (s *symbol) names() symname.Entry {
	local, _ := s.localName()
	return symname.Entry{Name: s.Name, Label: local, Ada: symname.LooksLikeAda(s.Name)}
}

// isIn reports whether a scope is the symbol's module, function or source file.
func (s *symbol) isIn(scope string) bool {
	_, function := s.localName()
	if scope == s.module.Name || scope == function || symname.IsFile(s.file, scope) {
		return true
	}
	// The symbol table has no folders, and no file for a global. The lines of a function have both.
	return s.Type() == elf.STT_FUNC && symname.IsFile(s.module.Code().Line(s.Value).File, scope)
}

func (s *symbol) isInAll(scopes []string) bool {
	return !slices.ContainsFunc(scopes, func(scope string) bool { return !s.isIn(scope) })
}

// fullName is as exact a way to ask for the symbol as there is.
func (s *symbol) fullName() string {
	r := reference{scopes: []string{s.module.Name}, name: symname.Unversioned(s.Name)}
	if s.file != "" {
		r.scopes = append(r.scopes, path.Base(s.file))
	}
	if name, function := s.localName(); r.name == function+"."+name {
		r.scopes, r.name = append(r.scopes, function), name
	}
	return r.String()
}
