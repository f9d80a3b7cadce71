package value

import (
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/cdecl"
)

// Prototype returns the C prototype, such as "int area(const struct shape *)",
// of the function whose code holds a link-time address of the file that
// [typeinfo.Open] gave info for. The name is the one that the frame is shown
// under, and picks among functions that share their code. Do not ask for an
// inlined frame: types are known by symbol, and it has none.
//
// The result is "" unless it is certain. So it is for a clone such as f.isra.0,
// which is not called as f is declared, and for C++, whose names say more.
// It must go through status.Printable before it is shown.
func Prototype(info *typeinfo.Info, address uint64, name string) (prototype string) {
	name = symname.Unversioned(name)
	if parent, isCold := symname.ColdParent(name); isCold {
		name = parent
	}
	name = symname.Unrenamed(name)
	if strings.HasPrefix(name, "_Z") {
		return ""
	}
	for i := range info.Symbols.Functions {
		s := &info.Symbols.Functions[i]
		if !holds(s, address) {
			continue
		}
		owner := ownerOf(info.Symbols.Functions, i)
		if owner < 0 || symname.Unrenamed(symname.Unversioned(info.Symbols.Functions[owner].Name)) != name {
			continue
		}
		t := &info.Functions[owner]
		text := cdecl.Declaration(info.Types, t, name)
		if t.Kind != ctype.Function || (prototype != "" && prototype != text) {
			return ""
		}
		prototype = text
	}
	return prototype
}

// ownerOf returns the function that a cold part was split from, or -1 if that
// is in doubt. Any other function is its own.
func ownerOf(functions []ctfelf.Symbol, part int) int {
	name, isCold := symname.ColdParent(functions[part].Name)
	if !isCold {
		return part
	}
	owner, namesakes := -1, 0
	for i := range functions {
		if s := &functions[i]; s.Name == name {
			if s.Local() && s.File == functions[part].File {
				return i
			}
			owner, namesakes = i, namesakes+1
		}
	}
	if namesakes != 1 {
		return -1
	}
	return owner
}
