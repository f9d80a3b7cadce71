package value

import (
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/program"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// Prototype returns the C prototype, such as "int area(const struct shape *)",
// of the function whose code holds a link-time address of a program, whose
// types are in info. The name is the one that the frame is shown
// under, and picks among functions that share their code. Do not ask for an
// inlined frame: types are known by symbol, and it has none.
//
// The result is "" unless it is certain. So it is for a clone such as f.isra.0,
// which is not called as f is declared, and for C++, whose names say more.
// It must go through status.Printable before it is shown.
func Prototype(p *program.Program, info *typeinfo.Info, address uint64, name string) (prototype string) {
	name = symname.Unversioned(name)
	if parent, isCold := symname.ColdParent(name); isCold {
		name = parent
	}
	name = symname.Unrenamed(name)
	entry, isCertain := entryOf(p, address)
	if !isCertain || strings.HasPrefix(name, "_Z") {
		return ""
	}
	for i := range info.Symbols.Functions {
		s := &info.Symbols.Functions[i]
		if p.File.CodeAddress(s.Value) != entry || symname.Unrenamed(symname.Unversioned(s.Name)) != name {
			continue
		}
		t := &info.Functions[i]
		text := cdecl.Declaration(info.Types, t, name)
		if t.Kind != ctype.Function || (prototype != "" && prototype != text) {
			return ""
		}
		prototype = text
	}
	return prototype
}

// entryOf returns the start of the function that holds an address, or that the cold part there was split from.
func entryOf(p *program.Program, address uint64) (entry uint64, isCertain bool) {
	symbols, _ := p.Symbols() // those that could be read will do
	s, isNamed := symbols.CodeAt(address)
	if _, isCold := symname.ColdParent(s.Name); !isCold {
		return s.Address, isNamed
	}
	owners := symbols.OwnersOf(s.Address)
	if len(owners) != 1 {
		return 0, false
	}
	return owners[0], true
}
