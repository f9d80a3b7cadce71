package value

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
)

// typeOf returns the type of a symbol. That of a copy is known only to its library.
func (s *scope) typeOf(sym *symbol) (cType, error) {
	t, err := sym.ownType()
	if err == nil {
		return t, nil
	}
	if original := s.originalOf(sym); original != nil {
		return original.ownType()
	}
	return t, err
}

func (s *symbol) ownType() (cType, error) {
	info, err := s.module.types()
	if err != nil {
		return cType{}, fmt.Errorf("its type is not known: %w", err)
	}
	file, _ := s.module.File() // which has given the types
	isSame := func(other ctfelf.Symbol) bool {
		address, _ := file.Address(&other.Symbol)
		return address == s.Address && other.Size == s.Size && symname.Unversioned(other.Name) == symname.Unversioned(s.Name)
	}
	if i := slices.IndexFunc(info.Symbols.Objects, isSame); i >= 0 && info.Objects[i] != ctype.None {
		return cType{info.Types, info.Objects[i]}, nil
	}
	if i := slices.IndexFunc(info.Symbols.Functions, isSame); i >= 0 && info.Functions[i].Kind == ctype.Function {
		return cType{info.Types, info.Types.Add(info.Functions[i])}, nil
	}
	return cType{}, fmt.Errorf("its type is not known: %s", s.module.whyUntyped())
}

func (m *module) whyUntyped() string {
	f, _ := m.File()
	switch hasSun := f.Section(ctfelf.SectionName) != nil; {
	case hasSun && f.SectionOfType(elf.SHT_SYMTAB) == nil:
		return "the CTF of " + m.Name + " follows its symbol table, which has been stripped (give the unstripped file with -e)"
	case !hasSun && gnuctf.Present(f):
		return "the GNU CTF of " + m.Name + " does not give it (link with -Wl,--ctf-variables, or compile with -g)"
	}
	return "the debug information of " + m.Name + " does not give it, so it was compiled without -g, is not C or C++, or was reshaped by the optimizer"
}

// namedType returns the type of a cast.
func (s *scope) namedType(name typeName) (cType, error) {
	t, isBase := s.abi.baseType(name.words)
	if !isBase {
		var err error
		t, err = s.definition(strings.Join(name.words, " "), s.program, definitionsIn, definitionsLike)
		if err != nil {
			return cType{}, err
		}
	}
	for range name.pointers {
		t = t.pointer()
	}
	if name.dimensions == nil {
		return t, nil
	}
	for _, count := range slices.Backward(name.dimensions) {
		t = t.array(count)
	}
	return t.pointer(), nil
}

// complete replaces a struct that is only declared with its definition.
func (s *scope) complete(t cType) (cType, error) {
	forward := t.resolved()
	if forward.Kind != ctype.Forward {
		return t, nil
	}
	name := forward.Tag.String() + " " + forward.Name
	if own := definitionsIn(t.graph, name); own != nil {
		return agreed(name, own)
	}
	// Unlike a name that the user typed, this one has no reason to be the program's.
	return s.definition(name, nil, definitionsIn)
}

// definition looks for a type in the preferred modules, and then in all.
func (s *scope) definition(name string, preferred []*module, ways ...func(*ctype.Graph, string) []cType) (cType, error) {
	for _, modules := range [][]*module{preferred, slices.Concat(s.program, s.libraries)} {
		for _, lookUp := range ways {
			var found []cType
			for _, m := range modules {
				if info, err := m.types(); err == nil {
					found = append(found, lookUp(info.Types, name)...)
				}
			}
			if found != nil {
				return agreed(name, found)
			}
		}
	}
	for _, m := range s.program {
		if _, err := m.types(); err != nil {
			return cType{}, fmt.Errorf("%s is not known: %w", name, err)
		}
	}
	return cType{}, fmt.Errorf("no module with types defines %s", name)
}

func definitionsIn(g *ctype.Graph, name string) (found []cType) {
	for _, id := range g.LookupAll(name) {
		if g.Type(id).Kind != ctype.Forward {
			found = append(found, cType{g, id})
		}
	}
	return found
}

// definitionsLike takes a name as C++ does: with "class" or no keyword, and with any spaces among a template's arguments.
func definitionsLike(g *ctype.Graph, name string) (found []cType) {
	kinds := map[string]ctype.Kind{"class": ctype.Struct, "struct": ctype.Struct, "union": ctype.Union, "enum": ctype.Enum}
	keyword, rest, _ := strings.Cut(name, " ")
	kind, hasKeyword := kinds[keyword]
	if hasKeyword {
		name = rest
	}
	name = squeeze(name)
	for ; g != nil && found == nil; g = g.Parent() {
		for id, t := range g.All() {
			if t.Kind.IsTagged() && (!hasKeyword || t.Kind == kind) && squeeze(t.Name) == name {
				found = append(found, cType{g, id})
			}
		}
	}
	return found
}

func squeeze(name string) string { return strings.ReplaceAll(name, " ", "") }

// agreed returns the first definition, if all would show memory alike.
func agreed(name string, definitions []cType) (cType, error) {
	for _, other := range definitions[1:] {
		if !alike(definitions[0], other) {
			return cType{}, fmt.Errorf("%s is ambiguous: it has %d definitions, which differ", name, len(definitions))
		}
	}
	return definitions[0], nil
}

// alike compares types across graphs, and all that they lead to. A declaration
// is like any definition of its name.
func alike(a, b cType) bool {
	met := map[[2]cType]bool{}
	for pending := [][2]cType{{a, b}}; len(pending) > 0; pending = pending[1:] {
		pair := pending[0]
		if met[pair] {
			continue
		}
		met[pair] = true
		x, y := pair[0].resolved(), pair[1].resolved()
		if x.Kind == ctype.Forward || y.Kind == ctype.Forward {
			if x.Name != y.Name {
				return false
			}
			continue
		}
		if !sameShape(x, y) {
			return false
		}
		pending = append(pending, [2]cType{pair[0].inner(), pair[1].inner()})
		for i := range x.Members {
			pending = append(pending, [2]cType{pair[0].related(x.Members[i].Type), pair[1].related(y.Members[i].Type)})
		}
	}
	return true
}

func sameShape(x, y *ctype.Type) bool {
	return x.Kind == y.Kind && x.Size == y.Size && x.Count == y.Count && x.Bits == y.Bits && x.Flags == y.Flags && x.Format == y.Format &&
		x.Reversed == y.Reversed && maps.Equal(x.Wide, y.Wide) &&
		slices.Equal(x.Enumerators, y.Enumerators) &&
		slices.EqualFunc(x.Members, y.Members, func(m, n ctype.Member) bool { return m.Name == n.Name && m.Offset == n.Offset })
}
