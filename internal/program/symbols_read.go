package program

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/innards-dev/innards/internal/format/dwarf"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/format/inflate"
)

// MiniSection holds MiniDebugInfo: an xz-compressed ELF file with the functions that .dynsym lacks.
const MiniSection = ".gnu_debugdata"

// NamelessInGSYM stands in GSYM, where a function must have a name, for code that has only lines.
const NamelessInGSYM = "??"

// symbolReader fills Symbols from one or more tables.
type symbolReader struct {
	versions []elffile.Version // by index in the table that is being read
	*Symbols
	program     *Program
	descriptors map[uint64]uint64
	mappings    []mapping
}

// mapping is a symbol such as $d, which says what lies from there to the next.
type mapping struct {
	address, sectionEnd uint64
	kind                byte
}

func (p *Program) readSymbols() (*Symbols, error) {
	r := &symbolReader{Symbols: newSymbols(), program: p}
	err := r.readBestTable()
	isStatic := func(s Symbol) bool { return s.Bind() == elf.STB_LOCAL }
	r.LacksStatics = !r.Table.IsFull() || !slices.ContainsFunc(r.kinds[functionKind].list, isStatic)
	if r.LacksStatics {
		r.addGSYM()
	}
	if !r.Table.IsFull() {
		r.addGo()
	}
	r.readMappings()
	r.readLiteralTable()
	return r.Symbols, err
}

// readBestTable prefers a debug file's table, since strip -x and strip -g leave a file only a part of its own.
func (r *symbolReader) readBestTable() (err error) {
	f := r.program.File
	r.descriptors, err = r.program.Descriptors()
	if err != nil {
		return err
	}
	if !r.program.options.IsAlone && !dwarf.Present(f) {
		// Whoever needs the DWARF reports why there is none.
		if debug, err := r.program.debugFile(); err == nil && debug.File.SectionOfType(elf.SHT_SYMTAB) != nil {
			r.Table = Separate
			return r.read(debug.File, elf.SHT_SYMTAB)
		}
	}
	if f.SectionOfType(elf.SHT_SYMTAB) != nil {
		r.Table = Own
		return r.read(f, elf.SHT_SYMTAB)
	}
	mini, err := OpenMini(f)
	if mini != nil {
		err = r.read(mini, elf.SHT_SYMTAB)
	}
	if err != nil {
		r.program.options.Log.Warn(err)
	}
	if f.SectionOfType(elf.SHT_DYNSYM) != nil {
		r.Table = Exported
	}
	return r.read(f, elf.SHT_DYNSYM)
}

// OpenMini returns the file in MiniSection, or nil.
func OpenMini(f *elffile.File) (*elffile.File, error) {
	section := f.Section(MiniSection)
	if section == nil {
		return nil, nil
	}
	data, err := inflate.XZ(f.Raw(section))
	if err != nil {
		return nil, f.Errorf("%s: %w", section.Name, err)
	}
	return elffile.Parse(f.Name+"("+section.Name+")", data)
}

func (r *symbolReader) read(f *elffile.File, sectionType elf.SectionType) error {
	section := f.SectionOfType(sectionType)
	if section == nil {
		return nil
	}
	table, err := f.SymbolTable(section)
	if err != nil {
		return err
	}
	for k, symbolType := range map[kind]elf.SymType{functionKind: elf.STT_FUNC, objectKind: elf.STT_OBJECT, dataLabelKind: elf.STT_NOTYPE} {
		r.kinds[k].list = slices.Grow(r.kinds[k].list, table.Count(symbolType))
	}
	r.versions = nil
	if sectionType == elf.SHT_DYNSYM { // elsewhere they are in the names
		r.versions, _ = f.Versions(table.Len()) // which only order aliases
	}
	source, runs := "", f.SourceRuns(table)
	// Unlike GNU ld, these linkers start no run for an object that names no source, as those of assembly seldom do.
	mixesLabels := r.program.HasFoldingLinker()
	for i := 1; i < table.Len(); i++ {
		entry, err := table.At(i)
		if err != nil {
			return err
		}
		isOfSource := runs.Next(&entry) && (!mixesLabels || entry.Type() != elf.STT_NOTYPE)
		switch {
		case entry.Type() == elf.STT_FILE:
			source = entry.Name
			r.Sources = append(r.Sources, source)
		case entry.Name == "":
		case entry.Section == elffile.SectionUndefined:
			r.Undefined = append(r.Undefined, entry.Name)
		case isOfSource, entry.Section == elffile.SectionAbsolute: // any source tells an assembler's constant from a script's
			r.add(f, &entry, source)
		default:
			r.add(f, &entry, "")
		}
	}
	return nil
}

func (r *symbolReader) add(f *elffile.File, entry *elffile.Symbol, source string) {
	s := Symbol{Name: entry.Name, Address: entry.Value, Size: entry.Size, Index: entry.Index, Section: entry.Section, info: entry.Info}
	s.isSuperseded = int(s.Index) < len(r.versions) && r.versions[s.Index].Hidden
	if s.Bind() == elf.STB_LOCAL {
		s.File = source
	}
	if entry.Section == elffile.SectionAbsolute {
		r.keep(absoluteKind, s)
		return
	}
	if !entry.InSection() {
		return
	}
	section := &f.Sections[entry.Section]
	s.InSection = entry.Value-section.Address <= section.Size
	if !section.Loaded() {
		if !strings.HasPrefix(s.Name, ".L") { // RISC-V's objects keep thousands of those in their DWARF
			r.keep(unloadedKind, s)
		}
		return
	}
	s.InCode = section.Flags&elf.SHF_EXECINSTR != 0
	if f.Type == elf.ET_REL && s.Type() != elf.STT_TLS {
		s.Address += f.Base(section.Index)
	}
	switch s.Type() {
	case elf.STT_FUNC:
		r.keep(functionKind, r.asCode(s))
	case elf.STT_GNU_IFUNC:
		r.keep(resolverKind, r.asCode(s))
	case elf.STT_TLS:
		r.keep(threadLocalKind, s)
	case elf.STT_OBJECT:
		if s.Size > 0 {
			r.keep(objectKind, s)
		} else {
			r.keep(markerKind, s)
		}
	case elf.STT_NOTYPE:
		switch {
		case s.Name[0] == '$' && len(s.Name) > 1 && r.program.Processor.Linking.HasMappingSymbols:
			r.mappings = append(r.mappings, mapping{s.Address, f.Base(section.Index) + section.Size, s.Name[1]})
		case strings.HasPrefix(s.Name, ".L"):
		case s.InCode:
			r.keep(codeLabelKind, s)
		default:
			r.keep(dataLabelKind, s)
		}
	}
}

func (r *symbolReader) keep(k kind, s Symbol) { r.kinds[k].list = append(r.kinds[k].list, s) }

// asCode moves a symbol from where a pointer to its function leads to the function's first instruction.
func (r *symbolReader) asCode(s Symbol) Symbol {
	s.IsPlain = r.program.Processor.IsPlainPointer(s.Address)
	if entry, isDescriptor := r.descriptors[s.Address]; isDescriptor {
		s.Address, s.InCode = entry, true
	}
	s.Address = r.program.File.CodeAddress(s.Address)
	return s
}

// namedCode returns the addresses at which a function has been read.
func (r *symbolReader) namedCode() map[uint64]bool {
	isNamed := map[uint64]bool{}
	for _, k := range []kind{functionKind, resolverKind, codeLabelKind} {
		for _, s := range r.kinds[k].list {
			isNamed[s.Address] = isNamed[s.Address] || k != codeLabelKind || s.Size > 0
		}
	}
	return isNamed
}

// addGSYM adds the functions that only GSYM still names. Nothing says that they are global.
func (r *symbolReader) addGSYM() {
	g := r.program.GSYM()
	if g == nil {
		return
	}
	isNamed := r.namedCode()
	for i := range g.Len() {
		code, name, err := g.Function(i)
		if err != nil {
			r.program.options.Log.Warn(r.program.File.Errorf("%w", err))
			return
		}
		if name != NamelessInGSYM && !isNamed[code.Low] {
			r.keep(functionKind, Symbol{Name: name, Address: code.Low, Size: code.High - code.Low, info: elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC), InCode: true})
		}
	}
}

func (r *symbolReader) readMappings() {
	r.HasMappings = len(r.mappings) > 0
	// Of several at one address, those of data belong to empty sections.
	slices.SortFunc(r.mappings, func(a, b mapping) int { return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.kind, b.kind)) })
	for i, m := range r.mappings {
		run := Range{m.address, m.sectionEnd}
		if i+1 < len(r.mappings) {
			run.End = min(run.End, r.mappings[i+1].address)
		}
		if run.Start >= run.End {
			continue
		}
		if m.kind == 'd' {
			r.Data = append(r.Data, run)
		}
		if m.kind == 'a' {
			r.Plain = append(r.Plain, run)
		}
	}
}

// readLiteralTable does for Xtensa what mapping symbols do elsewhere. Each row has an address and a size.
func (r *symbolReader) readLiteralTable() {
	f, name := r.program.File, r.program.Processor.Linking.LiteralTable
	if name == "" || f.Type == elf.ET_REL || f.Section(name) == nil {
		return
	}
	var pools Ranges
	for rows := f.Raw(f.Section(name)); len(rows) >= 8; rows = rows[8:] {
		start := uint64(f.Order.Uint32(rows))
		pools = append(pools, Range{start, start + uint64(f.Order.Uint32(rows[4:]))})
	}
	slices.SortFunc(pools, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	for _, pool := range pools { // those of discarded code are left at 0
		if last := len(r.Data) - 1; pool.Start != 0 && pool.Start < pool.End && (last < 0 || r.Data[last].End <= pool.Start) {
			r.Data = append(r.Data, pool)
		}
	}
}
