package typeinfo

import (
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/debugfile"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/typeinfo/convert"
)

// FromDWARF converts the debug information of f, wherever that is kept, and types
// the given symbols of f. If there is none, it fails with dwarf.ErrNoDebugInfo.
func FromDWARF(f *elffile.File, symbols *ctfelf.Symbols, o Options) (*Info, error) {
	debug, err := debugfile.Open(f, o.DebugDirs)
	if err != nil {
		return nil, err
	}
	defer debug.Close()
	result, err := convert.Convert(f, debug, symbols, o.Log)
	if err != nil {
		return nil, err
	}
	return &Info{Types: result.Types, Symbols: symbols, Objects: result.Objects, Functions: result.Functions, LostValues: result.WideValues}, nil
}
