package merge

import (
	"path"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/ctfelf"
)

// Policy says what becomes of files that have no types.
type Policy struct {
	Require    bool     // every input of a merge must have them, and every source of what is converted
	ExcuseNonC bool     // but for files that were not compiled from C,
	ExcuseAll  bool     // or any file,
	Excused    []string // or those whose C sources all have one of these base names
	AllowNone  bool     // with no types at all, warn and change nothing
}

// Excuses reports whether a file with these symbols may lack types. As on
// illumos, a file is C if its symbol table names a source that ends in ".c".
func (p *Policy) Excuses(symbols *ctfelf.Symbols) bool {
	if !hasCSource(symbols) {
		return p.ExcuseAll || p.ExcuseNonC
	}
	return p.ExcuseAll || !slices.ContainsFunc(symbols.Files, func(file string) bool {
		return isCSource(file) && !slices.Contains(p.Excused, path.Base(file))
	})
}

func hasCSource(symbols *ctfelf.Symbols) bool { return slices.ContainsFunc(symbols.Files, isCSource) }

func isCSource(file string) bool { return strings.HasSuffix(file, ".c") }
