package calls

import (
	"bytes"
	"cmp"
	"debug/elf"
	"strings"

	"github.com/innards-dev/innards/internal/codemap"
	"github.com/innards-dev/innards/internal/format/cfi"
	"github.com/innards-dev/innards/internal/format/elffile"
	"github.com/innards-dev/innards/internal/frame"
	"github.com/innards-dev/innards/internal/status"
	"github.com/innards-dev/innards/internal/trace/file"
)

// Module is a program or a library. One serves every process that loads it.
type Module struct {
	path   string
	id     file.ModuleID // 0 until it is written
	file   *elffile.File
	points map[uint64]*point
	hosts  map[uint64]*host // by the start of each part

	// code is nil for a library that only calls back, such as libc, whose debug data is not worth reading.
	code *codemap.Map

	// The rest is read when an address in the module is first asked about.
	isLoaded bool
	machine  *machine // nil if its code cannot be read
	frames   *cfi.Table
	walker   *frame.Walker
	imports  map[uint64]string // by the address of the slot that the loader fills
	catches  bool              // it imports a function that a jump or an exception comes back to
	onlyGCC  bool              // so an exception runs every exit hook
}

// Module adds a program or a library, and takes over its file. That is nil if it is gone or has been
// rebuilt: its functions are then named by address, and their calls are inferred.
func (b *Builder) Module(path string, f *elffile.File) *Module {
	m := &Module{path: path, file: f, points: map[uint64]*point{}, hosts: map[uint64]*host{}}
	b.modules = append(b.modules, m)
	return m
}

// moduleOf returns the module of a place, ready for use.
func (b *Builder) moduleOf(p Place) *Module {
	m := p.Module
	if m == nil {
		return b.nowhere
	}
	if m.file != nil && !m.isLoaded {
		m.isLoaded = true
		m.machine = machineFor(m.file)
		if m.machine != nil {
			m.load(b.options.Debug.Log)
		}
	}
	return m
}

// tracedModuleOf is moduleOf for a place in instrumented code.
func (b *Builder) tracedModuleOf(p Place) *Module {
	m := b.moduleOf(p)
	if m.file != nil && m.code == nil {
		m.code = codemap.New(m.file, b.options.Debug)
	}
	return m
}

func (m *Module) load(log status.Log) {
	var err error
	m.frames, err = cfi.Read(m.file)
	if err != nil {
		log.Warn(err)
		m.frames = &cfi.Table{}
	}
	m.imports = map[uint64]string{}
	for i := range m.file.Sections {
		if s := &m.file.Sections[i]; s.Type == elf.SHT_RELA && s.Loaded() {
			if err := m.readImports(s); err != nil {
				log.Warn(err)
			}
		}
	}
	if s := m.file.Section(".comment"); s != nil {
		makers := m.file.Raw(s)
		m.onlyGCC = bytes.Contains(makers, []byte("GCC")) && !bytes.Contains(makers, []byte("clang"))
	}
	m.walker = frame.NewWalker(frame.Convention{Machine: m.machine.Machine}, program{Module: m})
}

func (m *Module) readImports(s *elffile.Section) error {
	const entrySize = 3 * wordSize
	linked := m.file.Linked(s)
	if linked == nil || linked.Type != elf.SHT_DYNSYM {
		return nil
	}
	symbols, err := m.file.SymbolTable(linked)
	if err != nil {
		return err
	}
	for entries := m.file.Raw(s); len(entries) >= entrySize; entries = entries[entrySize:] {
		index := int(m.file.Order.Uint(entries[wordSize:2*wordSize]) >> 32)
		if index == 0 || index >= symbols.Len() {
			continue
		}
		symbol, err := symbols.At(index)
		if err != nil {
			return err
		}
		m.imports[m.file.Order.Uint(entries[:wordSize])] = symbol.Name
		m.catches = m.catches || (symbol.Section == elffile.SectionUndefined && isCatcher(symbol.Name))
	}
	return nil
}

// bytesAt returns the constant contents of the module from an address to the end of its section.
func (m *Module) bytesAt(address uint64) []byte {
	for i := range m.file.Sections {
		s := &m.file.Sections[i]
		if offset := address - s.Address; offset < s.Size && s.Loaded() && s.InFile() && s.Flags&elf.SHF_WRITE == 0 {
			data := m.file.Raw(s)
			return data[min(offset, uint64(len(data))):]
		}
	}
	return nil
}

// nameOf names the function that starts at an address, or that a slot or a PLT entry there leads to.
func (m *Module) nameOf(address uint64) string {
	if name, ok := m.imports[address]; ok {
		return name
	}
	if s, ok := m.symbolAt(address); ok && s.Address == address {
		return s.Name
	}
	if m.machine == nil {
		return ""
	}
	return m.imports[m.machine.slotOfStub(m.bytesAt(address), address)]
}

func (m *Module) symbolAt(address uint64) (codemap.Symbol, bool) {
	if m.code == nil {
		return codemap.Symbol{}, false
	}
	return m.code.SymbolAt(address)
}

// plainNameAt names the function around an address from the file's own symbols.
func (m *Module) plainNameAt(address uint64) string {
	section := cmp.Or(m.file.SectionOfType(elf.SHT_SYMTAB), m.file.SectionOfType(elf.SHT_DYNSYM))
	if section == nil {
		return ""
	}
	symbols, err := m.file.SymbolTable(section)
	for i := 0; err == nil && i < symbols.Len(); i++ {
		if s, err := symbols.At(i); err == nil && s.Type() == elf.STT_FUNC && address-s.Value < s.Size {
			return s.Name
		}
	}
	return ""
}

// isAnonymous reports whether the module is static and stripped, so that nothing tells which function is setjmp.
func (m *Module) isAnonymous() bool {
	return len(m.imports) == 0 && (m.code == nil || len(m.code.AllSymbols()) == 0)
}

// isCatcher reports whether control may come back to a function's caller, past frames that never return.
func isCatcher(name string) bool {
	return strings.Contains(name, "setjmp") || name == "getcontext" || name == "__cxa_begin_catch"
}

func (m *Module) close() {
	if m.code != nil {
		m.code.Close()
	}
	if m.file != nil {
		m.file.Close()
	}
}
