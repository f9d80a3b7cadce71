package value

import (
	"fmt"
	"strings"

	"github.com/innards-dev/innards/ctype"
)

// defineStrings gives a graph what it only declares of libstdc++'s std::string and std::wstring. Clang leaves
// those to the library's own debug file, which few have. Their layouts are part of the library's two ABIs.
func (a abi) defineStrings(g *ctype.Graph) {
	for id, t := range g.All() {
		if t.Kind != ctype.Forward || !strings.HasPrefix(t.Name, "std::") {
			continue
		}
		if definition, isKnown := a.partOfString(g, t.Name); isKnown {
			*g.Type(id) = definition
		}
	}
}

func (a abi) partOfString(g *ctype.Graph, name string) (_ ctype.Type, isKnown bool) {
	const holderSuffix, bufferSize = "::_Alloc_hider", 16
	class, isHolder := strings.CutSuffix(strings.TrimPrefix(name, "std::"), holderSuffix)
	class, hasBuffer := strings.CutPrefix(class, "__cxx11::")
	character, isKnown := a.characterOf(class)
	if !isKnown {
		return ctype.Type{}, false
	}
	word, c := uint64(a.PointerSize), cType{g, g.Add(character)}
	holder := ctype.Type{Kind: ctype.Struct, Name: name, Size: word, Members: []ctype.Member{{Name: "_M_p", Type: c.pointer().id}}}
	if isHolder {
		return holder, true
	}
	holder.Name, holder.Hidden = name+holderSuffix, true
	whole := ctype.Type{Kind: ctype.Struct, Name: name, Size: word, Members: []ctype.Member{{Name: "_M_dataplus", Type: g.Add(holder)}}}
	if !hasBuffer {
		return whole, true
	}
	size := g.Add(ctype.Type{Kind: ctype.Integer, Name: "size_t", Size: word, Bits: uint16(8 * word), Hidden: true})
	either := g.Add(ctype.Type{Kind: ctype.Union, Size: bufferSize, Members: []ctype.Member{
		{Name: "_M_local_buf", Type: c.array(bufferSize / character.Size).id}, {Name: "_M_allocated_capacity", Type: size},
	}})
	whole.Size = 2*word + bufferSize
	whole.Members = append(whole.Members, ctype.Member{Name: "_M_string_length", Type: size, Offset: 8 * word}, ctype.Member{Type: either, Offset: 16 * word})
	return whole, true
}

// characterOf returns that of a string class, if it is one of the two that the library instantiates.
func (a abi) characterOf(class string) (_ ctype.Type, isKnown bool) {
	if !strings.HasPrefix(class, "basic_string<") {
		return ctype.Type{}, false
	}
	for _, c := range []ctype.Type{*a.keywords("char").resolved(), {Kind: ctype.Integer, Name: "wchar_t", Size: 4, Bits: 32, Flags: ctype.Signed}} {
		if class == fmt.Sprintf("basic_string<%s, std::char_traits<%[1]s>, std::allocator<%[1]s> >", c.Name) {
			c.Hidden = true
			return c, true
		}
	}
	return ctype.Type{}, false
}
