package program

import (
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
	return slices.ContainsFunc(s.Objects(), isRenamed) || slices.ContainsFunc(s.Functions(), func(symbol Symbol) bool {
		return isRenamed(symbol) || (symbol.Name == staticOfC && path.Ext(symbol.File) != ".c")
	})
}
