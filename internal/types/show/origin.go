package show

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// origin is what made a file, which decides what its local symbols prove.
type origin struct{ object, gold bool }

func originOf(path string) (origin, error) {
	if archive.IsAt(path) {
		return origin{object: true}, nil
	}
	f, err := elffile.Open(path)
	if err != nil {
		return origin{}, err
	}
	defer f.Close()
	return origin{f.Type == elf.ET_REL, f.IsLinkedByGold()}, nil
}

// fileOf returns the source file of a local symbol, or "" if the table does not tell.
func (o origin) fileOf(symbols *ctfelf.Symbols, s *ctfelf.Symbol) string {
	file := symbols.SourceOf(s)
	// LTO names no source, and gold lists every global that it made local under the last file.
	if file == "<artificial>" || (o.gold && !o.object && s.File == len(symbols.Files)-1) {
		return ""
	}
	return file
}
