package program

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/elffile"
)

// export is a dynamic symbol that a file defines, at its loaded address.
type export struct {
	elffile.Symbol
	binding elffile.Binding
}

// copied is a library's variable, and the room that a program has made for it.
type copied struct{ from, to, size uint64 }

// dynamicLinker does the work of ld.so.
type dynamicLinker struct {
	*linker
	copies []copied
	// isBound has the addresses of the definitions that a reference from another file was bound to.
	isBound map[uint64]bool
}

func (l *linker) relocateDynamic() error {
	d := &dynamicLinker{linker: l, isBound: map[uint64]bool{}}
	stubs := map[uint64]uint64{}
	linked := slices.DeleteFunc(slices.Clone(l.Members), (*Member).isObject)
	for _, m := range linked {
		own, err := m.Image()
		if err == nil {
			err = d.relocate(m, own)
		}
		if err != nil {
			return err
		}
		m.BindsLazily = own.BindsLazily
		l.image.BindsLazily = l.image.BindsLazily || own.BindsLazily
		l.image.UnreadRelocations = cmp.Or(l.image.UnreadRelocations, own.UnreadRelocations)
		for stub, slot := range own.Stubs() {
			stubs[stub+m.Bias] = slot + m.Bias
		}
	}
	l.image.stubs = func() map[uint64]uint64 { return stubs }
	l.image.sortRelocations()
	d.copyVariables()
	d.findExported()
	return nil
}

func (m *Member) readExports() error {
	s := m.File.SectionOfType(elf.SHT_DYNSYM)
	if s == nil {
		return nil
	}
	table, err := m.File.SymbolTable(s)
	if err != nil {
		return err
	}
	m.bindings, err = m.File.Bindings(table.Len())
	m.exports = make(map[string][]export, table.Len())
	for i := 1; i < table.Len() && err == nil; i++ {
		var symbol elffile.Symbol
		symbol, err = table.At(i)
		if symbol.IsExported() {
			m.exports[symbol.Name] = append(m.exports[symbol.Name], export{m.moved(symbol), m.bindings[i]})
		}
	}
	return err
}

// moved returns one of a member's symbols at its loaded address.
func (m *Member) moved(s elffile.Symbol) elffile.Symbol {
	if s.InSection() && s.Type() != elf.STT_TLS {
		s.Value += m.Bias
	}
	return s
}

// find returns the definition that a member gives to a reference with some version, by the rules of glibc.
func (m *Member) find(name, version string) (elffile.Symbol, bool) {
	candidates := m.exports[name]
	i := slices.IndexFunc(candidates, func(e export) bool {
		return e.binding.Name == version || e.binding.Name == "" || (version == "" && e.binding.IsOldest)
	})
	if i < 0 && version == "" {
		i = slices.IndexFunc(candidates, func(e export) bool { return !e.binding.Hidden })
	}
	if i < 0 {
		return elffile.Symbol{}, false
	}
	return candidates[i].Symbol, true
}

// bind returns the first definition of a symbol that a member refers to, or else the symbol itself.
func (d *dynamicLinker) bind(m *Member, s elffile.Symbol, isCopy bool) (_ elffile.Symbol, isFound bool) {
	isOwn := s.Section != elffile.SectionUndefined && (s.Bind() == elf.STB_LOCAL || elf.ST_VISIBILITY(s.Other) != elf.STV_DEFAULT)
	if isOwn || int(s.Index) >= len(m.bindings) {
		return m.moved(s), false
	}
	for _, other := range d.Members {
		if found, ok := other.find(s.Name, m.bindings[s.Index].Name); ok && (other != m || !isCopy) {
			d.isBound[found.Value] = d.isBound[found.Value] || other != m
			return found, true
		}
	}
	return m.moved(s), false
}

// relocate reads the words that a relocation adds to from the member's own Image.
func (d *dynamicLinker) relocate(m *Member, own *Image) error {
	f, types := m.File, &d.Processor.Linking.Relocations
	add := func(entry *elffile.Relocation, hasAddend bool) {
		if place := own.SectionAt(entry.Offset); !hasAddend && place != nil && place.End-entry.Offset >= uint64(f.WordSize) {
			entry.Addend = f.Order.Uint(place.From(entry.Offset)[:f.WordSize])
		}
		entry.Offset += m.Bias
		if entry.Type == types.Relative || entry.Type == types.Indirect {
			entry.Addend += m.Bias
		}
		d.add(m, entry)
	}
	for i := range f.Sections {
		switch s := &f.Sections[i]; {
		case !s.Loaded() || !s.InFile():
		case s.Type == elf.SHT_REL || s.Type == elf.SHT_RELA:
			if err := f.EachRelocation(s, func(r *elffile.Relocation) { add(r, s.Type == elf.SHT_RELA) }); err != nil {
				return err
			}
		case s.Type == sectionRELR || s.Type == sectionAndroidRELR:
			f.EachRELR(s, func(address uint64) { add(&elffile.Relocation{Offset: address, Type: types.Relative}, false) })
		}
	}
	return nil
}

func (d *dynamicLinker) add(m *Member, entry *elffile.Relocation) {
	types, asked := &d.Processor.Linking.Relocations, entry.Symbol
	definition, isFound := d.bind(m, asked, entry.Type == types.Copy)
	if entry.Type == types.Copy {
		if isFound && d.makeRoom(copied{definition.Value, entry.Offset, min(asked.Size, definition.Size)}) {
			d.isBound[entry.Offset] = true
			return
		}
		definition = asked
	}
	entry.Symbol = definition
	d.image.addRelocation(entry, true)
	// In a program that cannot move, the address of a library's function is that of its stub.
	if isFound && entry.Type == types.Slot && !asked.InSection() && asked.Value != 0 {
		d.image.AddressedByStub = append(d.image.AddressedByStub, d.image.Relocations[len(d.image.Relocations)-1])
	}
}

// makeRoom gives a program's section of zeros some bytes, into which a variable can be copied.
func (d *dynamicLinker) makeRoom(c copied) bool {
	const largest = 16 << 20
	m := d.image
	if from := m.SectionAt(c.from); from == nil {
		return m.Allocated.Holds(c.from) // it starts as zeros too
	} else if c.size > from.End-c.from {
		return false
	}
	isHome := func(s elffile.Section) bool {
		return takesMemory(&s) && c.size <= s.Size && c.to-s.Address <= s.Size-c.size
	}
	i := slices.IndexFunc(d.File.Sections, isHome)
	if i < 0 || d.File.Sections[i].Size > largest {
		return false
	}
	home := &d.File.Sections[i]
	if !slices.ContainsFunc(d.copies, func(other copied) bool { return other.to-home.Address < home.Size }) {
		data := make([]byte, home.Size)
		copy(data, d.File.Raw(home))
		home.Type = elf.SHT_PROGBITS
		home.SetContents(data)
		m.Sections = slices.DeleteFunc(m.Sections, func(s Section) bool { return s.Start == home.Address })
		m.Sections = append(m.Sections, newSection(d.File, home, Range{home.Address, home.Address + home.Size}))
		m.sortSections()
	}
	d.copies = append(d.copies, c)
	return true
}

// copyVariables comes once the variables have their own relocations.
func (d *dynamicLinker) copyVariables() {
	m := d.image
	var added []Relocation
	for _, c := range d.copies {
		from, to := m.SectionAt(c.from), m.SectionAt(c.to)
		if from == nil || to == nil || !d.Members[0].Memory.Holds(c.to) || c.size > from.End-c.from {
			continue
		}
		copy(to.From(c.to), from.From(c.from)[:c.size])
		first, _ := slices.BinarySearchFunc(m.Relocations, c.from, func(r Relocation, at uint64) int { return cmp.Compare(r.Address, at) })
		for _, r := range m.Relocations[first:] {
			if r.Address-c.from >= c.size {
				break
			}
			r.Address += c.to - c.from
			added = append(added, r)
		}
	}
	m.Relocations = append(m.Relocations, added...)
	m.sortRelocations()
}

// findExported lists what code outside all the files can come by. The libraries of the C and C++ run-times
// use no other library's names, so any other that is missing, or can be opened, may use them all.
func (d *dynamicLinker) findExported() {
	first := d.Members[0]
	isOpen := first.isObject() || (first.isShared() && !first.File.IsPIE())
	isOpen = isOpen || slices.ContainsFunc(d.MissingLibraries(), func(name string) bool { return !isRunTime(name) })
	for _, m := range d.Members {
		opens := slices.ContainsFunc([]string{"dlopen", "dlmopen", "dlsym", "dlvsym"}, m.table.Imports)
		isOpen = isOpen || (opens && !m.IsRunTime())
	}
	for _, m := range d.Members {
		for _, versions := range m.exports {
			for _, e := range versions {
				// The dynamic linker, and a run-time library that is not given, set the variables of the others.
				isUsed := isOpen || (m == first && !d.isBound[e.Value]) || (e.Type() == elf.STT_OBJECT && strings.HasPrefix(e.Name, "_"))
				if isUsed && e.InSection() && e.Type() != elf.STT_TLS {
					d.image.Exported = append(d.image.Exported, e.Value)
				}
			}
		}
	}
	slices.Sort(d.image.Exported)
}

// IsRunTime reports whether the file is a shared library of the C or C++ run-time.
func (m *Member) IsRunTime() bool {
	return slices.ContainsFunc(m.File.DynamicNames(elf.DT_SONAME), isRunTime)
}

func isRunTime(library string) bool {
	return slices.ContainsFunc([]string{
		"ld-linux", "ld.so", "ld-musl", "libc.so", "libc.musl", "libm.so", "libpthread.so", "libdl.so", "librt.so", "libgcc_s.so", "libstdc++.so",
	}, func(prefix string) bool { return strings.HasPrefix(library, prefix) })
}
