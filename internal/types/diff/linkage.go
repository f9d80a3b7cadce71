package diff

import (
	"debug/elf"
	"strings"

	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/symname"
	"github.com/innards-dev/innards/internal/typeinfo"
)

// input is a file's types, and what only its ELF tables say about its symbols.
type input struct {
	*typeinfo.Info
	// emptyTable tells a file that defines nothing from one that was stripped.
	emptyTable bool
	form       form
	visible    map[string]bool // the names that other modules can bind to
}

// form says which question about linkage a file can answer.
type form uint8

const (
	otherForm form = iota // what a program exports depends on its linker and libraries
	object
	library
)

func (in *input) hasSymbols() bool { return len(in.Objects)+len(in.Functions) > 0 || in.emptyTable }

// linkage returns a word for who can use the symbol, or "" if that is not known.
func (in *input) linkage(s symbol) string {
	name := symname.Unversioned(s.name)
	switch {
	case in.form == library && in.visible[name]:
		return "exported"
	case in.form == library:
		return "local"
	case in.form != object:
		return ""
	case s.local:
		return "static"
	case in.visible[name]:
		return "global"
	}
	return "hidden"
}

func (in *input) readLinkage(path string) error {
	f, err := elffile.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	section := f.SectionOfType(elf.SHT_SYMTAB)
	if section != nil && !in.hasSymbols() {
		symbols, err := ctfelf.ReadSymbols(f, section)
		if err != nil {
			return err
		}
		in.emptyTable = len(symbols.Objects)+len(symbols.Functions) == 0
	}
	kind := object
	if f.Type != elf.ET_REL {
		kind, section = library, f.SectionOfType(elf.SHT_DYNSYM)
	}
	if section == nil || (kind == library && !isLibrary(f)) {
		return nil
	}
	table, err := f.SymbolTable(section)
	if err != nil {
		return err
	}
	in.form, in.visible = kind, map[string]bool{}
	entries, otherAt := f.Raw(section), 13 // of st_other
	if f.WordSize == 8 {
		otherAt = 5
	}
	for i := range table.Len() {
		s, err := table.At(i)
		if err != nil {
			return err
		}
		visibility := elf.ST_VISIBILITY(entries[i*f.SymbolSize()+otherAt])
		if s.Section != elffile.SectionUndefined && s.Bind() != elf.STB_LOCAL && (visibility == elf.STV_DEFAULT || visibility == elf.STV_PROTECTED) {
			name := symname.Unversioned(s.Name)
			in.visible[strings.Clone(name)] = true
		}
	}
	return nil
}

// isLibrary tells a shared library from a position-independent program.
func isLibrary(f *elffile.File) bool {
	dynamic := f.SectionOfType(elf.SHT_DYNAMIC)
	if f.Type != elf.ET_DYN || dynamic == nil {
		return false
	}
	word := func(b []byte) uint64 {
		if f.WordSize == 8 {
			return f.Order.Uint64(b)
		}
		return uint64(f.Order.Uint32(b))
	}
	for b := f.Raw(dynamic); len(b) >= 2*f.WordSize; b = b[2*f.WordSize:] {
		if word(b) == uint64(elf.DT_FLAGS_1) && word(b[f.WordSize:])&uint64(elf.DF_1_PIE) != 0 {
			return false
		}
	}
	return true
}

// compareLinkage takes the same symbol of each side, in either order.
func (c *comparer) compareLinkage(a, b symbol) {
	subject := a.String()
	if a.side > b.side {
		a, b = b, a
	}
	// Symbols without types include the linker's own, and two statics may share their name with a global.
	if c.sides[0].form != c.sides[1].form || a.typ == nil || b.typ == nil || (a.local && b.local) {
		return
	}
	if before, after := c.sides[0].linkage(a), c.sides[1].linkage(b); before != after {
		c.report(subject, "linkage-changed", "", before, after, "changed from %s to %s", before, after)
	}
}
