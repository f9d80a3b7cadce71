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
	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/typeinfo/fromdwarf"
	"github.com/innards-dev/innards/internal/typeinfo/gnuctf"
)

// Info is the types of one file. Unless it came from Open, its symbols' names
// share the file's memory.
type Info struct {
	Machine elf.Machine // 0 for raw CTF
	// Target has the word size and byte order. Only Open sets it and Machine.
	Target  elffile.Target
	Types   *ctype.Graph
	Symbols *ctfelf.Symbols
	// Objects and Functions have an entry for each of those in Symbols.
	Objects   []ctype.ID
	Functions []ctype.Type
	// Reshaped is the statics that are not stored as they are declared. Only DWARF has them.
	Reshaped []fromdwarf.Reshaped

	// LostValues names the enumerators that were left out for their width.
	LostValues []string
	// LostUnits counts the units of DWARF that could not be read.
	LostUnits int
	// PassedOver counts the units of DWARF whose types are not here, such as those in Ada or Rust.
	PassedOver int
	// UsesCTF says that some types came from CTF, which holds less than DWARF.
	UsesCTF bool
	// Unbound says that the CTF was written for other symbols than the file now has, so none of these has a type.
	Unbound bool
	// Typeless names the members of an archive that define something, and have no types.
	// Unread names those that hold only code for LTO, whose symbols are not here either.
	Typeless, Unread []string

	// These are for ReadProgram.
	routines []Routine
	labelled []Variable
}

// Source is a format that types can be read from.
type Source uint8

// The sources. AnySource is Sun CTF if the file has it, else DWARF, else GNU CTF.
const (
	AnySource Source = iota
	CTFSource        // Sun's, else GNU's
	DWARFSource
	CompilerSource // DWARF, else GNU CTF
	FirstSource    // what the compiler wrote, else the Sun CTF that took its place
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
	// AllSymbols has DWARF give the types of thread-local variables and IFUNCs too.
	AllSymbols bool
	// Targets has DWARF give each pointer to a member its ctype.Type.Target.
	Targets bool
	// References has DWARF tell those of C++ from pointers.
	References bool

	withRoutines bool
}

// Untyped returns an Info in which no symbol has a type.
func Untyped(types *ctype.Graph, symbols *ctfelf.Symbols) *Info {
	return &Info{
		Types: types, Symbols: symbols,
		Objects: make([]ctype.ID, len(symbols.Objects)), Functions: make([]ctype.Type, len(symbols.Functions)),
	}
}

// Open reads the types of an ELF file, a static library or raw CTF. A child has its parent attached.
func Open(path string, o Options) (*Info, error) {
	mapping, err := elffile.Map(path)
	if err != nil {
		return nil, err
	}
	defer mapping.Close()
	if archive.Is(mapping.Data) {
		return fromArchive(path, o)
	}
	if !elffile.IsELF(mapping.Data) && o.Source != DWARFSource {
		return fromRaw(path, mapping.Data, o)
	}
	f, err := elffile.Parse(path, mapping.Data)
	if err != nil {
		return nil, err
	}
	return fromFile(f, o)
}

func fromFile(f *elffile.File, o Options) (*Info, error) {
	info, err := fromELF(f, o)
	if err != nil {
		return nil, err
	}
	info.Machine, info.Target = f.Machine, f.Target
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
	info.UsesCTF = true
	if binary.BigEndian {
		info.Target.Order = binio.Big
	}
	return info, AttachParent(path, binary, o.Parent)
}

func fromELF(f *elffile.File, o Options) (*Info, error) {
	if o.Source != AnySource && o.Source != CTFSource {
		info, err := fromCompilerOutput(f, o)
		if o.Source != FirstSource || !errors.Is(err, dwarf.ErrNoDebugInfo) || f.Section(ctfelf.SectionName) == nil {
			return info, err
		}
	}
	var ofCTF, ofCompiler status.Held
	info, file, err := FromCTF(f, ofCTF.Log())
	switch {
	case o.Source == AnySource && FallsBackFromCTF(f, err):
		whole, err := fromCompilerOutput(f, o)
		if err != nil {
			return nil, err
		}
		return whole.WithCarried(f, o.Log)
	case o.Source == CTFSource && errors.Is(err, ctf.ErrNoCTF) && gnuctf.Present(f):
		return fromCompilerOutput(f, o)
	case err != nil:
		return nil, err
	case o.Source == AnySource && info.Unbound: // it may be that of one object, which a link carried along
		quiet := o
		quiet.Log = ofCompiler.Log()
		if whole, err := fromCompilerOutput(f, quiet); err == nil && whole.Types.Len() > 0 {
			ofCompiler.Release(o.Log)
			return whole.WithCarried(f, o.Log)
		}
	}
	ofCTF.Release(o.Log)
	return info, AttachParent(f.Name, file, o.Parent)
}

// fromCompilerOutput reads any format that the Source allows but Sun CTF.
func fromCompilerOutput(f *elffile.File, o Options) (*Info, error) {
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
	var held status.Held
	quiet := o
	quiet.Log.OnMessage = held.Log().OnMessage
	info, err := FromDWARF(f, symbols, quiet)
	if FallsBackFromDWARF(err == nil && info.Types.Len() > 0, err) {
		return FromGNU(f, symbols, o.Log)
	}
	held.Release(o.Log)
	if err != nil {
		return nil, err
	}
	// Some of what was linked may have been compiled with -gctf alone.
	if gnu, err := FromGNU(f, symbols, status.Log{}); err == nil {
		return info.CompletedBy(gnu)
	}
	return info, nil
}

func ownNames(symbols *ctfelf.Symbols) {
	symbols.Table = nil
	for i, file := range symbols.Files {
		symbols.Files[i] = strings.Clone(file)
	}
	for _, list := range [][]ctfelf.Symbol{symbols.Objects, symbols.Functions, symbols.Unlisted} {
		for i := range list {
			list[i].Name = strings.Clone(list[i].Name)
		}
	}
}
