package debugfile

import (
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// IsLTO reports whether an object holds a compiler's own form of the code, to be compiled at the link.
func IsLTO(f *elffile.File) bool {
	return slices.ContainsFunc(f.Sections, func(s elffile.Section) bool {
		return strings.HasPrefix(s.Name, ".gnu.lto_") || s.Name == ".llvm.lto"
	})
}
