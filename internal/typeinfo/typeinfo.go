// Package typeinfo gives a binary's C types and the types of its symbols, from
// whichever format the binary has them in.
package typeinfo

import (
	"errors"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo/convert"
)

// Info is the types of one file. Its symbols' names share the file's memory.
type Info struct {
	Types   *ctype.Graph
	Symbols *ctfelf.Symbols
	// Objects and Functions have an entry for each of those in Symbols.
	Objects   []ctype.ID
	Functions []ctype.Type

	// LostValues names the enumerators that were left out for their width.
	LostValues []string
}

// FromDWARF converts the debug information of f, and types the given symbols.
func FromDWARF(f *elffile.File, symbols *ctfelf.Symbols, log status.Log) (*Info, error) {
	if !dwarf.Present(f) {
		return nil, f.Errorf("%w (compile with -g)", dwarf.ErrNoDebugInfo)
	}
	sections, err := dwarf.ReadSections(f)
	if err != nil {
		return nil, err
	}
	data, err := dwarf.New(sections)
	if err != nil {
		return nil, f.Errorf("%w", err)
	}
	result, err := convert.Convert(f, data, symbols, log)
	if err != nil {
		return nil, err
	}
	return &Info{Types: result.Types, Symbols: symbols, Objects: result.Objects, Functions: result.Functions, LostValues: result.WideValues}, nil
}

// FromCTF reads the CTF of f. If its entries no longer fit the symbols, it
// warns, and gives the types alone.
func FromCTF(f *elffile.File, log status.Log) (*Info, *ctf.File, error) {
	binary, err := ctf.Load(f.Name, f.Data)
	if err != nil {
		return nil, nil, err
	}
	section, err := ctfelf.Find(f)
	if err != nil {
		return nil, nil, err
	}
	symbols, err := ctfelf.ReadSymbols(f, section.Table())
	if err != nil {
		return nil, nil, err
	}
	info := Untyped(binary.Types, symbols)
	if _, err := binary.Symbols(); errors.Is(err, ctf.ErrNoSymbols) {
		log.Warn(err)
	} else {
		copy(info.Objects, binary.Objects)
		copy(info.Functions, binary.Functions)
	}
	return info, binary.File, nil
}

// Untyped returns an Info in which no symbol has a type.
func Untyped(types *ctype.Graph, symbols *ctfelf.Symbols) *Info {
	return &Info{
		Types: types, Symbols: symbols,
		Objects: make([]ctype.ID, len(symbols.Objects)), Functions: make([]ctype.Type, len(symbols.Functions)),
	}
}
