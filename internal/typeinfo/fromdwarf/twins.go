package fromdwarf

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// gcc gives no linkage name to what is private to a C++ file, so its symbol is found by address.
// That fails once two have been folded:
//
//	0x1242  _ZL4stepIPcEbPT_     subprogram "step<char*>"
//	0x1242  _ZL4stepIPKcEbPT_    subprogram "step<char const*>" at 0x1242
//
// So a symbol that shares its place is demangled to the name that its entry has. That name lacks the
// scope and the parameters, so all the entries of the name that are there, or nowhere, must agree.

func isMangled(name string) bool { return strings.HasPrefix(name, "_Z") }

// nameTwins finds the names in DWARF of the local C++ symbols that share their place with something else.
func (m *matcher) nameTwins() {
	m.twins = map[*ctfelf.Symbol]dedup.Name{}
	for _, list := range [][]ctfelf.Symbol{m.symbols.Objects, m.symbols.Functions} {
		places := map[aliasKey][]*ctfelf.Symbol{}
		for _, isSought := range []bool{true, false} {
			for i := range list {
				s := &list[i]
				if (s.Local() && isMangled(s.Name)) != isSought {
					continue
				}
				address, placed := m.file.Address(&s.Symbol)
				if place := (aliasKey{address: address, size: s.Size}); placed && (isSought || places[place] != nil) {
					places[place] = append(places[place], s)
				}
			}
		}
		for i := 0; i < len(list) && len(places) > 0; i++ {
			s := &list[i]
			if !s.Local() || !isMangled(s.Name) {
				continue
			}
			address, _ := m.file.Address(&s.Symbol)
			isOther := func(other *ctfelf.Symbol) bool {
				return other != s && !areVariants(sourceName(s.Name), sourceName(other.Name))
			}
			if slices.ContainsFunc(places[aliasKey{address: address, size: s.Size}], isOther) {
				m.twins[s] = m.nameInDWARF(s)
			}
		}
	}
}

// nameCXXStatics does the same for variables that are private to a C++ file.
// gcc may give a constant's entry its value in place of its address.
func (m *matcher) nameCXXStatics() {
	m.cxxStatics = map[*ctfelf.Symbol]dedup.Name{}
	for i := range m.symbols.Objects {
		if s := &m.symbols.Objects[i]; s.Local() && (strings.HasPrefix(s.Name, "_ZL") || strings.HasPrefix(s.Name, "_ZN")) {
			m.cxxStatics[s] = m.nameInDWARF(s)
		}
	}
}

func (m *matcher) nameInDWARF(s *ctfelf.Symbol) dedup.Name {
	name := m.set.Name(symname.InDWARF(sourceName(s.Name)))
	m.lastSymbolName = max(m.lastSymbolName, name)
	return name
}

// areVariants reports whether two names are equal, or those of one constructor or destructor, as C1 and C2 are.
func areVariants(a, b string) bool {
	if a == b || len(a) != len(b) {
		return a == b
	}
	i := 0
	for a[i] == b[i] {
		i++
	}
	return a[i+1:] == b[i+1:] && i > 0 && strings.IndexByte("CDI", a[i-1]) >= 0 && symname.Demangle(a) == symname.Demangle(b)
}

// findTwin takes a symbol that shares its place, and the name that its entry has.
func (m *matcher) findTwin(s *ctfelf.Symbol, address uint64, name dedup.Name) *definition {
	m.gatherNamed(s, m.located, address, name, func(*definition) bool { return true })
	located := slices.Clone(m.candidates)
	m.gatherNamed(s, m.unlocated, 0, name, func(def *definition) bool { return def.size == 0 || def.size == s.Size })
	m.candidates = append(located, m.candidates...)
	return m.agreed(s)
}

// takeOtherParameters reports whether two mangled names show that they are not of one function.
func takeOtherParameters(a, b string) bool {
	if !isMangled(a) || !isMangled(b) || areVariants(a, b) {
		return false
	}
	a, b = symname.Demangle(a), symname.Demangle(b)
	if strings.Contains(a, "::~") && a != b { // clang makes one an alias of its base's, whose "this" is of another type
		return true
	}
	return a[len(symname.WithoutParameters(a)):] != b[len(symname.WithoutParameters(b)):]
}
