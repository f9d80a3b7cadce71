package diff

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/symname"
)

// A separate debug file has only the headers of .dynsym, .dynamic and the tables of versions. Its .symtab still
// shows a library's exports, since a linker makes every other definition local or hidden.

func hasHeader(f *elffile.File, name string) bool {
	return slices.ContainsFunc(f.Sections, func(s elffile.Section) bool { return s.Name == name })
}

// readDebugFile finds the exports, if f is that of a library and not of a position-independent program.
func (t *tables) readDebugFile(f *elffile.File) error {
	section := f.SectionOfType(elf.SHT_SYMTAB)
	if section == nil {
		return nil
	}
	table, err := f.SymbolTable(section)
	if err != nil {
		return err
	}
	var exports []export
	for i := range table.Len() {
		s, err := table.At(i)
		if err != nil {
			return err
		}
		if startsProgram(f, &s) {
			return nil
		}
		namesVersion := s.Section == elffile.SectionAbsolute && s.Type() == elf.STT_OBJECT && s.Value == 0 && s.Size == 0
		if s.IsExported() && !namesVersion && !isToolchains(s.Name) {
			exports = append(exports, splitVersion(s))
		}
	}
	t.form, t.dynamic, t.lostVersions = library, exports, hasHeader(f, ".gnu.version_d")
	return nil
}

// startsProgram does not go by the interpreter alone: libc.so has one, and a static program has none.
func startsProgram(f *elffile.File, s *elffile.Symbol) bool {
	switch s.Name {
	case "_start", "__start":
		return s.InSection() && s.Value == f.Entry
	case "main":
		return s.InSection() && hasHeader(f, ".interp")
	}
	return false
}

// splitVersion takes the version from a name such as "f@V1" or "f@@V2".
func splitVersion(s elffile.Symbol) export {
	whole := strings.Clone(s.Name)
	s.Name = symname.Unversioned(whole)
	suffix := whole[len(s.Name):]
	return export{s, elffile.Version{Name: strings.TrimLeft(suffix, "@"), Hidden: strings.Count(suffix, "@") == 1}}
}

// hidesVersion reports whether an export may have a version that its file does not show.
func (c *comparer) hidesVersion(s symbol) bool {
	return c.sides[s.side].lostVersions && s.version.Name == ""
}
