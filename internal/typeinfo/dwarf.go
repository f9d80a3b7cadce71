package typeinfo

import (
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/typeinfo/convert"
)

// FromDWARF converts the debug information of f, and types the given symbols.
// If there is none, it fails with dwarf.ErrNoDebugInfo.
func FromDWARF(f *elffile.File, symbols *ctfelf.Symbols, o Options) (*Info, error) {
	if !dwarf.Present(f) {
		return nil, f.Errorf("%w (compile with -g or -gctf)", dwarf.ErrNoDebugInfo)
	}
	sections, err := dwarf.ReadSections(f)
	if err != nil {
		return nil, err
	}
	data, err := dwarf.New(sections)
	if err != nil {
		return nil, f.Errorf("%w", err)
	}
	result, err := convert.Convert(f, data, symbols, o.Log)
	if err != nil {
		return nil, err
	}
	return &Info{Types: result.Types, Symbols: symbols, Objects: result.Objects, Functions: result.Functions, LostValues: result.WideValues}, nil
}
