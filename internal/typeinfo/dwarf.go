package typeinfo

import (
	"debug/elf"
	"errors"

	"github.com/innards-dev/innards/internal/debugfile"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/typeinfo/fromdwarf"
)

// FromDWARF converts the debug information of f, wherever that is kept, and types
// the given symbols of f. If there is none, it fails with dwarf.ErrNoDebugInfo.
func FromDWARF(f *elffile.File, symbols *ctfelf.Symbols, o Options) (*Info, error) {
	debug, err := debugfile.Open(f, o.DebugDirs)
	if err != nil {
		return nil, err
	}
	defer debug.Close()
	return fromDebug(f, debug, symbols, o)
}

// fromSeparate types the symbols of the debug file of a stripped f. It returns nil if there are none.
func fromSeparate(f *elffile.File, o Options) (*Info, error) {
	debug, err := debugfile.Open(f, o.DebugDirs)
	if errors.Is(err, dwarf.ErrNoDebugInfo) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer debug.Close()
	table := debug.File.SectionOfType(elf.SHT_SYMTAB)
	if table == nil {
		return nil, nil
	}
	symbols, err := ctfelf.ReadSymbols(debug.File, table)
	if err != nil {
		return nil, err
	}
	ownNames(symbols)
	return fromDebug(debug.File, debug, symbols, o)
}

func fromDebug(f *elffile.File, debug *debugfile.Debug, symbols *ctfelf.Symbols, o Options) (*Info, error) {
	convert := fromdwarf.ConvertDetailed
	switch {
	case o.AsCTF:
		convert = fromdwarf.Convert
	case o.withRoutines:
		convert = fromdwarf.ConvertWithRoutines
	case o.Targets:
		convert = fromdwarf.ConvertWithTargets
	case o.References:
		convert = fromdwarf.ConvertWithReferences
	}
	asked := symbols
	if o.AllSymbols {
		asked = withUnlisted(symbols)
	}
	result, err := convert(f, debug, asked, o.Log)
	if err != nil {
		return nil, err
	}
	info := &Info{
		Types: result.Types, Symbols: asked, Objects: result.Objects, Functions: result.Functions, Reshaped: result.Reshaped,
		LostValues: result.WideValues, LostUnits: result.LostUnits, PassedOver: result.PassedOver,
		routines: result.Routines, labelled: result.Labelled,
	}
	if o.AllSymbols {
		info.restoreUnlisted(symbols)
	}
	return info, nil
}
