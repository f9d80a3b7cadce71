// Package typeinfo gives a binary's C types and the types of its symbols, from
// whichever format the binary has them in.
package typeinfo

import (
	"debug/elf"
	"errors"
	"strings"

	"github.com/innards-dev/innards/ctf"
	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo/fromdwarf"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
)

// Info is the types of one file. Unless it came from Open, its symbols' names
// share the file's memory.
type Info struct {
	Machine elf.Machine // 0 for raw CTF
	// BigEndian is the target's byte order. Only Open sets it and Machine.
	BigEndian bool
	Types     *ctype.Graph
	Symbols   *ctfelf.Symbols
	// Objects and Functions have an entry for each of those in Symbols.
	Objects   []ctype.ID
	Functions []ctype.Type
	// Reshaped is the statics that are not stored as they are declared. Only DWARF has them.
	Reshaped []fromdwarf.Reshaped

	// LostValues names the enumerators that were left out for their width.
	LostValues []string
	// LostUnits counts the units of DWARF that could not be read.
	LostUnits int
}

// Source is a format that types can be read from.
type Source uint8

// The sources. AnySource is Sun CTF if the file has it, else DWARF, else GNU CTF.
const (
	AnySource Source = iota
	CTFSource        // Sun's, else GNU's
	DWARFSource
)

// Options says where types are looked for.
type Options struct {
	Source    Source
	Parent    string   // path of the parent of uniquified CTF, if it is not beside the file
	DebugDirs []string // where separate debug files are, before the usual places
	Log       status.Log
	// AsCTF leaves out what only DWARF can say: virtual bases and methods, calling
	// conventions, 16-bit pointers and enumerators beyond 64 bits.
	AsCTF bool
}

// Untyped returns an Info in which no symbol has a type.
func Untyped(types *ctype.Graph, symbols *ctfelf.Symbols) *Info {
	return &Info{
		Types: types, Symbols: symbols,
		Objects: make([]ctype.ID, len(symbols.Objects)), Functions: make([]ctype.Type, len(symbols.Functions)),
	}
}

// Open reads the types of an ELF file or of raw CTF. A child has its parent attached.
func Open(path string, o Options) (*Info, error) {
	mapping, err := mapfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer mapping.Close()
	if !elffile.IsELF(mapping.Data) && o.Source != DWARFSource {
		return fromRaw(path, mapping.Data, o)
	}
	f, err := elffile.Parse(path, mapping.Data)
	if err != nil {
		return nil, err
	}
	info, err := fromELF(f, o)
	if err != nil {
		return nil, err
	}
	info.Machine, info.BigEndian = f.Machine, f.Order == binio.Big
	ownNames(info.Symbols)
	return info, nil
}

func fromRaw(path string, data []byte, o Options) (*Info, error) {
	if gnuctf.Is(data) {
		return fromRawGNU(path, data, o.Log)
	}
	binary, err := ctf.Load(path, data)
	if err != nil {
		return nil, err
	}
	info := Untyped(binary.Types, &ctfelf.Symbols{Files: []string{""}})
	info.BigEndian = binary.BigEndian
	return info, AttachParent(path, binary, o.Parent)
}

func fromELF(f *elffile.File, o Options) (*Info, error) {
	if o.Source != DWARFSource {
		info, file, err := FromCTF(f, o.Log)
		switch {
		case err == nil:
			return info, AttachParent(f.Name, file, o.Parent)
		case o.Source == AnySource && FallsBackFromCTF(f, err):
		case o.Source == CTFSource && errors.Is(err, ctf.ErrNoCTF) && gnuctf.Present(f):
		default:
			return nil, err
		}
	}
	symbols, err := ctfelf.ReadSymbols(f, ctfelf.DefaultTable(f))
	if err != nil {
		return nil, err
	}
	if o.Source != CTFSource && f.SectionOfType(elf.SHT_SYMTAB) == nil {
		if info, err := fromSeparate(f, o); info != nil || err != nil {
			return info, err
		}
	}
	switch o.Source {
	case CTFSource:
		return FromGNU(f, symbols, o.Log)
	case DWARFSource:
		return FromDWARF(f, symbols, o)
	}
	return FromCompiler(f, symbols, o)
}

// FallsBackFromCTF reports whether what the compiler wrote stands in for Sun CTF whose reading ended in err.
// A linker that does not know CTF joins the sections of its inputs, and leaves their DWARF sound.
func FallsBackFromCTF(f *elffile.File, err error) bool {
	return errors.Is(err, ctf.ErrNoCTF) || (errors.Is(err, ctf.ErrConcatenated) && dwarf.Present(f))
}

// FallsBackFromDWARF reports whether GNU CTF stands in for DWARF whose reading found types or not, and ended in err.
func FallsBackFromDWARF(hasTypes bool, err error) bool {
	return errors.Is(err, dwarf.ErrNoDebugInfo) || (err == nil && !hasTypes)
}

// FromCompiler reads what the compiler wrote: DWARF, which says more, or else GNU CTF.
func FromCompiler(f *elffile.File, symbols *ctfelf.Symbols, o Options) (*Info, error) {
	if !gnuctf.Present(f) {
		return FromDWARF(f, symbols, o)
	}
	var messages []string
	quiet := o
	quiet.Log.OnMessage = func(line string) { messages = append(messages, line) }
	info, err := FromDWARF(f, symbols, quiet)
	if FallsBackFromDWARF(err == nil && info.Types.Len() > 0, err) {
		return FromGNU(f, symbols, o.Log)
	}
	for _, line := range messages {
		o.Log.Say(line)
	}
	if err != nil {
		return nil, err
	}
	// Some of what was linked may have been compiled with -gctf alone.
	if gnu, err := FromGNU(f, symbols, status.Log{}); err == nil {
		return info.completedBy(gnu)
	}
	return info, nil
}

func ownNames(symbols *ctfelf.Symbols) {
	symbols.Table = nil
	for i, file := range symbols.Files {
		symbols.Files[i] = strings.Clone(file)
	}
	for _, list := range [][]ctfelf.Symbol{symbols.Objects, symbols.Functions} {
		for i := range list {
			list[i].Name = strings.Clone(list[i].Name)
		}
	}
}
