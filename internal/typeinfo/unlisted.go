package typeinfo

import (
	"debug/elf"
	"slices"

	"github.com/innards-dev/innards/ctype"
	"github.com/innards-dev/innards/internal/format/ctfelf"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// CTF has no entries for thread-local variables and IFUNCs. With Options.AllSymbols they follow the symbols that have.

// withUnlisted returns the symbols that DWARF is asked about. The unlisted ones are given
// no place, so that they are found by name: their values are an offset, or a resolver's address.
func withUnlisted(symbols *ctfelf.Symbols) *ctfelf.Symbols {
	all := *symbols
	all.Objects, all.Functions = slices.Clip(all.Objects), slices.Clip(all.Functions)
	for _, s := range symbols.Unlisted {
		s.Section = elffile.SectionUndefined
		if s.Type() == elf.STT_TLS {
			s.Info = elf.ST_INFO(s.Bind(), elf.STT_OBJECT)
			all.Objects = append(all.Objects, s)
		} else {
			s.Info, s.Size = elf.ST_INFO(s.Bind(), elf.STT_FUNC), 0
			all.Functions = append(all.Functions, s)
		}
	}
	return &all
}

// restoreUnlisted undoes the disguises of withUnlisted, given what that took. An IFUNC
// that was not found by name gets the type that its resolver returns a pointer to.
func (info *Info) restoreUnlisted(listed *ctfelf.Symbols) {
	resolved := info.resolvedTypes(listed)
	info.Symbols.Unlisted = nil
	object, function := len(listed.Objects), len(listed.Functions)
	for _, s := range listed.Unlisted {
		if s.Type() == elf.STT_TLS {
			info.Symbols.Objects[object] = s
			object++
			continue
		}
		info.Symbols.Functions[function] = s
		if t := resolved[placeOf(&s)]; t != nil && s.Type() == elf.STT_GNU_IFUNC && info.Functions[function].Kind != ctype.Function {
			info.Functions[function] = t.Clone()
		}
		function++
	}
}

type place struct {
	section uint32
	value   uint64
}

func placeOf(s *ctfelf.Symbol) place { return place{s.Section, s.Value} }

// resolvedTypes returns the type of function that each function returns a pointer to, if it does.
func (info *Info) resolvedTypes(listed *ctfelf.Symbols) map[place]*ctype.Type {
	resolved := map[place]*ctype.Type{}
	for i := range listed.Functions {
		pointer := info.Types.Type(info.Types.Resolve(info.Functions[i].Ref))
		if pointer == nil || pointer.Kind != ctype.Pointer {
			continue
		}
		if t := info.Types.Type(info.Types.Resolve(pointer.Ref)); t != nil && t.Kind == ctype.Function {
			resolved[placeOf(&listed.Functions[i])] = t
		}
	}
	return resolved
}
