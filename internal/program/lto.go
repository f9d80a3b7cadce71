package program

import (
	"debug/elf"
	"path"
	"slices"

	"github.com/innards-dev/innards/internal/symname"
)

// MayHaveLTO reports whether some code may have been compiled at the link. That renames statics, or lists them under no
// source file. Since an assembler does the latter too, the caller names a static function that is written in C.
func (s *Symbols) MayHaveLTO(staticOfC string) bool {
	isRenamed := func(symbol Symbol) bool {
		return !symname.IsNumbered(symbol.Name) && symname.Unrenamed(symbol.Name) != symbol.Name
	}
	isLocal := func(symbol Symbol) bool { return symbol.Bind() == elf.STB_LOCAL }
	if s.Find(staticOfC) == nil && !slices.ContainsFunc(s.Objects(), isLocal) && !slices.ContainsFunc(s.Functions(), isLocal) {
		return true // the symbols that would tell were discarded
	}
	return slices.ContainsFunc(s.Objects(), isRenamed) || slices.ContainsFunc(s.Functions(), func(symbol Symbol) bool {
		return isRenamed(symbol) || (symbol.Name == staticOfC && isLocal(symbol) && path.Ext(symbol.File) != ".c")
	})
}
