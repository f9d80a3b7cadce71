package value

import (
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

// symbol is a variable or function of a module.
type symbol struct {
	*program.Symbol
	module *module
}

func (s *symbol) address() uint64 { return s.Address + s.module.Bias }

// isLocal reports whether the symbol is private to one source file, or was made so by a linker.
func (s *symbol) isLocal() bool { return s.Bind() == elf.STB_LOCAL }

func (s *symbol) isGlobal() bool { return !s.isLocal() }

// localName returns the name of a static in a function, and that function if the symbol says it:
// clang's symbol is "function.name", but gcc's only "name.0". Any other symbol has no local name.
func (s *symbol) localName() (name, function string) {
	if !s.isLocal() || s.Type() == elf.STT_FUNC {
		return "", ""
	}
	link := symname.Unversioned(s.Name)
	if before, number, found := strings.Cut(link, "$"); found && symname.IsNumbered(before+"."+number) {
		link = before + "." + number // Xtensa's gcc has no dots in its symbols
	}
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
	if name, _ := s.localName(); name == "" {
		return false
	}
	d, isDeclared := s.declaration()
	return d.isInFunction || !isDeclared
}

// isSurelyInFunction allows for clang, whose "name.0" is a piece of a static that it has split up.
func (s *symbol) isSurelyInFunction() bool {
	name, function := s.localName()
	if table, _ := s.module.symbols(); name == "" || function != "" || table.program.IsCompiledByGCC() {
		return s.isInFunction()
	}
	return s.module.declarations()[s.Address].isInFunction
}

// file returns the source of a local symbol, or "".
func (s *symbol) file() string {
	if d, isDeclared := s.declaration(); isDeclared {
		return d.file
	}
	return s.File
}

func (s *symbol) isColdPart() bool {
	_, isCold := symname.ColdParent(s.Name)
	return isCold
}

// isPrivate holds for what could be taken for a namesake that the compiler optimized away.
func (s *symbol) isPrivate() bool { return (s.isLocal() && !s.module.isProgram) || s.isInFunction() }

func (s *symbol) names() symname.Entry {
	local, _ := s.localName()
	return symname.Entry{Name: s.Name, Label: local, Ada: symname.LooksLikeAda(s.Name)}
}

// isIn reports whether a scope is the symbol's module, function or source file.
func (s *symbol) isIn(scope string) bool {
	_, function := s.localName()
	if scope == s.module.Name || scope == function || symname.IsFile(s.File, scope) || symname.IsFile(s.file(), scope) {
		return true
	}
	// The symbol table has no folders, and no file for a global. The lines of a function have both.
	return s.Type() == elf.STT_FUNC && symname.IsFile(s.module.Code().Line(s.Address).File, scope)
}

func (s *symbol) isInAll(scopes []string) bool {
	return !slices.ContainsFunc(scopes, func(scope string) bool { return !s.isIn(scope) })
}

// fullName is as exact a way to ask for the symbol as there is.
func (s *symbol) fullName() string {
	r := reference{scopes: []string{s.module.Name}, name: symname.Unversioned(s.Name)}
	if file := s.file(); file != "" {
		r.scopes = append(r.scopes, path.Base(file))
	}
	if name, function := s.localName(); r.name == function+"."+name {
		r.scopes, r.name = append(r.scopes, function), name
	}
	return r.String()
}
