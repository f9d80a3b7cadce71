package program

import (
	"cmp"
	"debug/elf"
	"errors"
	"path/filepath"
	"slices"

	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// Link puts several files into one address space, as a loader would, so that they can be read as one program:
//
//	app          stays where it was linked               0x401000  call *0x404018
//	rom.elf      stays too, and must agree with app      0x800000  rom_copy
//	libc.so.6    is moved to free addresses            0x5a377980  puts, which the slot at 0x404018 now holds
//
// The steps are in link_fixed.go for files that cannot move, link_dynamic.go for shared libraries, and link_object.go
// for files that are not linked yet.

// Member is one of the files of a Program that Link made.
type Member struct {
	// Program is the file by itself. Its addresses are less by Bias.
	*Program
	Bias uint64
	// Memory is where it is loaded.
	Memory Ranges
	// IsKernel says that it is a vmlinux, and IsModule that it is one of its modules.
	IsKernel, IsModule bool
	// BindsLazily is as in Linkage.
	BindsLazily bool

	loaded        *elffile.File
	table         *Symbols
	exports       map[string][]export
	bindings      []elffile.Binding // of each dynamic symbol
	kernelExports map[string]bool   // see lends
	// borrowed is where it has a copy of a later file's bytes, which that file's symbols describe.
	borrowed Ranges
}

// Name returns the last part of the file's path.
func (m *Member) Name() string { return filepath.Base(m.File.Name) }

func (m *Member) isObject() bool { return m.File.Type == elf.ET_REL }

func (m *Member) isShared() bool { return m.File.Type == elf.ET_DYN && !m.IsKernel }

// MemberAt returns the file that an address is in. It is nil unless Link made the program.
func (p *Program) MemberAt(address uint64) *Member {
	for _, m := range p.Members {
		if m.Memory.Holds(address) {
			return m
		}
	}
	return nil
}

// First returns the first file that Link was given, or else p. Its addresses are p's.
func (p *Program) First() *Program {
	if p.Members == nil {
		return p
	}
	return p.Members[0].Program
}

// IsFurther reports whether Link made the program, and an address is not in its first file.
func (p *Program) IsFurther(address uint64) bool {
	return p.Members != nil && !p.Members[0].Memory.Holds(address)
}

// Files returns those that Link was given, or else the only one.
func (p *Program) Files() []*elffile.File {
	files := []*elffile.File{p.First().File}
	for i := 1; i < len(p.Members); i++ {
		files = append(files, p.Members[i].File)
	}
	return files
}

// MissingLibraries returns the shared libraries that the Files need, and that are not among them.
func (p *Program) MissingLibraries() (missing []string) {
	var given []string
	for _, f := range p.Files() {
		given = append(append(given, filepath.Base(f.Name)), f.DynamicNames(elf.DT_SONAME)...)
	}
	for _, f := range p.Files() {
		for _, name := range f.DynamicNames(elf.DT_NEEDED) {
			if !slices.Contains(given, filepath.Base(name)) && !slices.Contains(missing, name) {
				missing = append(missing, name)
			}
		}
	}
	return missing
}

// SymbolsAt returns the symbols of the file that has an address, at the addresses of that file.
func (p *Program) SymbolsAt(address uint64) *Symbols {
	if m := p.MemberAt(address); m != nil {
		return m.table
	}
	symbols, _ := p.Symbols()
	return symbols
}

const (
	// firstFree is where moved files start, if no other is there. No program is likely to have such numbers by chance.
	firstFree = 0x5a30_0000
	// spacing is the least room between two files, and their alignment.
	spacing = 1 << 16
)

// linker is the state of Link.
type linker struct {
	*Program // the result
	image    *Image
	taken    []Range
	next     uint64 // where to look for room
	standIns []Symbol
}

// Link returns the program that some files make together. Names are looked up in their order.
// The caller keeps them open until after Close.
func Link(files []*Program) (*Program, error) {
	l := &linker{Program: New(files[0].File, files[0].options), next: firstFree}
	for _, p := range files {
		l.Members = append(l.Members, &Member{Program: p, IsModule: IsModule(p.File), IsKernel: p.File.Type != elf.ET_REL && p.File.Section("__ksymtab") != nil})
	}
	for _, step := range []func() error{l.checkKinds, l.placeFixed, l.placeMovable, l.checkFixed, l.joinFiles, l.relocateObjects, l.relocateDynamic} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	l.joinSymbols()
	l.joinTheRest()
	return l.Program, nil
}

func (l *linker) checkKinds() error {
	first := l.Members[0]
	for _, m := range l.Members[1:] {
		f := m.File
		switch {
		case m.Processor.Name != first.Processor.Name || f.Target != first.File.Target:
			return f.Errorf("it is for %s %s, but %s is for %s %s", f.Target, m.Processor.Name, first.File.Name, first.File.Target, first.Processor.Name)
		case m.IsKernel && first.isObject():
		case m.IsProgram():
			return f.Errorf("it is a program, and so cannot supply code to %s (analyse one program at a time, and give it first)", first.File.Name)
		case first.isShared() && !m.isShared():
			return f.Errorf("it has a fixed address, but %s may be loaded anywhere, and so can call it only through a pointer", first.File.Name)
		}
	}
	return nil
}

// IsProgram reports whether the file is one that an operating system starts.
func (p *Program) IsProgram() bool {
	return p.File.IsPIE() || (p.File.Type == elf.ET_EXEC && isHosted(p.File))
}

// load fixes a member's addresses.
func (l *linker) load(m *Member, bias uint64) (err error) {
	m.Bias, m.loaded = bias, m.File.AsLoaded(bias)
	m.Memory = memoryOf(m.loaded)
	l.taken = append(l.taken, m.Memory...)
	m.table, err = m.Symbols()
	switch {
	case err != nil:
		return err
	case m.isObject():
		return m.copyRelocated()
	}
	return m.readExports()
}

func memoryOf(f *elffile.File) Ranges {
	var all []Range
	for i := range f.Sections {
		if s := &f.Sections[i]; takesMemory(s) {
			all = append(all, Range{f.Base(i), f.Base(i) + s.Size})
		}
	}
	return Merge(all)
}

// takesMemory leaves out .tbss, which shares its addresses with what follows.
func takesMemory(s *elffile.Section) bool {
	return s.Loaded() && s.Size > 0 && (s.InFile() || s.Flags&elf.SHF_TLS == 0)
}

func (l *linker) placeFixed() error {
	for i, m := range l.Members {
		if m.isObject() || (m.isShared() && i > 0) {
			continue
		}
		if err := l.load(m, 0); err != nil {
			return err
		}
		if m.IsKernel && len(m.Memory) > 0 { // a module's references to it reach only so far
			l.next = m.Memory[len(m.Memory)-1].End
		}
	}
	return nil
}

func (l *linker) placeMovable() error {
	for _, m := range l.Members {
		if m.loaded != nil {
			continue
		}
		var size uint64
		for _, r := range memoryOf(m.File) {
			size = max(size, r.End)
			if r.End < r.Start {
				size = ^uint64(0)
			}
		}
		start, err := l.reserve(size)
		if err != nil {
			return m.File.Errorf("%w", err)
		}
		if m.isObject() { // its debug information is relocated to the same addresses
			m.Program, start = New(m.File.PlacedAt(start), m.options), 0
		}
		if err := l.load(m, start); err != nil {
			return err
		}
	}
	return nil
}

var errNoRoom = errors.New("there is no room for it among the addresses of the other files")

// reserve returns the start of some free addresses.
func (l *linker) reserve(size uint64) (uint64, error) {
	const largest = 1 << 40
	limit := ^uint64(0) - spacing
	if l.File.WordSize == 4 {
		limit = firstExternal32
	}
	for taken := Merge(slices.Clone(l.taken)); ; {
		start := binio.AlignUp(l.next, spacing) + spacing
		if start < l.next || start > limit || size > min(largest, limit-start) {
			return 0, errNoRoom
		}
		inTheWay := taken.Overlapping(start-spacing, start+size+spacing)
		if len(inTheWay) == 0 {
			l.next = start + size
			return start, nil
		}
		l.next = inTheWay[len(inTheWay)-1].End
	}
}

func (l *linker) joinFiles() (err error) {
	first := l.Members[0]
	l.File = first.loaded.AsLoaded(0)
	for _, m := range l.Members[1:] {
		l.File.Append(m.loaded)
	}
	l.image, err = l.Image()
	if err != nil {
		return err
	}
	l.image.IsHosted = isHosted(first.File) || first.isObject()
	for i := range l.image.Sections {
		s := &l.image.Sections[i]
		s.IsOpaque = slices.ContainsFunc(l.Members[1:], func(m *Member) bool { return m.IsKernel && m.Memory.Holds(s.Start) })
	}
	l.image.prepare()
	return nil
}

func (l *linker) joinSymbols() {
	all := newSymbols()
	all.Table, all.HasMappings, all.first = Separate, true, l.Members[0].table
	for _, m := range l.Members {
		own := m.table
		own.LacksStatics = own.LacksStatics && (!m.isObject() || own.Sources == nil) // a small one may have none
		all.Table, all.LacksStatics = min(all.Table, own.Table), all.LacksStatics || own.LacksStatics
		all.HasMappings = all.HasMappings && own.HasMappings
		all.Sources, all.Undefined = append(all.Sources, own.Sources...), append(all.Undefined, own.Undefined...)
		all.Data, all.Plain = m.appendMoved(all.Data, own.Data), m.appendMoved(all.Plain, own.Plain)
		for k := range kindCount {
			list := &all.kinds[k].list
			*list = slices.Grow(*list, len(own.kinds[k].list))
			for _, s := range own.kinds[k].list {
				if k < threadLocalKind {
					s.Address += m.Bias
				}
				if k >= threadLocalKind || !m.borrowed.Holds(s.Address) {
					*list = append(*list, s)
				}
			}
		}
	}
	all.kinds[functionKind].list = append(all.kinds[functionKind].list, l.standIns...)
	for _, ranges := range []Ranges{all.Data, all.Plain} {
		slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	}
	l.symbols = func() (*Symbols, error) { return all, nil }
}

func (m *Member) appendMoved(to, from Ranges) Ranges {
	for _, r := range from {
		for _, hole := range m.borrowed.Overlapping(r.Start, r.End) {
			if r.Start < hole.Start {
				to = append(to, Range{r.Start, hole.Start})
			}
			r.Start = hole.End
		}
		if r.Start < r.End {
			to = append(to, Range{r.Start + m.Bias, r.End + m.Bias})
		}
	}
	return to
}

// joinTheRest leaves the debug information to the first file.
func (l *linker) joinTheRest() {
	var tables []*cfi.Table
	var damage error
	for _, m := range l.Members {
		table, err := cfi.Read(m.loaded)
		tables, damage = append(tables, table), cmp.Or(damage, err)
	}
	joined, first, members := cfi.Join(l.File, tables), l.First(), l.Members
	l.callFrames = func() (*cfi.Table, error) { return joined, damage }
	l.debugFile, l.dwarf, l.gsym = first.debugFile, first.dwarf, first.gsym
	l.build = func() *Build {
		build := *first.Build()
		build.LinkerMayFold = build.LinkerMayFold || slices.ContainsFunc(members, (*Member).HasFoldingLinker)
		return &build
	}
}
