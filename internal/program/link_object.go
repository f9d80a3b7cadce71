package program

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/arch"
	"github.com/innards-dev/innards/internal/binio"
	"github.com/innards-dev/innards/internal/format/elffile"
)

// An object's sections are laid end to end, and its relocations are applied to a copy of them. What a linker would add
// comes after all the files:
//
//	.got        a slot for each symbol that needs one
//	.thunks     code for the undefined names whose meaning is fixed, such as __x86_return_thunk
//	externals   an address for each other undefined name, and for each veneer, within reach of a branch
//
// Xtensa's calls and literals reach too short a way for that, so the decoder is told where the far ones lead.

// Unapplied is a relocation of an object that is not modelled, or whose value does not fit.
type Unapplied struct {
	Address uint64
	Type    uint32
}

const (
	thunkRoom    = 4096
	externalRoom = 16 << 20
)

// objectLinker does the work of ld, or of the kernel's loader of modules.
type objectLinker struct {
	*linker
	defined map[string]elffile.Symbol // the globals that have been looked up, at their loaded addresses
	got     madeSection
	thunks  madeSection
	slots   map[slotKey]uint64
	far     map[uint64]uint64 // the targets that did not fit, by instruction
	fixup   arch.Fixup        // of the current relocation
	// uppers are the values of the relocations of the current section, by place, and lowers those that wait for them.
	uppers map[uint64]int64
	lowers []elffile.Relocation
}

// madeSection is one that no file has.
type madeSection struct {
	start uint64
	data  []byte
}

func (s *madeSection) add(data []byte) uint64 {
	s.data = append(s.data, data...)
	return s.start + uint64(len(s.data)-len(data))
}

type slotKey struct {
	value    uint64
	isThread bool
}

// IsModule reports whether a file is a module of Linux.
func IsModule(f *elffile.File) bool {
	return f.Type == elf.ET_REL && (f.Section(".gnu.linkonce.this_module") != nil || f.Section(".modinfo") != nil)
}

// copyRelocated gives each section that has relocations bytes of its own.
func (m *Member) copyRelocated() error {
	isCopied, room := map[uint32]bool{}, uint64(len(m.File.Data))
	for i := range m.File.Sections {
		s := &m.File.Sections[i]
		target := m.targetOf(s)
		switch {
		case target == nil || isCopied[s.Info]:
			continue
		case s.Type != elf.SHT_REL && s.Type != elf.SHT_RELA:
			return m.File.Errorf("%s: compact relocations are %w (assemble without --crel)", s.Name, binio.ErrUnsupported)
		case target.Size > room:
			return m.File.Errorf("damaged section table: %s overlaps other sections", target.Name)
		}
		isCopied[s.Info], room = true, room-target.Size
		target.SetContents(slices.Clone(m.loaded.Raw(target)))
	}
	return nil
}

// targetOf returns the loaded section that another has the relocations of, or nil.
func (m *Member) targetOf(s *elffile.Section) *elffile.Section {
	if !s.HoldsRelocations() || uint64(s.Info) >= uint64(len(m.loaded.Sections)) {
		return nil
	}
	if target := &m.loaded.Sections[s.Info]; target.Loaded() && target.InFile() && target.Size > 0 {
		return target
	}
	return nil
}

func (l *linker) relocateObjects() error {
	objects := slices.DeleteFunc(slices.Clone(l.Members), func(m *Member) bool { return !m.isObject() })
	if len(objects) == 0 {
		return nil
	}
	o := &objectLinker{linker: l, defined: map[string]elffile.Symbol{}, slots: map[slotKey]uint64{}, uppers: map[uint64]int64{}}
	o.far = map[uint64]uint64{}
	if err := o.makeRoom(objects); err != nil {
		return err
	}
	for _, m := range objects {
		if err := o.define(m); err != nil {
			return err
		}
	}
	for _, m := range objects {
		for i := range m.File.Sections {
			if err := o.relocate(m, &m.File.Sections[i]); err != nil {
				return err
			}
		}
	}
	l.image.patched = Merge(l.image.patched)
	o.redirectFar()
	o.addSection(".got", &o.got, elf.SHF_WRITE)
	o.addSection(".thunks", &o.thunks, elf.SHF_EXECINSTR)
	slices.SortFunc(l.image.Unapplied, func(a, b Unapplied) int { return cmp.Compare(a.Address, b.Address) })
	return nil
}

// redirectFar gives the program a processor of its own, if it needs one.
func (o *objectLinker) redirectFar() {
	if len(o.far) == 0 || o.Processor.Machine == nil {
		return
	}
	processor, machine := *o.Processor, *o.Processor.Machine
	machine.Set = machine.Redirected(o.far)
	processor.Machine, processor.Set = &machine, machine.Set
	o.Processor = &processor
}

func (o *objectLinker) makeRoom(objects []*Member) error {
	// A relocation takes at least two words of its file, and asks for no more than that of the GOT.
	var gotRoom uint64
	for _, m := range objects {
		for i := range m.File.Sections {
			if s := &m.File.Sections[i]; m.targetOf(s) != nil {
				gotRoom += s.Size
			}
		}
	}
	gotRoom = binio.AlignUp(gotRoom+1, thunkRoom)
	start, err := o.reserve(gotRoom + thunkRoom + spacing + externalRoom)
	if err != nil {
		return o.File.Errorf("%w", err)
	}
	o.got.start, o.thunks.start = start, start+gotRoom
	o.image.ObjectsGOT, o.image.firstExternal = start, o.thunks.start+thunkRoom+spacing
	o.image.Veneers = map[uint64]uint64{}
	o.got.add(make([]byte, o.File.WordSize)) // so that its address is in a section
	return nil
}

func (o *objectLinker) addSection(name string, made *madeSection, flags elf.SectionFlag) {
	if len(made.data) == 0 {
		return
	}
	s := elffile.Section{Name: name, Type: elf.SHT_PROGBITS, Flags: elf.SHF_ALLOC | flags, Address: made.start}
	s.SetContents(made.data)
	o.File.AppendSection(s)
	m, place := o.image, Range{s.Address, s.Address + s.Size}
	m.Sections, m.Allocated = append(m.Sections, newSection(o.File, &s, place)), Merge(append(m.Allocated, place))
	m.sortSections()
}

// define adds an object's globals. The first strong definition of a name counts, or else the first weak one.
func (o *objectLinker) define(m *Member) error {
	s := m.File.SectionOfType(elf.SHT_SYMTAB)
	if s == nil {
		return nil
	}
	table, err := m.File.SymbolTable(s)
	for i := 1; err == nil && i < table.Len(); i++ {
		var symbol elffile.Symbol
		symbol, err = table.At(i)
		if symbol.Bind() == elf.STB_LOCAL || !m.place(&symbol) || !m.lends(symbol.Name) {
			continue
		}
		if earlier, isDefined := o.defined[symbol.Name]; !isDefined || (earlier.Bind() == elf.STB_WEAK && symbol.Bind() != elf.STB_WEAK) {
			o.defined[symbol.Name] = symbol
		}
		if symbol.InSection() && symbol.Type() != elf.STT_TLS {
			o.image.Exported = append(o.image.Exported, symbol.Value)
		}
	}
	return err
}

// place moves an object's symbol to its loaded address, and reports whether it has one.
func (m *Member) place(s *elffile.Symbol) bool {
	if s.InSection() && int(s.Section) < len(m.File.Sections) && s.Type() != elf.STT_TLS {
		s.Value += m.File.Base(int(s.Section))
	}
	return s.InSection() || s.Section == elffile.SectionAbsolute
}

// lends reports whether other files can use one of a member's globals. In a kernel they can only if it is exported.
func (m *Member) lends(name string) bool {
	if !m.IsKernel && !m.IsModule {
		return true
	}
	if m.kernelExports == nil {
		m.kernelExports = map[string]bool{}
		for _, k := range []kind{dataLabelKind, objectKind} {
			for _, s := range m.table.kinds[k].list {
				if exported, isExport := strings.CutPrefix(s.Name, "__ksymtab_"); isExport {
					m.kernelExports[exported] = true
				}
			}
		}
	}
	return m.kernelExports[name] || (m.IsKernel && len(m.kernelExports) == 0)
}

// resolve returns the definition of a symbol that an object refers to. It is undefined if there is none.
func (o *objectLinker) resolve(m *Member, s elffile.Symbol) elffile.Symbol {
	isOwn := m.place(&s)
	if s.Name == "" || (isOwn && (s.Bind() != elf.STB_WEAK || m.IsModule)) {
		return s
	}
	definition, isKnown := o.defined[s.Name]
	if !isKnown {
		definition = o.lookUp(s, m.IsModule)
		o.defined[s.Name] = definition
	}
	return definition
}

// lookUp searches the linked files.
func (o *objectLinker) lookUp(s elffile.Symbol, inKernel bool) elffile.Symbol {
	if s.Name == "_GLOBAL_OFFSET_TABLE_" {
		return elffile.Symbol{Value: o.got.start, Section: elffile.SectionAbsolute}
	}
	for _, m := range o.Members {
		if found, isFound := m.findDefault(s.Name); isFound {
			return found
		}
	}
	if standIn := o.Processor.Linking.StandIn; standIn != nil {
		if code := standIn(s.Name, inKernel); code != nil {
			made := Symbol{Name: s.Name, Address: o.thunks.add(code), Size: uint64(len(code)), info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), InCode: true, InSection: true}
			o.standIns = append(o.standIns, made)
			return elffile.Symbol{Name: s.Name, Value: made.Address | o.image.codeBit, Info: made.info, Section: elffile.SectionAbsolute}
		}
	}
	o.image.HasUndefined = true
	return elffile.Symbol{Name: s.Name}
}

// findDefault returns the definition that a linked member gives to a new link.
func (m *Member) findDefault(name string) (elffile.Symbol, bool) {
	if m.isShared() {
		i := slices.IndexFunc(m.exports[name], func(e export) bool { return !e.binding.Hidden })
		if i < 0 {
			return elffile.Symbol{}, false
		}
		return m.exports[name][i].Symbol, true
	}
	if m.isObject() || !m.lends(name) {
		return elffile.Symbol{}, false
	}
	for _, s := range m.table.Named(name) {
		if s.Bind() != elf.STB_LOCAL {
			found := elffile.Symbol{Name: name, Value: s.Address, Info: s.info, Section: elffile.SectionAbsolute}
			if s.Type() == elf.STT_FUNC && !s.IsPlain {
				found.Value |= m.Processor.CodeBit()
			}
			return found, true
		}
	}
	return elffile.Symbol{}, false
}

func (o *objectLinker) relocate(m *Member, s *elffile.Section) error {
	target := m.targetOf(s)
	if target == nil {
		return nil
	}
	clear(o.uppers)
	o.lowers = o.lowers[:0]
	apply := func(r *elffile.Relocation) {
		if !o.apply(m, target, r, s.Type == elf.SHT_RELA) {
			o.leave(m, target, r)
		}
	}
	fixups, last := o.Processor.Linking.Fixups, uint32(0)
	err := m.File.EachRelocation(s, func(r *elffile.Relocation) {
		if r.Type != last {
			last, o.fixup = r.Type, fixups(r.Type)
		}
		if o.fixup.ByOpcode != nil {
			last, o.fixup = 0, o.fixup.ByOpcode(m.loaded.Raw(target)[min(r.Offset, target.Size):])
		}
		switch {
		case r.Type == 0 || o.fixup.Target == arch.Nothing:
		case o.fixup.Target == arch.UpperHalf:
			o.lowers = append(o.lowers, *r)
		default:
			apply(r)
		}
	})
	for i := range o.lowers {
		o.fixup = fixups(o.lowers[i].Type)
		apply(&o.lowers[i])
	}
	if len(o.image.Externals) > externalRoom/ExternalSpacing {
		return m.File.Errorf("it has more than %d undefined names", externalRoom/ExternalSpacing)
	}
	return err
}

// leave notes a relocation that was not applied. Its symbol's address may be taken.
func (o *objectLinker) leave(m *Member, target *elffile.Section, r *elffile.Relocation) {
	at := target.Address + min(r.Offset, target.Size-1)
	o.image.Unapplied = append(o.image.Unapplied, Unapplied{at, r.Type})
	o.image.Relocations = append(o.image.Relocations, Relocation{Address: at, Size: 1, IsImported: true})
	if s := o.resolve(m, r.Symbol); s.Type() != elf.STT_TLS && s.Section != elffile.SectionUndefined {
		o.image.Unmodelled = append(o.image.Unmodelled, s.Value, s.Value+r.Addend)
	}
}

// addressOf gives an undefined symbol that of an External.
func (o *objectLinker) addressOf(s *elffile.Symbol) uint64 {
	address, isKnown := o.image.valueOf(s, 0)
	if !isKnown && s.Type() != elf.STT_TLS { // it is declared as a variable
		return o.image.AddExternal(External{Name: s.Name})
	}
	return address
}

// apply does the current fixup, and reports whether it could.
func (o *objectLinker) apply(m *Member, target *elffile.Section, r *elffile.Relocation, hasAddend bool) bool {
	fixup, order, data := &o.fixup, o.File.Order, m.loaded.Raw(target)
	field, isInside := binio.Slice(data, r.Offset, uint64(fixup.Size))
	if fixup.Target == arch.NotModelled || !isInside {
		return false
	}
	symbol, place, addend := o.resolve(m, r.Symbol), target.Address+r.Offset, int64(r.Addend)
	if !fixup.IsBranch && !fixup.MayBeFar && !IsKernelTable(target.Name) {
		o.image.patched = append(o.image.patched, Range{place, place + uint64(max(fixup.Size, 1))})
		if symbol.Bind() == elf.STB_WEAK && !m.IsModule {
			o.image.weak = append(o.image.weak, symbol.Value)
		}
	}
	switch {
	case fixup.Target == arch.AsInDebug:
		return m.File.Patch(r.Type, data, r.Offset, o.addressOf(&symbol)+r.Addend, place)
	case fixup.DropsAddend:
		addend = 0
	case !hasAddend:
		addend = fixup.Addend(order, field)
	case fixup.AddsField:
		addend = int64(int32(addend + fixup.Addend(order, field)))
	case o.File.WordSize == 4:
		addend = int64(int32(addend))
	}
	to, isKnown := o.targetOf(&symbol)
	value := o.count(to+uint64(addend), place)
	switch {
	case !isKnown:
		return false
	case fixup.MayBeFar:
		if !fixup.Put(order, field, value) {
			o.far[place] = uint64(uint32(to + uint64(addend)))
		}
		return true
	case fixup.IsBranch:
		isInOtherSet := symbol.Type() == elf.STT_FUNC && to&o.image.codeBit != fixup.CodeBit
		return (!isInOtherSet && fixup.Put(order, field, value)) || fixup.Put(order, field, o.count(o.veneerTo(&symbol, to)+uint64(addend), place))
	case fixup.Base == arch.FromPlace && target.Flags&elf.SHF_EXECINSTR != 0:
		o.uppers[place] = value
	case fixup.Target == arch.TheSymbol && fixup.Base == arch.FromZero && fixup.Runs == nil && fixup.Size == o.File.WordSize:
		o.notePointer(m, target, place, to+uint64(addend))
	}
	return fixup.Put(order, field, value)
}

// targetOf returns the address or the number that the current fixup starts from.
func (o *objectLinker) targetOf(s *elffile.Symbol) (uint64, bool) {
	switch o.fixup.Target {
	case arch.ItsSlot:
		return o.slotOf(slotKey{value: o.addressOf(s)}), true
	case arch.ThreadSlot:
		return o.slotOf(slotKey{s.Value, true}), true
	case arch.TheGOT:
		return o.got.start, true
	case arch.ThreadOffset:
		return s.Value, true
	case arch.UpperHalf:
		value, isKnown := o.uppers[s.Value]
		return uint64(value), isKnown
	default:
		return o.addressOf(s), true
	}
}

// count takes the current fixup's base off an address.
func (o *objectLinker) count(address, place uint64) int64 {
	const page = 4096
	switch o.fixup.Base {
	case arch.FromPlace:
		address -= place
	case arch.FromWord:
		address -= place &^ 3
	case arch.FromNextWord:
		address -= binio.AlignUp(place, 4)
	case arch.FromPage:
		address = address&^(page-1) - place&^(page-1)
	case arch.FromGOT:
		address -= o.got.start
	case arch.FromZero:
	}
	if o.File.WordSize == 4 {
		return int64(int32(address+uint64(o.fixup.Round))) - o.fixup.Round
	}
	return int64(address)
}

// slotOf returns the address of a slot. A thread-local variable has two, which only the loader can fill.
func (o *objectLinker) slotOf(key slotKey) uint64 {
	if at, isMade := o.slots[key]; isMade {
		return at
	}
	word := make([]byte, o.File.WordSize)
	r := Relocation{Size: uint64(len(word)), Value: key.value, IsKnown: !key.isThread}
	if key.isThread {
		word, r.Size = slices.Repeat(word, 2), 2*r.Size
	}
	r.Address = o.got.add(word)
	o.slots[key], o.image.Relocations = r.Address, append(o.image.Relocations, r)
	return r.Address
}

func (o *objectLinker) veneerTo(s *elffile.Symbol, pointer uint64) uint64 {
	bit := o.image.codeBit
	if s.Name == "" || o.image.ExternalAt(pointer) != nil {
		return pointer &^ bit
	}
	veneer := o.image.AddExternal(External{Name: s.Name, Resolver: pointer}) &^ bit
	o.image.Veneers[veneer] = pointer &^ bit
	return veneer
}

// notePointer lists a word of data that leads out of the files, since a search for addresses finds only those within.
// What a section of an unusual name points at is there for other code to find, as are a module's parameters.
func (o *objectLinker) notePointer(m *Member, in *elffile.Section, place, to uint64) {
	if in.Flags&elf.SHF_EXECINSTR != 0 || IsKernelTable(in.Name) {
		return
	}
	if o.image.ExternalAt(to&^(ExternalSpacing-1)) != nil {
		isKnown := o.image.ExternalAt(to) != nil
		o.image.Relocations = append(o.image.Relocations, Relocation{Address: place, Size: uint64(o.File.WordSize), Value: to, IsKnown: isKnown, IsImported: !isKnown})
	}
	isOrdinary := slices.ContainsFunc([]string{".data", ".rodata", ".sdata", ".srodata", ".eh_frame", ".got2"}, func(prefix string) bool { return strings.HasPrefix(in.Name, prefix) })
	if m.IsModule && !isOrdinary {
		o.image.Exported = append(o.image.Exported, to)
	}
}

// IsKernelTable reports whether a section lists places in code for Linux to patch or to unwind, and not to call.
func IsKernelTable(section string) bool {
	switch section {
	case ".orc_unwind", ".orc_unwind_ip", ".return_sites", ".retpoline_sites", ".call_sites", ".cfi_sites", ".ibt_endbr_seal", ".static_call_sites",
		".smp_locks", ".altinstructions", ".parainstructions", "__jump_table", "__ex_table", "__bug_table", "__mcount_loc", "__patchable_function_entries":
		return true
	}
	return false
}
