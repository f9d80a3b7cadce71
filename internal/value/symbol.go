package value

import (
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
)

func unversioned(symbol string) string {
	name, _, _ := strings.Cut(symbol, "@")
	return name
}

// withoutUniqueSuffix removes what LTO adds to keep the statics of different files apart.
func withoutUniqueSuffix(symbol string) string {
	for _, suffix := range [...]string{".llvm.", ".lto_priv.", ".__uniq."} {
		if name, number, found := strings.Cut(symbol, suffix); found && span(number, isDigit) == len(number) {
			symbol = name
		}
	}
	return symbol
}

// symbol is a variable or function of a module.
type symbol struct {
	*program.Symbol
	module *module
}

func (s *symbol) address() uint64 { return s.Address + s.module.Bias }

// isLocal reports whether the symbol is private to one source file, or was made so by a linker.
func (s *symbol) isLocal() bool { return s.Bind() == elf.STB_LOCAL }

func (s *symbol) isGlobal() bool { return !s.isLocal() }

// sourceName returns the name that the programmer wrote. Of a static in a
// function, clang's symbol is "function.name", but gcc's only "name.0".
func (s *symbol) sourceName() (name, function string, inFunction bool) {
	name = strings.TrimSuffix(symname.Demangle(withoutUniqueSuffix(unversioned(s.Name))), "[abi:cxx11]")
	if !s.isLocal() || s.Type() == elf.STT_FUNC {
		return name, "", false
	}
	if dot := strings.LastIndexByte(name, '.'); dot > 0 && startsWith(name[dot+1:], isDigit) {
		name, inFunction = name[:dot], true
	}
	if function, own, found := strings.Cut(name, "."); found {
		return own, function, true
	}
	return name, "", inFunction
}

func (s *symbol) isInFunction() bool {
	_, _, inFunction := s.sourceName()
	return inFunction
}

// isPrivate holds for what could be taken for a namesake that the compiler optimized away.
func (s *symbol) isPrivate() bool { return (s.isLocal() && !s.module.isProgram) || s.isInFunction() }

func (s *symbol) isCalled(name string) bool {
	// The test comes first to spare most symbols the demangler.
	if !strings.Contains(s.Name, name[strings.LastIndexByte(name, ':')+1:]) {
		return false
	}
	source, _, _ := s.sourceName()
	return name == source || name == s.Name || name == unversioned(s.Name)
}

func (s *symbol) isIn(scopes []string) bool {
	_, function, _ := s.sourceName()
	return !slices.ContainsFunc(scopes, func(scope string) bool {
		return scope != s.module.Name && scope != function && !strings.HasSuffix("/"+s.File, "/"+scope)
	})
}

// fullName is as exact a way to ask for the symbol as there is.
func (s *symbol) fullName() string {
	r := reference{scopes: []string{s.module.Name}, name: unversioned(s.Name)}
	if s.File != "" {
		r.scopes = append(r.scopes, path.Base(s.File))
	}
	if name, function, _ := s.sourceName(); r.name == function+"."+name {
		r.scopes, r.name = append(r.scopes, function), name
	}
	return r.String()
}
