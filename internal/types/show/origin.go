package show

import (
	"debug/elf"

	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// origin is what made a file, which decides what its local symbols prove.
type origin struct {
	object, gold bool
	versions     []elffile.Version // of the dynamic symbols
}

func originOf(path string) (origin, error) {
	if archive.IsAt(path) {
		return origin{object: true}, nil
	}
	f, err := elffile.Open(path)
	if err != nil {
		return origin{}, err
	}
	defer f.Close()
	o := origin{object: f.Type == elf.ET_REL, gold: f.IsLinkedByGold()}
	if dynamic := f.SectionOfType(elf.SHT_DYNSYM); dynamic != nil {
		if table, err := f.SymbolTable(dynamic); err == nil {
			o.versions, _ = f.Versions(table.Len())
		}
	}
	return o, nil
}

// nameOf adds the version to a dynamic symbol that the plain name does not link to, as a full table has it.
func (o origin) nameOf(symbols *ctfelf.Symbols, s *ctfelf.Symbol) string {
	if symbols.IsFull || int(s.Index) >= len(o.versions) || !o.versions[s.Index].Hidden {
		return s.Name
	}
	return s.Name + o.versions[s.Index].String()
}

// fileOf returns the source file of a local symbol, or "" if the table does not tell.
func (o origin) fileOf(symbols *ctfelf.Symbols, s *ctfelf.Symbol) string {
	file := symbols.SourceOf(s)
	// LTO names no source, and gold lists every global that it made local under the last file.
	if file == dwarf.LTOUnitName || (o.gold && !o.object && s.File == len(symbols.Files)-1) {
		return ""
	}
	return file
}
