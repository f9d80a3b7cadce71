package ctf

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/fingerprint"
	"github.com/innards-dev/innards/internal/format/archive"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/mapfile"
)

// Binary is the CTF of an ELF file, tied to that file's symbols.
// It holds no open file, and is safe for concurrent use.
type Binary struct {
	*File

	symbols   []Symbol
	noSymbols error

	parentFingerprint uint64
	knowsParent       bool

	indexed sync.Once
	byName  map[string][]int
}

// Symbol is a defined variable or function.
type Symbol struct {
	Name string
	// File is the source file of a local symbol, if the symbol table names it.
	File       string
	Local      bool
	IsFunction bool
	Index      int // in the ELF symbol table

	// Type is a variable's type, or [ctype.None] if that is not known.
	Type ctype.ID
	// Prototype is a function's type, or nil if that is not known. It has no ID.
	Prototype *ctype.Type
}

// Open reads the CTF of the ELF file at path. It also takes a file of raw CTF,
// which has no symbols and no pointer size. Its errors name the file.
func Open(path string) (*Binary, error) {
	mapping, err := elffile.Map(path)
	if err != nil {
		return nil, err
	}
	defer mapping.Close()
	return Load(path, mapping.Data)
}

// Load is [Open] for a file that is in memory. The name is for errors only.
func Load(name string, data []byte) (*Binary, error) {
	if !elffile.IsELF(data) && !archive.Is(data) { // Parse has the words for an archive
		f, err := Decode(data, DecodeOptions{})
		if err != nil {
			return nil, mapfile.Errorf(name, "%w", err)
		}
		b := &Binary{File: f, noSymbols: mapfile.Errorf(name, "%w: raw CTF has no symbol table", ErrNoSymbols)}
		b.parentFingerprint, b.knowsParent = ctfelf.RawParentFingerprint(data)
		return b, nil
	}
	elf, err := elffile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	section, err := ctfelf.Find(elf)
	if err != nil {
		return nil, err
	}
	f, err := Decode(section.Data, DecodeOptions{PointerSize: elf.WordSize, SymbolNames: section.SymbolNames()})
	if err != nil {
		return nil, section.Errorf("%w", err)
	}
	b := &Binary{File: f}
	if f.Types.IsChild() {
		b.parentFingerprint, b.knowsParent = section.ParentFingerprint()
	}
	symbols, err := section.Symbols(f.knownEntries())
	switch {
	case errors.Is(err, ErrNoSymbols):
		b.noSymbols = err
	case err != nil:
		return nil, err
	default:
		b.bind(symbols)
	}
	return b, nil
}

// SetParent is [File.SetParent] with one more check. A child that innards wrote
// records its parent's types, and refuses another build that has the same label.
func (b *Binary) SetParent(parent *File) error {
	if err := b.checkParent(parent); err != nil {
		return err
	}
	// A child that names no label was written against the whole parent, as it was then.
	candidates := append(slices.Clone(parent.Labels), Label{Last: parent.Types.Last()})
	recognised := func(l Label) bool {
		return (b.ParentLabel == "" || l.Name == b.ParentLabel) && fingerprint.Of(parent.Types, l.Last) == b.parentFingerprint
	}
	if b.knowsParent && !slices.ContainsFunc(candidates, recognised) {
		return errors.New("wrong parent: it is another build, whose types differ")
	}
	return b.File.SetParent(parent)
}

// knownEntries leaves out the unknown entries at the end, which may be padding.
func (f *File) knownEntries() (objects, functions int) {
	objects, functions = len(f.Objects), len(f.Functions)
	for objects > 0 && f.Objects[objects-1] == ctype.None {
		objects--
	}
	for functions > 0 && f.Functions[functions-1].Kind != ctype.Function {
		functions--
	}
	return objects, functions
}

func (b *Binary) bind(symbols *ctfelf.Symbols) {
	for i, file := range symbols.Files {
		symbols.Files[i] = strings.Clone(file)
	}
	b.symbols = make([]Symbol, 0, len(symbols.Objects)+len(symbols.Functions))
	add := func(s *ctfelf.Symbol) *Symbol {
		b.symbols = append(b.symbols, Symbol{Name: strings.Clone(s.Name), File: symbols.SourceOf(s), Local: s.Local(), Index: int(s.Index)})
		return &b.symbols[len(b.symbols)-1]
	}
	for i := range symbols.Objects {
		if s := add(&symbols.Objects[i]); i < len(b.Objects) {
			s.Type = b.Objects[i]
		}
	}
	for i := range symbols.Functions {
		s := add(&symbols.Functions[i])
		s.IsFunction = true
		if i < len(b.Functions) && b.Functions[i].Kind == ctype.Function {
			s.Prototype = &b.Functions[i]
		}
	}
}

// Symbols returns the variables and then the functions, each in the order of
// the symbol table. It fails with [ErrNoSymbols] if that table is gone, or is
// no longer the one that the CTF was written for.
func (b *Binary) Symbols() ([]Symbol, error) { return slices.Clone(b.symbols), b.noSymbols }

// Symbol finds a variable or function by name. A global hides statics of its
// name, and a static may be asked for as "file.c:name". It fails with
// [ctype.ErrNotFound], [ctype.ErrAmbiguous] or [ErrNoSymbols].
func (b *Binary) Symbol(name string) (Symbol, error) {
	if b.noSymbols != nil {
		return Symbol{}, b.noSymbols
	}
	b.indexed.Do(func() {
		b.byName = make(map[string][]int, len(b.symbols))
		for i, s := range b.symbols {
			b.byName[s.Name] = append(b.byName[s.Name], i)
		}
	})
	file, bare := "", name
	if colon := strings.LastIndexByte(name, ':'); colon >= 0 && b.byName[name] == nil {
		file, bare = name[:colon], name[colon+1:]
	}
	var matches []Symbol
	for _, i := range b.byName[bare] {
		switch s := b.symbols[i]; {
		case file == "" && !s.Local:
			return s, nil
		case file == "" || file == s.File:
			matches = append(matches, s)
		}
	}
	switch len(matches) {
	case 0:
		return Symbol{}, fmt.Errorf("symbol %q %w", name, ctype.ErrNotFound)
	case 1:
		return matches[0], nil
	}
	return Symbol{}, fmt.Errorf("symbol %q %w: %d files have a static of that name", name, ctype.ErrAmbiguous, len(matches))
}
