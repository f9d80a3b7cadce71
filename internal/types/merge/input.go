package merge

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo"
	"github.com/innards-dev/innards/internal/typeinfo/dedup"
)

// input is what is kept of an object once its file is closed.
type input struct {
	name        string
	typed       bool
	unconverted bool // it has DWARF instead
	excused     bool // from having types
	lto         bool
	hollow      bool         // it has debug information, but not the types of all its sources
	ltoSource   string       // of an object of gcc, whose types the output must have
	claimed     bool         // a user says that it went into the link
	member      bool         // of an archive, so perhaps not in the link
	dwarfSize   uint64       // of its .debug_info, if it has types
	later       *ctype.Graph // its types, if it was written after the link
	messages    []string
	lostValues  []string

	symbols []inputSymbol
	files   []dedup.Name // as in ctfelf.Symbols
}

// symbolKey is a name and a sort of symbol.
type symbolKey struct {
	name     dedup.Name
	function bool
}

func keyOf(set *dedup.Set, s *ctfelf.Symbol) symbolKey {
	name := symname.Unversioned(s.Name) // a link may add a version
	return symbolKey{set.Name(name), s.Type() == elf.STT_FUNC}
}

// strength is the order in which a linker prefers definitions.
type strength uint8

const (
	local strength = iota
	weak
	common
	strong
)

type inputSymbol struct {
	symbolKey
	strength strength
	input    int
	file     int // index in input.files
	size     uint64

	// A linker moves a section in one piece, so its symbols keep their distances.
	section uint32 // 0 if that does not hold
	offset  uint64
	family  family
	// contents is a hash of the bytes of a global that is not writable, and so may be folded into its twin, or 0.
	contents uint64

	// Types have their IDs in the object, which are also their Refs in its unit.
	typ      ctype.ID // of a variable, or a function's result
	params   []ctype.ID
	known    bool
	variadic bool
}

// family is an output section in which linkers keep objects in the order of the
// link. If the input sections have names of their own, as from
// -ffunction-sections, they may be told to sort by those instead.
type family uint8

const (
	noFamily family = iota
	textFamily
	dataFamily
	bssFamily
	sortableText
	sortableData
	sortableBSS
	families
)

func familyOf(section string) family {
	head, tail, _ := strings.Cut(strings.TrimPrefix(section, "."), ".")
	group, _, _ := strings.Cut(tail, ".")
	f := family(slices.Index([]string{"text", "data", "bss"}, head) + 1)
	switch {
	case f == noFamily, group == "startup", group == "exit", group == "hot", group == "unlikely", group == "rel":
		return noFamily
	case tail != "":
		return f - textFamily + sortableText
	}
	return f
}

func (in *input) keepSymbols(set *dedup.Set, index int, f *elffile.File, info *typeinfo.Info) {
	for i, file := range info.Symbols.Files {
		if i == 0 { // GNU ld names the object when the object names no source
			file = objectName(f.Name)
		}
		in.files = append(in.files, set.Name(file))
	}
	in.symbols = make([]inputSymbol, 0, len(info.Objects)+len(info.Functions))
	keepsCodeSize := arch.Of(f).Linking.KeepsCodeSize
	keep := func(s *ctfelf.Symbol) *inputSymbol {
		kept := inputSymbol{symbolKey: keyOf(set, s), strength: strengthOf(s), input: index, file: s.File, size: s.Size}
		if s.InSection() {
			section := &f.Sections[s.Section]
			kept.family = familyOf(section.Name)
			if section.Flags&elf.SHF_MERGE == 0 && (!kept.function || keepsCodeSize) {
				kept.section = s.Section
			}
			kept.offset, _ = f.Address(&s.Symbol)
			if kept.strength != local {
				kept.contents = hashContents(f, s)
			}
		}
		in.symbols = append(in.symbols, kept)
		return &in.symbols[len(in.symbols)-1]
	}
	for i, id := range info.Objects {
		s := keep(&info.Symbols.Objects[i])
		s.typ, s.known = id, id != ctype.None
	}
	for i, t := range info.Functions {
		s := keep(&info.Symbols.Functions[i])
		s.typ, s.params, s.variadic, s.known = t.Ref, t.Params, t.Variadic, t.Kind == ctype.Function
	}
}

func strengthOf(s *ctfelf.Symbol) strength {
	switch {
	case s.Local():
		return local
	case s.Bind() == elf.STB_WEAK:
		return weak
	case s.Section == elffile.SectionCommon:
		return common
	}
	return strong
}

func objectName(path string) string {
	if open := strings.LastIndexByte(path, '('); open >= 0 && strings.HasSuffix(path, ")") {
		path = path[open+1 : len(path)-1]
	}
	return filepath.Base(path)
}
